"""The flags and control modes of `portico tritonserver`."""

import json
import subprocess

import numpy as np
import pytest
from harness import PATIENCE, assert_mentions, eventually
from harness.clients import Status, refused
from harness.extension_client import FORBIDDEN, UNSUPPORTED
from harness.program import BINARY, Server, environment, free_ports, run
from harness.triton import LOOPBACK, Client, add_model, start, times


@pytest.fixture
def repository(tmp_path):
    root = tmp_path / "models"
    add_model(root, "double", 'backend: "onnxruntime"', times(2))
    add_model(root, "triple", None, times(3))
    return root


def fail_to_start(repository, *flags):
    return run("tritonserver", "--model-repository", repository, *LOOPBACK, *flags)


@pytest.mark.parametrize(
    ("flag", "phrase"),
    [
        ("--http-restricted-api=model-repository:key=value", "restricted"),
        ("--grpc-restricted-protocol=health:key=value", "restricted"),
        ("--allow-sagemaker=1", "not supported"),
        ("--load-model=double", "explicit"),
        ("--model-control-mode=manual", "poll"),
        ("--exit-on-error=maybe", "maybe"),
        ("--http-port=70000", "65535"),
        ("--backend-config=default-max-batch-size=many", "default-max-batch-size"),
        ("--allow", "not expected"),
        ("--no-such-flag", "not expected"),
    ],
)
def test_a_flag_that_cannot_be_honoured_stops_start_up(repository, flag, phrase):
    result = fail_to_start(repository, flag)
    assert result.returncode == 2
    assert_mentions(result.stderr, flag.split("=")[0], phrase)


@pytest.mark.parametrize(("path", "phrase"), [("nosuch://bucket/m", "cannot pull"), ("/no/such/folder", "cannot read")])
def test_a_repository_must_be_a_folder(path, phrase):
    result = fail_to_start(path, "--exit-on-error=false")
    assert result.returncode == 1
    assert_mentions(result.stderr, path, phrase)


def test_flags_as_getopt_takes_them(repository, tmp_path):
    add_model(tmp_path / "more", "half", None, times(0.5))
    (repository / "double/configs").mkdir()
    (repository / "double/configs/small.pbtxt").write_text("max_batch_size: 1")
    http, grpc = free_ports(2)
    flags = f"""--model-repo {repository} --model-store={tmp_path / "more"} --model-config-name small
        --http-address 127.0.0.1 --grpc-address=127.0.0.1 --http-port 1 --http-port {http} --grpc-port={grpc}
        --allow-http ON --grpc-use-ssl False --allow-client-shm --id= --log-file {tmp_path / "log"} --log-verbose 0
        --metrics-port=0 --allow-gpu-metrics=on --backend-config=python,shm-default-byte-size=1 --backend-config a=b
        --http-max-input-size=100000 --exit-timeout-secs=5 --threads 1"""
    with Server(*flags.split(), command="tritonserver", ports=()) as server, Client(server, "http") as client:
        assert server.ports == [http, grpc]
        assert [client.factor(name) for name in ("double", "triple", "half")] == [2, 3, 0.5]
        assert client.get_model_config("double")["max_batch_size"] == 1
        assert client.get_system_shared_memory_status() == []
        with refused(Status.TOO_LARGE, "limit"):
            client.run("triple", {"x": np.ones((20000, 2), np.float32)})

        notes = [line for line in (tmp_path / "log").read_text().splitlines() if "no effect" in line]
        assert len(notes) == 3, notes
        assert_mentions("".join(notes), "--allow-gpu-metrics", "--id", "--backend-config")


def test_a_link_takes_the_place_of_the_program(repository, tmp_path):
    (tmp_path / "tritonserver").symlink_to(BINARY)
    command = [tmp_path / "tritonserver", f"--model-repository={repository}", *LOOPBACK, "--strict-model-config=true"]
    result = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 1
    assert_mentions(result.stderr, "triple/config.pbtxt' is missing", "--exit-on-error=false")


@pytest.mark.parametrize("strict", [True, False])
def test_a_broken_model_ends_the_process_or_blocks_readiness(repository, strict):
    add_model(repository, "broken", "\nmax_batch_size: many", times(1))
    result = fail_to_start(repository, f"--strict-readiness={strict}")
    assert result.returncode == 1
    assert_mentions(result.stderr, "broken/config.pbtxt', line 2")

    with start(repository, f"--strict-readiness={strict}", "--exit-on-error=false") as server, Client(server) as client:
        assert client.is_server_ready() != strict
        assert client.factor("double") == 2


def test_by_default_clients_change_nothing(repository):
    with start(repository) as server, Client(server, "http") as client:
        with refused(Status.UNAVAILABLE, "--model-control-mode=explicit"):
            client.unload_model("double")
        with refused(client.status(FORBIDDEN), "--allow-client-shm"):
            client.register_system_shared_memory("region", "/portico-absent", 8)
        assert client.factor("double") == 2


@pytest.mark.parametrize("flags", [["--allow-admin"], ["--model-control-mode=EXPLICIT", "--load-model=*"]])
def test_all_models_load_and_may_be_unloaded(repository, flags):
    with start(repository, *flags) as server, Client(server) as client:
        client.unload_model("double")
        assert [client.is_model_ready(name) for name in ("double", "triple")] == [False, True]


def test_explicit_mode(repository):
    with start(repository, "--model-control-mode=explicit", "--load-model=double") as server, Client(server) as client:
        assert client.is_server_ready()
        assert client.index().keys() == {"double", "triple"}
        assert not client.is_model_ready("triple")
        client.load_model("triple")
        assert client.factor("triple") == 3

        add_model(repository, "double", None, times(20), version=2)
        assert client.factor("double") == 2
        client.load_model("double")
        assert client.factor("double") == 20

        add_model(repository, "double", "\n\nbackend: onnxruntime", version=2)
        with refused(Status.INVALID, "config.pbtxt', line 3"):
            client.load_model("double")
        assert client.factor("double") == 20


def test_explicit_mode_may_start_empty_and_loads_only_what_the_repository_has(repository):
    add_model(repository.parent, "outside", None, times(1))
    with start(repository, "--model-control-mode=explicit") as server, Client(server) as client:
        assert client.is_server_ready()
        with refused(Status.NOT_FOUND):
            client.load_model("../outside")
        with refused(client.status(UNSUPPORTED), "config"):
            client.load_model("double", config="{}")
        assert not client.is_model_ready("double")

    result = fail_to_start(repository, "--model-control-mode=explicit", "--load-model=absent")
    assert result.returncode == 1
    assert_mentions(result.stderr, "'absent'")


def test_poll_mode(repository):
    with (
        start(repository, "--model-control-mode=poll", "--repository-poll-secs=0.05") as server,
        Client(server) as client,
    ):
        add_model(repository, "double", None, times(20), version=2)
        eventually(lambda: client.factor("double") == 20)
        add_model(repository, "double", "version_policy { specific { versions: 1 } }")
        eventually(lambda: client.factor("double") == 2)
        add_model(repository, "new", None, times(7))
        eventually(lambda: "model 'new' version 1 is serving" in server.log)
        with refused(Status.UNAVAILABLE, "explicit"):
            client.load_model("new")


def test_a_model_for_the_gpu_names_the_flag_that_moves_it(repository):
    add_model(repository, "double", "instance_group { kind: KIND_GPU gpus: 63 }")
    assert_mentions(run("inspect", repository).stdout, "'double' cannot be served", "--device cpu")
    assert fail_to_start(repository).returncode == 1
    with start(repository, "--device", "cpu") as server, Client(server) as client:
        assert client.factor("double") == 2


def test_the_openvino_accelerator_yields_to_a_gpu(repository):
    accelerator = 'optimization { execution_accelerators { cpu_execution_accelerator { name: "openvino" } } }'
    model = add_model(repository, "double", accelerator)
    assert json.loads(run("inspect", "--json", model).stdout)["models"][0]["engine"] == "openvino"
    assert_mentions(run("inspect", model, "--device=cuda:63").stdout, "--device cpu runs it")  # ONNX Runtime's advice.


def test_a_name_that_two_repositories_have_is_served_from_neither(repository, tmp_path):
    more = f"--model-repository={add_model(tmp_path / 'more', 'double', None, times(20)).parent}"
    result = fail_to_start(repository, more)
    assert result.returncode == 1
    assert_mentions(result.stderr, "'double'", "rename one folder")

    with start(repository, more, "--model-namespacing=true") as server, Client(server) as client:
        assert client.factor("triple") == 3
        assert not client.is_model_ready("double")
        assert_mentions(client.index()["double"]["reason"], "rename one folder")


def test_inspect_reads_a_repository_as_the_command_would(repository):
    (repository / "empty").mkdir()
    (repository / "triple/1/model.onnx").rename(repository / "triple/1/resnet.onnx")
    (repository / "double/configs").mkdir()
    (repository / "double/configs/other.pbtxt").write_text('input { name: "x" dims: [ 5, 2 ] }')
    assert run("inspect", repository).returncode == 0

    flags = (f"--model-repository={repository}", "--model-config-name=other", "--id=a")
    result = run("inspect", "--json", "--as", "tritonserver", *flags)
    models = {model["name"]: model for model in json.loads(result.stdout)["models"]}
    assert result.returncode == 1
    assert {name for name, model in models.items() if not model["ready"]} == {"empty", "triple"}
    assert models["double"]["inputs"][0]["shape"] == [5, 2]
    assert_mentions(result.stderr, "--id has no effect")


@pytest.mark.parametrize("arguments", [["--as"], ["--as=torchserve"]])
def test_inspect_lists_the_commands_that_it_knows(arguments):
    result = run("inspect", *arguments)
    assert result.returncode == 2
    assert_mentions(result.stderr, "'tritonserver'")
