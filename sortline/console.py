"""The prompt of `sortline commission`."""

import cmd
import logging
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import mean

from config.editing import edited_line
from config.errors import InputError, suggest
from config.files import write_whole
from controller import orders
from controller.channel import Unreachable, ask
from controller.commissioning import Corrections, Trim, solve
from sortline.real import running

_READY_S = 15


class Console(cmd.Cmd):
    """It runs the controller, and starts it again whenever it has corrected the line file."""

    intro = "Type help to list the commands."
    prompt = "commission> "

    def __init__(self, line_file: Path, stack: ExitStack) -> None:
        super().__init__()
        self._line_file, self._stack = line_file, stack
        self._trims: defaultdict[str, list[Trim]] = defaultdict(list)
        self._launch()

    def do_status(self, _: str) -> None:
        """status: the line's state, the belt's speed, and any alarms."""
        status = self._status()
        print(f"{status.state}, belt at {status.belt_mm_s:.0f} mm/s, {status.items_per_s:.0f} items/s.")
        for alarm in status.alarms:
            if not alarm.cleared_ms:
                print(f"  {alarm.title}. {alarm.cause}")

    def do_start(self, _: str) -> None:
        """start: run the belt and the feed. The machine's switch must be on remote."""
        self._ask(orders.Operate("start"))

    def do_stop(self, _: str) -> None:
        """stop: stop the feed, and the belt once it is empty."""
        self._ask(orders.Operate("stop"))

    def do_reset(self, _: str) -> None:
        """reset: clear a fault whose cause has gone."""
        self._ask(orders.Operate("reset"))

    def do_pulse(self, typed: str) -> None:
        """pulse OUTLET NUMBER: fire one lane's ejector, or one nozzle, while the line is stopped."""
        outlet, number = _words(typed, 2, "pulse OUTLET NUMBER")
        self._ask(orders.Pulse(outlet, round(_number(number))))

    def do_encoder(self, _: str) -> None:
        """encoder: with items running, measure counts_per_mm from their motion, and save it."""
        ratios = [camera.encoder_ratio for camera in self._status().cameras if camera.encoder_ratio]
        if not ratios:
            raise InputError(
                "Too few items have been followed. Start the line, and feed a few metres of belt."
            )
        self._save(
            {("encoder", "counts_per_mm"): round(self._plan.line.encoder.counts_per_mm * mean(ratios), 4)}
        )
        self._trims.clear()

    def do_test(self, typed: str) -> None:
        """test OUTLET N: send every Nth item there, and the rest to the safe outlet. `test off` ends it."""
        if typed.strip().lower() == "off":
            self._ask(orders.Trial(None))
            return
        outlet, every = _words(typed, 2, "test OUTLET N")
        self._ask(orders.Trial(outlet, round(_number(every))))

    def do_trim(self, typed: str) -> None:
        """trim MM: aim this much further downstream (upstream if negative) than the line file says."""
        trial = _trial(self._status())
        self._ask(orders.Trial(trial.outlet, trial.every, _number(typed)))

    def do_keep(self, _: str) -> None:
        """keep: note the present trim as the best at the present belt speed."""
        status = self._status()
        trial = _trial(status)
        if status.belt_mm_s <= 0:
            raise InputError("The belt stands. Keep a trim while it runs at the speed that you trimmed at.")
        self._trims[str(trial.outlet)].append(Trim(status.belt_mm_s, trial.trim_mm))
        print(f"Kept {trial.trim_mm:+g} mm at {status.belt_mm_s:.0f} mm/s for {trial.outlet}.")

    def do_solve(self, _: str) -> None:
        """solve: work out distance and delay for each outlet trimmed at two speeds, and save them."""
        if not self._trims:
            raise InputError("No trim has been kept yet.")
        corrections: Corrections = {}
        for name, trims in self._trims.items():
            corrections |= solve(name, self._plan.line.outlets[name], trims)
        self._save(corrections)
        self._trims.clear()

    def do_quit(self, _: str) -> bool:
        """quit: stop the line, and leave."""
        return True

    def onecmd(self, line: str) -> bool:
        name, _, rest = line.strip().partition(" ")
        try:
            return name == "EOF" or bool(name and super().onecmd(f"{name.lower()} {rest}"))
        except (InputError, Unreachable) as error:
            print(f"Error: {error}")
            return False

    def default(self, line: str) -> None:
        raise InputError(f"There is no such command. {suggest(line.split()[0], self.completenames(''))}")

    def _launch(self) -> None:
        self._plan = self._stack.enter_context(running(self._line_file, logging.WARNING))
        for _ in range(10 * _READY_S):
            try:
                status = self._status()
                if status.link.connected and all(camera.inspecting for camera in status.cameras):
                    return
            except Unreachable:
                pass
            time.sleep(0.1)

    def _save(self, corrections: Corrections) -> None:
        write_whole(self._line_file, edited_line(self._line_file, corrections))
        for keys, value in corrections.items():
            print(f"Saved {'.'.join(map(str, keys))} = {value:g}")
        print("Stopping the line, to start again from the corrected file.", flush=True)
        self._stack.close()
        self._launch()

    def _ask(self, order: object) -> None:
        ask(self._plan.link, order)

    def _status(self) -> orders.LineStatus:
        status: orders.LineStatus = ask(self._plan.link, orders.GetStatus())
        return status


def _trial(status: orders.LineStatus) -> orders.Trial:
    if status.trial is None:
        raise InputError("No outlet is on test. Begin with: test OUTLET 10")
    return status.trial


def _words(typed: str, count: int, usage: str) -> list[str]:
    """The first word may have spaces in it, as an outlet's name can."""
    if len(words := typed.strip().rsplit(maxsplit=count - 1)) != count:
        raise InputError(f"Type it as: {usage}")
    return words


def _number(typed: str) -> float:
    try:
        if abs(number := float(typed)) < 1e6:
            return number
    except ValueError:
        pass
    raise InputError(f'"{typed}" is not a number such as 4 or -2.5.')
