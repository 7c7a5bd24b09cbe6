"""The program as a person meets it."""

import json
import re
import shutil
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from harness import PATIENCE, assert_mentions
from harness.clients import CLIENTS, RestJson, Status, refused
from harness.http1 import Http1
from harness.models import DIGITS, EXPORTED
from harness.program import Server, empty_environment, environment, run
from harness.tensors import assert_same

USAGE_ERROR = 2


def get(server, path):
    with closing(Http1(server)) as http:
        return http.get(path)


def assert_negates(server, model, kind=RestJson):
    with closing(kind(server)) as client:
        assert_same(client.infer(model, {"x": np.float32(2)}), {"y": np.float32(-2)})


@pytest.fixture
def broken(tmp_path):
    path = tmp_path / "broken.onnx"
    path.write_bytes((DIGITS / "model.onnx").read_bytes()[:1000])
    return path


def test_version():
    result = run("--version")
    assert result.returncode == 0
    assert re.fullmatch(r"portico \d+\.\d+\.\d+\S*\n", result.stdout)


@pytest.mark.parametrize(
    ("command", "phrases"),
    [
        ([], ["serve", "inspect", "--version"]),
        (["inspect"], ["--json", "--engine"]),
        (["serve"], ["--host", "--port", "--threads", "--engine", "--device", "--max-request-size", "PORTICO_"]),
    ],
)
def test_help(command, phrases):
    result = run(*command, "--help")
    assert result.returncode == 0
    assert_mentions(result.stdout, *phrases)


@pytest.mark.parametrize(
    "words",
    ["--prot=1", "--port=70000", "--threads=0", "--max-request-size=lots", "--max-queue=-1", "--read-timeout=soon"],
)
def test_a_wrong_flag_is_named(words):
    result = run("serve", DIGITS, words)
    assert result.returncode == USAGE_ERROR
    assert words.split("=")[0] in result.stderr


@pytest.mark.parametrize("flag", ["--max-queue", "--max-pixels", "--max-connections", "--max-request-size"])
def test_a_limit_must_be_above_zero(flag):
    assert f"{flag}: expected a number above 0, got '0'" in run("serve", DIGITS, flag, 0).stderr


@pytest.mark.parametrize(("words", "phrase"), [(["sevre"], "sevre"), (["serve"], "source"), (["inspect"], "source")])
def test_a_wrong_command(words, phrase):
    result = run(*words)
    assert result.returncode == USAGE_ERROR
    assert phrase in result.stderr


class TestInspect:
    def test_text(self):
        result = run("inspect", DIGITS)
        assert (result.returncode, result.stderr) == (0, "")
        assert_mentions(result.stdout, "digits", "onnxruntime", "pixels", "FP32 [-1, 1, 8, 8]", "[-1, 10]", "batching")

    @pytest.mark.parametrize("engine", ["onnxruntime", "openvino"])
    def test_json(self, engine):
        result = run("inspect", "--json", DIGITS, "--engine", engine)
        (model,) = json.loads(result.stdout)["models"]
        assert (result.returncode, model["name"], model["ready"], model["engine"]) == (0, "digits", True, engine)
        assert model["inputs"] == [
            {"name": "pixels", "datatype": "FP32", "shape": [-1, 1, 8, 8], "optional": False, "also_takes": "images"}
        ]
        assert model["batching"]["reason"]

    def test_every_problem_is_listed(self, models, broken):
        sources = [broken, DIGITS, models["unknown_operator"], broken.with_name("absent.onnx")]
        text, data = run("inspect", *sources), run("inspect", "--json", *sources)
        assert (text.returncode, data.returncode) == (1, 1)
        assert_mentions(text.stdout, "broken.onnx", "pixels", "Mystery", "absent.onnx")
        assert [model["ready"] for model in json.loads(data.stdout)["models"]] == [False, False, True, False]

    @pytest.mark.parametrize(
        ("file", "remedy"), [("model.joblib", "skl2onnx"), ("model.ubj", "xgboost"), ("model.pt", "torch.onnx.export")]
    )
    def test_a_file_that_it_cannot_read_gets_the_command_that_exports_it(self, tmp_path, file, remedy):
        (tmp_path / file).write_bytes(b"\x80\x04 weights")
        result = run("inspect", tmp_path / file)
        assert result.returncode == 1
        assert_mentions(result.stdout, file, remedy)

    def test_an_unknown_engine(self):
        result = run("inspect", DIGITS, "--engine", "steam")
        assert result.returncode != 0
        assert_mentions(result.stdout + result.stderr, "steam", "onnxruntime", "openvino")


class TestSummary:
    def paste(self, server, folder):
        result = subprocess.run(
            ["bash"], input=server.example.encode(), cwd=folder, capture_output=True, timeout=PATIENCE
        )
        reply = json.loads(result.stdout)
        assert reply.get("outputs"), reply
        assert not list(folder.iterdir())
        return reply["model_name"]

    def test_it_shows_each_model_and_listens_on_loopback(self, server):
        assert server.host == "127.0.0.1"
        assert_mentions(server.summary, "digits", "pixels", "FP32 [-1, 1, 8, 8]", "probabilities", "sum_and_difference")

    @pytest.mark.parametrize(
        "name", ["tiny", "external_weights", "scalar", "identity_BYTES", "identity_BOOL", "optional", "any_rank"]
    )
    def test_its_curl_line_works_as_pasted(self, models, tmp_path, name):
        with Server(models[name]) as server:
            assert self.paste(server, tmp_path) == name

    @pytest.mark.parametrize("name", ["it's a $(touch x) `touch y`", '"mod\u00e8le" 100%?#[1]{a,b};&*'])
    def test_an_odd_name_stays_text(self, tmp_path, name):
        with Server(f"{name}={DIGITS}") as server:
            assert self.paste(server, tmp_path) == name


class TestSources:
    def test_a_broken_one_says_why_and_does_not_stop_the_rest(self, models, broken):
        with Server(broken, f"negate={models['scalar']}", EXPORTED / "saved_model") as server:
            assert "broken.onnx" in server.log
            assert_negates(server, "negate")
            statuses = [get(server, f"/v2/models/{name}/ready").status for name in ("saved_model", "broken")]
            assert statuses == [200, 503]
            with closing(RestJson(server)) as client, refused(Status.UNAVAILABLE, "'broken'", "failed to load"):
                client.infer("broken", {})

    def test_nothing_to_serve(self, broken):
        result = run("serve", broken, "--port", 0)
        assert result.returncode == 1
        assert "broken.onnx" in result.stderr

    def test_a_folder_of_models_serves_the_latest_version_of_each(self, models, tmp_path):
        for folder, name in [("plain", "scalar"), ("numbered/9", "tiny"), ("numbered/10", "scalar")]:
            (tmp_path / folder).mkdir(parents=True)
            shutil.copy(models[name], tmp_path / folder / "model.onnx")
        with Server(tmp_path) as server:
            assert_negates(server, "plain")
            assert_negates(server, "numbered")
            assert get(server, "/v2/models/numbered").json["versions"] == ["10"]

    def test_openvino_starts_only_when_a_model_needs_it(self):
        def has_plugin(source):
            with Server(source) as server:
                maps = Path(f"/proc/{server.process.pid}/maps").read_text()
                return bool(re.search(r"libopenvino_\w+_(plugin|frontend)", maps))

        assert [has_plugin(DIGITS), has_plugin(EXPORTED / "model.xml")] == [False, True]

    def test_from_any_folder_with_an_empty_environment(self, models, tmp_path):
        shutil.copy(models["scalar"], tmp_path)
        with Server("scalar.onnx", EXPORTED / "model.tflite", env=empty_environment(), cwd=tmp_path) as server:
            assert_negates(server, "scalar")
            assert get(server, "/v2/models/model/ready").status == 200
        assert [path.name for path in tmp_path.iterdir()] == ["scalar.onnx"]


class TestPorts:
    def test_every_port_speaks_every_protocol(self, models):
        with Server(models["scalar"], ports=[0, 0]) as server:
            assert len(set(server.ports)) == 2
            for port in server.ports:
                server.port = port
                for kind in CLIENTS.values():
                    assert_negates(server, "scalar", kind)

    def test_a_port_in_use(self, server):
        result = run("serve", DIGITS, "--port", server.port)
        assert result.returncode == 1
        assert_mentions(result.stderr, str(server.port), "in use", "--port")

    def test_a_restart_gets_the_same_port(self):
        with Server(DIGITS) as first, closing(Http1(first)) as http:
            http.get("/v2", {"Connection": "close"})
            http.read_to_end()  # The server closed first, so the kernel still holds its side.
        with Server(DIGITS, ports=[first.port]) as second:
            assert get(second, "/v2/health/ready").status == 200


class TestVariables:
    def test_they_stand_in_for_flags_and_flags_outrank_them(self, models):
        env = environment(PORTICO_PORT="0", PORTICO_MAX_REQUEST_SIZE="10", PORTICO_ENGINE="steam")
        with Server(models["scalar"], "--engine", "onnxruntime", ports=[], env=env) as server:
            assert server.port != 8000
            with refused(Status.TOO_LARGE, "--max-request-size"):
                assert_negates(server, "scalar")

    def test_a_wrong_value_is_named(self):
        result = run("serve", DIGITS, "--port", 0, env=environment(PORTICO_MAX_QUEUE="many"))
        assert result.returncode == USAGE_ERROR
        assert_mentions(result.stderr, "PORTICO_MAX_QUEUE", "many")

    def test_the_port_that_kubernetes_sets_is_ignored(self):
        # Held here, the default port makes the program say which one it wanted.
        with socket.socket() as holder:
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                holder.bind(("127.0.0.1", 8000))
                holder.listen()
            except OSError:
                pytest.skip("another program has the default port")
            result = run("serve", DIGITS, env=environment(PORTICO_PORT="tcp://127.0.0.1:9"))
        assert_mentions(result.stderr, "8000", "in use")
