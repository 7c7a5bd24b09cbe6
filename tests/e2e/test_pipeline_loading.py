"""Pipelines in portico.yaml: what is found as they load, and how they follow their models."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from harness import assert_mentions, eventually
from harness.clients import RefusedError, RestBinary
from harness.http1 import Http1
from harness.pipelines import calling, model, put, put_models, put_pipeline
from harness.program import Server, run

QUICKLY = "--poll-interval=10ms"
ONES = np.ones((1, 2), np.float32)


def steps(*lines, outputs="{y: a}"):
    """The first step is on line 4."""
    return "inputs: [x]\nsteps:\n" + "".join(f"  {line}\n" for line in lines) + f"outputs: {outputs}"


FAULTS = {
    "cycle": (
        steps("a: {model: double, inputs: b}", "b: {model: double, inputs: a}"),
        ["portico.yaml', line 4", "cycle: 'a' needs 'b' needs 'a'"],
    ),
    "itself": (calling("itself"), ["cycle: 'itself' calls 'itself'"]),
    "ping": (calling("pong"), ["cycle: 'ping' calls 'pong' calls 'ping'"]),
    "pong": (calling("ping"), ["cycle: 'ping' calls 'pong' calls 'ping'"]),
    "no_model": (calling("nothing"), ["step 'call'", "line 4", "there is no model 'nothing'"]),
    "no_version": (calling("double", "version: 9"), ["has no version '9'"]),
    "no_signature": (calling("double", "signature: other"), ["there is no signature 'other'"]),
    "no_file": (steps("a: {file: gone.onnx, inputs: x}"), ["line 4", "gone.onnx"]),
    "outside": (steps("a: {file: ../double/1/model.onnx, inputs: x}"), ["within the pipeline's folder"]),
    "own_folder": (steps("a: {file: ., inputs: x}"), ["line 4", "holds no model"]),
    "no_source": (steps("a: {model: double, inputs: z}"), ["line 4", "'z' names no input or step"]),
    "no_input": (steps("a: {model: double, inputs: {z: x}}"), ["no input 'z'; its inputs are 'x'"]),
    "no_output": (steps("a: {model: double, inputs: x}", outputs="{y: a.z}"), ["step 'a' has no output 'z'"]),
    "which_output": (steps("a: {model: add, inputs: {a: x, b: x}}"), ["'sum', 'gap'; name one"]),
    "unfed": (steps("a: {model: add, inputs: {a: x}}"), ["nothing feeds its input 'b'"]),
    "fed_twice": (steps("a: {model: double, inputs: x, each: x}"), ["'x' is fed twice"]),
    "types": (
        steps("a: {model: double, inputs: x}", "b: {model: whole, inputs: a}"),
        ["line 5", "is INT64 [-1, 2], but output 'y' of step 'a' is FP32 [-1, 2]"],
    ),
    "shapes": (steps("a: {model: double, inputs: x}", "b: {model: no_rows, inputs: a}"), ["FP32 [2], but"]),
    "readers": (steps("a: {model: double, inputs: x}", "b: {model: whole, inputs: x}"), ["the pipeline's input 'x'"]),
    "item_axis": (steps("a: {model: no_rows, each: x}"), ["keep_axis: false"]),
    "condition": (steps("a: {model: double, inputs: x, when: x}"), ["must be one number or BOOL"]),
    "misspelt": (steps("a: {modle: double, inputs: x}"), ["line 4", "the nearest is 'model'"]),
    "no_target": (steps("a: {inputs: x}"), ["exactly one of"]),
    "stray_key": (steps("a: {model: double, inputs: x, settings: {}}"), ["goes only with 'file'"]),
    "same_name": (steps("x: {model: double, inputs: x}"), ["an input has this name too"]),
    "no_outputs": ("inputs: [x]", ["'outputs' is missing"]),
    "not_yaml": ("inputs: [x", ["portico.yaml", "line"]),
}
SETTINGS_OF_ONE_MODEL = {"batching": "{max_batch_size: 4}", "threads": 2, "replicas": 2}


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    put_models(folder, "double", "add", "whole", "no_rows")
    for name, (body, _) in FAULTS.items():
        put_pipeline(folder / name, body)
    for key, value in SETTINGS_OF_ONE_MODEL.items():
        put_pipeline(folder / key, calling("double"), f"{key}: {value}")
    return {entry["name"]: entry for entry in json.loads(run("inspect", "--json", folder).stdout)["models"]}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_reported_at_load(findings, fault):
    assert_mentions(findings[fault]["error"], *FAULTS[fault][1])


@pytest.mark.parametrize("key", SETTINGS_OF_ONE_MODEL)
def test_settings_of_one_model_are_refused_beside_a_pipeline(findings, key):
    assert_mentions(findings[key]["error"], f"'{key}'", "a step's 'settings'")


def ask(server, name="a_pipeline"):
    """What 1 becomes, or why the request is refused."""
    with closing(RestBinary(server)) as client:
        try:
            return client.infer(name, {"x": ONES})["y"][0, 0]
        except RefusedError as error:
            return error.message


def states(server, name):
    with closing(Http1(server)) as http:
        index = http.post("/v2/repository/index", b"").json
    return {entry.get("version"): entry.get("state") for entry in index if entry["name"] == name}


def test_a_pipeline_follows_its_model_through_every_change(tmp_path):
    put_models(tmp_path, "add")
    put_pipeline(tmp_path / "a_pipeline", calling("inner"))
    put_pipeline(tmp_path / "inner", calling("m"))
    with Server(tmp_path, QUICKLY) as server:
        assert_mentions(ask(server), "there is no model 'm'")
        put(tmp_path / "m/1/model.onnx", model("double"))
        eventually(lambda: ask(server) == 2)

        put(tmp_path / "m/2/model.onnx", model("add"))
        eventually(lambda: "'a', 'b'; name one" in str(ask(server)))
        put(tmp_path / "m/3/model.onnx", model("negate"))
        eventually(lambda: ask(server) == -1)

        put_pipeline(tmp_path / "inner", calling("a_pipeline"))
        eventually(lambda: "form a cycle" in server.log)
        assert ask(server) == -1

        shutil.rmtree(tmp_path / "inner")
        eventually(lambda: "failed to load" in str(ask(server)) and "no model 'inner'" in str(ask(server)))


@pytest.mark.concurrency
def test_swapping_a_steps_model_under_load_fails_no_request_and_frees_the_old_one(tmp_path):
    put(tmp_path / "m/1/model.onnx", model("double"))
    put_pipeline(tmp_path / "a_pipeline", steps("a: {model: m, each: x}"))
    done = threading.Event()

    def keep_asking(rows):
        with closing(RestBinary(server)) as client:
            while not done.is_set():
                assert np.isin(client.infer("a_pipeline", {"x": np.ones((rows, 2), np.float32)})["y"], [2, -1]).all()

    with Server(tmp_path, QUICKLY) as server, ThreadPoolExecutor(2) as pool:
        callers = [pool.submit(keep_asking, rows) for rows in (1, 100)]
        try:
            for version in range(2, 10):
                put(tmp_path / f"m/{version}/model.onnx", model("double" if version % 2 else "negate"))
                eventually(lambda old=str(version - 1): states(server, "m").get(old) == "UNAVAILABLE")
        finally:
            done.set()
        for caller in callers:
            caller.result()
        assert "'a_pipeline' version 1 is serving" not in server.log, "new weights alone load no pipeline again"


def test_loading_a_pipeline_loads_its_models(tmp_path):
    put_models(tmp_path, "double")
    put_pipeline(tmp_path / "a_pipeline", calling("inner"))
    put_pipeline(tmp_path / "inner", calling("double"))
    with Server(tmp_path, "--allow-admin") as server, closing(Http1(server)) as http:
        for name in "double", "a_pipeline":
            assert http.post("/v2/repository/models/double/unload", b"").status == 200
            assert_mentions(ask(server), "failed to load", "'double' is not loaded")
            assert http.post(f"/v2/repository/models/{name}/load", b"").status == 200
            assert ask(server) == 2


def test_a_change_to_a_part_is_served(tmp_path):
    folder = tmp_path / "a_pipeline"
    put(folder / "part.onnx", model("double"))
    put_pipeline(folder, steps("a: {file: part.onnx, inputs: x}"))
    with Server(folder, QUICKLY) as server:
        assert ask(server) == 2
        put(folder / "part.onnx", model("negate"))
        eventually(lambda: ask(server) == -1)
        put(folder / "2/part.onnx", model("double"))
        eventually(lambda: ask(server, "a_pipeline") == 2)
        assert states(server, "a_pipeline")["2"] == "READY"
