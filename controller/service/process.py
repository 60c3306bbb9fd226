"""Serves the API and the screens, beside a running line or over a log alone."""

import asyncio
import contextlib
import secrets
import threading
from collections.abc import Iterator
from pathlib import Path

import uvicorn

from config.service import ServiceSettings
from controller.log.database import open_log
from controller.plan import Plan
from controller.service.app import create_app
from controller.service.guard import Guard
from controller.service.live import LiveLine
from controller.service.sessions import Sessions
from controller.service.site import Site
from controller.service.welcome import demo_token, listen

_GRACE_S = 2
"""How long a download may hold up a stop."""


def run_service(plan: Plan, stop: threading.Event) -> None:
    serve(plan.line.database.folder, plan.line.service, stop, plan)


def serve(
    source: Path | str, settings: ServiceSettings, stop: threading.Event, plan: Plan | None = None
) -> None:
    """`source` is a data folder or the plant database's URL. Returns when `stop` is set."""
    with open_log(source) as log, listen(settings) as listener:
        key, token = (plan.key, demo_token(plan)) if plan else (secrets.token_bytes(32), None)
        ended_file = plan.sockets / "signed-out" if plan else None
        sessions = Sessions(log, key, round(settings.session_hours * 3600), token, ended_file)
        folder = source if isinstance(source, Path) else None
        site = Site(settings, log, sessions, folder, LiveLine(plan) if plan else None)
        config = uvicorn.Config(
            Guard(create_app(site), settings),
            ssl_certfile=settings.tls_certificate,
            ssl_keyfile=settings.tls_key,
            proxy_headers=bool(settings.proxy_names),
            timeout_graceful_shutdown=_GRACE_S,
            lifespan="off",
            ws="none",
            server_header=False,
            access_log=False,  # a sign-in link holds a token
            log_config=None,
            log_level="warning",
        )
        _Server(config, stop).run([listener])


class _Server(uvicorn.Server):
    """Stops on an event, and leaves signals to its owner."""

    def __init__(self, config: uvicorn.Config, stop: threading.Event) -> None:
        super().__init__(config)
        self._stop = stop

    async def main_loop(self) -> None:
        """Uvicorn's own wakes ten times a second. Once is enough to keep the Date header right."""
        while not await self.on_tick(0) and not await asyncio.to_thread(self._stop.wait, 1):
            pass

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield
