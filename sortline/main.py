"""The `sortline` command: lists the commands, and turns a user's mistake into a message."""

import sys

import typer

from config.errors import InputError
from controller.channel import Unreachable
from controller.journal import speak_utf8
from sortline.commands.backup import backup
from sortline.commands.calibrate import calibrate
from sortline.commands.check import check
from sortline.commands.commission import commission
from sortline.commands.demo import demo
from sortline.commands.draw import draw
from sortline.commands.evaluate import evaluate
from sortline.commands.explain import explain
from sortline.commands.export import export
from sortline.commands.init import init
from sortline.commands.inspect import inspect
from sortline.commands.record import record
from sortline.commands.replay import replay
from sortline.commands.run import run
from sortline.commands.serve import serve
from sortline.commands.simulate import simulate
from sortline.commands.train import train
from sortline.commands.users import users

_BAD_PATH = FileExistsError, FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError

app = typer.Typer(
    help="Runs a produce-sorting line: cameras in, ejector commands out, every item logged.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


app.command()(demo)
app.command()(init)
app.command()(check)
app.command()(commission)
app.command()(run)
app.command()(simulate)
app.command()(draw)
app.command()(export)
app.command()(backup)
app.command()(serve)
app.add_typer(users)
app.command()(train)
app.command()(evaluate)
app.command()(explain)
app.command()(inspect)
app.command()(calibrate)
app.command()(record)
app.command()(replay)


def main() -> None:
    speak_utf8()
    try:
        app()
    except InputError as error:
        _fail(error, 2)
    except _BAD_PATH as error:
        _fail(f"{error.filename} cannot be used: {error.strerror}." if error.filename else error, 2)
    except (Unreachable, OSError) as error:
        _fail(error, 1)


def _fail(why: object, code: int) -> None:
    print(f"Error: {why}", file=sys.stderr)
    sys.exit(code)
