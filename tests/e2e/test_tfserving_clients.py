"""The real clients of TensorFlow Serving's protocol."""

import json
import shutil
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from harness import ROOT, assert_mentions
from harness.clients import Status, refused
from harness.environments import interpreter
from harness.models import EXPORTED
from harness.ovms import ovms, write_config
from harness.pictures import encode
from harness.program import Server
from harness.tensors import DTYPES
from harness.tfserving import Grpc, RestColumns, model_server, tensor_proto
from PIL import Image

RECORD = json.loads((EXPORTED / "tensorflow.json").read_text())


def call(python, function, *arguments):
    command = [python, "-I", ROOT / "tests/e2e/harness/tfserving_callers.py", function, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def assert_recorded(outputs):
    assert outputs.keys() == RECORD["outputs"].keys()
    for name, rows in outputs.items():
        np.testing.assert_allclose(rows, RECORD["outputs"][name], atol=1e-5)


@pytest.fixture(scope="module")
def ovmsclient():
    return interpreter("ovmsclient")


@pytest.fixture(scope="module")
def tensorflow():
    return interpreter("tensorflow")


@pytest.fixture(scope="module", params=["serve", "ovms"])
def command(request):
    return request.param


@pytest.fixture(scope="module")
def server(command, models, tmp_path_factory):
    paths = {"saved": EXPORTED / "saved_model/saved_model.pb", "picture": models["byte_picture"]}
    if command == "serve":
        started = Server(*(f"{name}={path}" for name, path in paths.items()))
    else:
        entries = {name: {"base_path": str(path)} for name, path in paths.items()}
        started = ovms(f"--config_path={write_config(tmp_path_factory.mktemp('ovms'), entries)}")
    with started as server:
        yield server


@pytest.mark.parametrize("protocol", ["grpc", "http"])
def test_ovmsclient(ovmsclient, command, server, protocol, tmp_path):
    (tmp_path / "picture").write_bytes(encode(Image.new("RGB", (40, 30), (10, 20, 30))))
    address = f"{server.host}:{server.ports[-1 if protocol == 'grpc' else 0]}"
    answers = call(ovmsclient, "ovmsclient", protocol, address, json.dumps(RECORD["inputs"]), tmp_path / "picture")

    message, colour = ("OK", [30, 20, 10]) if command == "ovms" else ("", [10, 20, 30])
    assert answers["status"] == {"1": {"state": "AVAILABLE", "error_code": 0, "error_message": message}}
    assert answers["metadata"]["model_version"] == 1
    assert answers["metadata"]["inputs"]["zebra"] == {"shape": [-1, 3], "dtype": "DT_FLOAT"}
    assert_recorded(answers["outputs"])
    np.testing.assert_array_equal(answers["pixels"], np.broadcast_to(colour, (1, 24, 16, 3)))
    assert_mentions(answers["unknown"], "'other'")


def test_only_ovms_replies_in_tensor_content(command, server, connect):
    reply = connect(Grpc).predict("saved", {"number": tensor_proto("FP32", [1])}, signature_name="halve")
    assert bool(reply.outputs["half"].tensor_content) == (command == "ovms")


@pytest.mark.parametrize("command", ["serve"], scope="module")
def test_kserves_v1_client(server):
    columns = RECORD["inputs"]
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    answers = call(sys.executable, "kserve_v1", server.url, json.dumps(rows))
    assert (answers["live"], answers["ready"]) == (True, True)
    predictions = answers["reply"]["predictions"]
    assert_recorded({name: [row[name] for row in predictions] for name in predictions[0]})


@pytest.mark.full
def test_tensorflow_serving_api_and_the_signatures_of_a_keras_model(tensorflow, models, tmp_path):
    expected = call(tensorflow, "export", tmp_path / "keras/1")
    del expected["unconvertible"]
    (tmp_path / "keras/portico.yaml").write_text("inputs: {x: {columns: [a, b]}}")
    identities = {
        f"identity_{np.dtype(dtype).name}".replace("object", "string"): name for name, dtype in DTYPES.items()
    }
    for name, datatype in identities.items():
        (tmp_path / name / "1").mkdir(parents=True)
        shutil.copy(models[f"identity_{datatype}"], tmp_path / name / "1")
    entries = "".join(f'config {{ name: "{name}" base_path: "{name}" }}' for name in identities)
    (tmp_path / "models.config").write_text(f"model_config_list {{ {entries} }}")

    with model_server(f"--model_config_file={tmp_path}/models.config") as server, closing(RestColumns(server)) as rest:
        address = f"{server.host}:{server.ports[-1]}"
        answers = call(tensorflow, "tensorflow_serving_api", address, tmp_path / "keras", *expected)
        assert answers["echoed"] == sorted(identities)
        assert (answers["reloaded"], answers["states"]) == (0, [[1, 30]])
        assert answers["shapes"] == {name: [None, 2] for name in expected}
        for name, rows in expected.items():
            np.testing.assert_allclose(answers["answers"][name], rows, atol=1e-5, err_msg=name)
        assert_mentions(server.log, "signature 'unconvertible' is not served")

        # Only a signature that shares the default's model has its columns.
        (row,) = rest.predict("keras", signature_name="serve", instances=[{"a": 1, "b": -2}])["predictions"]
        np.testing.assert_allclose([row], expected["serve"], atol=1e-5)
        with refused(Status.INVALID, "'x' is missing"):
            rest.predict("keras", signature_name="doubled", instances=[{"a": 1, "b": -2}])
