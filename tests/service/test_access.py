import re
import shutil
import ssl
import subprocess

import pytest
from fastapi.routing import iter_route_contexts

from config.errors import InputError
from config.service import ServiceSettings
from controller.log.accounts import AddToken
from controller.log.changes import submit
from controller.log.database import open_log
from controller.plan import Plan
from controller.service import people
from controller.service.app import create_app
from controller.service.credentials import Role, digest
from controller.service.live import LiveLine
from controller.service.site import Site
from controller.service.welcome import demo_token, sign_in_link, welcome
from tests.service.rig import PASSWORD, add_people, client, example_line, serving, silent_line, until

EVERY_ROLE = set(Role)
WHO_MAY = {
    "anyone": (
        EVERY_ROLE,
        "GET /; GET /docs; GET /screens/{name:path}; GET /libraries/{name}; GET /healthz; GET /sign-in;"
        "POST /api/session",
    ),
    "this PC": (EVERY_ROLE, "GET /api/status; GET /metrics; GET /openapi.json"),
    "viewer": (
        EVERY_ROLE,
        "GET /api/session; DELETE /api/session; GET /api/plant; GET /api/cameras/{number}/preview;"
        "GET /api/recent; GET /api/line/changeover; GET /api/recipes; GET /api/recipes/{name};"
        "GET /api/recipes/{name}/versions; GET /api/models; GET /api/items; GET /api/items.csv;"
        "GET /api/choices; GET /api/items/{id}; GET /api/items/{id}/picture; GET /api/items/{id}/heat-map;"
        "GET /api/totals; GET /api/throughput; GET /api/lots; GET /api/lots/{uid};"
        "GET /api/lots/{uid}/report; GET /api/shifts/{day}/report; GET /api/lots/{uid}/audits;"
        "GET /api/audits/{uid}/items; GET /api/review; GET /api/labels; GET /api/alarms",
    ),
    "operator": (
        {Role.OPERATOR, Role.ENGINEER},
        "POST /api/lots; PUT /api/lots/{uid}; PUT /api/line/recipe; POST /api/line/orders/{action};"
        "POST /api/alarms/{uid}/acknowledge",
    ),
    "qa": (
        {Role.QA, Role.ENGINEER},
        "POST /api/lots/{uid}/what-if; POST /api/lots/{uid}/audits; PUT /api/items/{id}/label;"
        "DELETE /api/items/{id}/label; GET /api/labels.zip; GET /api/changes; PUT /api/models/{name};"
        "PUT /api/line/model",
    ),
    "engineer": (
        {Role.ENGINEER},
        "POST /api/recipes/{name}/check; PUT /api/recipes/{name}; POST /api/line/pulse;"
        "PUT /api/line/trial; DELETE /api/line/trial",
    ),
}
ROUTES = {route.strip(): who for who, (_, routes) in WHO_MAY.items() for route in routes.split(";")}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with silent_line(tmp_path_factory.mktemp("line")) as plan:
        yield plan, add_people(plan.line.database.folder)


@pytest.fixture
def browser(service):
    with client(service[0].line.service) as http:
        yield http


def sign_in(http, name, password=PASSWORD):
    return http.post("/api/session", json={"name": name, "password": password})


def test_the_table_of_who_may_do_what_has_every_route(service):
    plan, _ = service
    app = create_app(Site(plan.line.service, None, None, None, LiveLine(plan)))
    served = {
        f"{method} {route.path}" for route in iter_route_contexts(app.routes) for method in route.methods
    }
    assert served == set(ROUTES)


@pytest.mark.parametrize("reach", [{}, {"proxy_names": ["sorter.example"]}], ids=["loopback", "network"])
def test_every_route_admits_exactly_its_roles(tmp_path, reach):
    wrong = []
    with silent_line(tmp_path, **reach) as plan:
        tokens = add_people(plan.line.database.folder)
        for role in (None, *Role):
            with client(plan.line.service, tokens.get(role)) as http:
                for route, who in ROUTES.items():
                    method, path = route.split()
                    status = http.request(method, re.sub(r"{.*?}", "1", path), json={}).status_code
                    if role is None:
                        expected = None if who == "anyone" or (who == "this PC" and not reach) else 401
                    else:
                        expected = None if role in WHO_MAY[who][0] else 403
                    if status == 500 or (status if status in (401, 403) else None) != expected:
                        wrong.append((role, route, status))
    assert wrong == []


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.7", "sorter.example"])
def test_any_other_bind_address_is_not_private_and_needs_users(tmp_path, host):
    line = example_line(tmp_path, host=host)
    assert not line.service.is_private
    with pytest.raises(InputError, match=r"no users.*sortline users add line\.toml"):
        welcome(Plan(line, False, tmp_path), "line.toml")


def test_a_line_with_no_users_says_how_to_add_the_first(tmp_path):
    assert "sortline users add a.toml" in welcome(Plan(example_line(tmp_path), False, tmp_path), "a.toml")


def test_a_port_in_use_is_named(service):
    with pytest.raises(InputError, match=f"port {service[0].line.service.port}"):
        welcome(service[0])


def test_the_demos_link_signs_in_to_a_simulated_line_and_never_to_a_real_one(tmp_path, service, browser):
    with silent_line(tmp_path, simulated=True) as plan, client(plan.line.service) as http:
        assert http.get(sign_in_link(plan), follow_redirects=True).url.path == "/"
        assert http.get("/api/session").json()["role"] == "engineer"
    real = service[0]
    browser.get("/sign-in", params={"token": demo_token(Plan(real.line, True, real.sockets, real.key))})
    assert browser.get("/api/session").status_code == 401


def test_a_cookie_is_hidden_from_scripts_and_other_sites_and_dies_at_sign_out(browser):
    response = sign_in(browser, "qa")
    assert response.json() == {"name": "qa", "role": "qa", "acts_as": ["viewer", "qa"]}
    assert {"httponly", "samesite=strict"} <= set(response.headers["set-cookie"].lower().split("; "))
    copied = {"cookie": response.headers["set-cookie"].split(";")[0]}
    assert browser.get("/api/session", headers=copied).status_code == 200
    assert browser.get("/api/session", headers={"cookie": copied["cookie"][:-4] + "AAAA"}).status_code == 401
    browser.delete("/api/session")
    assert browser.get("/api/session", headers=copied).status_code == 401


def test_a_session_outlasts_a_restart_of_the_service_but_not_its_lifetime(tmp_path):
    with silent_line(tmp_path) as plan, client(plan.line.service) as http:
        add_people(plan.line.database.folder)
        cookie = {"cookie": sign_in(http, "qa").headers["set-cookie"].split(";")[0]}
    for hours, status in ((12, 200), (1e-6, 401)):
        settings = plan.line.service.changed(session_hours=hours)
        with serving(plan.line.database.folder, settings, plan), client(settings) as http:
            until(lambda status=status: http.get("/api/session", headers=cookie).status_code == status, 5)


def test_a_sign_out_outlasts_a_restart_of_the_service(tmp_path):
    with silent_line(tmp_path) as plan, client(plan.line.service) as http:
        add_people(plan.line.database.folder)
        copied = {"cookie": sign_in(http, "qa").headers["set-cookie"].split(";")[0]}
        assert http.delete("/api/session", headers=copied | {"origin": plan.line.service.url}).is_success
    with serving(plan.line.database.folder, plan.line.service, plan), client(plan.line.service) as http:
        assert http.get("/api/session", headers=copied).status_code == 401


@pytest.mark.parametrize(
    ("name", "change", "status"),
    [
        ("ana", lambda log: people.change_user(log, "ana", None, lambda: "another password"), 401),
        ("ben", lambda log: people.remove_user(log, "ben"), 401),
        ("cy", lambda log: people.change_user(log, "cy", "viewer", str), 403),
    ],
    ids=["new password", "removed", "lesser role"],
)
def test_a_change_to_a_user_reaches_their_open_session(service, browser, name, change, status):
    with open_log(service[0].line.database.folder) as log:
        people.add_user(log, name, "qa", lambda: PASSWORD)
        sign_in(browser, name)
        assert browser.get("/api/changes").status_code == 200
        change(log)
    until(lambda: browser.get("/api/changes").status_code == status, 5)


def test_an_expired_token_is_refused(service):
    plan, _ = service
    with open_log(plan.line.database.folder) as log:
        submit(log, AddToken("test", digest("old"), "old", "viewer", expires_ms=1))
    with client(plan.line.service, "old") as http:
        assert http.get("/api/session").status_code == 401


def test_guessing_is_limited_by_name_and_by_address(tmp_path):
    with silent_line(tmp_path) as plan, client(plan.line.service) as http:
        add_people(plan.line.database.folder)
        assert [sign_in(http, "qa", "wrong").status_code for _ in range(6)] == [401] * 5 + [429]
        assert sign_in(http, "qa").status_code == 429
        assert sign_in(http, "operator").status_code == 200
        http.headers["x-forwarded-for"] = "192.0.2.9"  # believed only behind a proxy
        assert [sign_in(http, f"user{n}").status_code for n in range(13)] == [401] * 12 + [429]


def test_a_refusal_tells_neither_who_exists_nor_what_was_typed(browser):
    assert sign_in(browser, "nobody").text == sign_in(browser, "viewer", "wrong").text
    assert "secret" not in sign_in(browser, "viewer", "secret" * 50).text


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://elsewhere.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_another_sites_page_cannot_act_through_a_browser(service, headers):
    plan, tokens = service
    with client(plan.line.service) as http:
        http.get("/sign-in", params={"token": tokens[Role.OPERATOR]})
        own = http.post("/api/line/orders/stop", headers={"origin": plan.line.service.url})
        assert (own.status_code, http.post("/api/line/orders/stop", headers=headers).status_code) == (
            503,
            403,
        )


def test_a_name_that_merely_points_at_loopback_reads_nothing(browser):
    assert browser.get("/openapi.json", headers={"host": "elsewhere.example"}).status_code == 403
    assert browser.get("/openapi.json", headers={"host": "localhost"}).status_code == 200


@pytest.mark.parametrize("name", ["%2e%2e/app.py", "..%2fapp.py", "%2fetc%2fhostname", "pages", "%00"])
def test_only_the_screens_files_are_served(browser, name):
    assert browser.get(f"/screens/{name}").status_code == 404


def test_an_oversize_request_is_refused(browser):
    refusal = sign_in(browser, "viewer", "x" * 300_000)
    assert (refusal.status_code, "may have 262,144" in refusal.json()["detail"]) == (413, True)
    assert browser.post("/api/session", content=iter([b" " * 300_000])).status_code == 413


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("items?limit=501", "500"),
        ("items?lane=1&lane=2", "`lane` is given 2 times"),
        ("shifts/2026-06-01/report?lien=east", "lien"),
        ("totals?from=2026-06-01T06.30", "not a clear time"),
    ],
)
def test_a_query_that_could_be_misread_is_refused(service, path, cause):
    plan, tokens = service
    with client(plan.line.service, tokens[Role.VIEWER]) as http:
        refusal = http.get(f"/api/{path}")
    assert (refusal.status_code, cause in refusal.json()["detail"]) == (422, True)


def test_a_silent_line_gives_no_numbers(browser):
    assert browser.get("/api/status").status_code == browser.get("/healthz").status_code == 503
    assert re.findall(r"^sortline_.*", browser.get("/metrics").text, re.MULTILINE) == ["sortline_up 0.0"]


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl program")
def test_tls_is_a_setting(tmp_path):
    files = {"tls_certificate": tmp_path / "certificate.pem", "tls_key": tmp_path / "key.pem"}
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=sortline -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*make.split(), "-out", files["tls_certificate"], "-keyout", files["tls_key"]],
        check=True,
        capture_output=True,
    )
    trust = ssl.create_default_context(cafile=files["tls_certificate"])
    with silent_line(tmp_path, **files) as plan, client(plan.line.service, verify=trust) as http:
        add_people(plan.line.database.folder)
        assert "; secure" in sign_in(http, "qa").headers["set-cookie"].lower()
    files["tls_key"].write_text("not a key")
    with pytest.raises(InputError, match="PEM certificate"):
        welcome(plan)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"tls_key": "key.pem"}, "given together"),
        ({"time_zone": "Europe/Madird"}, 'Did you mean "Europe/Madrid"'),
        ({"shifts": {"a": "06:00", "b": "06:00"}}, "same time"),
    ],
)
def test_impossible_settings_are_refused(settings, complaint):
    with pytest.raises(ValueError, match=complaint):
        ServiceSettings(**settings)
