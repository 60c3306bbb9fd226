"""A running line calls nobody. The system calls are watched, so that compiled libraries are covered too."""

import os
import re
import shutil
import subprocess
import sys

import httpx
import psutil
import pytest

from tests.gentl.camera import gentl_producer  # noqa: F401
from tests.line.rig import SIZES_ONLY
from tests.line.site import Site, kill_all
from tests.service.rig import until

WATCH = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,sendmmsg", "-o"]


def items_per_s(url):
    try:
        return httpx.get(f"{url}/api/status").json().get("items_per_s")
    except httpx.TransportError:
        return 0


@pytest.mark.skipif(not shutil.which("strace"), reason="needs the Debian package strace")
def test_a_line_contacts_only_its_plc_and_its_camera(tmp_path, gentl_producer):  # noqa: F811
    site = Site(tmp_path, gentl_producer, rate=40)
    (tmp_path / "recipes/tomato.toml").write_text(f'model = "bundled:tomato"\n{SIZES_ONLY}')
    url, camera_port = site.scenario.line.service.url, site.machine.cameras.servers[0].port
    # Whatever this PC's settings turn off, a user's might not.
    kept = {
        name: value
        for name, value in os.environ.items()
        if not re.search("TELEMETRY|PROXY|^CI$", name.upper())
    }
    command = [*WATCH, tmp_path / "calls", sys.executable, "-m", "sortline", "run", site.file]
    with (
        site.powered(),
        psutil.Popen(command, env=kept | {"FEED_PORTS": str(camera_port)}, stdout=subprocess.PIPE) as watcher,
    ):
        try:
            site.feed_for(0)
            until(lambda: items_per_s(url))
            assert [httpx.get(url + page).status_code for page in ("/", "/docs", "/metrics")] == [200] * 3
            watcher.children()[0].terminate()  # some libraries report as they unload
            assert watcher.wait(60) == 0
        finally:
            kill_all(watcher)
        given = {(str(port), "127.0.0.1") for port in (site.machine.plc_settings.port, camera_port)}
    called = re.findall(r'sin6?_port=htons\((\d+)\)[^"]*"([^"]*)"', (tmp_path / "calls").read_text())
    assert set(called) == given
