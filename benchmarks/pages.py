"""Times every screen in Chromium, and its API calls, beside a slow simulated line on a log of any size.

python -m benchmarks.pages --items 2000000

The log is of a hard season: half of it one lot and the rest short ones, with two attributes, and for each
thousand items a stop, a gap, two alarms and five labels. Needs Debian's chromium.
"""

import argparse
import shutil
import tempfile
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import cv2
import numpy as np
import sqlalchemy as sa
from playwright.sync_api import sync_playwright

from config.clock import now_ns, utc_ms
from config.recipe import text_version
from controller.log.changes import apply
from controller.log.labels import SetLabel
from controller.log.schema import pictures
from controller.records import Alarm, Covered, Lot, Pictures, StateChanged
from controller.service.welcome import sign_in_link
from tests.line.rig import gentle_line
from tests.log.rig import GRADING, RECIPE, MadeUpLink, store, writing
from tests.service.rig import attended, engineer, ok

STEP = 1000
TEXT = RECIPE.text.replace("class =", "attributes.condition =")
ATTRIBUTES = {"variety": ("cherry", "plum", "pear"), "condition": GRADING.attributes["class"]}
JPEG = cv2.imencode(".jpg", np.random.default_rng(0).integers(0, 64, (64, 64, 3), np.uint8))[1].tobytes()


def build(folder: Path, items: int) -> None:
    link, batches = MadeUpLink(seed=5, time_ms=utc_ms() - items * 25), []
    link.item_ms = 25
    for first in range(0, items, STEP):
        at_ms, uid = int(link.time_ms), str(first)
        events = [
            StateChanged("Held", at_ms, "jam"),
            StateChanged("Execute", at_ms + 900, ""),
            Covered(0, first + 5, first + STEP, at_ms, 400),
            *(
                Alarm(uid + code, code, "low", "A jam", "Why", "Clear it", at_ms, at_ms + 900)
                for code in "ab"
            ),
        ]
        if first == 0 or (first >= items / 2 and first % (5 * STEP) == 0):
            events.append(Lot(uid, f"lot-{uid}", "A grower", "", at_ms))
            changed = {"recipe_text": TEXT, "recipe_version": text_version(TEXT), "attributes": ATTRIBUTES}
            link.grading = replace(GRADING, lot_uid=uid, **changed)
        numbers = tuple(range(first, first + STEP, 17))
        batches += [link.run(STEP, *events), Pictures("s1", numbers, (JPEG,) * len(numbers))]
        if len(batches) == 100 or first + STEP >= items:
            store(folder, *batches, now_ms=int(link.time_ms))
            batches = []
    with writing(folder) as transaction:
        for item_id in transaction.connection.scalars(sa.select(pictures.c.item_id)).all()[::12]:
            apply(transaction, SetLabel("qa", item_id, {"variety": "plum", "condition": "good"}))


def time_pages(rig, addresses: dict[str, str]) -> dict[str, list[float]]:
    """Prints each page's time until it is drawn, and returns the times of the calls that they made."""
    calls_ms = defaultdict(list)

    def note(request):
        path = urlsplit(request.url).path
        if path.startswith("/api"):
            name = "/".join("ID" if any(map(str.isdigit, part)) else part for part in path.split("/"))
            calls_ms[name].append(request.timing["responseEnd"] - request.timing["requestStart"])

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.on("requestfinished", note)
        page.goto(sign_in_link(rig.plan))
        page.wait_for_selector(".chart svg")
        times_ms = defaultdict(list)
        for name, address in [*addresses.items()] * 3:
            times_ms[name].append(page.evaluate(SHOW, address))
            page.wait_for_timeout(200)
        browser.close()
    for name, times in times_ms.items():
        print(f"{name:45}{median(times):7.0f} ms, the first time {times[0]:.0f}")
    return calls_ms


SHOW = """async (address) => {
  const started = performance.now(), main = document.querySelector("main"), before = main.firstChild;
  location.hash = `#/${address}`;
  const isDrawn = (chart) => !chart.clientWidth || chart.querySelector("svg");
  do await new Promise(requestAnimationFrame);
  while (main.firstChild === before || ![...main.querySelectorAll(".chart")].every(isDrawn));
  if (main.querySelector("p.problem:not(:empty)")) throw new Error(main.textContent);
  return performance.now() - started;
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=2_000_000)
    parser.add_argument("--keep", type=Path, help="a folder to build the log in, and to reuse it from")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch) / "log"
        if not folder.exists():
            build(folder, options.items)
        with gentle_line(Path(scratch), data=folder) as rig, attended(rig), engineer(rig) as http:

            def timed(name, method, path, **request):
                started_ns = now_ns()
                answer = ok(http.request(method, path, **request))
                print(f"{name:45}{(now_ns() - started_ns) / 1e6:7.0f} ms")
                return answer

            timed("what-if on the long lot", "POST", "/api/lots/0/what-if", json={"text": TEXT})
            audit = timed("drawing an audit of it", "POST", "/api/lots/0/audits", json={"outlet": "small"})
            item = ok(http.get("/api/items?lot_uid=0&has_picture=true&limit=1"))["items"][0]
            day = datetime.fromtimestamp(item["time_ms"] / 1000 - 6 * 3600, UTC).date()
            addresses = {name: name for name in ("alarms", "lots", "search", "recipes", "system", "changes")}
            addresses |= {
                "search, a gallery of two filters": "search?view=gallery&class_name=pear&outlet=waste",
                "search, four filters": "search?lane=2&outcome=late&class_name=plum&min_length_mm=29",
                "item": f"item?id={item['id']}",
                "report of the long lot": "report?lot=0",
                "what-if": "what-if?lot=0",
                "report of a day": f"report?day={day}",
                "audit": f"audit?lot=0&sample={audit['uid']}",
                "teach": "teach",
                "line": "line",
            }
            for name, times in sorted(time_pages(rig, addresses).items()):
                print(f"  {name:43}{median(times):7.0f} ms, at most {max(times):.0f}")


if __name__ == "__main__":
    main()
