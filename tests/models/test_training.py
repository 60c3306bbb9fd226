import shutil

import cv2
import numpy as np
import onnx
import pytest
import torch
from rich.progress import Progress
from typer.testing import CliRunner

from config.errors import InputError
from models.classifier import load_classifier
from models.evaluation.scoring import evaluate
from models.inputs import sight
from models.labelled import read_shelves
from models.training import trainer
from models.training.augmentation import blend
from models.training.judge import best_sharpness
from models.training.split import hold_out
from simulator.produce.album import write_album
from sortline.main import app
from tests.models.rig import QUICK, photo, quick_train, save, shelve


def score(path, *folders):
    return evaluate(load_classifier(path), folders, Progress(disable=True)).summary()


def test_command_trains_a_model_that_knows_its_classes_and_finds_others_strange(colours, tmp_path):
    out = tmp_path / "new" / "m.onnx"
    switches = [f"--set={key}={value}" for key, value in QUICK.items()]
    result = CliRunner().invoke(
        app, ["train", str(colours), "--out", str(out), "--credit", "Ours", *switches]
    )
    assert result.exit_code == 0, result.output
    assert "Warning" not in result.output
    assert [path.name for path in out.parent.iterdir()] == ["m.onnx"]
    model = load_classifier(out)
    assert (model.attributes, model.drawn, model.card.credit) == ({"class": ("green", "red")}, False, "Ours")
    assert score(out, colours).items() >= {"accuracy": 1, "unknown": 0}.items()
    stone = save(tmp_path / "stone.png", photo(np.random.default_rng(0), "red")[..., [1, 1, 1]])
    assert model.classify(sight(stone, model.crop_shape, False).crop[None]).strangeness[0] > 1


def test_same_seed_gives_the_same_file_and_another_seed_another(colours, tmp_path):
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        quick_train([colours], tmp_path / name, seed=seed, switches={"epochs": "1"})
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() != (tmp_path / "c").read_bytes()


def test_attributes_train_from_separate_folders_and_combine_in_ways_never_shown(tmp_path):
    random = np.random.default_rng(0)
    shelve(tmp_path / "skin", {"red": 16, "green": 16, "yellow": 16})
    for number in range(32):  # no yellow one is ever spotted
        spot = number < 16
        rgb = photo(random, ("red", "green")[number % 2], spot=spot)
        save(tmp_path / "state" / ("spotted" if spot else "sound") / f"{number}.png", rgb)
    quick_train([tmp_path / "skin", tmp_path / "state"], tmp_path / "m.onnx", switches={"epochs": "10"})
    model = load_classifier(tmp_path / "m.onnx")
    assert model.attributes == {"skin": ("green", "red", "yellow"), "state": ("sound", "spotted")}
    new = save(tmp_path / "new.png", photo(random, "yellow", spot=True))
    (scores,) = model.classify(sight(new, model.crop_shape, False).crop[None]).scores
    assert (scores[:3].sum(), scores[3:].sum()) == pytest.approx((1, 1))
    assert scores[4] > 0.5
    assert list(score(tmp_path / "m.onnx", tmp_path / "state")["attributes"]) == ["state"]


def test_drawn_album_gives_its_attributes_and_marks_the_model_even_from_a_subfolder(tmp_path):
    list(write_album("peanut", tmp_path / "album", count=4, seed=0))
    assert list(read_shelves([tmp_path / "album"], "train")) == ["condition", "variety"]
    quick_train([tmp_path / "album" / "variety"], tmp_path / "m.onnx", switches={"epochs": "1"})
    assert load_classifier(tmp_path / "m.onnx").drawn


def test_batches_inside_class_folders_are_not_attributes(tmp_path):
    for day in ("monday", "tuesday"):
        for name in ("good", "bad"):
            save(tmp_path / name / day / "1.png", np.zeros((8, 8, 3), np.uint8))
    assert {name: list(classes) for name, classes in read_shelves([tmp_path], "train").items()} == {
        "class": ["bad", "good"]
    }


def test_rare_class_is_learnt_and_faulty_photos_are_named(colours, tmp_path):
    photos = shelve(tmp_path / "photos", {"red": 80, "green": 8})
    misfiled = save(photos / "red" / "misfiled.png", photo(np.random.default_rng(5), "green"))
    (photos / "red" / "broken.jpg").write_bytes(b"not a photo")
    save(photos / "red" / "empty.png", np.full((120, 120, 3), 235, np.uint8))
    trained = quick_train([photos], tmp_path / "m.onnx", switches={"epochs": "12"})
    assert score(tmp_path / "m.onnx", colours)["accuracy"] == 1
    assert trained.suspects[0].path == misfiled
    broken, empty = trained.warnings
    assert "broken.jpg" in broken
    assert "empty.png shows no item" in empty


def test_background_that_gives_the_class_away_is_reported(tmp_path):
    random = np.random.default_rng(0)
    for number in range(40):
        save(tmp_path / "a" / f"{number}.png", photo(random, "red", belt=235))
        save(tmp_path / "b" / f"{number}.png", photo(random, "red", belt=190))
    (warning,) = quick_train([tmp_path], tmp_path / "m.onnx", switches={"epochs": "1"}).warnings
    assert "background alone predicts the class of 100%" in warning


def test_whole_image_learns_scenes_with_nothing_to_cut_out(tmp_path):
    for number in range(8):
        save(tmp_path / "lush" / f"{number}.png", np.full((50, 70, 3), (60, 140 + number, 50), np.uint8))
        save(tmp_path / "dry" / f"{number}.png", np.full((70, 50, 3), (150, 140 + number, 50), np.uint8))
    with pytest.raises(InputError, match="add --whole-image"):
        quick_train([tmp_path], tmp_path / "m.onnx")
    quick_train([tmp_path], tmp_path / "m.onnx", whole_image=True)
    assert score(tmp_path / "m.onnx", tmp_path)["accuracy"] == 1


def test_ctrl_c_keeps_the_weights_of_the_best_epoch(colours, tmp_path):
    class Impatient(Progress):
        steps = 0

        def advance(self, *_):
            self.steps += 1
            if self.steps == 8 * 4 + 3:
                raise KeyboardInterrupt

    record = quick_train(
        [colours], tmp_path / "m", Impatient(disable=True), switches={"epochs": "9"}
    ).training
    assert (record.interrupted, len(record.epochs)) == (True, 4)
    best = min(record.epochs, key=lambda epoch: epoch.validation_loss)
    assert record.validation_accuracy["class"] == best.validation_accuracy
    assert score(tmp_path / "m", colours)["accuracy"] == 1


def test_export_that_differs_from_torch_fails_and_leaves_the_old_file(colours, tmp_path, monkeypatch):
    def unfaithful(judge, card, export=trainer.export):
        model = onnx.load_from_string(export(judge, card))
        gain = next(tensor for tensor in model.graph.initializer if tensor.name.endswith("gain"))
        gain.raw_data = (onnx.numpy_helper.to_array(gain) * np.float32(1.1)).tobytes()
        return model.SerializeToString()

    monkeypatch.setattr(trainer, "export", unfaithful)
    (tmp_path / "m.onnx").write_text("old")
    with pytest.raises(InputError, match="differs from the trained one"):
        quick_train([colours], tmp_path / "m.onnx", switches={"epochs": "1"})
    assert (tmp_path / "m.onnx").read_text() == "old"


def test_copies_that_were_mirrored_resized_and_relit_stay_on_one_side(colours, tmp_path):
    originals = sorted((colours / "train").rglob("*.png"))
    copies = []
    for number, path in enumerate(originals):
        rgb = cv2.resize(cv2.imread(str(path))[:, ::-1, ::-1], None, fx=1.7, fy=1.7)
        copies.append(save(tmp_path / f"{number}.png", cv2.convertScaleAbs(rgb, alpha=0.85)))
    crops = np.stack([sight(path, (96, 64), False).crop for path in originals + copies])
    labels = np.tile(np.repeat([0, 1], 20), 2)
    for seed in range(10):
        held = hold_out(crops, labels, np.random.default_rng(seed))
        assert (held[:40] == held[40:]).all()
        assert np.bincount(labels[held]).tolist() == [4, 4]


def test_a_blended_crop_holds_as_much_of_its_neighbour_as_is_reported():
    crops = np.zeros((400, 4, 4, 3), np.uint8)
    crops[1::2] = 200
    blended, amounts = blend(crops, 0.5, np.random.default_rng(0))
    assert blended[::2, 0, 0, 0] == pytest.approx(200 * amounts[::2], abs=1)
    assert (amounts > 0).mean() == pytest.approx(0.5, abs=0.1)
    assert amounts.max() <= 0.5
    assert np.array_equal(blend(crops, 0, np.random.default_rng(0))[0], crops)


def test_overconfident_scores_are_calibrated():
    generator = torch.Generator().manual_seed(0)
    honest = 2 * torch.randn(5000, 3, generator=generator)
    labels = torch.multinomial(honest.softmax(1), 1, generator=generator)[:, 0]
    confidence, verdicts = (4 * honest * best_sharpness(4 * honest, labels, 5000)).softmax(1).max(1)
    near = (confidence - 0.9).abs() < 0.03
    assert (verdicts == labels)[near].float().mean() == pytest.approx(0.9, abs=0.03)


def test_ten_photos_all_right_do_not_make_a_model_certain():
    labels = torch.arange(10) % 2
    logits = 8.0 * torch.eye(2)[labels]
    assert (logits * best_sharpness(logits, labels, 10)).softmax(1).max() == pytest.approx(11 / 12, abs=0.02)


@pytest.mark.parametrize(
    ("counts", "rename", "message"),
    [
        ({"red": 5}, "red", "needs 2 to 100 classes"),
        ({"red": 3, "green": 5}, "red", '"red" has too few usable photos: 3'),
        ({"red": 5, "green": 5}, "Unknown", "foreign object"),
    ],
)
def test_set_that_cannot_train_is_refused(tmp_path, counts, rename, message):
    (shelve(tmp_path, counts) / "red").rename(tmp_path / rename)
    with pytest.raises(InputError, match=message):
        quick_train([tmp_path], tmp_path / "m.onnx")


def test_class_of_one_photo_copied_is_refused(tmp_path):
    shelve(tmp_path, {"red": 1, "green": 6})
    for number in range(1, 6):
        shutil.copy(tmp_path / "red/0.png", tmp_path / f"red/{number}.png")
    with pytest.raises(InputError, match='"red" are near-copies'):
        quick_train([tmp_path], tmp_path / "m.onnx")


def test_out_that_cannot_be_written_is_refused(colours, tmp_path):
    (tmp_path / "file").touch()
    for out, message in [(tmp_path, "is a folder"), (tmp_path / "file" / "m.onnx", "Cannot write")]:
        with pytest.raises(InputError, match=message):
            quick_train([colours], out)
