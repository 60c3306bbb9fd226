"""Every refusal is a status code and one sentence that says why."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from config.errors import InputError
from controller.channel import Unreachable
from controller.log.database import NotFound


class Problem(BaseModel):
    detail: str


class Refused(InputError):
    """The request is sound, but cannot be done as things stand."""


class Stranger(InputError):
    """Nobody is signed in."""


class Forbidden(InputError):
    """The caller's role is not enough."""


class TooOften(InputError):
    """A rate limit was reached."""


_STATUS = {
    Stranger: 401,
    Forbidden: 403,
    NotFound: 404,
    Refused: 409,
    TooOften: 429,
    InputError: 422,
    ClientDisconnect: 400,  # an upload that was cancelled
    Unreachable: 503,
}
_HEADERS = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "60"}}

RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Refused, with the reason"},
    503: {"model": Problem, "description": "The line or the log is not answering"},
}


def answer_problems(app: FastAPI) -> None:
    for kind in _STATUS:
        app.add_exception_handler(kind, _answer)
    app.add_exception_handler(RequestValidationError, _answer_invalid)


def _answer(_: Request, error: Exception) -> JSONResponse:
    status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
    return JSONResponse(
        {"detail": str(error).encode(errors="replace").decode()}, status, _HEADERS.get(status)
    )


def _answer_invalid(request: Request, error: Exception) -> JSONResponse:
    """Leaves out the value that was sent, which may be a password."""
    assert isinstance(error, RequestValidationError)
    lines = (
        f"{'.'.join(map(str, mistake['loc'][1:])) or mistake['loc'][0]}: "
        + mistake["msg"].removeprefix("Value error, ")
        for mistake in error.errors()[:10]
    )
    return _answer(request, InputError("\n".join(lines)))
