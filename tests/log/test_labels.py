import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from config.errors import InputError
from config.recipe import parse_recipe
from controller.log import accounts
from controller.log.audits import audit_items, draw_audit
from controller.log.changes import submit, trail
from controller.log.database import open_log
from controller.log.filters import Filter, Scope
from controller.log.labels import SetLabel, label_counts, least_certain
from controller.log.rates import lot_audit, rate
from controller.log.recipes import SaveRecipe, recipe_versions
from controller.log.search import search
from controller.log.training_set import training_zip, write_training_folder
from controller.log.whatif import what_if
from controller.records import Lot
from models.labelled import read_shelves
from tests.log.rig import GRADING, RECIPE, START_MS, MadeUpLink, forward_all, store


@pytest.fixture(params=["line", "plant"])
def log(request, folder):
    link = MadeUpLink()
    link.grading = replace(GRADING, lot_uid="A")
    store(folder, link.run(600, Lot("A", "A", "", "", START_MS)), link.pictures(range(0, 600, 2)))
    place = folder
    if request.param == "plant":
        forward_all(folder, place := request.getfixturevalue("postgres").new_database())
    with open_log(place) as log:
        yield log


def test_review_offers_the_least_certain_unlabelled_pictures(log):
    pictured = [item for item in search(log, Filter(has_picture=True), 500).items if item.doubt != "double"]
    offered = least_certain(log, Scope(lot_uid="A"), 20)
    percents = sorted(round(item.confidence * 10_000) // 100 for item in pictured)
    assert [round(item.confidence * 10_000) // 100 for item in offered] == percents[:20]
    submit(log, SetLabel("ana", offered[0].id, {"class": "good"}))
    assert least_certain(log, Scope(), 19) == offered[1:]
    assert least_certain(log, Scope(lot="other")) == []


def test_labels_become_the_folder_that_training_reads(log, tmp_path):
    ids = [item.id for item in search(log, Filter(has_picture=True), 6).items]
    for item_id, name in zip(ids, ["good", "good", "裂果", "Good", "unknown", "good"], strict=True):
        submit(log, SetLabel("ana", item_id, {"class": name}))
    submit(log, SetLabel("ana", ids[0], {"class": "裂果"}))
    submit(log, SetLabel("ana", ids[1], None))
    assert label_counts(log) == {"class": {"Good": 1, "good": 1, "unknown": 1, "裂果": 2}}
    assert [item.id for item in search(log, Filter(labelled=True)).items] == [ids[0], *ids[2:]]
    assert (trail(log)[1].before, trail(log)[1].after) == ('{"class": "good"}', '{"class": "裂果"}')

    assert write_training_folder(log, tmp_path / "set") == 4
    shelves = read_shelves([tmp_path / "set"], "train")
    assert {name: len(paths) for name, paths in shelves["class"].items()} == {"good": 2, "裂果": 2}
    with zipfile.ZipFile(io.BytesIO(b"".join(training_zip(log)))) as archive:
        assert all(
            archive.read(name) == (tmp_path / "set" / name).read_bytes() for name in archive.namelist()
        )
        assert len(archive.namelist()) == 4
    with pytest.raises(InputError, match="not empty"):
        write_training_folder(log, tmp_path / "set")


def test_a_label_that_cannot_name_a_folder_is_refused(log):
    item_id = search(log, Filter()).items[0].id
    for name in ["../up", "..", "a/b", "a\\b", "C:", "", " ", "NUL", "x" * 81, "a\0", ".hidden"]:
        with pytest.raises(InputError, match="cannot name a folder"):
            submit(log, SetLabel("ana", item_id, {"class": name}))
    assert trail(log) == []


def test_an_audit_gives_escape_and_false_reject_rates(log):
    large, waste = draw_audit(log, "ana", "A", "LARGE", 20), draw_audit(log, "ana", "A", "waste", 10)
    shipped, rejected = audit_items(log, large.uid), audit_items(log, waste.uid)
    assert {(item.outlet, item.has_picture) for item in shipped} == {("large", True)}
    names = ["cracked", "unknown", "deformed", "mouldy", *["good"] * 16, "good", *["wrinkled"] * 8]
    for item, name in zip(shipped + rejected, names, strict=False):
        submit(log, SetLabel("ana", item.id, {"class": name}))
    undrawn = next(item for item in search(log, Filter(outlet="large")).items if not item.has_picture)
    submit(log, SetLabel("ana", undrawn.id, {"class": "cracked"}))

    result = lot_audit(log, "A")
    assert [(audit.size, audit.labelled) for audit in result.audits] == [(20, 20), (10, 9)]
    assert (result.escapes.wrong, result.escapes.judged) == (2, 19)
    assert (result.false_rejects.wrong, result.false_rejects.judged) == (1, 9)
    assert (result.outlets[0].misgraded.wrong, result.outlets[0].unjudged) == (3, 1)
    more = audit_items(log, draw_audit(log, "ana", "A", "large", 500).uid)
    assert not {item.id for item in more} & {item.id for item in shipped}
    with pytest.raises(InputError, match="no pictures left"):
        draw_audit(log, "ana", "A", "large", 1)


def test_an_interval_is_wilsons_and_holds_the_truth_when_outlets_are_sampled_unevenly():
    alone = rate([(1000, 100, 10)])
    assert (alone.low, alone.high) == pytest.approx((0.0552, 0.1744), abs=1e-4)
    random, truth = np.random.default_rng(0), 0.9 * 0.05 + 0.1 * 0.2
    rates = [
        rate([(9000, 60, random.binomial(60, 0.05)), (1000, 60, random.binomial(60, 0.2))])
        for _ in range(500)
    ]
    assert np.mean([found.low <= truth <= found.high for found in rates]) >= 0.93
    assert np.mean([found.rate for found in rates]) == pytest.approx(truth, abs=0.005)


def test_users_and_tokens_leave_a_trail_without_their_secrets(log):
    submit(log, accounts.SaveUser("ana", "bo", "viewer", "secret-1"))
    submit(log, accounts.SaveUser("ana", "bo", "qa", "secret-2"))
    submit(log, accounts.AddToken("ana", "secret-3", "erp", "viewer"))
    with pytest.raises(InputError, match="already a token"):
        submit(log, accounts.AddToken("ana", "secret-4", "erp", "engineer"))
    assert (accounts.user(log, "bo").role, accounts.token(log, "secret-3").role) == ("qa", "viewer")
    assert accounts.user(log, "b\0o") is None
    submit(log, accounts.RemoveToken("ana", "erp"))
    submit(log, accounts.RemoveUser("ana", "bo"))
    assert accounts.users(log) == accounts.tokens(log) == []
    entries = trail(log, 2) + trail(log, cursor=trail(log, 2)[-1].id)
    assert [(entry.before, entry.after) for entry in entries[3:]] == [
        ("viewer", "qa, new password"),
        (None, "viewer"),
    ]
    assert "secret" not in repr(entries)
    with pytest.raises(InputError, match="not text"):
        submit(log, accounts.RemoveUser("ana", "a\ud800"))


def test_a_recipes_history_has_each_save_and_the_file_that_the_line_first_met(folder):
    store(folder, MadeUpLink().run(1))
    with open_log(folder) as log:
        for version in ("v2", "v2", RECIPE.version):
            submit(log, SaveRecipe("ana", "tomato", version, "text"))
        history = [(saved.version, saved.saved_by) for saved in recipe_versions(log, "tomato")]
    assert history == [(RECIPE.version, "ana"), ("v2", "ana"), (RECIPE.version, None)]


def test_a_line_with_no_model_collects_pictures_to_label(folder):
    text = 'name = "new"\nfallback = "again"\nitem = {min_width_mm = 5, max_length_mm = 50}\n'
    text += 'rules = [{name = "all", outlet = "large"}]'
    link = MadeUpLink()
    link.grading = replace(GRADING, lot_uid="A", recipe_text=text, rules=("all",), attributes={})
    store(folder, link.run(9, Lot("A", "A", "", "", START_MS)), link.pictures(range(9)))
    with open_log(folder) as log:
        assert [(item.classes, item.confidence) for item in least_certain(log, Scope())] == [({}, None)] * 9
        assert (
            what_if(log, "A", parse_recipe(text.replace("large", "small"), RECIPE.path)).moves[0].items == 9
        )
