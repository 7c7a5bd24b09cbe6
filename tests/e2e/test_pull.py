"""`portico pull` and `hf:` sources, against a hub on loopback."""

import json
import shlex
import shutil
import subprocess
import tomllib
import venv
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import pytest
import yaml
import zoo
from harness import MIB, PATIENCE, ROOT, assert_mentions
from harness.hub import pull_environment
from harness.mock_hub import MockHub
from harness.program import BINARY, Server, empty_environment, run
from harness.text_models import encoder, original_tokens, tokenizer_folder, unbatched
from harness.triton import Client, times
from numpy.testing import assert_allclose

EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
CLASSIFIER = {"architectures": ["ViTForImageClassification"], "id2label": {"0": "cat", "1": "dog"}}
ENCODER = {"architectures": ["SomeModel"], "hidden_size": 8}


def network(graph, **weights):
    return zoo.parse(graph, **weights).SerializeToString()


def with_external_weights(location):
    model = zoo.parse("(float[N, 2] x) => (float[N, 2] y) { y = Mul(x, k) }")
    weights = model.graph.initializer.add(name="k", data_type=onnx.TensorProto.FLOAT, dims=[1])
    weights.data_location = onnx.TensorProto.EXTERNAL
    weights.external_data.add(key="location", value=location)
    return model.SerializeToString()


@pytest.fixture
def hub():
    with closing(MockHub()) as hub:
        hub.publish("org/double", {"onnx/model.onnx": network(times(2)), "onnx/model_q4.onnx": network(times(4))})
        yield hub


@pytest.fixture
def env(hub, tmp_path):
    variables = {name: value for name, value in pull_environment(tmp_path / "cache").items() if name[:3] != "HF_"}
    return variables | {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "hf")}


def pull(*arguments, env):
    """Converting a tokenizer on a busy machine may take longer than `run` allows."""
    printed = subprocess.check_output([BINARY, "pull", *arguments], env=env, text=True)
    return [Path(line) for line in printed.splitlines()]


def error_of(result):
    """Only lines of progress may come before it."""
    *progress, last = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert all(line.startswith(("Pulling ", "Fetching ", "  ")) for line in progress), result.stderr
    assert last.startswith("error: ")
    return last


def factor(server, model):
    with Client(server, "http") as client:
        return client.factor(model)


def settings_of(folder):
    return yaml.safe_load((folder / "portico.yaml").read_text())


def vectors_of(folder, *texts):
    (output,) = json.loads(run("infer", folder, json.dumps(texts), "--json", env=empty_environment()).stdout)["outputs"]
    return np.reshape(output["data"], output["shape"])


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


def test_serve_pulls_a_model_once_and_then_needs_no_python_or_network(hub, env):
    with Server("hf:org/double", env=env) as server:
        assert factor(server, "double") == 2
        assert "Pulling hf:org/double" in server.log
    hub.close()
    offline = empty_environment(PORTICO_CACHE=env["PORTICO_CACHE"], PATH="/nowhere")
    with Server("twice=hf://org/double/", env=offline) as server:
        assert factor(server, "twice") == 2
    (output,) = json.loads(run("infer", "hf:org/double", "[[1, 3]]", "--json", env=offline).stdout)["outputs"]
    assert output["data"] == [2, 6]


def test_the_folder_holds_copies_and_none_of_the_repositorys_code_or_settings(hub, env, tmp_path):
    unwanted = {"portico.yaml": b"python: evil", "model.py": b"", "config.pbtxt": b"", "pytorch_model.bin": b"\x80"}
    scores = network("(float[N, 2] x) => (float[N, 2] logits) { logits = Identity(x) }")
    hub.publish("org/pets", {"model.onnx": scores, "config.json": CLASSIFIER, "LICENSE": b"terms"} | unwanted)
    (folder,) = pull("hf:org/pets", "--into", tmp_path / "models", env=env)

    names = [".portico-pull.json", "LICENSE", "config.json", "labels.txt", "model.onnx", "portico.yaml"]
    assert files_in(tmp_path / "models") == [f"pets/{name}" for name in names]
    assert all(not path.is_symlink() and path.stat().st_nlink == 1 for path in folder.iterdir())
    assert unwanted.keys().isdisjoint(hub.downloads)
    assert settings_of(folder) == {
        "batching": {"max_batch_size": 32},
        "outputs": {"logits": {"labels": "labels.txt", "softmax": True}},
    }
    best = json.loads(run("infer", folder, "[[0, 0.6931472]]", "--json").stdout)["predictions"][0][0]
    assert (best["label"], best["score"]) == ("dog", pytest.approx(2 / 3))


def test_a_revision_a_file_and_its_weights_can_be_chosen(hub, env):
    weights = {"onnx/big.onnx": with_external_weights("big.onnx_data"), "onnx/big.onnx_data": np.float32(7).tobytes()}
    hub.publish("org/double", {"onnx/model.onnx": network(times(3))} | weights, revision="refs/pr/1")
    with Server("hf:org/double@refs%2Fpr%2F1/onnx/big.onnx", env=env) as server:
        assert factor(server, "double") == 7


def test_rows_of_a_dynamically_quantised_model_are_never_batched(hub, env):
    graph = "(float[N, 2] x) => (uint8[N, 2] y) { y, scale, zero = DynamicQuantizeLinear(x) }"
    hub.publish("org/small", {"model_quantized.onnx": network(graph), "config.json": CLASSIFIER})
    (model,) = json.loads(run("inspect", "hf:org/small", "--json", env=env).stdout)["models"]
    assert (model["ready"], model["batching"]["on"]) == (True, False)


def test_a_network_that_compares_all_pairs_is_not_declared_to_keep_rows_apart(hub, env):
    graph = """(float[N, 2] pixel_values, float[M, 2] texts) => (float[N, M] logits_per_image) {
        columns = Transpose(texts)  logits_per_image = MatMul(pixel_values, columns) }"""
    hub.publish("org/clip", {"model.onnx": network(graph), "config.json": {"architectures": ["CLIPModel"]}})
    assert settings_of(*pull("hf:org/clip", env=env)) == {}


@pytest.fixture
def conversion(hub):
    """The files of an embedding model that does not say how to pool. Its card names org/origin, which does."""
    modules = [{"type": f"sentence_transformers.models.{kind}", "path": kind} for kind in ("Transformer", "Pooling")]
    origin = {"modules.json": json.dumps(modules).encode(), "Pooling/config.json": {"pooling_mode": "cls"}}
    hub.publish("org/origin", origin | {"config.json": ENCODER, "sentence_bert_config.json": {"max_seq_length": 6}})
    files = {name: (tokenizer_folder() / name).read_bytes() for name in ("tokenizer.json", "tokenizer_config.json")}
    card = b"---\r\nbase_model:\r\n- 'org/origin'\r\n---\r\n"
    config = ENCODER | {"_name_or_path": "some/folder"}
    return files | {"onnx/model.onnx": encoder().SerializeToString(), "config.json": config, "README.md": card}


def test_a_conversion_pools_and_truncates_as_its_origin_does(hub, env, conversion):
    hub.publish("org/m", conversion)
    (folder,) = pull("hf:org/m", env=env)
    texts = ["the cat", "the dog sat on a very good mat"]
    expected = [row[0] for row in unbatched(folder / "model.onnx", original_tokens(texts, 6), "last_hidden_state")]
    assert_allclose(vectors_of(folder, *texts), expected, atol=1e-5)


@pytest.mark.parametrize("difference", [{"model.safetensors": b"1"}, {"config.json": ENCODER | {"hidden_size": 16}}])
def test_a_model_with_its_own_weights_or_network_inherits_nothing(hub, env, conversion, difference):
    hub.publish("org/m", conversion | difference)
    assert settings_of(*pull("hf:org/m", env=env))["text"]["embedding"]["pooling"] == "mean"


def test_pooling_is_not_guessed_when_its_files_are_out_of_reach(hub, env, conversion):
    hub.publish("org/m", conversion)
    hub.gated = {"org/origin"}
    assert_mentions(error_of(run("pull", "hf:org/m", env=env)), "pools as org/origin does", "gated", "HF_TOKEN")

    # As in a cache that an older library filled, with only the files that it needed.
    shutil.rmtree(Path(env["HF_HOME"]) / "hub/models--org--m/trees")
    result = run("pull", "hf:org/m", env=env | {"HF_HUB_OFFLINE": "1"})
    assert_mentions(error_of(result), "lacks modules.json", "without HF_HUB_OFFLINE")


def test_a_folder_that_the_first_release_pulled_still_gives_its_vectors():
    expected = json.loads((ROOT / "tests/models/pulled.json").read_text("utf-8"))
    assert_allclose(vectors_of(ROOT / "tests/models/pulled", *expected), list(expected.values()), atol=1e-5)


def test_pulling_again_keeps_edits_until_the_model_changes_and_spares_other_folders(hub, env, tmp_path):
    (folder,) = pull("hf:org/double", "--into", tmp_path, env=env)
    (folder / "portico.yaml").write_text("engine: openvino")
    pull("hf:org/double", "--into", tmp_path, env=env | {"HF_HUB_OFFLINE": "1"})
    assert (folder / "portico.yaml").read_text() == "engine: openvino"

    hub.publish("org/double", {"model.onnx": network(times(5))})
    pull("hf:org/double", "--into", tmp_path, env=env)
    assert (folder / "model.onnx").read_bytes() == network(times(5))

    for name in ("double", "hf"):
        before = files_in(tmp_path / name)
        assert "holds something else" in error_of(run("pull", f"{name}=hf:org/other", "--into", tmp_path, env=env))
        assert files_in(tmp_path / name) == before


@pytest.mark.parametrize(
    ("source", "files", "phrase"),
    [
        ("hf:double", None, "expected hf:ORG/NAME"),
        ("https://huggingface.co/org/m/tree/main", None, "write hf:org/m"),
        ("hf:org/absent", None, "no such model"),
        ("hf:org/double@v9", None, "no branch, tag or commit 'v9'"),
        ("hf:org/double/model.py", None, "'onnx/model.onnx', 'onnx/model_q4.onnx'"),
        ("hf:org/m", {"pytorch_model.bin": b"\x80"}, "no pickles"),
        ("hf:org/m", {"encoder.onnx": b"1", "decoder.onnx": b"2"}, "add /FILE"),
        ("hf:org/m", {"model.onnx": b"", "config.json": b"[]"}, "config.json is not a JSON object"),
        ("hf:org/m", {"model.onnx": b"<html>"}, "'model.onnx' is not a model"),
        ("hf:org/m", {"model.onnx": with_external_weights("../../escape")}, "outside its folder"),
        ("hf:org/m", {"model.onnx": with_external_weights("model.py"), "model.py": b"1234"}, "weights in 'model.py'"),
        ("hf:org/m", {"model.safetensors": b"1", "config.json": {"auto_map": {}}}, "code of its own"),
        ("hf:org/m", {"model.safetensors": b"1", "config.json": {"architectures": ["XForCausalLM"]}}, "XForCausalLM"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_pulled_gives_one_line_and_leaves_nothing(hub, env, tmp_path, source, files, phrase):
    hub.publish("org/m", files or {})
    assert_mentions(error_of(run("pull", source, env=env)), f"cannot pull '{source}'", phrase)
    assert list(tmp_path.glob("cache/*")) == []
    assert "model.safetensors" not in hub.downloads


def test_a_gated_model_needs_a_token_and_stops_no_other(hub, env, models):
    hub.gated = {"org/double"}
    with Server("hf:org/double", models["tiny"], env=env) as server:
        (line,) = (line for line in server.log.splitlines() if "error" in line)
        assert_mentions(line, "'double' cannot be served", "gated", f"{hub.url}/org/double", "HF_TOKEN")
    pull("hf:org/double", env=env | {"HF_TOKEN": "granted"})


def test_a_dropped_connection_gives_one_line(hub, env, tmp_path):
    hub.drops = True
    assert_mentions(error_of(run("pull", "hf:org/double", env=env)), "connection to the hub failed", "pull again")
    assert files_in(tmp_path / "cache") == []


@pytest.mark.parametrize("variable", ["PORTICO_CACHE", "HF_HUB_CACHE"])
def test_a_full_disk_gives_one_line_that_says_which(hub, env, tmp_path, variable):
    hub.publish("org/big", {"model.onnx": with_external_weights("weights"), "weights": bytes(2 * MIB)})
    (small := tmp_path / "small").mkdir()
    script = 'mount -t tmpfs -o size=1m small "$0" && "$@"; status=$?; find "$0" -name big; exit $status'
    inside = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, small]
    if subprocess.run([*inside, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not mount a small file system")
    command = [*inside, BINARY, "pull", "hf:org/big"]
    result = subprocess.run(command, env=env | {variable: str(small)}, capture_output=True, text=True, timeout=PATIENCE)
    assert_mentions(error_of(result), "the disk is full", str(small))


def test_a_second_pull_waits_for_the_first_and_finishes_if_that_is_killed(hub, env, tmp_path):
    hub.stalls = True
    command = [BINARY, "pull", "hf:org/double", "--into", tmp_path / "models"]
    with subprocess.Popen(command, env=env) as first:
        assert hub.has_stalled.wait(PATIENCE)
        hub.stalls = False
        with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as second:
            assert "Waiting for another pull" in second.stderr.readline()
            assert "holds no model" in run("inspect", tmp_path / "models").stdout
            first.kill()
            assert second.wait(PATIENCE) == 0
    assert [path.name for path in (tmp_path / "models").iterdir()] == ["double"]
    assert (tmp_path / "models/double/model.onnx").read_bytes() == network(times(2))


def test_a_server_that_is_pulling_stops_when_asked(hub, env, tmp_path):
    hub.stalls = True
    with subprocess.Popen([BINARY, "serve", "hf:org/double", "--port=0"], env=env) as server:
        assert hub.has_stalled.wait(PATIENCE)
        server.terminate()
        assert server.wait(PATIENCE) == 0
    assert list(tmp_path.glob("cache/*/double")) == []


def packages_named_by(result):
    return shlex.split(error_of(result).partition(" -m pip install ")[2])


@pytest.mark.parametrize(("source", "extra"), [("hf:org/double", "hub"), ("s3://127.0.0.1:9/bucket", "s3")])
def test_without_python_or_its_packages_the_error_gives_the_command(tmp_path, source, extra):
    nothing = {"PORTICO_CACHE": str(tmp_path), "PATH": "/nowhere"}
    assert packages_named_by(run("pull", source, env=nothing)) == EXTRAS[extra]
    venv.create(tmp_path / "bare", symlinks=True)
    assert packages_named_by(run("pull", source, "--python", tmp_path / "bare", env=nothing)) == EXTRAS[extra]


@pytest.mark.parametrize("outdated", ["huggingface_hub-0.36.0", "openvino_tokenizers-2027.0.0.0"])
def test_a_package_of_another_version_counts_as_missing(env, tmp_path, outdated):
    (info := tmp_path / f"{outdated}.dist-info").mkdir()
    (info / "METADATA").write_text("Name: {}\nVersion: {}\n".format(*outdated.split("-")))
    assert packages_named_by(run("pull", "hf:org/double", env=env | {"PYTHONPATH": str(tmp_path)})) == EXTRAS["hub"]


def test_without_pytorch_the_error_gives_the_command(hub, env):
    hub.publish("org/m", {"model.safetensors": b"1", "config.json": CLASSIFIER})
    assert packages_named_by(run("pull", "hf:org/m", env=env)) == EXTRAS["export"]
