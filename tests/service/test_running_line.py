"""The API against a simulated line."""

import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from config.clock import now_ns
from controller.channel import ask
from controller.log.dump import dump
from controller.service import live
from models.classifier import BUNDLED_FOLDER
from simulator.ejectors import land
from tests.line.rig import gentle_line
from tests.service.rig import client, engineer, is_listening, logged, ok, run_lot, until


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with gentle_line(tmp_path_factory.mktemp("line")) as rig:
        yield rig


@pytest.fixture(scope="module")
def http(rig):
    with engineer(rig) as http:
        yield http


def order(http, action, state):
    ok(http.post(f"/api/line/orders/{action}"))
    until(lambda: ok(http.get("/api/status"))["state"] == state)


def test_status_and_metrics_are_open_on_loopback(rig, http):
    run_lot(rig, http, "open", 1)
    with client(rig.plan.line.service) as stranger:
        assert ok(stranger.get("/api/status"))["items_per_s"] > 0
        assert ok(stranger.get("/healthz")) == {"status": "ok"}
        families = {
            one.name: one.samples for one in text_string_to_metric_families(stranger.get("/metrics").text)
        }
    assert families["sortline_items_per_second"][0].value > 0
    assert sum(sample.value for sample in families["sortline_outlet_ratio"]) == pytest.approx(1)


def test_many_screens_cost_the_line_what_one_does(rig, monkeypatch):
    asked = []
    monkeypatch.setattr(live, "ask", lambda *request: asked.append(request) or ask(*request))
    line, started_ns = live.LiveLine(rig.plan), now_ns()
    with ThreadPoolExecutor(10) as screens:
        assert len(list(screens.map(lambda _: (line.status(), line.preview(0)), range(200)))) == 200
    assert 2 <= len(asked) <= 2 * (1 + (now_ns() - started_ns) / 0.25e9)


def test_an_order_does_not_wait_for_a_stalled_disk_and_is_noted_though_the_service_dies(rig, http):
    rig.start_line()
    writer, service = (psutil.Process(rig.supervisor.pids()[name]) for name in ("writer", "service"))
    writer.suspend()
    try:
        order(http, "hold", "Held")
        service.kill()
        until(lambda: not service.is_running())
    finally:
        writer.resume()
    until(lambda: is_listening(rig.plan.line.service))
    held = until(lambda: [entry for entry in ok(http.get("/api/changes")) if entry["action"] == "hold line"])
    assert [(entry["by"], entry["before"]) for entry in held] == [("demo", "Execute")]


def test_there_is_a_way_back_to_a_model_from_outside_the_models_folder(rig, http):
    recipe = rig.plan.line.recipe
    shutil.copy(BUNDLED_FOLDER / "drawn-tomato.onnx", recipe.parent.parent / "own.onnx")
    recipe.write_text(recipe.read_text().replace("bundled:drawn-tomato", "../own.onnx"))
    bundled = {"name": "bundled:drawn-tomato"}
    assert http.put("/api/line/model", json=bundled).status_code == 409  # the edit is not running yet
    ok(http.put("/api/line/recipe", json={"name": "tomato"}))
    own = ok(http.get("/api/status"))["recipe"]
    ok(http.put("/api/line/model", json=bundled))
    ok(http.put("/api/line/model", json={"name": f"earlier-{own['model_version']}.onnx"}))
    assert ok(http.get("/api/status"))["recipe"]["model_name"].startswith("earlier-")


def test_report_totals_equal_the_rows_and_the_rows_equal_the_landings(rig, http):
    lots = [run_lot(rig, http, label, 100) for label in ("first", "second")]
    pulse = {"outlet": "waste", "ejector": 1}
    assert http.post("/api/line/pulse", json=pulse).status_code == 409
    ok(http.post("/api/line/orders/stop"))
    until(lambda: ok(http.get("/api/status"))["belt_mm_s"] == 0 and not logged(http, outcome="pending"))

    def pack_out(totals):
        return Counter({row["outlet"]: row["items"] for row in totals["outlets"]})

    for uid in lots:
        report, rows = ok(http.get(f"/api/lots/{uid}/report")), logged(http, lot_uid=uid)
        assert report["counts"]["items"] == len(rows)
        assert pack_out(report) == Counter(row["landed"] for row in rows if row["landed"])

    plant, outlets = rig.machine.plant, list(rig.plan.line.outlets)
    truth = Counter(outlets[index] for index in land(plant.truth, plant.produce, plant.history, 0)["landed"])
    claimed = Counter(row["landed"] for row in logged(http))
    assert sum(point["items"] for point in ok(http.get("/api/throughput"))) == claimed.total()
    unknown = claimed.pop("", 0)
    assert pack_out(ok(http.get("/api/totals"))) == claimed
    # A stalled test machine loses belt. The log must then own up to it, and none of it may be ejected.
    if dump(rig.plan.line.database.folder).gaps:
        assert truth.pop("recirculate", 0) >= claimed.pop("recirculate", 0)
    assert claimed <= truth
    assert (truth - claimed).total() <= unknown
    ok(http.post("/api/line/pulse", json=pulse))


def test_schemathesis_finds_no_server_error(rig, http):
    lot = run_lot(rig, http, "fuzzed", 50)
    real = {"uid": lot, "id": logged(http, has_picture=True)[0]["id"], "name": "tomato", "number": 1}
    ok(http.post("/api/line/orders/stop"))
    schema = schemathesis.openapi.from_dict(ok(http.get("/openapi.json")))
    checks = [not_a_server_error, status_code_conformance, response_schema_conformance]
    for found in schema.get_all_operations():
        operation = found.ok()
        cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

        @settings(
            max_examples=8,
            derandomize=True,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        )
        @given(cases, st.booleans())
        def call(case, exists):
            if exists:
                case.path_parameters = {
                    key: real.get(key, value) for key, value in case.path_parameters.items()
                }
            headers = {"Authorization": http.headers["authorization"]}
            case.call_and_validate(base_url=rig.plan.line.service.url, headers=headers, checks=checks)

        call()
