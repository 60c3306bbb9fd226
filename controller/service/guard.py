"""Keeps other sites' pages from reading the service, or acting on it, through an operator's browser.

It stands outside the application, so it also refuses an oversize request before a route has acted on it.
"""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from config.service import ServiceSettings, is_loopback
from controller.service.fields import oversize

_PLOTLY_STYLES = (
    "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=' "  # an empty element that it fills with rules
    "'sha256-+T/hjl2XrgJTzSRmeB5fsPRFBPiVBrjXputZE8EKXwg='"  # its styles for maps, which it always adds
)
_HEADERS = {
    "content-security-policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {_PLOTLY_STYLES}; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "private, no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp, settings: ServiceSettings) -> None:
        self._app = app
        self._on_loopback = is_loopback(settings.host)
        self._proxy_names = {name.lower() for name in settings.proxy_names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._app
        if refusal := self._refusal(scope["method"], headers := Headers(scope=scope)):
            app = JSONResponse({"detail": refusal}, 403)
        elif refusal := oversize(scope["path"], int(headers.get("content-length", 0))):
            app = JSONResponse({"detail": refusal}, 413)
        await app(scope, receive, send_with_headers)

    def _refusal(self, method: str, headers: Headers) -> str | None:
        host = headers.get("host", "")
        if self._on_loopback and not self._is_ours(host):
            # Anyone can point a name of their own at 127.0.0.1.
            return "This host name is not the service's. Behind a proxy, add it to `service.proxy_names`."
        if method in ("GET", "HEAD"):
            return None
        # Browsers send Sec-Fetch-Site only to loopback and over TLS, and other programs send neither header.
        if "sec-fetch-site" in headers:
            is_own_page = headers["sec-fetch-site"] in ("same-origin", "none")
        else:
            is_own_page = headers.get("origin", f"//{host}").partition("//")[2] == host
        return None if is_own_page else "Another site's page cannot make changes here."

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return is_loopback(name) or name in self._proxy_names
