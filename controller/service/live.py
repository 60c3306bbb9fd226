"""The running line, as the service reaches it. However many screens are open, it is asked as for one."""

import threading
from typing import Any
from uuid import uuid4

from cachetools.func import ttl_cache

from config.clock import utc_ms
from config.errors import InputError
from config.recipe import RecipeFile
from controller.channel import Address, Unreachable, ask
from controller.jobs import Job, check_job, prepare_job
from controller.log.changes import Entry
from controller.orders import GetPreview, GetStatus, LineStatus, Noted, Preview
from controller.plan import Plan
from controller.records import Note
from controller.service.problems import Refused
from controller.service.shelf import Shelf

_FRESH_S = 0.25
_LOOK_TIMEOUT_S = 1
_ORDER_TIMEOUT_S = 5


class LiveLine:
    def __init__(self, plan: Plan) -> None:
        self.line = plan.line
        self.simulated = plan.simulated
        self.shelf = Shelf(plan.line)
        self.changing = threading.Lock()
        """Held from reading a lot, a recipe or a model to replacing it."""
        self._plan = plan
        self._look = ttl_cache(ttl=_FRESH_S)(_look)

    def status(self) -> LineStatus:
        status: LineStatus | None = self._look(self._plan.link, GetStatus())
        if status is None:
            raise Unreachable("The line's controller is not answering, so the line's state is not known.")
        return status

    def preview(self, camera: int) -> Preview | None:
        preview: Preview | None = self._look(self._plan.inspection(camera), GetPreview())
        return preview

    def check(self, file: RecipeFile) -> Job:
        with self.shelf.short_paths():
            return check_job(file, self.line, self.simulated)

    def prepare(self, file: RecipeFile) -> Job:
        with self.shelf.short_paths():
            return prepare_job(file, self.line, self.simulated)

    def order(self, order: object, by: str, *entries: Entry) -> None:
        """The link keeps the entries for the audit trail with its rows, so no order waits for the disk."""
        notes = tuple(Note(uuid4().hex, utc_ms(), by, **vars(entry)) for entry in entries)
        try:
            ask(self._plan.link, Noted(order, notes), _ORDER_TIMEOUT_S)
        except InputError as error:
            raise Refused(str(error)) from None
        except Unreachable:
            raise Unreachable(
                "The line's controller did not answer. Check the line, then try again."
            ) from None
        finally:
            self._look.cache_clear()


def _look(address: Address, request: object) -> Any:
    """Silence is an answer too, so that screens share one wait for it."""
    try:
        return ask(address, request, _LOOK_TIMEOUT_S)
    except Unreachable:
        return None
