"""Searching the log, and one item with its pictures."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from controller.jobs import kept_model
from controller.log import export, items, pictures, search
from controller.log.database import NotFound
from controller.log.filters import Filter
from controller.log.items import ItemDetail
from controller.log.search import Choices, Page
from controller.service.access import VIEWER
from controller.service.download import Download
from controller.service.fields import Id, Limit, ScopeQuery
from controller.service.site import LogIn, SiteIn

router = APIRouter(prefix="/api", tags=["Items"], dependencies=[VIEWER])


class FilterQuery(ScopeQuery, Filter):
    pass


class PageQuery(FilterQuery):
    limit: Limit = 50
    cursor: Id | None = None


class Jpeg(Response):
    media_type = "image/jpeg"


class Csv(Download):
    media_type = "text/csv"


@router.get("/items")
def search_items(query: Annotated[PageQuery, Query()], site: SiteIn) -> Page:
    """The newest first. Pass `cursor` back for more, also when `finished` is false and the page is short."""
    return search.search(site.log, query.read_as(Filter, site.settings.zone), query.limit, query.cursor)


@router.get("/items.csv", response_class=Csv)
def export_items(query: Annotated[FilterQuery, Query()], site: SiteIn) -> Response:
    """Every item of a search, streamed."""
    return Csv(export.csv_chunks(site.log, query.read_as(Filter, site.settings.zone)), "items.csv")


@router.get("/choices")
def choices(log: LogIn) -> Choices:
    """The lines, classes, rules and outlets that are in the log."""
    return search.choices(log)


@router.get("/items/{id}")
def read_item(id: Id, log: LogIn) -> ItemDetail:
    return items.item(log, id)


@router.get("/items/{id}/picture", response_class=Jpeg)
def item_picture(id: Id, log: LogIn) -> Response:
    """The view that decided it."""
    return Jpeg(pictures.picture(log, id))


@router.get("/items/{id}/heat-map", response_class=Jpeg)
def item_heat_map(id: Id, site: SiteIn) -> Response:
    """Where the model that decided it saw its class."""
    from controller.service.heat import paint_heat

    item = items.item(site.log, id)
    if not (item.model_version and item.classes and site.data_folder):
        raise NotFound("No model of this PC classified the item, so it has no heat map.")
    model = kept_model(site.data_folder, item.model_version)
    return Jpeg(paint_heat(pictures.picture(site.log, id), model, item.classes))
