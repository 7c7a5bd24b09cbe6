"""Which web pages may use a server."""

from contextlib import closing

import numpy as np
import pytest
from harness import assert_mentions, tfserving, triton
from harness.http1 import Http1, head
from harness.keys import bearer
from harness.messages import json_request
from harness.ovms import ovms
from harness.pipelines import put, put_models
from harness.program import Server, environment, run

INFER = "/v2/models/double/infer"
BODY = json_request({"x": np.float32([[1, 2]])})
APP = "https://app.example.com"
BROWSER = {"User-Agent": "Mozilla/5.0 (X11; Linux x86_64)", "Accept-Language": "en"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cors")
    put_models(folder, "double")
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with Server(folder) as server:
        yield server


@pytest.fixture(scope="module")
def sharing(folder, tmp_path_factory):
    """A server with keys, whose origins are written as people paste them."""
    keys = tmp_path_factory.mktemp("keys") / "keys"
    put(keys, "key\n")
    flags = ["--cors-origin=HTTPS://App.example.com:443/", "--cors-origin", "http://localhost:3000, http://b.example"]
    with Server(folder, f"--api-keys-file={keys}", *flags) as server:
        yield server


def preflight(http, origin):
    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,content-type"}
    return http.exchange(head("OPTIONS", INFER, {"Origin": origin} | asked))


def at_port(server, headers):
    return {name: value.format(port=server.port) for name, value in headers.items()}


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": APP},
        {"Origin": "null"},
        {"Origin": "null", "Host": ""},
        {"Origin": "http://127.0.0.1:1", "Host": "127.0.0.1:{port}"},
        {"Origin": "http://localhost:3000", "Host": "localhost:{port}", "Sec-Fetch-Site": "same-site"},
        # A name that has come to point here.
        {"Origin": "http://rebound.example:{port}", "Host": "rebound.example:{port}"},
        {"Origin": "http://rebound.example", "Host": "rebound.example"},
        {"Origin": "http://rebound.example:{port}", "Host": "rebound.example:{port}", "X-Forwarded-For": "10.0.0.1"},
        {"Origin": "http://localhost.example:{port}", "Host": "localhost.example:{port}"},
        {"Host": "rebound.example:{port}", **BROWSER},
    ],
)
def test_another_sites_page_is_refused(server, http, headers):
    headers = at_port(server, headers)
    for reply in (http.get("/v2/models/double", headers), http.post(INFER, BODY, headers)):
        assert reply.status == 403
        assert "--cors-origin" in reply.error
        assert "Access-Control-Allow-Origin" not in reply.headers


@pytest.mark.parametrize(
    "headers",
    [
        # Clients that are no browsers: any, Node's and PowerShell's.
        {"Host": "models.example.com"},
        {"Host": "models.example.com", "Accept-Language": "*", "Sec-Fetch-Mode": "cors", "User-Agent": "node"},
        {"Host": "models.example.com", "User-Agent": "Mozilla/5.0 (Windows NT 10.0) PowerShell/7.4"},
        # The server's own page.
        {"Origin": "http://127.0.0.1:{port}", "Host": "127.0.0.1:{port}", **BROWSER},
        {"Origin": "http://[::1]:{port}", "Host": "[::1]:{port}"},
        {"Origin": "http://gpu-box:{port}", "Host": "gpu-box:{port}"},
        {"Origin": "http://m.default.svc.cluster.local", "Host": "m.default.svc.cluster.local"},
        # The same, through a proxy.
        {"Origin": APP, "Host": "127.0.0.1:{port}", "Sec-Fetch-Site": "same-origin"},
        {"Origin": APP, "Host": "app.example.com"},
        {"Host": "app.example.com", "Sec-Fetch-Site": "same-origin", **BROWSER},
        {"Origin": "http://app.example.com", "Host": "app.example.com", "X-Forwarded-For": "10.0.0.1"},
        {"Origin": "http://app.example.com", "Host": "127.0.0.1:{port}", "X-Forwarded-Host": "app.example.com"},
    ],
)
def test_other_callers_need_no_flag(server, http, headers):
    reply = http.post(INFER, BODY, at_port(server, headers))
    assert reply.status == 200
    assert "Access-Control-Allow-Origin" not in reply.headers


@pytest.mark.parametrize("origin", [APP, "http://localhost:3000", "http://b.example"])
def test_an_allowed_page_needs_no_key_to_ask_and_can_read_a_refusal(sharing, origin):
    with closing(Http1(sharing)) as http:
        asked = preflight(http, origin)
        answered = http.post(INFER, BODY, {"Origin": origin, "X-Request-Id": "7"} | bearer("key"))
        refused = http.post(INFER, BODY, {"Origin": origin})
    assert [reply.status for reply in (asked, answered, refused)] == [200, 200, 401]
    for reply in (asked, answered, refused):
        assert (reply.headers["Access-Control-Allow-Origin"], reply.headers["Vary"]) == (origin, "Origin")
        assert "Access-Control-Allow-Credentials" not in reply.headers
    assert asked.headers["Access-Control-Allow-Methods"] == "POST"
    assert asked.headers["Access-Control-Allow-Headers"] == "authorization,content-type"
    assert answered.headers["Access-Control-Expose-Headers"] == "X-Request-Id"


@pytest.mark.parametrize("origin", ["http://app.example.com", f"{APP}.example.net", f"{APP}:8443"])
def test_a_similar_origin_is_not_allowed_even_with_a_key(sharing, origin):
    with closing(Http1(sharing)) as http:
        assert preflight(http, origin).status == 403
        assert http.post(INFER, BODY, {"Origin": origin} | bearer("key")).status == 403


def test_with_keys_the_servers_own_page_may_use_any_name(sharing):
    own = at_port(sharing, {"Origin": "http://models.example:{port}", "Host": "models.example:{port}"})
    with closing(Http1(sharing)) as http:
        assert [http.post(INFER, BODY, own | key).status for key in (bearer("key"), {})] == [200, 401]


@pytest.mark.parametrize("text", ["app.example.com", "https://", f"{APP}/page", "https://*.example.com"])
def test_what_is_no_origin_is_a_usage_error(folder, text):
    result = run("serve", folder, "--port=0", f"--cors-origin={text}")
    assert result.returncode == 2
    assert_mentions(result.stderr, "--cors-origin", text, "is not an origin")


def for_ovms(folder, *flags):
    return ovms("--model_name=double", f"--model_path={folder}/double", *flags)


def for_tensorflow(folder, *flags):
    return tfserving.model_server("--model_name=double", f"--model_base_path={folder}/double", *flags)


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        (lambda folder: Server(folder, env=environment(PORTICO_CORS_ORIGIN="*")), {"Origin": "*"}),
        (lambda folder: triton.start(folder, f"--cors-origin={APP}"), {"Origin": APP}),
        (lambda folder: for_tensorflow(folder, "--rest_api_enable_cors_support"), {"Origin": "*"}),
        (
            lambda folder: for_ovms(folder, "--allowed_methods=GET,POST", "--allowed_headers=*"),
            {"Origin": "*", "Methods": "GET,POST", "Headers": "authorization,content-type"},
        ),
        (
            lambda folder: for_ovms(folder, f"--allowed_origins={APP},http://b.example", "--allow_credentials"),
            {"Origin": APP, "Credentials": "true"},
        ),
    ],
)
def test_every_commands_flags_allow_a_page(folder, start, expected):
    with start(folder) as server, closing(Http1(server)) as http:
        reply = preflight(http, APP)
    assert reply.status == 200
    assert {name: reply.headers[f"Access-Control-Allow-{name}"] for name in expected} == expected


def test_a_peers_command_leaves_other_pages_to_the_browser_as_the_peer_does(folder):
    with for_tensorflow(folder, "--rest_api_enable_cors_support=false") as server, closing(Http1(server)) as http:
        reply = http.post(INFER, BODY, {"Origin": APP})
    assert reply.status == 200
    assert "Access-Control-Allow-Origin" not in reply.headers
