"""Changes values in a user's TOML file, keeping its comments, its layout and the letter case of its keys."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from config.errors import InputError
from config.files import parse, read_text
from config.line import Line

Values = Mapping[tuple[str | int, ...], object]
"""Each is given by the path to its key, where a number picks one table of a list."""


def with_values(text: str, values: Values) -> str:
    document = tomlkit.parse(text)
    for (*tables, key), value in values.items():
        table: Any = document
        for name in tables:
            table = table[_as_typed(table, name)]
        table[_as_typed(table, key)] = value
    return tomlkit.dumps(document)


def edited_line(path: Path, values: Values) -> bytes:
    """What to write in place of a line file. It is checked, so that a line that ran still starts."""
    text = with_values(read_text(path), values)
    try:
        parse(Line, text, path)
    except InputError as error:
        found = ", ".join(f"{keys[-1]} = {value}" for keys, value in values.items())
        raise InputError(
            f"Nothing was written. With {found}, the line would not be valid:\n{error}"
        ) from None
    return text.encode()


def _as_typed(table: Any, key: str | int) -> str | int:
    if isinstance(key, int):
        return key
    return next((typed for typed in table if typed.strip().casefold() == key.casefold()), key)
