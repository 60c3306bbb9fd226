"""The real service on a real socket, with or without a line behind it."""

import csv
import io
import shutil
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import httpx

import config
from config.clock import now_ns
from config.errors import InputError
from config.line import Line, load_line
from config.service import ServiceSettings
from controller.channel import Unreachable, ask
from controller.log.database import open_log
from controller.log.folder import prepare
from controller.orders import GetStatus, Operate
from controller.plan import Plan
from controller.service import people
from controller.service.credentials import Role
from controller.service.process import serve
from controller.service.welcome import demo_token
from sortline.rig import Rig

PASSWORD = "ripe tomatoes"
T = TypeVar("T")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(condition: Callable[[], T], seconds: float = 60) -> T:
    deadline_ns = now_ns() + seconds * 1e9
    while not (result := condition()):
        assert now_ns() < deadline_ns, f"not true within {seconds} s"
        time.sleep(0.1)
    return result


def example_line(folder: Path, **service: Any) -> Line:
    """The example files and an empty log, in `folder`."""
    shutil.copytree(Path(config.__file__).parent / "examples" / "tomato", folder, dirs_exist_ok=True)
    line = load_line(folder / "line.toml")
    prepare(line.database.folder)
    return line.changed(service=ServiceSettings(port=free_port(), **service))


def add_people(place: Path | str) -> dict[Role, str]:
    """A user and a token of each role, named after it. Returns the tokens."""
    with open_log(place) as log:
        for role in Role:
            people.add_user(log, role, role, lambda: PASSWORD)
        return {role: people.add_token(log, role, role, None) for role in Role}


def client(settings: ServiceSettings, token: str | None = None, **options: Any) -> httpx.Client:
    headers = {"authorization": f"Bearer {token}"} if token else {}
    options = {"verify": False} | options  # loading the system's certificates is slow
    return httpx.Client(base_url=settings.url, headers=headers, timeout=60, trust_env=False, **options)


def is_listening(settings: ServiceSettings) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", settings.port)) == 0


@contextmanager
def serving(place: Path | str, settings: ServiceSettings, plan: Plan | None = None) -> Iterator[None]:
    stop = threading.Event()
    thread = threading.Thread(target=serve, args=(place, settings, stop, plan))
    thread.start()
    try:
        until(lambda: is_listening(settings))
        yield
    finally:
        stop.set()
        thread.join()


@contextmanager
def silent_line(folder: Path, simulated: bool = False, **service: Any) -> Iterator[Plan]:
    """The service of a line whose link is not running."""
    plan = Plan(example_line(folder, **service), simulated, folder)
    with serving(plan.line.database.folder, plan.line.service, plan):
        yield plan


def engineer(rig: Rig) -> httpx.Client:
    """A client of a simulated line, once its service answers."""
    until(lambda: is_listening(rig.plan.line.service))
    return client(rig.plan.line.service, demo_token(rig.plan))


def ok(response: httpx.Response) -> Any:
    assert response.is_success, response.text
    return response.json() if response.content else None


def run_lot(rig: Rig, http: httpx.Client, label: str, items: int, **change: Any) -> str:
    """Starts a lot, and returns its uid once so many items have landed."""
    uid = ok(http.post("/api/lots", json={"label": label, **change}))["uid"]

    def has_landed() -> bool:
        rig.start_line()  # a busy machine can make the PLC stop the feed
        counts = ok(http.get("/api/totals", params={"lot_uid": uid}))["counts"]
        return counts["saleable"] + counts["waste"] >= items

    until(has_landed)
    return uid


def logged(http: httpx.Client, **search: Any) -> list[dict[str, str]]:
    response = http.get("/api/items.csv", params=search)
    assert response.is_success, response.text
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


@contextmanager
def attended(rig: Rig) -> Iterator[None]:
    """An operator at the machine, who restarts a line that a stalled test machine has aborted."""
    done = threading.Event()

    def attend() -> None:
        remedies = {"Aborted": "reset", "Idle": "start"}
        while not done.wait(0.5):
            with suppress(Unreachable, InputError):
                if action := remedies.get(ask(rig.plan.link, GetStatus()).state):
                    ask(rig.plan.link, Operate(action))

    thread = threading.Thread(target=attend)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
