"""Fills the disk under a running writer, then makes it read-only, and checks that no row is lost.

unshare --mount --map-root-user python -m benchmarks.log_disk

The disk is a tmpfs of 16 MB, which only this command sees. It needs Linux.
"""

import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from controller.log.backup import back_up
from controller.log.database import open_log
from controller.log.folder import prepare
from controller.log.sqlite import FILE_NAME
from tests.log.processes import RunningWriter, until
from tests.log.rig import MadeUpLink, sql, tallies_unlike_rows


def fill(disk: Path) -> Path:
    with suppress(OSError):
        (disk / "ballast").write_bytes(bytes(17 << 20))
    return disk / "ballast"


def rescued(folder: Path, copy: Path) -> int:
    """The rows in a backup, or -1 if they differ from its tallies."""
    back_up(folder, copy / FILE_NAME)
    with open_log(copy) as log:
        return -1 if tallies_unlike_rows(log) else sql(log, "SELECT count(*) FROM items")[0][0]


def main(root: Path, disk: Path) -> bool:
    folder, link = disk / "data", MadeUpLink()
    prepare(folder)

    def is_told() -> bool:
        writer.send(link.run(10))
        writer.all_stored()
        return bool(writer.health and writer.health.trouble)

    with RunningWriter(folder, root) as writer:
        writer.send(link.run(5000))
        until(writer.all_stored)
        ballast = fill(disk)
        until(is_told)
        print(f"full: the link is told {writer.health.trouble!r}")
        writer.kill()
        writer.start()
        writer.health = None
        until(is_told)
        ballast.unlink()
        until(writer.all_stored)
    fill(disk)
    counts = {"full": rescued(folder, root / "full")}
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    counts["read-only"] = rescued(folder, root / "read-only")
    print(f"{link.numbered:,} rows sent; in a backup from the disk when it was: {counts}")
    return set(counts.values()) == {link.numbered}


if __name__ == "__main__":
    with ExitStack() as stack:
        root, disk = (Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2))
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=True)
        stack.callback(subprocess.run, ["umount", disk], check=True)
        sys.exit(0 if main(root, disk) else 1)
