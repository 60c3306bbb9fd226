"""Adding and changing users and tokens, as whoever is at the PC's own keyboard."""

import getpass
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from config.clock import utc_ms
from config.errors import InputError, suggest
from controller.log import accounts
from controller.log.accounts import AddToken, RemoveToken, RemoveUser, SaveUser
from controller.log.changes import submit
from controller.log.database import Log, open_log
from controller.log.folder import prepare
from controller.log.sqlite import FILE_NAME
from controller.service.credentials import Role, digest, hash_password, new_token
from controller.service.source import find_log

_DAY_MS = 86_400_000


class Listed(NamedTuple):
    kind: str
    name: str
    role: str
    expires_ms: int | None


def open_accounts(source: str, plant: bool) -> Log:
    """The first user may be added before the line has ever run."""
    place, _ = find_log(source, plant)
    if isinstance(place, Path) and Path(source).is_file() and not (place / FILE_NAME).exists():
        prepare(place)
    return open_log(place)


def add_user(log: Log, name: str, role: str, ask_password: Callable[[], str]) -> None:
    _check_name(name)
    if accounts.user(log, name):
        raise InputError(f'There is a user "{name}" already. Use `sortline users change`.')
    submit(log, SaveUser(_by(), name, _role(role).value, hash_password(ask_password())))


def change_user(log: Log, name: str, role: str | None, ask_password: Callable[[], str]) -> None:
    """Sets the role if one is given, and otherwise the password."""
    user = accounts.user(log, name)
    if user is None:
        raise InputError(f'There is no user "{name}". {suggest(name, (u.name for u in accounts.users(log)))}')
    if role:
        submit(log, SaveUser(_by(), user.name, _role(role).value, user.password_hash))
    else:
        submit(log, SaveUser(_by(), user.name, user.role, hash_password(ask_password())))


def remove_user(log: Log, name: str) -> None:
    submit(log, RemoveUser(_by(), name))


def add_token(log: Log, name: str, role: str, days: int | None) -> str:
    _check_name(name)
    token = new_token()
    submit(log, AddToken(_by(), digest(token), name, _role(role).value, days and utc_ms() + days * _DAY_MS))
    return token


def remove_token(log: Log, name: str) -> None:
    submit(log, RemoveToken(_by(), name))


def everyone(log: Log) -> list[Listed]:
    users = [Listed("user", user.name, user.role, None) for user in accounts.users(log)]
    return users + [Listed("token", one.name, one.role, one.expires_ms) for one in accounts.tokens(log)]


def _by() -> str:
    return f"{getpass.getuser()} (command line)"


def _role(typed: str) -> Role:
    try:
        return Role(typed.lower())
    except ValueError:
        raise InputError(f'There is no role "{typed}". {suggest(typed, Role)}') from None


def _check_name(name: str) -> None:
    """With no spaces, a user cannot pass for a token or the command line in the audit trail."""
    if not re.fullmatch(r"[\w.@-]{1,64}", name):
        raise InputError("A name has up to 64 letters, digits, dots, dashes and @ signs, and no spaces.")
