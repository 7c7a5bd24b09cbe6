"""`portico tensorflow_model_server`: its flags, models.config, and the reloading of that."""

import json
import shutil
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import grpc
import numpy as np
import pytest
from harness import PATIENCE, assert_mentions, eventually
from harness.clients import Status, refused
from harness.http1 import Http1
from harness.models import EXPORTED
from harness.ovms import write_model
from harness.program import BINARY, run
from harness.tfserving import Grpc, RestColumns, model_server, port_flags, tensor_proto, wire

AVAILABLE = wire.ModelVersionStatus.AVAILABLE

ECHO = """
import pathlib
import triton_python_backend_utils as pb_utils

pathlib.Path(MARK).touch()

class TritonPythonModel:
    @staticmethod
    def auto_complete_config(config):
        config.add_input({"name": "x", "data_type": "TYPE_FP32", "dims": [-1]})
        config.add_output({"name": "x", "data_type": "TYPE_FP32", "dims": [-1]})
        return config

    def execute(self, requests):
        return [pb_utils.InferenceResponse(request.inputs()) for request in requests]
"""


def write_versions(folder, *numbers):
    """Each multiplies by its own number."""
    for number in numbers:
        graph = "(float[N] x) => (float[N] y) { y = Mul(x, factor) }"
        write_model(folder / f"{number:08}", graph, factor=np.float32(number))
    return folder


def write_config(path, **models):
    entries = "".join(f'  config {{ name: "{name}" {keys} }}\r\n' for name, keys in models.items())
    path.with_suffix(".new").write_text(f"\ufeff# Comment\r\nmodel_config_list {{\r\n{entries}}}\r\n")
    return path.with_suffix(".new").replace(path)


def answer(server, model):
    """The number of the version that answers, if one does."""
    with closing(Http1(server)) as http:
        return http.post(f"/v1/models/{model}:predict", b'{"inputs": [1]}').json.get("outputs", [None])[0]


def serving(server, model):
    with closing(Grpc(server)) as rpc:
        return [version.version for version in rpc.status(model) if version.state == AVAILABLE]


def inspect(*flags):
    result = run("inspect", "--as", "tensorflow_model_server", *flags)
    return SimpleNamespace(code=result.returncode, text=result.stdout + result.stderr)


def test_one_model_follows_its_folder(tmp_path):
    flags = [f"--model_base_path={write_versions(tmp_path, 1, 2)}", "--file_system_poll_wait_seconds=0.02"]
    with model_server(*flags, "--model_config_file=") as server:
        assert (answer(server, "default"), serving(server, "default")) == (2, [2])
        write_versions(tmp_path, 123)
        eventually(lambda: answer(server, "default") == 123)


def test_it_waits_for_a_first_version(tmp_path):
    flags = ["--model_name=m", f"--model_base_path={tmp_path}/m", "--file_system_poll_wait_seconds=0.02"]
    with model_server(*flags) as server, closing(RestColumns(server)) as rest:
        status = rest.get("/v1/models/m")
        assert not status["ready"]
        assert_mentions(status["model_version_status"][0]["status"]["error_message"], "/m")
        write_versions(tmp_path / "m", 1)
        eventually(lambda: rest.get("/v1/models/m")["ready"])


def test_policies_and_labels(tmp_path):
    write_versions(tmp_path / "m", 1, 2, 3)
    config = write_config(
        tmp_path / "models.config",
        latest=f'base_path: "{tmp_path}/m/" model_platform: "tensorflow"',
        two='base_path: "m" model_version_policy { latest { num_versions: 2 } }',
        every='base_path: "m" model_version_policy: { all: {} } version_labels { key: "stable" value: 2 }',
        listed='base_path: "m" model_version_policy { specific { versions: 1 versions: 2 } }',
        remote='base_path: "nosuch://bucket/m"',
    )
    with model_server(f"--model_config_file={config}") as server:
        expected = {"latest": [3], "two": [2, 3], "every": [1, 2, 3], "listed": [1, 2], "remote": []}
        assert {name: serving(server, name) for name in expected} == expected
        assert [answer(server, name) for name in ("every", "every/labels/stable", "listed")] == [3, 2, 2]
        assert_mentions(server.log, "cannot pull 'nosuch://bucket/m'")


def test_the_config_is_read_again_and_a_broken_one_changes_nothing(tmp_path):
    write_versions(tmp_path / "m", 1)
    config = write_config(tmp_path / "models.config", first='base_path: "m"')
    with model_server(f"--model_config_file={config}", "--model_config_file_poll_wait_seconds=0.02") as server:
        write_config(config, first="base_path: ")
        eventually(lambda: "line 3" in server.log)
        assert answer(server, "first") == 1
        write_config(config, second='base_path: "m"')
        eventually(lambda: (answer(server, "first"), answer(server, "second")) == (None, 1))


class TestReload:
    def test_a_client_replaces_the_list_with_models_that_lie_beside_the_owners(self, tmp_path):
        first, second = write_versions(tmp_path / "models/first", 1), write_versions(tmp_path / "models/second", 1, 2)
        outside = write_versions(tmp_path / "models-private/m", 7)
        with model_server(f"--model_base_path={first}") as server, closing(Grpc(server)) as rpc:
            for path in (outside, first / "../../models-private/m"):
                with refused(grpc.StatusCode.PERMISSION_DENIED, "--allow-admin"):
                    rpc.reload({"name": "m", "base_path": str(path)})
            with refused(Status.INVALID, "twice"):
                rpc.reload(*[{"name": "m", "base_path": str(second)}] * 2)
            assert answer(server, "default") == 1

            reply = rpc.reload({"name": "m", "base_path": str(second), "version_labels": {"old": 1}})
            assert reply.status.error_code == 0
            assert [answer(server, name) for name in ("default", "m", "m/labels/old")] == [None, 2, 1]

    def test_only_the_owner_may_name_code(self, tmp_path):
        mark, code = tmp_path / "ran", tmp_path / "code"
        code.mkdir()
        (code / "model.py").write_text(ECHO.replace("MARK", repr(str(mark))))
        (code / "portico.yaml").write_text(f"python: {sys.executable}")
        config = write_config(tmp_path / "models.config")
        flags = [f"--model_config_file={config}", "--model_config_file_poll_wait_seconds=0.02"]
        with model_server(*flags) as server, closing(Grpc(server)) as rpc:
            with refused(grpc.StatusCode.PERMISSION_DENIED, "Python code", "--allow-admin"):
                rpc.reload({"name": "m", "base_path": "code"})
            assert not mark.exists()

            write_config(config, m='base_path: "code"')
            eventually(lambda: answer(server, "m") == 1)
            assert mark.exists()
            rpc.reload({"name": "renamed", "base_path": f"{code}/"})
            assert answer(server, "renamed") == 1

    def test_a_clients_list_is_bounded(self, tmp_path):
        model = {"name": "m", "base_path": str(write_versions(tmp_path / "m", 1))}
        with model_server(f"--model_base_path={tmp_path}/m") as server, closing(Grpc(server)) as rpc:
            with refused(grpc.StatusCode.PERMISSION_DENIED, "258 models", "257"):
                rpc.reload(*(model | {"name": f"m{number}"} for number in range(258)))
            assert answer(server, "default") == 1

    def test_an_admin_may_load_from_anywhere_and_hears_of_failures(self, tmp_path):
        (tmp_path / "config").mkdir()
        config, model = write_config(tmp_path / "config/models.config"), write_versions(tmp_path / "m", 7)
        with model_server(f"--model_config_file={config}", "--allow-admin") as server, closing(Grpc(server)) as rpc:
            with refused(Status.NOT_FOUND, "'absent'"):
                rpc.reload({"name": "m", "base_path": str(model)}, {"name": "absent", "base_path": str(model / "no")})
            assert answer(server, "m") == 7


def test_a_link_of_that_name_on_a_unix_socket_replying_in_tensor_content(tmp_path):
    link, socket = tmp_path / "tensorflow_model_server", tmp_path / "grpc"
    link.symlink_to(BINARY)
    flags = [f"--model_base_path={write_versions(tmp_path / 'm', 2)}", "--enable_serialization_as_tensor_content=true"]
    request = wire.PredictRequest(
        model_spec={"name": "default"}, inputs={"x": tensor_proto("FP32", [1], float_val=[3])}
    )
    with subprocess.Popen(
        [link, *flags, "--port=0", f"--grpc_socket_path={socket}"], stdout=subprocess.PIPE
    ) as process:
        try:
            assert b"Try it:\n" in process.stdout
            with grpc.insecure_channel(f"unix:{socket}") as channel:
                predict = channel.unary_unary("/tensorflow.serving.PredictionService/Predict")
                reply = wire.PredictResponse.FromString(predict(request.SerializeToString(), timeout=PATIENCE))
        finally:
            process.terminate()
    assert reply.outputs["y"] == tensor_proto("FP32", [1], tensor_content=np.float32(6).tobytes())


def test_batching_parameters_and_the_rest_timeout(tmp_path):
    parameters = tmp_path / "batching"
    parameters.write_text("max_batch_size { value: 2 } batch_timeout_micros { value: 59000000 } num_batch_threads {}")
    flags = ["--enable_batching", f"--batching_parameters_file={parameters}", "--rest_api_timeout_in_ms=500"]
    with (
        model_server(f"--model_base_path={write_versions(tmp_path / 'm', 2)}", *flags) as server,
        closing(RestColumns(server)) as rest,
    ):
        assert_mentions(server.log, "no effect", "num_batch_threads")
        assert rest.predict("default", instances=[1, 2]) == {"predictions": [2, 4]}
        with refused(504):
            rest.predict("default", instances=[1])  # Its batch never fills.


def test_batching_parameters_for_each_model(tmp_path):
    own = write_versions(tmp_path, 1) / "00000001/batching_params.pbtxt"
    flags = [f"--model_base_path={tmp_path}", "--enable_batching", "--enable_per_model_batching_parameters"]
    assert "declare rows independent" not in inspect(*flags).text
    own.write_text("max_batch_size { value: 4 }")
    assert "declare rows independent" in inspect(*flags).text
    own.write_text("max_batch_size { value: 0 }")
    assert_mentions(inspect(*flags).text, "batching_params.pbtxt", "at least 1")


def test_a_tflite_file_is_served_only_if_preferred(tmp_path):
    shutil.copytree(EXPORTED / "saved_model", tmp_path / "1")
    shutil.copy(EXPORTED / "two_signatures.tflite", tmp_path / "1/model.tflite")
    for flags, name in (([], "zebra"), (["--prefer_tflite_model"], "number")):
        result = run("inspect", "--json", "--as", "tensorflow_model_server", f"--model_base_path={tmp_path}", *flags)
        assert f'"{name}"' in json.dumps(json.loads(result.stdout))


def test_flags_with_no_effect_say_so(tmp_path):
    flags = ["--monitoring_config_file=m", "--grpc_max_threads=4", "--enable_profiler=false", "--enable_model_warmup"]
    result = inspect(f"--model_base_path={write_versions(tmp_path, 1)}", *flags)
    assert result.code == 0
    assert_mentions(
        result.text, "--monitoring_config_file has no effect", "--grpc_max_threads", "--enable_model_warmup"
    )
    assert "--enable_profiler" not in result.text


@pytest.mark.parametrize(
    ("flag", "phrase"),
    [
        ("--use_alts_credentials", "ALTS is not supported"),
        ("--saved_model_tags=serve,gpu", "only serve"),
        ("--batching_parameters_file=batching", "needs --enable_batching"),
        ("--model_base_path=", "give --model_base_path"),
    ],
)
def test_flags_that_are_refused(tmp_path, flag, phrase):
    model = [] if flag == "--model_base_path=" else [f"--model_base_path={tmp_path}"]
    result = run("tensorflow_model_server", *port_flags(), *model, flag)
    assert result.returncode == 2
    assert_mentions(result.stderr, phrase)


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("", ["models.config", "model_config_list is missing"]),
        ('model_config_list {\n config { nmae: "m" } }', ["models.config", "line 2", "nmae", "its fields are name"]),
        ('model_config_list { config { name: "m" } }', ["models.config", "base_path"]),
        ('model_config_list { config { name: "m" base_path: "m" version_labels { key: "2" value: 1 } } }', ["'2'"]),
    ],
)
def test_a_bad_config(tmp_path, text, phrases):
    write_versions(tmp_path / "m", 1)
    (tmp_path / "models.config").write_text(text)
    result = inspect(f"--model_config_file={tmp_path}/models.config")
    assert result.code == 1
    assert_mentions(result.text, *phrases)
