import pytest

from config.recipe import load_recipe, parse_recipe
from controller.service.changeover import outlets_changed
from controller.service.credentials import Role
from models.classifier import BUNDLED_FOLDER
from tests.service.rig import add_people, client, example_line, silent_line

MODEL = (BUNDLED_FOLDER / "drawn-tomato.onnx").read_bytes()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("plant") / "line"


@pytest.fixture(scope="module")
def http(folder):
    with silent_line(folder, simulated=True) as plan:
        tokens = add_people(plan.line.database.folder)
        with client(plan.line.service, tokens[Role.ENGINEER]) as engineer:
            yield engineer


def copy_named(http, name):
    return http.get("/api/recipes/tomato").json()["text"].replace('"cherry-tomato"', f'"{name}"')


def test_a_saved_recipe_keeps_its_earlier_version_and_who_changed_it(http, folder):
    first = http.get("/api/recipes/tomato").json()
    edited = first["text"].replace("min = 25", "min = 26")
    saved = http.put(
        "/api/recipes/tomato", json={"text": edited.replace("\n", "\r\n"), "replaces": first["version"]}
    )
    on_disk = load_recipe(folder / "recipes" / "tomato.toml")
    assert (on_disk.text, on_disk.version) == (edited, saved.json()["version"])
    versions = http.get("/api/recipes/tomato/versions").json()
    assert [(one["text"], one["saved_by"]) for one in versions] == [
        (edited, "token engineer"),
        (first["text"], "(file)"),
    ]
    entry = http.get("/api/changes").json()[0]
    assert (entry["by"], entry["before"], entry["after"]) == (
        "token engineer",
        first["version"],
        on_disk.version,
    )


def test_an_edit_of_an_older_version_does_not_overwrite_a_newer_one(http):
    text = copy_named(http, "second")
    version = http.put("/api/recipes/second", json={"text": text}).json()["version"]
    assert http.put("/api/recipes/second", json={"text": text + "# a", "replaces": version}).is_success
    assert (
        http.put("/api/recipes/second", json={"text": text + "# b", "replaces": version}).status_code == 409
    )
    assert http.put("/api/recipes/second", json={"text": text + "# c"}).status_code == 409
    assert http.get("/api/recipes/second").json()["text"].endswith("# a")


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ('outlet = "waste"', 'outlet = "wast"', 'bad.toml: rules[1].outlet names "wast"'),
        ('class = "deformed"', 'class = "deformd"', 'Did you mean "deformed"?'),
        ("views = 4", "views = = 4", "bad.toml is not valid TOML"),
        ('"bad"', '"cherry-tomato"', "as in tomato.toml"),
        ("bundled:drawn-tomato", "../models/none.onnx", "no model file"),
        ("bundled:drawn-tomato", "../../outside.onnx", "must be in the models folder"),
        ("bundled:drawn-tomato", "../models/../line.toml", "must be in the models folder"),
        ("bundled:drawn-tomato", "~nobody-at-all/a.onnx", "model"),
        ("bundled:drawn-tomato", "../models/a\\u0000.onnx", "model"),
    ],
)
def test_a_wrong_recipe_is_explained_and_not_saved(http, folder, right, wrong, complaint):
    (folder.parent / "outside.onnx").write_bytes(MODEL)
    body = {"text": copy_named(http, "bad").replace(right, wrong)}
    for response in (http.post("/api/recipes/bad/check", json=body), http.put("/api/recipes/bad", json=body)):
        assert response.status_code == 422
        assert complaint in response.json()["detail"]
        assert str(folder) not in response.text
    assert "bad" not in http.get("/api/recipes").json()


def test_a_file_that_does_not_parse_can_be_opened_and_mended(http, folder):
    (folder / "recipes" / "broken.toml").write_text("name =")
    version = http.get("/api/recipes/broken").json()["version"]
    assert http.get("/api/recipes/broken/versions").json() == []
    assert http.put(
        "/api/recipes/broken", json={"text": copy_named(http, "mended"), "replaces": version}
    ).is_success


@pytest.mark.parametrize(
    "name", ["..%2Fline", "..%5Cline", "%2E%2E", ".hidden", "C:line", "NUL", "com1.a", "长" * 80]
)
def test_a_name_cannot_lead_out_of_its_folder(http, folder, name):
    before = set(folder.parent.rglob("*.toml")), set(folder.parent.rglob("*.onnx"))
    assert http.get(f"/api/recipes/{name}").status_code == 404
    assert http.put(f"/api/recipes/{name}", json={"text": copy_named(http, "astray")}).is_client_error
    assert http.put(f"/api/models/{name}.onnx", content=MODEL).is_client_error
    assert (set(folder.parent.rglob("*.toml")), set(folder.parent.rglob("*.onnx"))) == before


def test_a_model_is_checked_before_it_is_kept_and_never_replaced(http, folder):
    assert http.put("/api/models/new.onnx", content=b"not a model").status_code == 422
    assert http.put("/api/models/new.onnx", content=MODEL).status_code == 201
    assert http.put("/api/models/new.onnx", content=MODEL).status_code == 409
    assert (folder / "models" / "new.onnx").read_bytes() == MODEL
    assert "cracked" in http.get("/api/models").json()[0]["attributes"]["class"]


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ('name = "unripe"', 'name = "green"', []),
        ("min = 25", "min = 26", ["small", "large"]),
        ('fallback = "recirculate"', 'fallback = "waste"', ["waste", "recirculate"]),
        ("min = 65", "min = 60", ["second", "small", "large"]),
    ],
)
def test_a_changeover_names_the_outlets_that_would_hold_something_else(tmp_path, old, new, changed):
    line = example_line(tmp_path)
    before = load_recipe(line.recipe)
    after = parse_recipe(before.text.replace(old, new), before.path)
    assert outlets_changed(line.outlets, before.recipe, after.recipe) == changed


def test_a_line_file_beside_the_recipes_is_neither_shown_nor_replaced(folder, http):
    beside = folder / "recipes" / "line.toml"
    beside.write_text(text := (folder / "line.toml").read_text())
    assert "line" not in http.get("/api/recipes").json()
    assert http.get("/api/recipes/line").status_code == 404
    assert http.put("/api/recipes/line", json={"text": copy_named(http, "line")}).status_code == 409
    assert beside.read_text() == text
