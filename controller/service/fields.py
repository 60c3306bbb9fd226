"""What callers may send: bounded text, and the part of the log that a query asks about."""

from collections import Counter
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Path, Request
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from config.errors import InputError
from controller.log.filters import MAX_PAGE, S, Scope, Text, typed
from controller.service.plant_time import parse_time

MAX_REQUEST_BYTES = 256 * 1024
MAX_MODEL_BYTES = 256 * 1024 * 1024
MAX_RECIPE_CHARACTERS = 100_000

_ONE_LINE = r"^[^\x00-\x1f\x7f]*$"
Word = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80, pattern=_ONE_LINE)
]
Remark = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=_ONE_LINE)]
RecipeText = Annotated[str, StringConstraints(max_length=MAX_RECIPE_CHARACTERS, pattern=r"^[^\x00]*$")]
Limit = Annotated[int, Field(ge=1, le=MAX_PAGE)]
Id = Annotated[int, Field(ge=0, lt=2**63)]
Key = Annotated[str, Path(max_length=200, pattern=_ONE_LINE)]
"""A name or a uid in a route's path."""


class Body(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class ScopeQuery(Scope):
    """A scope whose times may also be written out."""

    start: Text | None = Field(None, alias="from", description="ISO 8601. With no offset, the plant's time.")
    end: Text | None = Field(None, alias="to", description="Not included. A date alone is its first moment.")

    def read_as(self, kind: type[S], zone: ZoneInfo) -> S:
        values = {name: getattr(self, name) for name in kind.model_fields}
        for name, text in (("from", self.start), ("to", self.end)):
            if text and values[f"{name}_ms"] is not None:
                raise InputError(f"Give `{name}` or `{name}_ms`, and not both.")
            if text:
                values[f"{name}_ms"] = parse_time(text, zone)
        return typed(kind, values)


class Options(BaseModel):
    """A query in which a misspelt name is refused, and not ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class ListQuery(ScopeQuery):
    limit: Limit = 100


def oversize(path: str, body_bytes: int) -> str | None:
    """Why a request that says it is this long is refused unread, if it is."""
    limit = MAX_MODEL_BYTES if path.startswith("/api/models/") else MAX_REQUEST_BYTES
    return f"The request has {body_bytes:,} bytes, and may have {limit:,}." if body_bytes > limit else None


async def each_once(request: Request) -> None:
    """`lane=1&lane=2` would answer for one lane, to a caller who meant both."""
    for name, count in Counter(name for name, _ in request.query_params.multi_items()).items():
        if count > 1:
            raise InputError(f"`{name}` is given {count} times, and takes one value.")
