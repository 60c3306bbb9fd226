"""Who a password, a token or a cookie stands for."""

import hmac
import secrets
import threading
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from cachetools.func import ttl_cache
from itsdangerous import BadData, URLSafeTimedSerializer
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from config.clock import utc_ms
from controller.log import accounts
from controller.log.database import Log
from controller.service.credentials import Role, digest, is_password
from controller.service.problems import Stranger, TooOften

_TRIES_A_NAME = RateLimitItemPerMinute(5)
_TRIES_AN_ADDRESS = RateLimitItemPerMinute(20)
_REMEMBER_S = 1
"""How long a removed user or token may go on working."""


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    is_user: bool
    proof: str
    """A digest of the token or of the password's hash, so that a new one ends the old one's sessions."""


class Sessions:
    """Cookies are signed with the run's key: they need no write, and outlast a restart of the service."""

    def __init__(
        self, log: Log, key: bytes, lifetime_s: int, demo_token: str | None, ended_file: Path | None
    ) -> None:
        """`ended_file` lists the sessions that signed out, for as long as the key lasts."""
        self.lifetime_s = lifetime_s
        self._log = log
        self._demo = demo_token and Caller("demo", Role.ENGINEER, False, digest(demo_token))
        self._signer = URLSafeTimedSerializer(key, salt="session", signer_kwargs={"digest_method": sha256})
        self._ended_file = ended_file
        self._ended = set(ended_file.read_text().split() if ended_file and ended_file.exists() else ())
        self._limiter = MovingWindowRateLimiter(MemoryStorage())
        self._hashing = threading.Lock()
        self._recent_user = ttl_cache(ttl=_REMEMBER_S)(self._user)
        self._recent_token = ttl_cache(ttl=_REMEMBER_S)(self._token)

    def by_password(self, name: str, password: str, address: str) -> Caller:
        """Limits are by address, so that nobody elsewhere can lock an operator out."""
        guess = (_TRIES_A_NAME, address, name.casefold())
        if not (self._limiter.hit(_TRIES_AN_ADDRESS, address) and self._limiter.hit(*guess)):
            raise TooOften("Too many attempts to sign in. Wait a minute.")
        user = accounts.user(self._log, name)
        with self._hashing:
            is_right = is_password(password, user.password_hash if user else None)
        if not (user and is_right):
            raise Stranger("The name or the password is wrong.")
        self._limiter.clear(*guess)
        return Caller(user.name, Role(user.role), True, digest(user.password_hash))

    def by_token(self, token: str) -> Caller:
        if caller := self._recent_token(digest(token)):
            return caller
        raise Stranger("The token is wrong, has expired or was removed.")

    def by_cookie(self, cookie: str | None) -> Caller:
        if content := self._read(cookie):
            session, is_user, name, proof = content
            caller = self._recent_user(name) if is_user else self._recent_token(proof)
            if caller and caller.proof == proof and session not in self._ended:
                return caller
        raise Stranger("Sign in, or send a token.")

    def cookie_for(self, caller: Caller) -> str:
        return self._signer.dumps([secrets.token_hex(8), caller.is_user, caller.name, caller.proof])

    def end(self, cookie: str | None) -> None:
        if (content := self._read(cookie)) and content[0] not in self._ended:
            self._ended.add(content[0])
            if self._ended_file:
                with suppress(OSError), self._ended_file.open("a") as file:  # a full disk keeps nobody in
                    print(content[0], file=file)

    def _read(self, cookie: str | None) -> tuple[str, bool, str, str] | None:
        try:
            return tuple(self._signer.loads(cookie or "", max_age=self.lifetime_s))
        except BadData:
            return None

    def _user(self, name: str) -> Caller | None:
        user = accounts.user(self._log, name)
        return Caller(user.name, Role(user.role), True, digest(user.password_hash)) if user else None

    def _token(self, token_digest: str) -> Caller | None:
        if self._demo and hmac.compare_digest(token_digest, self._demo.proof):
            return self._demo
        token = accounts.token(self._log, token_digest)
        if token is None or (token.expires_ms is not None and token.expires_ms <= utc_ms()):
            return None
        return Caller(f"token {token.name}", Role(token.role), False, token_digest)
