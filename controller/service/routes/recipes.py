"""Reading, checking and saving recipes. A saved recipe runs only once an operator changes to it."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from config.recipe import RecipeFile, text_version
from controller.log.changes import submit
from controller.log.recipes import RecipeVersion, SaveRecipe, recipe_versions
from controller.service.access import ENGINEER, VIEWER, Engineer
from controller.service.fields import Body, Key, RecipeText, Word
from controller.service.problems import Refused
from controller.service.site import LiveIn, LogIn

router = APIRouter(prefix="/api/recipes", tags=["Recipes"])


class Draft(Body):
    text: RecipeText


class Edit(Draft):
    replaces: Word | None = None
    """The version that was edited, so that nobody's change is lost. Null for a new recipe."""


class SavedRecipe(BaseModel):
    name: str = Field(description="Its file's name, without `.toml`.")
    version: str
    text: str


@router.get("", dependencies=[VIEWER])
def list_recipes(live: LiveIn) -> list[str]:
    return live.shelf.recipe_names()


@router.get("/{name}", dependencies=[VIEWER])
def read_recipe(name: Key, live: LiveIn) -> SavedRecipe:
    text = live.shelf.text(name)
    return SavedRecipe(name=name, version=text_version(text), text=text)


@router.get("/{name}/versions", dependencies=[VIEWER])
def recipe_history(name: Key, live: LiveIn, log: LogIn) -> list[RecipeVersion]:
    """The newest first."""
    file = live.shelf.sound_recipes().get(name)
    return recipe_versions(log, file.recipe.name if file else name)


@router.post("/{name}/check", status_code=204, dependencies=[ENGINEER])
def check_recipe(name: Key, body: Draft, live: LiveIn) -> None:
    """Checks a text against the line and its model, and saves nothing."""
    live.check(live.shelf.draft(name, body.text))


@router.put("/{name}")
def save_recipe(name: Key, body: Edit, caller: Engineer, live: LiveIn, log: LogIn) -> SavedRecipe:
    with live.changing:
        present = read_recipe(name, live).version if name in live.shelf.recipe_names() else None
        if present != body.replaces:
            raise Refused(
                f'"{name}" has changed since it was opened. Open it again.'
                if body.replaces
                else f'There is a recipe "{name}" already.'
            )
        file = live.shelf.draft(name, body.text)
        live.check(file)
        keep_and_save(file, caller.name, live, log)
    return read_recipe(name, live)


def keep_and_save(file: RecipeFile, by: str, live: LiveIn, log: LogIn) -> None:
    """The history comes first, the text being replaced included: it may have been edited by hand."""
    old = live.shelf.sound_recipes().get(file.path.stem)
    if old and old.version not in {kept.version for kept in recipe_versions(log, old.recipe.name)}:
        submit(log, SaveRecipe("(file)", old.recipe.name, old.version, old.text))
    submit(log, SaveRecipe(by, file.recipe.name, file.version, file.text))
    live.shelf.save(file)
