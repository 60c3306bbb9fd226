import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from controller.log import migrations
from controller.log.database import Log, open_log
from controller.log.folder import prepare
from controller.log.formats import FORMAT
from controller.records import Alarm, Covered, Lot, Outcome, StateChanged
from tests.log.postgres import PROGRAMS, Postgres
from tests.log.rig import GRADING, START_MS, MadeUpLink, Shift, forward_all, store


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    prepare(tmp_path / "data")
    return tmp_path / "data"


@pytest.fixture
def log(folder: Path) -> Iterator[Log]:
    with open_log(folder) as log:
        yield log


@pytest.fixture
def later_release(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Callable[..., None]:
    """Call it to install a release whose upgrade deletes every row, and then may fail."""

    def install(fails: bool = False) -> None:
        later = shutil.copytree(Path(migrations.__file__).parent, tmp_path / "later")
        (later / "versions" / "r9000.py").write_text(
            f"from alembic import op\nrevision, down_revision = '9000', '{FORMAT}'\n"
            f"def upgrade():\n    op.execute('DELETE FROM item_rows')\n    assert not {fails}\n"
        )
        monkeypatch.setattr(migrations, "__file__", str(later / "__init__.py"))
        for module in ("folder", "plant"):
            monkeypatch.setattr(f"controller.log.{module}.FORMAT", "9000")

    return install


@pytest.fixture(scope="session")
def postgres() -> Iterator[Postgres]:
    if PROGRAMS is None:
        pytest.skip("needs the Debian package postgresql")
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session", params=["line", "plant"])
def shift(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Shift]:
    """Two lots of 20 minutes each, read from the line's SQLite and from the plant's PostgreSQL."""
    folder = tmp_path_factory.mktemp("shift")
    link = MadeUpLink()
    link.item_ms = 400
    items, scores, outcomes, landings = [], [], [], []
    for name in "AB":
        at_ms = int(link.time_ms)
        link.grading = replace(GRADING, lot_uid=name)
        decided = link.decide(3000)
        landed = link.land(decided, late=0.01)
        landed.outcomes[5], landed.outlets[5] = Outcome.UNKNOWN, -1
        events = (
            Lot(name, f"=Lot {name}", 'Núñez, "El Alto"', "", at_ms),
            StateChanged("Execute", at_ms, "started"),
            StateChanged("Held", at_ms + 600_000, "no air"),
            StateChanged("Execute", at_ms + 660_000, "started"),
            Alarm(name, "air", "high", "No air", "A leak", "Mend it", at_ms + 600_000, at_ms + 650_000),
            Covered(0, at_ms - START_MS, at_ms - START_MS + 1000, at_ms + 1000, 1000),
            Covered(0, at_ms - START_MS + 1250, link.time_ms - START_MS, at_ms + 2000, 1000),
        )
        pictures = link.pictures(decided.items["number"][::3])
        store(folder, link.batch(*events, decided, landed), pictures, now_ms=int(link.time_ms))
        items.append(decided.items)
        scores.append(decided.scores)
        outcomes.append(landed.outcomes)
        landings.append(landed.outlets)
    place: Path | str = folder
    if request.param == "plant":
        place = request.getfixturevalue("postgres").new_database()
        forward_all(folder, place)
    with open_log(place) as log:
        yield Shift(log, *map(np.concatenate, (items, scores, outcomes, landings)))
