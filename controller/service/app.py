"""Joins the routes into one application."""

from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI

from controller.service.access import OPEN_ON_LOOPBACK
from controller.service.fields import MAX_REQUEST_BYTES, each_once
from controller.service.problems import RESPONSES, answer_problems
from controller.service.routes import (
    history,
    items,
    lots,
    metrics,
    models,
    orders,
    quality,
    recipes,
    reports,
    screens,
    session,
    status,
)
from controller.service.site import Site

_DESCRIPTION = """
Send `Authorization: Bearer TOKEN`, with a token from `sortline users token`.
A field that ends in `_ms` and names a moment is UTC, in milliseconds since 1970. A share runs from 0 to 1.
"""


def create_app(site: Site) -> FastAPI:
    app = FastAPI(
        title="sortline",
        version=version("sortline"),
        description=_DESCRIPTION,
        openapi_url=None,
        responses=RESPONSES,
        dependencies=[Depends(each_once)],
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        max_body_size=MAX_REQUEST_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.site = site
    answer_problems(app)

    of_the_line = (status, orders, recipes, models, metrics) if site.live else ()
    for subject in (*of_the_line, items, lots, reports, quality, history, session, screens):
        app.include_router(subject.router)

    @app.get("/openapi.json", include_in_schema=False, dependencies=[OPEN_ON_LOOPBACK])
    def schema() -> dict[str, Any]:
        return app.openapi()

    return app
