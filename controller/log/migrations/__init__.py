"""Alembic revisions of the schema, numbered so that a newer release's sorts after ours.

After adding one, run `python -m controller.log.migrations > controller/log/empty.sql`.
"""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from controller.log.database import reachable, sqlite_engine


def settings() -> Config:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def migrate(connection: sa.Connection) -> None:
    """Runs inside the caller's transaction, so a failed upgrade changes nothing."""
    config = settings()
    config.attributes["connection"] = connection
    command.upgrade(config, "head")


def migrate_file(file: Path) -> None:
    engine = sqlite_engine(file, writes=True)
    try:
        with reachable(str(file)), engine.begin() as connection:
            migrate(connection)
    finally:
        engine.dispose()
