"""The screens, in headless Chromium, against one simulated line."""

import re
import shutil
import zipfile
from operator import itemgetter

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from controller.service.welcome import sign_in_link
from tests.line.rig import gentle_line
from tests.service.rig import PASSWORD, add_people, attended, engineer, logged, ok, run_lot, until

CHROMIUM = shutil.which("chromium")
OFFLINE = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
)
PANEL, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
MARKUP = "<img src=x onerror=alert(1)>"
PATIENCE_MS = 40_000

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs the Debian package chromium")


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with gentle_line(tmp_path_factory.mktemp("line")) as rig, attended(rig):
        add_people(rig.plan.line.database.folder)
        yield rig


@pytest.fixture(scope="module")
def http(rig):
    with engineer(rig) as http:
        yield http


@pytest.fixture(scope="module")
def lot(rig, http):
    """A lot that is over, so that its numbers stand still."""
    uid = run_lot(rig, http, "=A-113", 250, grower=MARKUP)
    run_lot(rig, http, "A-114", 1)
    until(lambda: not logged(http, lot_uid=uid, outcome="pending"))
    return uid


@pytest.fixture(scope="module")
def context(rig):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE.split())
        for process in psutil.Process().children(recursive=True):
            if "chrom" in process.name() and psutil.POSIX:
                process.nice(10)  # the simulated PLC shares these cores
        context = browser.new_context(base_url=rig.plan.line.service.url, viewport=PANEL)
        context.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        yield context
        browser.close()


@pytest.fixture
def page(rig, context, lot):
    """Fails the test on a script's error, a breach of the security policy, or a request to another site."""
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    ours = (rig.plan.line.service.url, "data:")
    page.on("request", lambda request: request.url.startswith(ours) or faults.append(request.url))
    context.request.get(sign_in_link(rig.plan))
    rig.start_line()
    yield page
    page.close()
    assert faults == []


def button(scope, name):
    return scope.get_by_role("button", name=name)


def show(page, address):
    page.goto(f"/#/{address}")
    expect(page.locator(f"main.page-{address.split('?')[0]}[aria-busy=false]")).to_be_visible()


def test_every_page_fits_a_panel_and_a_phone_and_shows_text_as_text(page, http, lot):
    item = logged(http, lot_uid=lot, has_picture=True, outlet="waste")[0]["id"]
    pages = {
        "line": ".charts .chart svg",
        "alarms": "[aria-label=History]",
        "lots": f"text={MARKUP}",
        "search": "tbody tr",
        f"item?id={item}": "img[alt='Heat map']",
        f"report?lot={lot}": "[aria-label='Waste control chart'] svg",
        f"what-if?lot={lot}": "textarea",
        f"audit?lot={lot}": "[aria-label=Rates]",
        "teach": ".labeller img",
        "recipes": "textarea",
        "system": "text=Round trip",
        "changes": f"text={MARKUP}",
    }
    for address, content in pages.items():
        show(page, address)
        for size in (PHONE, PANEL):
            page.set_viewport_size(size)
            expect(page.locator(content).first).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") == size["width"], address
        expect(page.locator("main .problem:not(:empty), img[src=x]")).to_have_count(0)
    page.goto("/docs")
    expect(page.get_by_text("/api/items.csv")).to_be_visible()


def test_an_operator_signs_in_starts_a_lot_and_corrects_its_id(page, context, http):
    context.clear_cookies()
    page.goto("/")
    page.get_by_label("Name").fill("operator")
    page.get_by_label("Password").fill(PASSWORD)
    button(page, "Sign in").click()
    expect(page.locator(".tile.rate strong")).to_have_text(re.compile(r"^[1-9]"))
    expect(page.get_by_label("The belt, live")).to_be_visible()
    expect(page.locator("nav")).not_to_contain_text("Teach")

    button(page, "New lot").click()
    page.get_by_label("Lot id").fill("B-2O1")
    page.get_by_label("Run the belt empty first").uncheck()
    button(page, "Start lot").click()
    first = until(lambda: logged(http, lot="B-2O1"))[0]["id"]
    button(page, "Correct").click()
    page.get_by_label("Lot id").fill("B-201")
    button(page, "Save").click()

    expect(page.locator(".controls")).to_contain_text("B-201")
    until(lambda: ok(http.get(f"/api/items/{first}"))["lot"] == "B-201")
    fields = itemgetter("by", "action", "before", "after")
    until(lambda: ("operator", "correct lot", "B-2O1", "B-201") in map(fields, ok(http.get("/api/changes"))))


def test_an_edited_recipe_goes_live_after_the_belt_has_run_empty_and_the_bins_are_changed(page, http):
    show(page, "recipes")
    text = page.get_by_label("Recipe text").input_value()
    page.get_by_label("Recipe text").fill(text.replace('outlet = "large"', 'outlet = "larg"'))
    button(page, "Check").click()
    expect(page.locator("main .problem")).to_contain_text('Did you mean "large"?')
    page.get_by_label("Recipe text").fill(text.replace("min = 25", "min = 26"))
    page.get_by_role("button", name="Save", exact=True).click()

    button(page, "Run this recipe").click()
    expect(page.get_by_role("dialog")).to_contain_text("will hold something else: small, large.")
    button(page.get_by_role("dialog"), "Change").click()
    until(lambda: ok(http.get("/api/status"))["belt_mm_s"] == 0)
    page.get_by_label("The bins are changed").check()
    button(page.get_by_role("dialog"), "Start").click()
    expect(page.locator("header .state")).to_contain_text("Execute")
    expect(page.get_by_label("On the line")).to_contain_text("running this version")


def test_an_alarm_shows_is_acknowledged_and_goes_into_the_history(page, rig, http):
    show(page, "alarms")
    rig.machine.plant.inputs.outlet_full = True
    try:
        alarm = page.locator(".standing", has_text=re.compile("outlet is full", re.IGNORECASE))
        expect(alarm).to_contain_text("Action:")
        button(alarm, "Acknowledge").click()
        expect(alarm).to_contain_text("by demo")
        show(page, "line")
        expect(page.locator(".tile.alarm h3")).to_have_text(ok(http.get("/api/status"))["alarms"][0]["title"])
    finally:
        rig.machine.plant.inputs.outlet_full = False
    show(page, "alarms")
    expect(alarm).to_have_count(0)
    expect(page.get_by_role("row", name=re.compile("outlet is full.*demo", re.IGNORECASE))).to_be_visible()


def test_a_search_shows_and_exports_exactly_the_matching_items(page, http, lot):
    rows = logged(http, lot_uid=lot)
    wanted = {row["id"] for row in rows if row["outlet"] == "waste" and int(row["lane"]) == 3}
    show(page, "search")
    page.get_by_label("Lot").select_option(lot)
    page.get_by_label("Outlet").select_option("waste")
    page.get_by_text("Lane, rule, confidence and size").click()
    page.get_by_label("Lane").fill("3")
    button(page, "Search").click()
    expect(page.locator("tbody tr")).to_have_count(len(wanted))

    with page.expect_download() as download:
        page.get_by_text("Export CSV").click()
    lines = download.value.path().read_text("utf-8-sig").splitlines()[1:]
    assert wanted
    assert {line.split(",")[0].strip('"') for line in lines} == wanted
    assert all("'=A-113" in line for line in lines)

    page.get_by_role("link", name="Gallery").click()
    expect(page.locator(".gallery img")).to_have_count(len(wanted))
    page.locator(".gallery a").first.click()
    expect(page.get_by_label("Decision")).to_contain_text(re.compile("defect.*cherry-tomato.*drawn-tomato"))
    expect(page.get_by_alt_text("Heat map")).not_to_have_js_property("naturalWidth", 0)


def test_keys_relabel_the_least_certain_items_and_the_labels_export(page, http):
    show(page, "teach")
    labelled = []
    for key in "31":
        labelled.append(page.locator(".labeller img").get_attribute("alt").split()[1])
        page.keyboard.press(key)
        expect(page.locator(".labeller h3")).to_contain_text(f"{len(labelled) + 1} of")
    assert [ok(http.get(f"/api/items/{item}"))["label"]["class"] for item in labelled] == ["good", "cracked"]
    with page.expect_download() as download:
        page.get_by_text("Export folder").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert {f"good/{labelled[0]}.jpg", f"cracked/{labelled[1]}.jpg"} <= set(archive.namelist())


def test_an_audit_that_finds_good_fruit_in_the_waste_gives_a_false_reject_rate(page, lot):
    show(page, f"audit?lot={lot}")
    page.get_by_label("Outlet").select_option("waste")
    page.get_by_label("Sample size").fill("4")
    button(page, "Draw a sample").click()
    expect(page.locator(".labeller img")).to_be_visible()
    expect(page.locator(".labeller")).not_to_contain_text("The model said")
    page.keyboard.type("1131")  # typed ahead: cracked, cracked, good, cracked
    expect(page.locator(".figure", has_text="False rejects")).to_contain_text(
        re.compile(r"25\.0%95% interval.*1 of 4")
    )


def test_what_if_shows_how_the_pack_out_would_shift(page, http, lot):
    small = len(logged(http, lot_uid=lot, rule="small"))
    show(page, f"what-if?lot={lot}")
    button(page, "Regrade").click()
    expect(page.get_by_label("Pack-out")).to_contain_text(re.compile(r"^Pack-out0 of"))
    editor = page.get_by_label("Recipe text")
    editor.fill(editor.input_value().replace("min = 25", "min = 1"))
    button(page, "Regrade").click()
    expect(page.get_by_role("row", name=f"small large {small}")).to_be_visible()


@pytest.mark.parametrize("process", ["service", "link"])
def test_a_page_that_hears_nothing_says_so_and_shows_no_old_numbers(page, rig, process):
    show(page, "line")
    expect(page.locator(".tile.rate strong")).to_have_text(re.compile(r"\d"))
    silent = psutil.Process(rig.supervisor.pids()[process])
    silent.suspend()
    try:
        expect(page.locator("#lost")).to_contain_text("Connection lost")
        assert not re.search(r"\d", page.locator("main").inner_text())
    finally:
        silent.resume()
    expect(page.locator("#lost")).to_be_hidden()
    expect(page.locator(".tile.rate strong")).to_have_text(re.compile(r"\d"))
