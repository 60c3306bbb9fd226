"""The command line, and what the manual says to type at it."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from sortline.main import app, main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAM = typer.main.get_command(app)


def commands_in(page):
    blocks = re.findall(r"```(?:sh|console)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    typed = re.findall(r"^(?:\$ )?sortline (.*?)(?: > .*)?$", "".join(blocks), re.MULTILINE)
    return [shlex.split(command, comments=True) for command in typed]


def leaves(command, words=()):
    if not hasattr(command, "commands"):
        return [(words, command)]
    return [leaf for name, child in command.commands.items() for leaf in leaves(child, (*words, name))]


def parse(words):
    (name, command), *_ = (leaf for leaf in leaves(PROGRAM) if tuple(words[: len(leaf[0])]) == leaf[0])
    command.make_context(" ".join(name), words[len(name) :])


def sortline(words, folder, **options):
    command = [sys.executable, "-m", "sortline", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_link_in_the_manual_is_real(page):
    for words in commands_in(page):
        parse(words)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_each_command_has_an_example_that_it_accepts():
    for words, command in leaves(PROGRAM):
        example = re.search(r"Examples?:\s+sortline (.*)", command.help)
        assert example, words
        parse(shlex.split(example[1]))


def test_help_loads_none_of_the_heavy_libraries():
    script = "import sys, sortline.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "cv2", "pydantic", "sqlalchemy", "torch"} & set(loaded.split())


def test_the_page_on_your_own_crop_leads_from_nothing_to_a_model_that_sorts(tmp_path):
    for words in commands_in(ROOT / "docs/your-own-crop.md"):
        done = sortline(words + ["--epochs", "4"] * (words[0] == "train"), tmp_path)
        assert done.returncode == 0, done.stderr
    assert (tmp_path / "report/report.html").is_file()
    assert re.search(r"^logged +[1-9]", done.stdout, re.MULTILINE)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["simulate", "--crop", "tomatoe"], 'Did you mean "tomato"?'),
        (["simulate", "--fault", "link-dorp"], 'Did you mean "link-drop"?'),
        (["simulate", "--rate", "5000"], "items/s fit on this belt"),
        (["simulate", "--crop", "peanut", "--cameras", "2"], "a line with lanes"),
        (["run", "missing.toml"], "missing.toml cannot be read"),
        (["init", "notes.txt/line"], "cannot be used"),
        (["inspect", "notes.txt", "--mm-per-px", "0"], "--mm-per-px is 0"),
        (["calibrate", "--print-target", "missing/target.pdf"], "target.pdf cannot be used"),
    ],
)
def test_a_users_mistake_gets_a_message_and_no_traceback(tmp_path, monkeypatch, capsys, words, message):
    (tmp_path / "notes.txt").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["sortline", *words])
    with pytest.raises(SystemExit) as ended:
        main()
    printed = capsys.readouterr()
    assert (ended.value.code, printed.out) == (2, "")
    assert message in printed.err


def test_names_survive_output_that_is_redirected_under_a_windows_code_page(tmp_path):
    done = sortline(
        ["init", "番茄"], tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, encoding="utf-8"
    )
    assert "in 番茄." in done.stdout
