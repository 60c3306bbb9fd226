"""What a user is told as the service starts, and what stops it from starting."""

import hmac
import socket
import ssl

from config.errors import InputError
from config.service import ServiceSettings
from controller.log.sqlite import opened
from controller.plan import Plan


def demo_token(plan: Plan) -> str | None:
    """An engineer's token for one run of a simulated line. A real line has none."""
    return hmac.new(plan.key, b"demo", "sha256").hexdigest()[:32] if plan.simulated else None


def sign_in_link(plan: Plan) -> str:
    token = demo_token(plan)
    return f"{plan.line.service.url}/sign-in?token={token}" if token else plan.line.service.url


def welcome(plan: Plan, line_file: str = "LINE.toml") -> str:
    """Call it once the log is prepared, and before the processes start."""
    with opened(plan.line.database.folder) as log:
        has_users = bool(log.execute("SELECT 1 FROM users").fetchone())
    text = welcome_to_log(has_users, plan.line.service, line_file)
    return f"Open this link to sign in: {sign_in_link(plan)}" if plan.simulated else text


def welcome_to_log(has_users: bool, settings: ServiceSettings, source: str) -> str:
    first_user = f"Add the first with: sortline users add {source} NAME --role engineer"
    if not (has_users or settings.is_private):
        raise InputError(f"The service would be open to the network, but it has no users. {first_user}")
    _check_tls(settings)
    listen(settings).close()
    lines = [f"The screens are at {settings.url}"]
    if not has_users:
        lines.append(f"There are no users, so nobody can sign in. {first_user}")
    if not (settings.is_private or settings.proxy_names or settings.tls_certificate):
        lines.append("Passwords cross the network unencrypted until a TLS certificate and key are set.")
    return "\n".join(lines)


def listen(settings: ServiceSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=256)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(
            f"The service cannot listen on {settings.host}, port {settings.port}: {cause}. "
            "Check the address, or choose another port."
        ) from None
    # Connections inherit this. Without it, each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _check_tls(settings: ServiceSettings) -> None:
    if not settings.tls_certificate:
        return
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(settings.tls_certificate, settings.tls_key, password=lambda: b"")
    except OSError as error:
        raise InputError(
            f"{settings.tls_certificate} and {settings.tls_key} must be a PEM certificate and its "
            f"unencrypted key: {error.strerror}."
        ) from None
