"""The recipes folder and the models folder beside it: the only files that the API reads or writes."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from config.editing import with_values
from config.errors import InputError, suggest
from config.files import MAX_FILE_BYTES, read_text, write_whole
from config.line import Line
from config.recipe import BUNDLED, RecipeFile, load_recipe, parse_recipe
from controller.log.database import NotFound
from controller.service.problems import Refused

_PLAIN_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)\s*(\.|$))\w[\w .-]{0,79}", re.IGNORECASE)
"""One file's name on any system. Windows keeps the excluded ones for devices."""
_OF_A_LINE = re.compile(r"""^[ \t["']*(plc|database)[ \t"']*[.=\]]""", re.IGNORECASE | re.MULTILINE)


class Shelf:
    """A recipe goes by its file's name without `.toml`, and a model by its file's whole name."""

    def __init__(self, line: Line) -> None:
        self._recipes = Path(os.path.normpath(line.recipe.parent))
        self._models = self._recipes.parent / "models"

    def recipe_names(self) -> list[str]:
        return sorted(self._recipe_files())

    def text(self, name: str) -> str:
        if name not in (files := self._recipe_files()):
            raise NotFound(f'There is no recipe "{name}". {suggest(name, files)}')
        with self.short_paths():
            return read_text(files[name])

    def load(self, name: str) -> RecipeFile:
        with self.short_paths():
            return parse_recipe(self.text(name), self._recipe_path(name))

    def sound_recipes(self) -> dict[str, RecipeFile]:
        files = {}
        for name, path in self._recipe_files().items():
            with contextlib.suppress(InputError):
                files[name] = load_recipe(path)
        return files

    def draft(self, name: str, text: str) -> RecipeFile:
        """Reads a caller's text, without opening the model that it names."""
        with self.short_paths():
            file = parse_recipe(text.replace("\r\n", "\n").replace("\r", "\n"), self._recipe_path(name))
        saved = {stem: other.recipe for stem, other in self.sound_recipes().items()}
        namesakes = [stem for stem, other in saved.items() if other.name == file.recipe.name]
        if namesakes and name not in namesakes:
            raise InputError(
                f'{file.path.name}: name is "{file.recipe.name}", as in {namesakes[0]}.toml. '
                "The log tells recipes apart by name."
            )
        model = file.recipe.model
        if model and not self.holds(model) and model not in {other.model for other in saved.values()}:
            raise InputError(
                f'{file.path.name}: model must be in the models folder, like "../models/tomato.onnx".'
            )
        return file

    def holds(self, model: str) -> bool:
        """Whether a recipe's `model` is one of `model_names`, judged without touching the disk."""
        return model.startswith(BUNDLED) or Path(os.path.normpath(model)).parent == self._models

    def with_model(self, file: RecipeFile, model: str) -> RecipeFile:
        """The same recipe, comments and all, with another model."""
        if model not in (names := self.model_names()):
            raise NotFound(f'There is no model "{model}". {suggest(model, names)}')
        named = model if model.startswith(BUNDLED) else f"../models/{model}"
        return self.draft(file.path.stem, with_values(file.text, {("model",): named}))

    def save(self, file: RecipeFile) -> None:
        _write(file.path, file.text.encode())

    def model_names(self) -> list[str]:
        from models.classifier import bundled_names

        return [*sorted(path.name for path in self._models.glob("*.onnx")), *bundled_names()]

    def model_source(self, name: str) -> str:
        return name if name.startswith(BUNDLED) else str(self._models / name)

    def check_new_model(self, name: str) -> None:
        _check_plain(name)
        if not name.endswith(".onnx"):
            raise InputError("A model's name ends in .onnx.")
        if (self._models / name).exists():
            raise Refused(f'There is a model "{name}" already, and recipes may name it. Rename the new one.')

    def add_model(self, name: str, content: bytes) -> None:
        self.check_new_model(name)
        _write(self._models / name, content)

    @contextlib.contextmanager
    def short_paths(self) -> Iterator[None]:
        """Words mistakes with file names alone: the PC's folders mean nothing on a screen."""
        try:
            yield
        except InputError as error:
            message = str(error)
            for folder in (self._recipes, self._recipes.parent):
                message = message.replace(f"{folder}{os.sep}", "")
            raise type(error)(message) from None

    def _recipe_files(self) -> dict[str, Path]:
        return {path.stem: path for path in self._recipes.glob("*.toml") if _is_recipe(path)}

    def _recipe_path(self, name: str) -> Path:
        if path := self._recipe_files().get(name):
            return path
        _check_plain(name)
        if (path := self._recipes / f"{name}.toml").exists():
            raise Refused(f"Another file is called {name}.toml, in this or another letter case.")
        return path


def _is_recipe(path: Path) -> bool:
    """Sound or not. The folder may also hold a line file, with the plant's password in it."""
    with contextlib.suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        return not path.name.startswith(".") and not _OF_A_LINE.search(file.read(MAX_FILE_BYTES))
    return False


def _check_plain(name: str) -> None:
    if not _PLAIN_NAME.fullmatch(name) or len(name.encode()) > 200:
        raise InputError(
            f'"{name}" cannot name a file. Use up to 80 letters, digits, spaces, dots and dashes.'
        )


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
        write_whole(path, content)
    except OSError as error:
        raise Refused(f"{path.name} cannot be written: {error.strerror}.") from None
