"""A real Prometheus, and its linter."""

import json
import shutil
import subprocess
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from harness import PATIENCE, ROOT, eventually
from harness.clients import RestJson
from harness.environments import programs
from harness.metrics import scrape, settled
from harness.ovms import ovms, write_model
from harness.program import Server, free_ports
from harness.triton import add_model, start, times

pytestmark = pytest.mark.full

KEY = "scraper-0123456789abcdef"
ODD_NAME = 'a "b\\ é'
ROW = {"x": np.ones((1, 2), np.float32)}


@pytest.fixture
def tools():
    return programs("prometheus")


@pytest.fixture
def promtool(tmp_path):
    """conda-forge's Prometheus comes without it, and Debian 12's with it. Unpacking that needs no root."""
    if installed := shutil.which("promtool"):
        return installed
    if not shutil.which("apt-get"):
        pytest.skip("needs promtool on the PATH")
    subprocess.run("apt-get download prometheus && dpkg-deb --extract *.deb .", shell=True, cwd=tmp_path, check=True)
    return tmp_path / "usr/bin/promtool"


@contextmanager
def prometheus(tools, folder, servers):
    """A function that gives the results of a query."""
    jobs = [
        {"job_name": name, "authorization": {"credentials": KEY}, "static_configs": [{"targets": [server.address]}]}
        for name, server in servers.items()
    ]
    (folder / "config.yml").write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": jobs}))
    address = f"127.0.0.1:{free_ports(1)[0]}"
    command = [tools / "prometheus", "--config.file=config.yml", f"--web.listen-address={address}", "--log.level=warn"]

    def query(expression):
        assert process.poll() is None
        url = f"http://{address}/api/v1/query?{urlencode({'query': expression})}"
        with suppress(OSError), build_opener(ProxyHandler({})).open(url, timeout=PATIENCE) as reply:
            return [(each["metric"], float(each["value"][1])) for each in json.load(reply)["data"]["result"]]
        return []

    with subprocess.Popen(command, cwd=folder) as process:
        try:
            yield query
        finally:
            process.kill()


def test_promtool_accepts_our_own_names(promtool, models):
    with Server(f"{ODD_NAME}={models['scores']}") as server, closing(RestJson(server)) as client:
        client.infer(ODD_NAME, {"x": np.ones((1, 3), np.float32)})
        text = settled(server).text
    result = subprocess.run([promtool, "check", "metrics"], input=text, text=True, capture_output=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_prometheus_scrapes_every_command_and_answers_the_manuals_queries(tools, tmp_path):
    write_model(tmp_path / "ovms/1", times(2))
    folder = add_model(tmp_path / "triton", "m", None, times(2))
    (tmp_path / "keys").write_text(f"{KEY} inference")
    manual = (ROOT / "docs/metrics.md").read_text()
    queries = [line for line in manual.split("```promql\n")[1].split("```")[0].splitlines() if line and line[0] != "#"]

    with (
        Server(f"{ODD_NAME}={folder}", f"--api-keys-file={tmp_path / 'keys'}") as own,
        ovms("--model_name=m", f"--model_path={tmp_path / 'ovms'}", "--metrics_enable") as as_ovms,
        start(folder.parent) as as_triton,
        prometheus(tools, tmp_path, {"own": own, "ovms": as_ovms, "triton": as_triton}) as query,
    ):
        eventually(lambda: [value for _, value in query("sum(up)")] == [3])
        assert [labels["model"] for labels, _ in query('portico_queue_depth{job="own"}')] == [ODD_NAME]
        assert query('scrape_samples_scraped{job="own"}')[0][1] == len(scrape(own, KEY).samples)

        for server in as_ovms, as_triton:
            with closing(RestJson(server)) as client:
                for _ in range(5):
                    client.infer("m", ROW)
        for family in "ovms_requests_success", "ovms_request_time_us_count", "nv_inference_request_success":
            eventually(lambda: query(f"sum({family})") == [({}, 5)])  # noqa: B023

        assert len(queries) > 3
        for expression in queries:
            eventually(lambda: any(value >= 0 for _, value in query(expression)))  # noqa: B023
