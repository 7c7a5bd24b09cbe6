"""API keys, through real clients. tests/unit/server/every_route_test.cpp walks every route."""

import json
import queue
import sys
from contextlib import closing

import grpc
import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from harness import KIB, PATIENCE, assert_mentions, eventually, kserve_forms, mindspore, tfserving, triton
from harness.clients import GrpcRaw, RefusedError
from harness.http1 import Http1, chunked, head
from harness.keys import bearer, give_key, metadata, status_of
from harness.messages import SERVICE, grpc_request, json_request
from harness.ovms import ovms
from harness.pipelines import calling, put, put_models, put_pipeline
from harness.program import Server, environment, run
from harness.python_models import add_actor
from harness.python_models import text as as_text
from harness.tensors import as_inputs
from tritonclient.utils import InferenceServerException

FORMS = kserve_forms.FORMS | tfserving.FORMS | mindspore.FORMS
X = np.float32([[1, 2]])
KEYS = """
    k-all
    k-double model:double model:absent
    k-pipeline model:wrapper
    k-keeper inference admin model:double model:absent
"""
NO_KEY = (401, grpc.StatusCode.UNAUTHENTICATED)
WRONG_SCOPE = (403, grpc.StatusCode.PERMISSION_DENIED)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    put_models(folder / "models", "double", "negate")
    put_pipeline(folder / "models/wrapper", calling("negate"))
    put(folder / "keys", KEYS)
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with Server(folder / "models", f"--api-keys-file={folder}/keys", "--allow-admin", "--allow-client-shm") as server:
        yield server


@pytest.fixture
def keys(tmp_path):
    put(tmp_path / "keys", "first\n")
    return tmp_path / "keys"


@pytest.fixture
def own_server(folder, keys):
    with Server(folder / "models/double", f"--api-keys-file={keys}") as server:
        yield server


def infer(server, form, key, model):
    with closing(give_key(form(server), key) if key else form(server)) as client:
        return client.infer(model, as_inputs({"x": X}), {"y": np.float32})["y"].tolist()


def refusal(*arguments):
    with pytest.raises(RefusedError) as caught:
        infer(*arguments)
    return caught.value


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_wire_form_answers_a_key_for_the_model_and_no_other(server, form):
    assert infer(server, form, "k-double", "double") == [[2, 4]]
    assert refusal(server, form, None, "double").status in NO_KEY
    assert refusal(server, form, "k-doubl", "double").status in NO_KEY
    if form.has_names:
        assert infer(server, form, "k-all", "negate") == [[-1, -2]]
        hidden, missing = (refusal(server, form, "k-double", model) for model in ("negate", "nothing"))
        assert hidden.status in WRONG_SCOPE
        assert hidden.message.replace("negate", "nothing") == missing.message


@pytest.mark.parametrize("module", [tritonclient.http, tritonclient.grpc])
def test_tritons_client_sends_a_key_as_a_header(server, module):
    with closing(module.InferenceServerClient(server.address)) as client:
        assert client.is_server_live()
        assert client.is_server_ready()
        assert client.is_model_ready("double", headers=bearer("k-double"))
        with pytest.raises(InferenceServerException, match="authorization: Bearer KEY"):
            client.get_model_metadata("double")


@pytest.mark.parametrize("value", ["Bearer k-all", "bearer k-all", "BEARER   k-all  "])
def test_the_scheme_may_be_written_in_any_way(http, value):
    assert http.get("/v2", {"Authorization": value}).status == 200


@pytest.mark.parametrize("value", ["", "Bearer", "Bearer ", "k-all", "Basic k-all", "Bearer K-ALL", "Bearer k-all k"])
def test_anything_else_is_no_key(http, value):
    reply = http.get("/v2", {"Authorization": value})
    assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert "k-all" not in reply.error.lower()


def test_a_key_does_not_carry_over_to_the_connections_next_request(http):
    assert [http.get("/v2", headers).status for headers in (bearer("k-all"), {}, bearer("k-all"))] == [200, 401, 200]


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/v2/models/stats"),
        ("POST", "/v2/repository/index"),
        ("GET", "/v1/models"),
        ("GET", "/v1/config"),
        ("GET", "/status"),
        ("GET", "/openapi.json"),
        ("GET", "/metrics"),
        ("GET", "/v2/models/absent"),
        ("GET", "/v1/models/absent"),
        ("POST", "/v2/repository/models/absent/load"),
    ],
)
def test_lists_and_errors_name_only_the_keys_own_models(http, method, path):
    def text_for(key):
        return http.exchange(head(method, path, bearer(key))).body.decode()

    assert_mentions(text_for("k-all"), "double", "negate")
    assert "negate" not in text_for("k-keeper")
    assert ("absent" if "absent" in path else "double") in text_for("k-keeper")


@pytest.mark.parametrize(
    ("path", "fields"), [("/v1/embeddings", {"input": "a"}), ("/v1/rerank", {"query": "a", "documents": ["b"]})]
)
def test_a_model_named_in_the_body_is_held_to_the_keys_models(http, path, fields):
    def post(model):
        return http.post(path, json.dumps({"model": model} | fields).encode(), bearer("k-double"))

    assert post("negate").status == 403
    assert post("absent").status == 404
    assert b"negate" not in post("absent").body


def test_each_message_of_a_stream_is_held_to_the_keys_models(stub):
    requests = (grpc_request(model, {"x": X}) for model in ("double", "negate", "double"))
    replies = stub.ModelStreamInfer(requests, metadata=metadata("k-double"), timeout=PATIENCE)
    errors = [reply.error_message for reply in replies]
    assert errors == ["", "the API key is not for model 'negate'; it is for 'absent', 'double'", ""]


def test_a_pipelines_steps_need_no_scope_of_their_own(server):
    form = FORMS["kserve-rest-json"]
    assert infer(server, form, "k-pipeline", "wrapper") == [[-1, -2]]
    assert refusal(server, form, "k-pipeline", "negate").status == 403


class TestAMissingModel:
    """Whatever meets it, the error must not offer the names of those that there are."""

    @pytest.fixture
    def repository(self, tmp_path, keys):
        put(keys, "own inference admin model:caller\n")
        put_models(tmp_path / "models", "double", "negate")
        return tmp_path / "models"

    @pytest.fixture
    def flags(self, keys):
        return f"--api-keys-file={keys}", "--allow-admin"

    def assert_tells_only(self, server, cause):
        calls = [("GET", "/status"), ("GET", "/v1/config"), ("GET", "/v2/models/caller")]
        calls += [("POST", "/v2/repository/index"), ("POST", "/v2/repository/models/caller/load")]
        for method, path in calls:
            with closing(Http1(server)) as http:
                text = http.exchange(head(method, path, bearer("own"))).body.decode()
            assert cause in text, path
            assert "negate" not in text, path

    def test_that_a_pipeline_calls(self, repository, flags):
        put_pipeline(repository / "caller", calling("absent"))
        with Server(repository, *flags) as server:
            self.assert_tells_only(server, "there is no model")

    def test_that_was_asked_for_at_start(self, repository, keys):
        flags = "--model-control-mode=explicit", "--load-model=caller", "--exit-on-error=false"
        with triton.start(repository, *flags, f"--api-keys-file={keys}") as server:
            self.assert_tells_only(server, "no source has a model")
            assert "their models are 'double', 'negate'" in server.log

    @pytest.mark.parametrize(
        "code",
        [
            "pb_utils.InferenceRequest(model_name='absent', inputs=[], requested_output_names=[])"
            ".exec().error().message()",
            "pb_utils.load_model('absent')",
        ],
    )
    def test_that_a_python_model_asks_for(self, repository, flags, code):
        add_actor(repository, "caller")
        with Server(repository, *flags, f"--python={sys.executable}") as server, closing(Http1(server)) as http:
            reply = http.post("/v2/models/caller/infer", json_request({"code": as_text(code)}), bearer("own"))
        assert b"model 'absent'" in reply.body
        assert b"negate" not in reply.body


def test_a_key_for_some_models_administers_only_those(http):
    def post(path, key):
        return http.post(path, b"", bearer(key)).status

    assert post("/v2/repository/models/double/load", "k-keeper") == 200
    assert post("/v2/repository/models/double/load", "k-double") == 403
    assert post("/v2/repository/models/negate/unload", "k-keeper") == 403
    assert post("/v1/config/reload", "k-keeper") == 403
    assert http.get("/v2/models/negate/ready", bearer("k-all")).status == 200


def test_a_key_for_some_models_cannot_reach_shared_memory(http):
    window = {"shared_memory_region": "theirs", "shared_memory_byte_size": 8}
    body = json.dumps({"inputs": [{"name": "x", "datatype": "FP32", "shape": [1, 2], "parameters": window}]}).encode()
    reply = http.post("/v2/models/double/infer", body, bearer("k-double"))
    assert reply.status == 403
    assert "shared memory needs an API key that is for all models" in reply.error
    assert "'theirs'" in http.post("/v2/models/double/infer", body, bearer("k-all")).error


def test_the_admin_scope_does_not_stand_in_for_allow_admin(own_server):
    with closing(Http1(own_server)) as http:
        reply = http.post("/v2/repository/models/double/unload", b"", bearer("first"))
    assert reply.status == 403
    assert "--allow-admin" in reply.error


def test_an_open_route_holds_little_for_a_caller_with_no_key(http, channel):
    assert http.exchange(head("GET", "/v2/health/live", {"Content-Length": 2 * KIB})).status == 413
    unsized = head("GET", "/v2/health/live", {"Transfer-Encoding": "chunked"})
    assert http.exchange(unsized + chunked(b"x" * KIB, b"x")).status == 413
    with pytest.raises(grpc.RpcError, match="at most 1 KiB"):
        channel.unary_unary(f"/{SERVICE}/ServerLive")(b"x" * 2 * KIB, timeout=PATIENCE)


def test_keys_follow_their_file(own_server, keys):
    put(keys, "second\n")
    eventually(lambda: status_of(own_server, "/v2", "second") == 200)
    assert status_of(own_server, "/v2", "first") == 401


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda keys: put(keys, "second\nthird fourth\n"), "line 2: word 2 is no scope"),
        (lambda keys: keys.unlink(), "No such file"),
        (lambda keys: put(keys, "second model:other\n"[:7]), "seems cut short"),
    ],
)
def test_a_broken_file_changes_nothing_until_it_is_mended(own_server, keys, spoil, cause):
    spoil(keys)
    eventually(lambda: cause in own_server.log)
    assert [status_of(own_server, "/v2", key) for key in ("first", "second", "")] == [200, 401, 401]
    put(keys, "second\n")
    eventually(lambda: status_of(own_server, "/v2", "second") == 200)
    assert own_server.log.count("the API keys stay as they were") == 1
    assert not any(key in own_server.log for key in ("second\n", "third", "fourth"))


def test_a_file_that_never_had_its_last_line_break_needs_none(folder, keys):
    put(keys, "first")
    with Server(folder / "models/double", f"--api-keys-file={keys}") as server:
        put(keys, "second")
        eventually(lambda: status_of(server, "/v2", "second") == 200)


@pytest.mark.parametrize(("title", "is_warned_of"), [("Keys", True), ("# Keys", False)])
def test_a_stray_word_that_would_be_a_key_is_warned_of(folder, keys, title, is_warned_of):
    put(keys, f"{title}\n0123456789abcdef\n")
    with Server(folder / "models/double", f"--api-keys-file={keys}") as server:
        assert ("could be guessed" in server.log) == is_warned_of


def test_an_emptied_file_refuses_everyone(own_server, keys):
    put(keys, "# first\n")
    eventually(lambda: "holds no key now" in own_server.log)
    assert [status_of(own_server, "/v2", key) for key in ("first", "")] == [401, 401]
    assert status_of(own_server, "/v2/health/ready", "") == 200


@pytest.mark.parametrize(
    ("text", "code"),
    [("second\n", grpc.StatusCode.UNAUTHENTICATED), ("first model:other\n", grpc.StatusCode.UNAVAILABLE)],
)
def test_a_stream_does_not_outlast_its_key(own_server, keys, text, code):
    requests = queue.Queue()
    with closing(GrpcRaw(own_server)) as client:
        replies = client.stub.ModelStreamInfer(iter(requests.get, None), metadata=metadata("first"), timeout=PATIENCE)
        requests.put(grpc_request("double", {"x": X}))
        assert not next(replies).error_message
        put(keys, text)
        eventually(lambda: status_of(own_server, "/v2/models/double", "first") != 200)
        requests.put(grpc_request("double", {"x": X}))
        with pytest.raises(grpc.RpcError) as caught:
            next(replies)
        requests.put(None)
    assert caught.value.code() == code


def test_a_file_as_windows_saves_it(folder, keys):
    keys.write_bytes("\ufefffirst \r\n# Café\r\n\r\n\tsecond\tmodel:other # For now\r\nthird".encode())
    with Server(folder / "models/double", env=environment(PORTICO_API_KEYS_FILE=str(keys))) as server:
        statuses = [status_of(server, "/v2/models/double", key) for key in ("first", "second", "third", "#")]
    assert statuses == [200, 403, 200, 401]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [(None, "No such file"), (b"# None yet\n", "holds no key"), ("first".encode("utf-16"), "not UTF-8")],
)
def test_a_file_without_a_key_fails_the_start(folder, tmp_path, contents, cause):
    if contents is not None:
        (tmp_path / "keys").write_bytes(contents)
    result = run("serve", folder / "models/double", "--port=0", f"--api-keys-file={tmp_path}/keys")
    assert result.returncode == 1
    assert_mentions(result.stderr, "--api-keys-file", cause)


def test_an_unset_variable_does_not_turn_keys_off(folder):
    assert run("serve", folder / "models/double", "--port=0", "--api-keys-file", "").returncode == 1
    flags = ["--model_name=m", f"--model_base_path={folder}/models/double", *tfserving.port_flags()]
    assert run("tensorflow_model_server", *flags, "--api-keys-file=").returncode == 2


def test_loopback_with_no_keys_is_not_warned_of(shared_server):
    assert "--api-keys-file" not in shared_server.log


PEERS = {
    "triton": lambda models, keys: triton.start(models, f"--api-keys-file={keys}", "--exit-on-error=false"),
    "ovms": lambda models, keys: ovms("--model_name=double", f"--model_path={models}/double", "--api_key_file", keys),
    "tensorflow": lambda models, keys: tfserving.model_server(
        "--model_name=double", f"--model_base_path={models}/double", f"--api-keys-file={keys}"
    ),
}


@pytest.mark.parametrize("start", PEERS.values(), ids=PEERS)
def test_keys_guard_both_ports_of_a_peers_command(tmp_path, keys, start):
    put_models(tmp_path / "models", "double")
    with start(tmp_path / "models", keys) as server, closing(Http1(server)) as http:
        body = json_request({"x": X})
        assert http.post("/v2/models/double/infer", body, bearer("first")).status == 200
        assert http.post("/v2/models/double/infer", body).status == 401
        with closing(tfserving.Grpc(server)) as client, pytest.raises(RefusedError) as caught:
            client.status("double")
        assert caught.value.status in NO_KEY


def test_ovms_says_that_its_key_variable_guards_nothing(folder):
    flags = ("--model_name=double", f"--model_path={folder}/models/double")
    with ovms(*flags, env=environment(API_KEY="s3cret")) as server:
        assert "API_KEY has no effect" in server.log
        assert "s3cret" not in server.log
