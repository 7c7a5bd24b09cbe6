"""The repository, configuration, statistics and settings calls, as `tritonclient` makes them."""

import json
import os
import shutil
import time

import numpy as np
import pytest
from harness import MIB, assert_mentions, eventually
from harness.clients import Status, refused
from harness.extension_client import FORBIDDEN, TRANSPORTS, UNSUPPORTED, ExtensionClient
from harness.program import Server
from tritonclient.grpc import service_pb2

ROWS = np.ones((3, 16), np.float32)
DESCRIBED = ["any_rank", "fixed_shape", "identity_BYTES", "lookup", "overridable", "scalar", "sum_and_difference"]


def put(source, folder):
    folder.mkdir(parents=True)
    shutil.copy(source, folder / "model.onnx")


@pytest.fixture(scope="module")
def repository(tmp_path_factory, models):
    root = tmp_path_factory.mktemp("calls") / "repository"
    for name in DESCRIBED:
        put(models[name], root / name)
    for folder in ["tiny/1", "tiny/2", "spare/1", "../outside/1"]:
        put(models["tiny"], root / folder)
    (root / "tiny/portico.yaml").write_text(
        "versions: {serve: all, aliases: {stable: 1}}\nbatching: {max_batch_size: 12}\n"
    )
    (root / "broken").mkdir()
    (root / "broken/model.onnx").write_bytes(b"not a model")
    put(models["tiny"], root / "misspelt")
    (root / "misspelt/portico.yaml").write_text("engin: openvino\n")
    return root


@pytest.fixture(scope="module")
def server(repository):
    with Server(repository, "--allow-admin") as server:
        yield server


@pytest.fixture(params=TRANSPORTS)
def triton(request, connect):
    return connect(ExtensionClient, transport=request.param)


def listed(triton, name):
    return [entry for entry in triton.get_model_repository_index() if entry["name"] == name]


def test_index_gives_states_and_reasons(triton):
    assert listed(triton, "tiny") == [{"name": "tiny", "version": version, "state": "READY"} for version in "12"]
    (broken,), (misspelt,) = listed(triton, "broken"), listed(triton, "misspelt")
    assert (broken["version"], broken["state"], misspelt["state"]) == ("1", "UNAVAILABLE", "UNAVAILABLE")
    assert "model.onnx" in broken["reason"]
    assert_mentions(misspelt["reason"], "portico.yaml", "engin")


def test_index_of_ready_models(http, stub):
    everything = http.post("/v2/repository/index", b'{"ready": false}').json
    ready = [entry for entry in everything if entry.get("state") == "READY"]
    assert 0 < len(ready) < len(everything)
    assert http.post("/v2/repository/index", b'\xef\xbb\xbf{"ready": true}\r\n').json == ready
    reply = stub.RepositoryIndex(service_pb2.RepositoryIndexRequest(ready=True))
    assert [{"name": model.name, "version": model.version, "state": model.state} for model in reply.models] == ready


@pytest.mark.concurrency
@pytest.mark.parametrize("unload_dependents", [False, True])
def test_unload_and_load(triton, unload_dependents):
    before = triton.infer("spare", triton.inputs(x=ROWS)).as_numpy("y")
    triton.unload_model("spare", unload_dependents=unload_dependents)
    assert not triton.is_model_ready("spare")
    with refused(Status.NOT_FOUND, "'spare'"):
        triton.infer("spare", triton.inputs(x=ROWS))
    unloaded = [{"name": "spare", "version": "1", "state": "UNAVAILABLE", "reason": "unloaded"}]
    eventually(lambda: listed(triton, "spare") == unloaded)

    triton.load_model("spare")
    assert (triton.infer("spare", triton.inputs(x=ROWS)).as_numpy("y") == before).all()


def test_load_finds_a_model_that_was_added(triton, repository, models):
    name = f"added to {triton.module.__name__} \u263a"
    put(models["tiny"], repository.parent / name)
    (repository.parent / name).rename(repository / name)
    assert listed(triton, name)
    triton.load_model(name)
    assert listed(triton, name) == [{"name": name, "version": "1", "state": "READY"}]


def test_a_folder_name_that_is_not_text_does_not_spoil_the_index(triton, repository, models):
    folder = repository / os.fsdecode(b"caf\xe9")
    put(models["tiny"], folder)
    try:
        assert listed(triton, "tiny")
    finally:
        shutil.rmtree(folder)


def test_load_reports_a_failure(triton):
    with refused(Status.INVALID, "'broken'", "model.onnx"):
        triton.load_model("broken")


@pytest.mark.parametrize("call", ["load", "unload"])
def test_a_name_is_never_a_path(http, stub, repository, call):
    method = f"RepositoryModel{call.title()}"
    for name in ["absent", "../outside", str(repository.parent / "outside"), "tiny/", "tiny/1", ".", "tiny\0"]:
        with refused(Status.NOT_FOUND, "no source has a model"):
            getattr(stub, method)(getattr(service_pb2, f"{method}Request")(model_name=name))
        escaped = "".join(f"%{byte:02X}" for byte in name.encode())
        assert http.post(f"/v2/repository/models/{escaped}/{call}", b"").status == 404
    assert http.get("/v2/models/tiny/ready").status == 200


def test_load_takes_no_config_or_files(triton):
    with refused(triton.status(UNSUPPORTED), "a config", "own repositories"):
        triton.load_model("spare", config='{"max_batch_size": 2}')
    with refused(triton.status(UNSUPPORTED), "own repositories"):
        triton.load_model("spare", config=json.dumps({"name": "x" * MIB}))


def test_load_takes_no_files(http, stub):
    reply = http.post(
        "/v2/repository/models/new/load", b'{"parameters": {"config": "{}", "file:1/model.onnx": "AA=="}}'
    )
    assert reply.status == 501
    assert "'file:1/model.onnx'" in reply.error
    parameters = {"config": {"string_param": "{}"}, "file:1/model.onnx": {"bytes_param": b"\xff"}}
    with refused(UNSUPPORTED[1], reply.error):
        stub.RepositoryModelLoad(service_pb2.RepositoryModelLoadRequest(model_name="new", parameters=parameters))


@pytest.mark.parametrize(
    ("path", "body", "status", "phrase"),
    [
        ("repository/index", b'{"ready": "yes"}', 400, "'ready' is '\\\"yes\\\"', expected true or false"),
        ("repository/index", b'{"ready": true', 400, "not valid JSON"),
        ("repository/index", b"[]", 400, "expected a JSON object"),
        ("repository/index", b"[" * 10_000, 400, "not valid JSON"),
        ("repository/index", b" " * MIB, 413, "64 KiB"),
        ("repository/other/index", b"", 501, "'other'"),
        ("repository/other/models/spare/load", b"", 501, "'other'"),
        ("repository/models/spare/load", b'{"parameters": []}', 400, "expected an object"),
        ("repository/models/spare/load", b'{"parameters": {"config": {}}}', 400, "'config'"),
        ("repository/models/spare/load", b'{"parameters": {"force": true}}', 400, "'force'"),
        ("repository/models/absent/unload", b'{"model_name": "spare"}', 404, "'absent'"),
        ("repository/models/spare/unload", b'{"parameters": {"unload_dependents": 1}}', 400, "true or false"),
        ("repository/models/spare/unload", b'{"parameters": {"force": true}}', 400, "'force'"),
        ("logging", b'{"log_colour": true}', 400, "'log_colour'"),
        ("trace/setting", b'{"trace_level": [1]}', 400, "a list of strings"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_bodies(http, path, body, status, phrase):
    reply = http.post(f"/v2/{path}", body)
    assert reply.status == status
    assert phrase in reply.error
    assert http.get("/v2/models/spare/ready").status == 200


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_changes_need_permission(shared_server, transport):
    triton = ExtensionClient(shared_server, transport)
    for change in [triton.load_model, triton.unload_model, lambda name: triton.load_model(name, config="x" * MIB)]:
        for name in ["tiny", "absent"]:
            with refused(triton.status(FORBIDDEN), "--allow-admin"):
                change(name)
    assert listed(triton, "tiny") == [{"name": "tiny", "version": "1", "state": "READY"}]
    triton.close()


@pytest.mark.parametrize(
    ("name", "max_batch_size", "inputs", "outputs"),
    [
        ("tiny", 12, [("x", "TYPE_FP32", [16])], [("y", "TYPE_FP32", [4])]),
        ("identity_BYTES", 64, [("x", "TYPE_STRING", [-1])], [("y", "TYPE_STRING", [-1])]),
        ("fixed_shape", 0, [("x", "TYPE_FP32", [2, 2])], [("y", "TYPE_FP32", [2, 2])]),
        ("lookup", 0, [("index", "TYPE_INT64", [-1])], [("value", "TYPE_FP32", [-1])]),
        ("any_rank", 0, [("x", "TYPE_FP32", [-1])], [("y", "TYPE_FP32", [-1])]),
        ("scalar", 0, [("x", "TYPE_FP32", [])], [("y", "TYPE_FP32", [])]),
    ],
)
def test_config_is_completed_from_the_model(triton, name, max_batch_size, inputs, outputs):
    config = triton.get_model_config(name)
    assert (config["name"], config["backend"], config["max_batch_size"]) == (name, "onnxruntime", max_batch_size)
    assert config["platform"] == triton.get_model_metadata(name)["platform"]
    for side, expected in {"input": inputs, "output": outputs}.items():
        assert [(entry["name"], entry["data_type"], entry["dims"]) for entry in config[side]] == expected


def test_config_says_what_is_optional_and_what_is_batched(triton):
    optional = {entry["name"]: entry["optional"] for entry in triton.get_model_config("overridable")["input"]}
    assert optional == {"x": False, "scale": True}
    assert "dynamic_batching" in triton.get_model_config("tiny")
    assert "dynamic_batching" not in triton.get_model_config("fixed_shape")


def test_config_has_every_data_type(shared_server):
    triton = ExtensionClient(shared_server, "grpc")
    names = [entry["name"] for entry in triton.get_model_repository_index() if entry["name"].startswith("identity_")]
    types = {name: triton.get_model_config(name)["input"][0]["data_type"] for name in names}
    assert len(types) == 14
    assert types == {name: name.replace("identity", "TYPE").replace("BYTES", "STRING") for name in names}
    triton.close()


def test_json_has_the_fields_of_tritons_own_messages(connect):
    rest, grpc = (connect(ExtensionClient, transport=transport) for transport in TRANSPORTS)
    rest.infer("tiny", rest.inputs(x=ROWS))
    for name in ["tiny", *DESCRIBED]:
        assert rest.get_model_config(name) == grpc.get_model_config(name)
        assert rest.get_inference_statistics(name) == grpc.get_inference_statistics(name)


def test_an_alias_is_a_version_in_every_call(triton):
    assert triton.is_model_ready("tiny", "stable")
    assert triton.get_model_metadata("tiny", "stable")["versions"] == ["1"]
    assert triton.get_model_config("tiny", "stable") == triton.get_model_config("tiny", "1")
    assert [entry["version"] for entry in triton.get_inference_statistics("tiny", "stable")["model_stats"]] == ["1"]
    reply = triton.infer("tiny", triton.inputs(x=ROWS), model_version="stable").get_response()
    assert (reply.model_version if triton.is_grpc else reply["model_version"]) == "1"


@pytest.mark.parametrize("call", ["get_model_config", "get_inference_statistics"])
def test_calls_about_a_model_that_cannot_answer(triton, call):
    with refused(Status.NOT_FOUND, "'absent'"):
        getattr(triton, call)("absent")
    with refused(Status.NOT_FOUND, "'canary'", "'stable'"):
        getattr(triton, call)("tiny", "canary")
    with refused(Status.UNAVAILABLE, "failed to load"):
        getattr(triton, call)("broken")


def test_statistics_count_requests_rows_and_runs(triton):
    def counts():
        found = {}
        for entry in triton.get_inference_statistics("tiny")["model_stats"]:
            runs = {batch["batch_size"]: batch["compute_infer"]["count"] for batch in entry["batch_stats"]}
            found[entry["version"]] = {name: tally["count"] for name, tally in entry["inference_stats"].items()} | {
                "rows": entry["inference_count"],
                "runs": entry["execution_count"],
                "runs of 3": runs.get(3, 0),
            }
        return found

    before, start = counts(), time.time()
    for _ in range(2):
        triton.infer("tiny", triton.inputs(x=ROWS))
    with refused(Status.INVALID):
        triton.infer("tiny", triton.inputs(x=ROWS[:, :5]))
    with refused(Status.INVALID, "'timeout'"):
        triton.infer("tiny", triton.inputs(x=ROWS), timeout=-1)
    after = counts()

    assert after["1"] == before["1"]
    twice = ["success", "queue", "compute_input", "compute_infer", "compute_output", "runs", "runs of 3"]
    assert {name: count - before["2"][name] for name, count in after["2"].items()} == dict.fromkeys(twice, 2) | {
        "fail": 2,
        "rows": 6,
        "cache_hit": 0,
        "cache_miss": 0,
    }
    (entry,) = triton.get_inference_statistics("tiny", "2")["model_stats"]
    assert start - 1 <= entry["last_inference"] / 1000 <= time.time() + 1
    assert entry["inference_stats"]["success"]["ns"] >= entry["inference_stats"]["compute_infer"]["ns"] > 0


def test_statistics_of_all_models(triton):
    served = {(entry["name"], entry["version"]) for entry in triton.get_inference_statistics()["model_stats"]}
    index = triton.get_model_repository_index()
    assert served == {(entry["name"], entry["version"]) for entry in index if entry.get("state") == "READY"}


def test_log_settings_can_be_read_but_not_changed(triton):
    settings = triton.get_log_settings()
    assert (settings["log_error"], settings["log_verbose_level"], settings["log_format"]) == (True, 0, "default")
    assert triton.update_log_settings({"log_info": True, "log_verbose_level": 0}) == settings
    for change in [{"log_verbose_level": 1}, {"log_info": False}, {"log_format": "ISO8601"}]:
        with refused(triton.status(UNSUPPORTED), *change):
            triton.update_log_settings(change)


@pytest.mark.parametrize("model", [None, "tiny"])
def test_tracing_is_off_and_stays_so(triton, model):
    settings = triton.get_trace_settings(model)
    assert (settings["trace_level"], settings["trace_count"]) == (["OFF"], "-1")
    assert triton.update_trace_settings(model, {"trace_level": ["OFF"], "trace_rate": None}) == settings
    for change in [{"trace_level": ["TIMESTAMPS"]}, {"trace_file": "trace.json"}, {"trace_rate": "5"}]:
        with refused(triton.status(UNSUPPORTED), *change):
            triton.update_trace_settings(model, change)
    with refused(Status.NOT_FOUND, "'absent'"):
        triton.get_trace_settings("absent")


def test_a_stateless_model_ignores_sequences(triton):
    plain = triton.infer("tiny", triton.inputs(x=ROWS)).as_numpy("y")
    for sequence in [{"sequence_id": 7}, {"sequence_id": "seven", "sequence_start": True, "sequence_end": True}]:
        assert (triton.infer("tiny", triton.inputs(x=ROWS), **sequence).as_numpy("y") == plain).all()


@pytest.mark.parametrize("parameter", [{"sequence_id": 1.5}, {"sequence_start": 1}, {"sequence_end": "yes"}], ids=str)
def test_sequence_parameters_must_have_their_types(http, parameter):
    reply = http.post("/v2/models/tiny/infer", json.dumps({"parameters": parameter, "inputs": []}).encode())
    assert reply.status == 400
    assert_mentions(reply.error, *parameter)
