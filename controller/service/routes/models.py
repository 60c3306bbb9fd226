"""Adding a model, and putting one live."""

from fastapi import APIRouter, Request
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from config.errors import InputError
from controller.jobs import Job, kept_model
from controller.log.changes import Entry, Mention, submit
from controller.orders import Change
from controller.service.access import VIEWER, Qa
from controller.service.fields import MAX_MODEL_BYTES, Body, Key, Remark
from controller.service.live import LiveLine
from controller.service.problems import Refused
from controller.service.routes.recipes import keep_and_save
from controller.service.site import LiveIn, LogIn, SiteIn

router = APIRouter(prefix="/api", tags=["Models"])

_FILE_BODY = {
    "requestBody": {
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
    }
}


class ModelFile(BaseModel):
    name: str
    version: str | None = None
    attributes: dict[str, tuple[str, ...]] = {}
    problem: str | None = None


class ChosenModel(Body):
    name: Remark


@router.get("/models", dependencies=[VIEWER])
def list_models(live: LiveIn) -> list[ModelFile]:
    """Those in the models folder, and those that come with sortline."""
    return [_describe(name, live) for name in live.shelf.model_names()]


@router.put("/models/{name}", status_code=201, max_body_size=MAX_MODEL_BYTES, openapi_extra=_FILE_BODY)
async def add_model(name: Key, request: Request, caller: Qa, live: LiveIn, log: LogIn) -> ModelFile:
    """The body is a file from `sortline train`. A model is never replaced."""
    content = await request.body()  # read here, so that a stranger's is not

    def add() -> ModelFile:
        from models.classifier import Classifier

        model = Classifier(content, name)
        with live.changing:
            live.shelf.check_new_model(name)
            submit(log, Mention(caller.name, Entry("add model", name, None, model.version)))
            live.shelf.add_model(name, content)
        return ModelFile(name=name, version=model.version, attributes=model.attributes)

    return await run_in_threadpool(add)


@router.put("/line/model", status_code=204)
def change_model(body: ChosenModel, caller: Qa, live: LiveIn, site: SiteIn) -> None:
    """Saves the running recipe with this model, and runs it, without stopping."""
    with live.changing:
        before = live.status().job
        if live.shelf.load(before.file.path.stem).version != before.file.version:
            raise Refused("The running recipe has been edited since it started. Change to it first.")
        job = live.prepare(live.shelf.with_model(before.file, body.name))
        _shelve(before, live)
        keep_and_save(job.file, caller.name, live, site.log)
        named = [f"{one.model_name} {one.model_version}" if one.model_name else None for one in (before, job)]
        live.order(Change(job=job), caller.name, Entry("change model", live.line.name, *named))


def _shelve(job: Job, live: LiveLine) -> None:
    """Copies a model from elsewhere into the models folder, so that there is a way back to it."""
    model = job.file.recipe.model
    if model and job.model_version and not live.shelf.holds(model):
        name = f"earlier-{job.model_version}.onnx"
        if name not in live.shelf.model_names():
            live.shelf.add_model(name, kept_model(live.line.database.folder, job.model_version).read_bytes())


def _describe(name: str, live: LiveLine) -> ModelFile:
    from models.classifier import load_classifier

    try:
        with live.shelf.short_paths():
            model = load_classifier(live.shelf.model_source(name))
    except InputError as error:
        return ModelFile(name=name, problem=str(error))
    return ModelFile(name=name, version=model.version, attributes=model.attributes)
