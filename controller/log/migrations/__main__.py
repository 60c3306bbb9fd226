"""Prints the script that makes an empty log, as the revisions build it."""

import re

import sqlalchemy as sa

from controller.log.migrations import migrate


def script() -> str:
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).begin() as connection:
        migrate(connection)
        statements = connection.connection.iterdump()
        lines = [re.sub(r"\s+", " ", statement) for statement in statements]
    return "\n".join(["-- Written by `python -m controller.log.migrations`.", *lines])


if __name__ == "__main__":
    print(script())
