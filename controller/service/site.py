"""All that the routes work on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from config.service import ServiceSettings
from controller.log.database import Log
from controller.service.live import LiveLine
from controller.service.sessions import Sessions


@dataclass(frozen=True)
class Site:
    settings: ServiceSettings
    log: Log
    sessions: Sessions
    data_folder: Path | None
    """None for the plant's database."""
    live: LiveLine | None
    """None when only a log is served."""


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


SiteIn = Annotated[Site, Depends(_site)]


async def _log(site: SiteIn) -> Log:
    return site.log


async def _live(site: SiteIn) -> LiveLine:
    assert site.live is not None, "the line's routes are served only with a line"
    return site.live


LogIn = Annotated[Log, Depends(_log)]
LiveIn = Annotated[LiveLine, Depends(_live)]
