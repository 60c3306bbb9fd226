"""What a search or a report may ask for."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from config.errors import InputError

MAX_PAGE = 500
MAX_TIME_MS = 253_370_764_800_000
"""The start of the year 9999."""

DoubtName = Literal["unknown", "uncertain", "double", "half_seen", "overload", "no_rule", "too_close", "test"]
OutcomeName = Literal[
    "pending", "fired", "passed", "late", "busy", "invalid", "diverted", "taken_along", "unknown"
]
Text = Annotated[str, StringConstraints(max_length=200, pattern=r"^[^\x00]*$")]
TimeMs = Annotated[int, Field(ge=0, le=MAX_TIME_MS)]
Share = Annotated[float, Field(ge=0, le=1)]
Millimetres = Annotated[float, Field(ge=0, le=100_000)]


class Scope(BaseModel):
    """A part of the log. A range includes its start and excludes its end."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    from_ms: TimeMs | None = None
    to_ms: TimeMs | None = None
    line: Text | None = None
    lot_uid: Text | None = None
    lot: Text | None = None
    """A lot's id as the operator typed it. Several lots may share one."""


class Filter(Scope):
    """An item must pass every field that is given. Names match in any letter case."""

    class_name: Text | None = None
    """A class of any attribute."""
    rule: Text | None = None
    doubt: DoubtName | None = None
    outlet: Text | None = None
    """Where it was sent."""
    rejected: bool | None = None
    """Sent to an outlet that is not saleable."""
    landed: Text | None = None
    outcome: OutcomeName | None = None
    lane: Annotated[int, Field(ge=0, le=255)] | None = None
    min_confidence: Share | None = None
    max_confidence: Share | None = None
    min_diameter_mm: Millimetres | None = None
    max_diameter_mm: Millimetres | None = None
    min_length_mm: Millimetres | None = None
    max_length_mm: Millimetres | None = None
    has_picture: bool = False
    labelled: bool = False


S = TypeVar("S", bound=Scope)


def typed(kind: type[S], fields: dict[str, Any]) -> S:
    """A scope or a filter as somebody gave it."""
    try:
        scope = kind(**fields)
    except ValidationError as error:
        mistake = error.errors()[0]
        raise InputError(f"{mistake['loc'][0]} is {mistake['input']!r}: {mistake['msg']}.") from None
    if scope.from_ms is not None and scope.to_ms is not None and scope.from_ms > scope.to_ms:
        raise InputError("`from` is later than `to`.")
    return scope
