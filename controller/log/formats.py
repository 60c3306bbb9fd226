"""The format that a log is in, and the one that this release writes."""

from config.errors import InputError

FORMAT = "0001"
"""The newest revision in `migrations`."""
FORMAT_TABLE = "alembic_version"


def known_format(found: str, name: str) -> str:
    """Refuses a log from a newer release."""
    if found > FORMAT:
        raise InputError(
            f"{name} is in format {found}, from a newer release of sortline. This one reads up to {FORMAT}. "
            "Upgrade sortline, or restore the backup made before that upgrade."
        )
    return found
