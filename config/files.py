"""Reads a TOML file into a schema, and words each mistake with the file and the key."""

import os
import re
import sys
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from config.errors import InputError, suggest

MAX_FILE_BYTES = 1_000_000
_MISTAKES_SHOWN = 10
# tomllib's time and memory grow with the square of a dotted key's parts: 80 kB of them take 6 GB.
_DEEP_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){16}""")


class BadKey(ValueError):
    """Raised by a section's validator, to blame one of its keys."""

    def __init__(self, key: str, complaint: str) -> None:
        super().__init__(complaint)
        self.key = key


class Section(BaseModel):
    """A TOML table. Its keys may be typed in any letter case, and an unknown one is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        known = {field.alias or name: field for name, field in cls.model_fields.items()}
        folded: dict[str, Any] = {}
        for typed, value in table.items():
            key = typed.lower()
            if key not in known:
                raise BadKey(typed, f"is not a setting. {suggest(typed, known)}")
            if key in folded:
                raise BadKey(typed, "is given twice, in different letter case.")
            if isinstance(value, bool) and known[key].annotation is not bool:
                raise BadKey(typed, "cannot be true or false.")
            folded[key] = value
        return folded

    def changed(self, **values: Any) -> Self:
        """A validated copy with some keys replaced."""
        fields = type(self).model_fields
        return self.model_validate({fields[k].alias or k: v for k, v in (dict(self) | values).items()})


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    if any(character < " " for character in str(path)):
        raise ValueError("has a control character in it. A Windows path goes in single quotes.")
    return (folder / os.path.expanduser(str(path).replace("\\", "/"))).absolute()  # noqa: PTH111


def _lower(word: Any) -> Any:
    return word.strip().lower() if isinstance(word, str) else word


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


FilePath = Annotated[Path, AfterValidator(_beside_file)]
"""A path with either slash. A relative one starts at the folder of the file that names it."""
AnyCase = BeforeValidator(_lower)
OneOrMore = BeforeValidator(_listed)
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]

S = TypeVar("S", bound=Section)


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the UTF-8 encoding.") from None
    if len(text.encode()) > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES:,} bytes, too large for a settings file.")
    return text


def write_whole(path: Path, content: bytes) -> None:
    """After a crash or a power cut, the file is either as it was or complete."""
    path = path.resolve()
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        if sys.platform != "win32":
            with suppress(FileNotFoundError, PermissionError):  # a line file may hold a password
                before = path.stat()
                partial.chmod(before.st_mode)
                os.chown(partial, before.st_uid, before.st_gid)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def parse(schema: type[S], text: str, path: Path) -> S:
    """Validates `text` as if it were the file at `path`."""
    too_deep = f"{path} nests its keys or its brackets too deeply."
    if _DEEP_KEY.search(text):
        raise InputError(too_deep)
    try:
        return schema.model_validate(tomllib.loads(text), context={"folder": path.parent})
    except ValidationError as error:
        lines = [f"{path}: {_word(mistake)}" for mistake in error.errors()[:_MISTAKES_SHOWN]]
        if (more := error.error_count() - len(lines)) > 0:
            lines.append(f"{path} has {more:,} more mistakes.")
        raise InputError("\n".join(lines)) from None
    except ValueError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Numbers take a decimal point and no unit, text goes in "
            "quotes, and a Windows path goes in single quotes."
        ) from None
    except RecursionError:
        raise InputError(too_deep) from None


def _word(mistake: ErrorDetails) -> str:
    cause = mistake.get("ctx", {}).get("error")
    keys = [*mistake["loc"], cause.key] if isinstance(cause, BadKey) else mistake["loc"]
    # People count the tables of a list from 1.
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in keys).lstrip(".")
    if cause is not None:
        return f"{key} {cause}"
    if mistake["type"] == "missing":
        return f"{key} is missing."
    if mistake["type"] == "too_long" and isinstance(mistake["input"], dict | list):
        most = mistake["ctx"]["max_length"]
        return f"{key} has {len(mistake['input']):,} entries, and may have at most {most}."
    if mistake["type"] == "list_type" and isinstance(mistake["input"], dict) and len(keys) == 1:
        return f"{key} is a list of tables. Head each one [[{key}]], with double brackets."
    value = "" if isinstance(mistake["input"], dict | list) else f" is {mistake['input']!r}"
    return f"{key}{value}: {mistake['msg']}."
