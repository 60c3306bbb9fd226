"""The `sortline` command: lists the commands, and turns a user's mistake into a message."""

import sys
from collections.abc import Callable
from typing import Annotated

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
    epilog="Start with: sortline demo\n\n"
    "The exit code is 2 for a mistake in the input, 1 when a check fails or something cannot be reached, "
    "and 130 when Ctrl-C cuts work short.",
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


_COMMANDS: tuple[Callable[..., None], ...] = (
    *(demo, simulate, inspect),
    *(draw, train, evaluate, explain),
    *(init, check, calibrate, commission, run, record, replay),
    *(export, backup, serve),
)
for command in _COMMANDS:
    # Left to itself, the list would cut each summary off at the edge of the screen.
    app.command(short_help=str(command.__doc__).partition(".")[0] + ".")(command)
app.add_typer(users)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"sortline {version('sortline')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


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
