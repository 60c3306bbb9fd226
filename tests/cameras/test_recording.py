"""Recording a line, and sorting the recording again."""

import json
import shutil
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
import tomlkit

import config
from config.errors import InputError
from config.line import load_line
from config.recipe import load_recipe
from controller.recording.recorder import record
from controller.recording.replay import as_rows, replay
from controller.records import Decided
from simulator.feeder import Feeder, Load
from simulator.live import LiveLine
from simulator.produce import drawn
from simulator.render import Renderer
from tests.cameras.rig import settings
from vision.cameras.recording import Recording, RecordingWriter
from vision.frames import Frame

FORMAT_1 = Path(__file__).with_name("recording-format-1")
CAMERA = settings(width_px=64, height_px=64)


def write(folder, frames, camera=CAMERA):
    writer = RecordingWriter(folder, camera)
    for frame in frames:
        writer.add(frame)
    return folder


def read(folder, camera=CAMERA):
    with closing(Recording(folder, camera)) as recording:
        return list(recording)


def shots(count):
    for n in range(count):
        pixels = (np.arange(64 * 64).reshape(64, 64) + n).astype(np.uint8)
        yield Frame(pixels, "BayerRG8", 10 + 2 * n, n * 20_000_000, 0, 1e6 + 7.25 * n, 3.5 if n else None)


def facts(frame):
    return frame.pixels.tobytes(), frame.number, frame.exposed_ns, frame.position_mm, frame.pocket_mm


def test_what_is_written_is_read_back_and_so_is_the_first_format(tmp_path):
    for folder in (write(tmp_path, shots(2)), FORMAT_1):
        assert list(map(facts, read(folder))) == list(map(facts, shots(2)))


def test_a_recording_cut_short_plays_up_to_the_cut_and_damage_is_named(tmp_path):
    frames = write(tmp_path, shots(3)) / "frames.bin"
    frames.write_bytes(content := bytearray(frames.read_bytes()[:-100]))
    assert len(read(tmp_path)) == 2
    content[5000] ^= 1
    frames.write_bytes(content)
    with pytest.raises(InputError, match="damaged at frame 2 of 2"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("about", "said"),
    [
        ({"format": 2, "width_px": None}, "from a later sortline"),
        ({"width_px": 128}, "recorded with width_px = 128"),
        ({"pixel_format": "BayerBG8"}, "recorded with pixel_format = BayerBG8"),
        ({"height_px": "tall"}, "is damaged: height_px"),
    ],
)
def test_a_recording_that_does_not_fit_is_refused(tmp_path, about, said):
    path = write(tmp_path, shots(1)) / "recording.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | about))
    with pytest.raises(InputError, match=said):
        Recording(tmp_path, CAMERA)


def test_a_recording_is_never_written_over(tmp_path):
    with pytest.raises(InputError, match="is not empty"):
        write(write(tmp_path, shots(1)), shots(1))


@pytest.fixture(scope="module")
def tomatoes():
    return drawn("tomato")


@pytest.fixture
def line_file(tmp_path):
    """Two slow lanes, graded on size and colour."""
    path = (
        shutil.copytree(Path(config.__file__).with_name("examples") / "tomato", tmp_path / "line")
        / "line.toml"
    )
    line = tomlkit.parse(path.read_text())
    line["belt"]["speed_mm_s"], line["lanes"]["count"], line["cameras"][0]["height_px"] = 300, 2, 270
    line["plc"]["timeout_ms"] = 2000
    path.write_text(tomlkit.dumps(line))
    recipe = tomlkit.parse(load_line(path).recipe.read_text())
    del recipe["model"], recipe["condemn"]
    recipe["rules"] = [rule.unwrap() for rule in recipe["rules"] if "class" not in rule]
    load_line(path).recipe.write_text(tomlkit.dumps(recipe))
    return path


def test_replaying_gives_the_items_and_decisions_that_the_live_frames_gave(line_file, tomatoes, tmp_path):
    line = load_line(line_file)
    camera, recipe = line.cameras[0], load_recipe(line.recipe)
    items = Feeder(line, tomatoes, Load(35, touching=0.1), np.random.default_rng(0)).lay(50, 1000)
    entered_mm, across_mm, specimens, turns, _ = np.array(items).T
    renderer = Renderer(camera, tomatoes)
    live = [
        Frame(renderer.render(specimens, mm - entered_mm, across_mm, turns, mm), "BayerRG8", n, 0, 0, mm)
        for n, mm in enumerate(np.arange(0, 1400, 20.3).tolist())
        if n % 17 != 16
    ]

    def sort(source):
        return [
            row
            for event in replay(line, 0, recipe, source)
            if isinstance(event, Decided)
            for row in as_rows(event)
        ]

    decided = sort(live)
    assert sum(row["views"] > 0 for row in decided) >= sum(not item.touching for item in items)
    assert len({row["outlet"] for row in decided}) >= 3
    assert sort(read(write(tmp_path / "recording", live, camera), camera)) == decided


@contextmanager
def run_by_hand(line_file, produce, *, moving=True):
    """A loaded belt that is driven from the drive's own controls, with no PC running the line."""
    line = load_line(line_file)
    live = LiveLine(line, produce, Load(35))
    items = Feeder(line, produce, Load(35), np.random.default_rng(0)).lay(0, 12_000)
    live.plant.items = np.array(items)
    move = live.plant.belt.move
    live.plant.belt.move = lambda _, seconds: move(moving, seconds)
    with live:
        yield live, line.changed(plc=live.plc_settings), items


def sortline(*arguments):
    command = [sys.executable, "-m", "sortline", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_record_and_replay_find_the_items_that_rode_the_belt(
    line_file, tomatoes, gentl_producer, tmp_path, monkeypatch
):
    with run_by_hand(line_file, tomatoes) as (live, _, items):
        text = tomlkit.parse(line_file.read_text())
        text["plc"]["port"], text["cameras"][0]["producer"] = live.plc_settings.port, str(gentl_producer)
        line_file.write_text(tomlkit.dumps(text))
        monkeypatch.setenv("FEED_PORTS", str(live.cameras.servers[0].port))
        assert "Saved" in sortline("record", line_file, "--out", tmp_path / "monday", "--seconds", 3)
        assert not live.plant.history.accepted

    rows = list(map(json.loads, sortline("replay", line_file, tmp_path / "monday", "--json").splitlines()))
    counts = np.array([row["position_mm"] for row in rows]) * 10
    true_mm = live.plant.encoder.true_mm(counts, np.full(len(rows), live.plant.time_ns), np.zeros(len(rows)))
    places_mm = np.array([(item.position_mm, item.across_mm) for item in items])
    matched = []
    for row, along_mm in zip(rows, true_mm, strict=True):
        if row["views"]:
            away_mm = np.linalg.norm(places_mm - (along_mm, row["across_mm"]), axis=1)
            matched.append(nearest := int(away_mm.argmin()))
            assert away_mm[nearest] < 4
            truth = tomatoes.specimens[items[nearest].specimen].measures
            assert row["diameter_mm"] == pytest.approx(truth["diameter_mm"], abs=0.5)
    assert len(set(matched)) == len(matched) > 5  # how many more depends on the frames that a busy PC loses


def test_record_says_why_it_has_nothing_and_leaves_no_folder(line_file, tomatoes, tmp_path):
    with run_by_hand(line_file, tomatoes, moving=False) as (live, line, _):
        feed = live.cameras.servers[0]

        def attempt(seconds):
            record(line, line.cameras[0], feed.opener, tmp_path / "out", seconds, threading.Event())

        with pytest.raises(InputError, match="the belt never moved"):
            attempt(0.3)
        with pytest.raises(InputError, match=r"GB free\. Lower --seconds"):
            attempt(1e9)
        feed.unplug()
        with pytest.raises(ConnectionError, match="cable"):
            attempt(1)
    with pytest.raises(ConnectionError, match="cannot be reached"):
        attempt(1)
    assert not (tmp_path / "out").exists()
