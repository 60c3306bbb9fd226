import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest

from config.errors import InputError
from models.attributes import columns_of
from models.classifier import load_classifier
from models.explanation import explain
from models.inputs import sight
from models.labelled import examples_of, read_shelves
from simulator.produce import CROPS
from simulator.produce.album import write_album
from tests.models.rig import handmade_model


@pytest.fixture(scope="module")
def albums(tmp_path_factory):
    """New drawings of each crop."""
    folder = tmp_path_factory.mktemp("albums")
    for crop in CROPS:
        list(write_album(crop, folder / crop, count=3, seed=99))
    return {crop: examples_of(read_shelves([folder / crop], "test")) for crop in CROPS}


def crops_for(model, examples):
    return np.stack([sight(example.path, model.crop_shape, False).crop for example in examples])


@pytest.mark.parametrize("count", [0, 1, 8, 41])
def test_any_number_of_crops_is_scored_in_order(tmp_path, count):
    crops = np.zeros((count, 96, 64, 3), np.uint8)
    crops[..., 2] = np.arange(count)[:, None, None]
    crops[::2, ..., 1] = 200
    views = load_classifier(handmade_model(tmp_path / "m.onnx")).classify(crops)
    assert views.strangeness == pytest.approx(np.arange(count) / 100, rel=1e-3)
    assert (views.scores[:, 1] > 0.9).tolist() == [index % 2 == 0 for index in range(count)]


def test_file_from_the_first_release_scores_as_it_did_then_and_is_explained(colours, tmp_path):
    stored = Path(__file__).with_name("formats") / "format-1.onnx"
    model = load_classifier(stored)
    with np.load(stored.with_suffix(".npz")) as then:
        views = model.classify(then["crops"])
        assert views.scores == pytest.approx(then["scores"], abs=1e-4)
        assert views.strangeness == pytest.approx(then["strangeness"], rel=1e-3)
        assert model.heat_map(then["crops"][-1]) == pytest.approx(then["heat"], abs=1e-3)
    assert model.card.training.photos == 40
    assert [each.label for each in explain(model, colours / "test/red/0.png", tmp_path)] == ["red"]


def test_format_1_opens_with_only_its_required_keys_and_with_keys_not_yet_known(tmp_path):
    plain = load_classifier(handmade_model(tmp_path / "a.onnx"))
    later = load_classifier(handmade_model(tmp_path / "b.onnx", added_later=1))
    assert plain.attributes == later.attributes == {"class": ("red", "green")}
    assert plain.version != later.version


@pytest.mark.parametrize(
    ("card", "message"),
    [
        ({"format": 2}, "format 2, from a newer sortline"),
        ({"format": "one"}, "description cannot be read"),
        ({"crop_shape": [10**6, 10**6]}, "description cannot be read"),
        ({"crop_shape": [32, 32]}, "does not run"),
        ({"attributes": {"class": ["a", "b", "c"]}}, "does not score its classes"),
    ],
)
def test_file_whose_description_is_wrong_is_refused_by_name(tmp_path, card, message):
    with pytest.raises(InputError, match=f"m.onnx.*{message}"):
        load_classifier(handmade_model(tmp_path / "m.onnx", **card))


def test_missing_cut_short_and_foreign_files_are_refused(tmp_path):
    path = handmade_model(tmp_path / "m.onnx")
    foreign = onnx.load(path)
    del foreign.metadata_props[:]
    for content, message in [
        (path.read_bytes()[:200], "damaged"),
        (foreign.SerializeToString(), "not a sortline"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            load_classifier(path)
    with pytest.raises(InputError, match="no model file"):
        load_classifier(tmp_path / "absent.onnx")
    with pytest.raises(InputError, match='Did you mean "bundled:drawn-tomato"'):
        load_classifier("bundled:drawn-tomatoe")
    with pytest.raises(InputError, match='Did you mean "bundled:tomato"'):
        load_classifier("Tomato")


@pytest.mark.parametrize("crop", CROPS)
def test_bundled_model_knows_new_drawings_of_its_crop_and_no_other(albums, crop):
    model = load_classifier(f"Bundled:drawn-{crop}")
    assert model.drawn
    views, spans = model.classify(crops_for(model, albums[crop])), columns_of(model.attributes)
    called = [
        model.attributes[example.attribute][scores[spans[example.attribute]].argmax()]
        for example, scores in zip(albums[crop], views.scores, strict=True)
    ]
    assert np.mean([name == example.label for name, example in zip(called, albums[crop], strict=True)]) > 0.9
    assert (views.strangeness < 1).mean() > 0.9
    others = [example for name in CROPS if name != crop for example in albums[name]]
    assert (model.classify(crops_for(model, others)).strangeness > 1).all()


def test_starter_model_is_real_and_keeps_its_credit():
    model = load_classifier("bundled:tomato")
    assert not model.drawn
    assert "Mputu" in model.card.credit
    assert "CC BY 4.0" in model.card.credit


@pytest.mark.parametrize("row", [32, 64])
def test_heat_lies_on_the_crack(albums, row):
    model = load_classifier("bundled:drawn-tomato")
    crop = crops_for(model, [example for example in albums["tomato"] if example.label == "good"])[0]
    for colour, thickness in [((104, 30, 18), 5), ((232, 186, 124), 2)]:
        cv2.line(crop, (20, row), (44, row), colour, thickness, cv2.LINE_AA)
    heat = model.heat_map(crop, model.attributes["class"].index("cracked"))
    assert heat.shape == crop.shape[:2]
    assert abs(np.unravel_index(heat.argmax(), heat.shape)[0] - row) < 16


def test_without_the_extra_models_run_and_train_says_how_to_get_it(colours, tmp_path):
    hidden = "dict.fromkeys(['torch', 'timm', 'onnx', 'sklearn', 'scipy', 'matplotlib'])"
    program = f"import sys; sys.modules.update({hidden}); from sortline.main import main; main()"

    def sortline(*words):
        return subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True)

    assert "100.0%" in sortline("evaluate", handmade_model(tmp_path / "m.onnx"), colours).stdout
    refused = sortline("train", colours, "--out", tmp_path / "new.onnx")
    assert refused.returncode == 2
    assert 'pip install -c constraints.txt -e ".[train]"' in refused.stderr
