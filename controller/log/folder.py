"""A line's data folder: who may write in it, and bringing its database up to this release's format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from config.clock import utc_ms
from config.errors import InputError
from controller.channel import Unreachable
from controller.log.backup import back_up
from controller.log.formats import FORMAT, FORMAT_TABLE, known_format
from controller.log.sqlite import FILE_NAME, opened

EMPTY_LOG = Path(__file__).with_name("empty.sql")
"""What the revisions build, as a script that needs no Alembic."""
_WRITER_WAIT_S = 10
_PRIVATE = 0o750  # the log holds password hashes


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Holds the folder for one controller. The system lets go of it when the process dies."""
    lock = FileLock(folder / "controller.lock", timeout=0)
    try:
        folder.mkdir(_PRIVATE, parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another controller is using the data folder {folder}. Stop it, or give this line its own "
            "`database.folder`."
        ) from None
    except OSError as error:
        raise InputError(f"The data folder {folder} cannot be written: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()


def write_lock(folder: Path, timeout_s: float = _WRITER_WAIT_S) -> FileLock:
    """Held by whoever has the one connection that writes."""
    return FileLock(folder / "writer.lock", timeout=timeout_s)


def prepare(folder: Path) -> None:
    """Creates the log, or backs it up and upgrades it. Refuses one from a newer release."""
    try:
        folder.mkdir(_PRIVATE, parents=True, exist_ok=True)
        with write_lock(folder):
            _upgrade(folder)
    except Timeout:
        raise InputError(f"Another sortline process is still writing in {folder}. Stop it first.") from None
    except (OSError, Unreachable) as error:
        raise InputError(f"The log in {folder} cannot be prepared: {error}.") from None


def _upgrade(folder: Path) -> None:
    file = folder / FILE_NAME
    with opened(folder, writes=True) as log:
        if not log.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [FORMAT_TABLE]).fetchone():
            log.executescript(EMPTY_LOG.read_text(encoding="utf-8"))
        found = known_format(log.execute(f"SELECT * FROM {FORMAT_TABLE}").fetchone()[0], str(file))
    if found != FORMAT:
        from controller.log.migrations import migrate_file  # Alembic is slow to load

        back_up(folder, folder / f"sortline-format-{found}-{utc_ms()}.db")
        migrate_file(file)
