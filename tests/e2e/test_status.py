"""What the console is made of: the page at `/`, its files, and `/status`."""

import json
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from harness import ROOT, assert_mentions
from harness.models import DIGITS
from harness.pipelines import put, put_models, put_pipeline
from harness.program import Server, run

BROWSER = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"


def get(server, path, **headers):
    with urlopen(Request(server.url + path, headers=headers)) as reply:
        return reply.headers, reply.read()


def status_of(server):
    return json.loads(get(server, "/status")[1])


@pytest.mark.parametrize("headers", [{}, {"Accept": "*/*"}, {"Accept": "application/json"}])
def test_the_root_tells_other_clients_that_the_server_is_alive(server, headers):
    assert json.loads(get(server, "/", **headers)[1]) == {"status": "alive"}


def test_the_page_has_a_strict_policy(server):
    headers, page = get(server, "/", Accept=BROWSER)
    assert page == (ROOT / "web/index.html").read_bytes()
    policy = dict(directive.split(maxsplit=1) for directive in headers["Content-Security-Policy"].split(";"))
    assert policy["default-src"] == policy["frame-ancestors"] == policy["trusted-types"] == "'none'"
    assert policy.pop("require-trusted-types-for") == "'script'"
    assert set(policy.values()) == {"'none'", "'self'"}


@pytest.mark.parametrize(("suffix", "kind"), [("js", "text/javascript"), ("css", "text/css"), ("svg", "image/svg+xml")])
def test_every_file_is_served_as_it_is_written(server, suffix, kind):
    files = list((ROOT / "web").glob(f"*.{suffix}"))
    assert files
    for file in files:
        headers, contents = get(server, f"/console/{file.name}")
        assert (contents, headers.get_content_type()) == (file.read_bytes(), kind)


@pytest.mark.parametrize("name", ["absent.js", "biome.json", "..%2FREADME.md"])
def test_no_other_file_is(server, name):
    with pytest.raises(HTTPError, match="404") as refusal:
        get(server, f"/console/{name}")
    refusal.value.close()


def test_status_is_what_inspect_prints(tmp_path):
    put(tmp_path / "broken/model.onnx", "not a model")
    with Server(DIGITS, tmp_path / "broken") as server:
        status = status_of(server)
    assert status == json.loads(run("inspect", "--json", DIGITS, tmp_path / "broken").stdout)
    broken, digits = status["models"]
    assert (broken["state"], digits["state"], digits["default"]) == ("failed", "serving", True)
    assert_mentions(broken["error"], "model.onnx")


def test_status_lists_what_is_not_loaded(tmp_path):
    put_models(tmp_path, "double")
    with Server(tmp_path, "--allow-admin") as server:
        urlopen(f"{server.url}/v2/repository/models/double/unload", b"{}").close()
        (entry,) = status_of(server)["models"]
    assert (entry["name"], entry["ready"]) == ("double", False)
    assert entry["state"] in ("unloading", "unloaded")


def test_a_pipeline_comes_with_its_graph(tmp_path):
    put_models(tmp_path, "add", "is_positive")
    steps = """
        inputs: [x]
        steps:
          both: {model: add, version: 1, inputs: {a: x, b: x}}
          test: {model: is_positive, inputs: both.sum}
          rows:
            each: {row: both.gap}
            unless: test
            steps:
              best: {builtin: top_k, inputs: row}
            outputs: {scores: best.scores}
        outputs: {y: rows.scores}"""
    put_pipeline(tmp_path / "whole", steps)
    with Server(tmp_path) as server:
        graph = status_of(server)["models"][-1]["pipeline"]
    group = {
        "inputs": ["row"],
        "steps": [{"name": "best", "builtin": "top_k", "inputs": [{"input": "row"}]}],
        "outputs": [{"name": "scores", "from": [{"step": "best", "output": "scores"}]}],
    }
    assert graph == {
        "inputs": ["x"],
        "steps": [
            {"name": "both", "model": "add", "version": "1", "inputs": [{"input": "x"}, {"input": "x"}]},
            {"name": "test", "model": "is_positive", "inputs": [{"step": "both", "output": "sum"}]},
            {
                "name": "rows",
                "pipeline": group,
                "inputs": [],
                "each": [{"step": "both", "output": "gap"}],
                "unless": {"step": "test"},
            },
        ],
        "outputs": [{"name": "y", "from": [{"step": "rows", "output": "scores"}]}],
    }
