"""Formats that only their own framework reads. The exporters in tests/models record what the framework computes."""

import io
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import ml_dtypes
import numpy as np
import pytest
from harness import ROOT, assert_mentions
from harness.clients import GrpcRaw, RestJson, Status, refused
from harness.environments import interpreter
from harness.program import Server, environment, run
from harness.tensors import assert_close, assert_same, datatype_of
from harness.triton import add_model
from PIL import Image
from recording import PAIR, recorded


def export(framework, script, tmp_path_factory):
    folder = tmp_path_factory.mktemp(framework)
    subprocess.run([interpreter(framework), "-B", ROOT / "tests/models" / script, folder], cwd=folder, check=True)
    return folder


@contextmanager
def serve(framework, tmp_path_factory, *sources):
    working_folder = tmp_path_factory.mktemp("working")
    with Server(*sources, f"--python={interpreter(framework)}", cwd=working_folder) as server:
        yield server
    assert not list(working_folder.iterdir())


def metadata(http, model):
    """(name, type, shape) for each input, and for each output."""
    described = http.get(f"/v2/models/{model}").json
    return [[(each["name"], each["datatype"], each["shape"]) for each in described[s]] for s in ("inputs", "outputs")]


def warned_of_training(server):
    """The server's models that were, of "training" and "classifier"."""
    warnings = [line for line in server.log.splitlines() if "in training mode" in line]
    return [name for name in ("training", "classifier") if any(f"'{name}'" in line for line in warnings)]


def first_rows(arrays, count):
    return {name: array[:count] for name, array in arrays.items()}


@pytest.mark.parametrize(
    ("file", "package"),
    [("net.mindir", "mindspore"), ("net.json", "paddlepaddle"), ("net.pt", "torch"), ("net.pt2", "torch")],
)
def test_a_missing_framework_gets_the_command_that_installs_it(tmp_path, file, package):
    for name in (file, "net.pdiparams"):
        (tmp_path / name).write_text('{"base_code": {"magic": "pir"}}' if file == "net.json" else "PK/constants.pkl")
    result = run("inspect", tmp_path / file, f"--python={sys.executable}")
    assert result.returncode == 1
    assert_mentions(result.stdout, f"{sys.executable} -m pip install {package}", "--python")
    assert "Traceback" not in result.stderr


class TypedFormat:
    """For a server with "classifier", which was exported for two pictures, and "pair", whose rows are free."""

    @pytest.mark.parametrize("kind", [RestJson, GrpcRaw])
    @pytest.mark.parametrize("model", ["classifier", "pair"])
    def test_it_gives_the_frameworks_results(self, connect, exports, kind, model):
        inputs, outputs = recorded(exports / model)
        assert_close(connect(kind).infer(model, inputs), outputs)

    def test_its_metadata_is_the_files(self, http, exports):
        fixed = [[(n, datatype_of(a), list(a.shape)) for n, a in s.items()] for s in recorded(exports / "classifier")]
        assert metadata(http, "classifier") == fixed
        scores, best, total = recorded(exports / "pair")[1]
        assert metadata(http, "pair") == [
            [("zebra", "FP32", [-1, 3]), ("apple", "INT32", [-1, 3])],
            [(scores, "FP32", [-1, 2]), (best, "INT64", [-1]), (total, "FP32", [])],
        ]

    def test_a_fixed_shape_or_type_takes_no_other(self, connect, exports):
        inputs, _ = recorded(exports / "classifier")
        with refused(Status.INVALID, "pixels", "[2, 3, 8, 8]"):
            connect(GrpcRaw).infer("classifier", first_rows(inputs, 1))
        with refused(Status.INVALID, "pixels", "FP32"):
            connect(GrpcRaw).infer("classifier", {"pixels": np.float64(inputs["pixels"])})

    def test_sizes_that_do_not_fit_each_other_fail_only_their_request(self, connect, exports):
        client, (name, scores) = connect(GrpcRaw), next(iter(recorded(exports / "pair")[1].items()))
        for rows in (1, 2, 3):
            with refused(Status.INVALID, "cannot run the model on these inputs"):
                client.infer("pair", PAIR | {"apple": PAIR["apple"][:2]})
            assert_close(client.infer("pair", first_rows(PAIR, rows), [name]), {name: scores[:rows]})


@pytest.mark.full
class TestMindSpore(TypedFormat):
    @pytest.fixture(scope="class")
    @classmethod
    def exports(cls, tmp_path_factory):
        return export("mindspore", "export_mindspore.py", tmp_path_factory)

    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, exports, tmp_path_factory):
        with serve("mindspore", tmp_path_factory, *exports.glob("*.mindir")) as server:
            yield server

    def test_training_mode_gets_a_warning(self, server):
        assert warned_of_training(server) == ["training"]

    def test_a_tuple_of_inputs_and_numbers_among_the_outputs(self, connect, exports):
        inputs, outputs = recorded(exports / "nested")
        assert_close(connect(GrpcRaw).infer("nested", inputs), outputs)

    def test_a_free_rank(self, connect):
        client = connect(GrpcRaw)
        for values in (np.float32([-1, 2]), np.float32([[[3], [-4]]])):
            assert_same(client.infer("any_rank", {"input": values}), {"output_0": np.maximum(values, 0)})


@pytest.mark.full
class TestPaddle3(TypedFormat):
    @pytest.fixture(scope="class")
    @classmethod
    def exports(cls, tmp_path_factory):
        return export("paddle", "export_paddle_3.py", tmp_path_factory)

    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, exports, tmp_path_factory):
        config = """backend: "fastdeploy"
            optimization { execution_accelerators { cpu_execution_accelerator { name: "openvino" } } }"""
        files = {f"model.{ending}": exports / f"pair.{ending}" for ending in ("json", "pdiparams")}
        configured = add_model(tmp_path_factory.mktemp("repository"), "pair", config, files=files)
        with serve("paddle", tmp_path_factory, exports / "classifier.json", configured) as server:
            yield server

    def test_a_missing_gpu(self, exports):
        result = run("inspect", exports / "pair.json", "--device=cuda", f"--python={interpreter('paddle')}")
        assert_mentions(result.stdout, "built without CUDA", "--device cpu")


@pytest.fixture(scope="module")
def torch_exports(tmp_path_factory):
    return export("torch", "export_torch.py", tmp_path_factory)


@pytest.mark.full
class TestExportedPrograms(TypedFormat):
    @pytest.fixture(scope="class")
    @classmethod
    def exports(cls, torch_exports):
        return torch_exports

    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, exports, tmp_path_factory):
        with serve("torch", tmp_path_factory, *exports.glob("*.pt2")) as server:
            yield server

    def test_training_mode_gets_a_warning(self, server):
        assert warned_of_training(server) == ["training"]

    def test_dicts_keywords_and_constants(self, connect, exports):
        inputs, outputs = recorded(exports / "nested")
        assert_close(connect(GrpcRaw).infer("nested", inputs), outputs)

    def test_the_bounds_of_a_free_axis_hold(self, connect):
        with refused(Status.INVALID, "16"):
            connect(GrpcRaw).infer("pair", {name: np.resize(array, (17, 3)) for name, array in PAIR.items()})

    def test_a_missing_gpu(self, exports):
        flags = ("--device=cuda:1", f"--python={interpreter('torch')}")
        result = run("inspect", exports / "pair.pt2", *flags, env=environment(CUDA_VISIBLE_DEVICES=""))
        assert_mentions(result.stdout, "'cuda:1' is missing", "--device cpu")


@pytest.mark.full
class TestTorchScript:
    SETTINGS = "batching: {max_batch_size: 8, max_delay: 5ms}\ninputs: {pixels: {shape: [-1, 3, 8, 8], image: unit}}"

    # Against the order of the module's own.
    NUMBERED = """backend: "pytorch" max_batch_size: 4
        input { name: "apple__1" data_type: TYPE_INT32 dims: 3 }
        input { name: "zebra__0" data_type: TYPE_FP32 dims: 3 }
        output { name: "OUTPUT__1" data_type: TYPE_INT64 dims: 1 reshape { shape: [] } }
        output { name: "OUTPUT__0" data_type: TYPE_FP32 dims: 2 }"""
    KEYED = """platform: "pytorch_libtorch"
        input { name: "right" data_type: TYPE_INT8 dims: -1 }
        input { name: "left" data_type: TYPE_INT8 dims: -1 }
        output { name: "first" data_type: TYPE_INT8 dims: -1 }"""
    GAPS = """backend: "pytorch"
        input { name: "INPUT__0" data_type: TYPE_INT8 dims: 1 }
        output { name: "OUTPUT__1" data_type: TYPE_INT8 dims: 1 }"""

    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, torch_exports, tmp_path_factory):
        root = tmp_path_factory.mktemp("repository")
        add_model(root, "numbered", cls.NUMBERED, files={"model.pt": torch_exports / "pair.pt"})
        add_model(root, "keyed", cls.KEYED, files={"model.pt": torch_exports / "keyed.pt"})
        add_model(root, "gaps", cls.GAPS, files={"model.pt": torch_exports / "gaps.pt"})
        (root / "classifier").mkdir()
        (root / "classifier/portico.yaml").write_text(cls.SETTINGS)
        shutil.copy(torch_exports / "classifier.pt", root / "classifier")
        files = (torch_exports / f"{name}.pt" for name in ("pair", "options", "training"))
        with serve("torch", tmp_path_factory, root, *files) as server:
            yield server

    @pytest.mark.parametrize("model", ["classifier", "pair"], ids=["scripted", "traced"])
    def test_it_gives_pytorchs_results(self, client, torch_exports, model):
        inputs, outputs = recorded(torch_exports / model)
        assert_close(client.infer(model, inputs), outputs)

    @pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float16, ml_dtypes.bfloat16, np.float64])
    def test_a_tensor_may_have_any_type(self, connect, dtype):
        x, words = np.array([[1, 2]], dtype), np.array([], object)
        outputs = connect(GrpcRaw).infer("options", {"x": x, "words": words})
        assert_same(outputs, {"output_0_y": x + x, "output_1": words})

    def test_strings_numbers_and_defaults(self, server, connect):
        inputs = {"x": np.int32([1]), "words": np.array(["é".encode(), b""], object)}
        outputs = connect(GrpcRaw).infer("options", inputs | {"factor": np.int64(5), "shift": np.int32([2])})
        assert_same(outputs, {"output_0_y": np.int32([7]), "output_1": np.array(["é!".encode(), b"!"], object)})
        assert "List[Tensor] in its result is left out" in server.log
        with refused(Status.INVALID, "'x'", "BYTES"):
            connect(GrpcRaw).infer("options", inputs | {"x": inputs["words"]})

    def test_settings_give_it_a_shape_and_pictures(self, connect, http):
        assert metadata(http, "classifier")[0] == [("pixels", "FP32", [-1, 3, 8, 8])]
        client, file = connect(GrpcRaw), io.BytesIO()
        with refused(Status.INVALID, "[-1, 3, 8, 8]"):
            client.infer("classifier", {"pixels": np.zeros((1, 3, 9, 9), np.float32)})
        pixels = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(file, "PNG")
        expected = client.infer("classifier", {"pixels": np.float32(pixels.transpose(2, 0, 1)[None] / 255)})
        assert_close(client.infer("classifier", {"pixels": np.array([file.getvalue()], object)}), expected)

    def test_callers_at_once_get_their_own_answers_with_and_without_batching(self, connect, torch_exports):
        client = connect(GrpcRaw)
        (pictures,), (scores,) = (side.values() for side in recorded(torch_exports / "classifier"))
        pair, pair_outputs = recorded(torch_exports / "pair")

        def ask(turn):
            row = slice(turn % 2, turn % 2 + 1)
            assert_close(client.infer("classifier", {"pixels": pictures[row]}), {"output_0": scores[row]})
            assert_close(client.infer("pair", pair), pair_outputs)  # One of them is a sum over its rows.

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(ask, range(32)))

    def test_tritons_numbered_names(self, connect, torch_exports):
        inputs, outputs = recorded(torch_exports / "pair")
        got = connect(GrpcRaw).infer("numbered", {"apple__1": inputs["apple"], "zebra__0": inputs["zebra"]})
        assert_close(got, {"OUTPUT__0": outputs["output_0"], "OUTPUT__1": outputs["output_1_0"][:, None]})

    def test_a_result_that_is_left_out_keeps_its_number(self, server, connect):
        assert_same(connect(GrpcRaw).infer("gaps", {"INPUT__0": np.int8([5])}), {"OUTPUT__1": np.int8([10])})
        assert "Dict[str, Tensor] in its result is left out" in server.log

    def test_a_trace_in_training_mode_gets_a_warning(self, server):
        assert warned_of_training(server) == ["training"]

    def test_a_config_gives_the_keys_of_a_dict_and_the_types(self, connect):
        client, inputs = connect(GrpcRaw), {"left": np.int8([5]), "right": np.int8([3])}
        assert_same(client.infer("keyed", inputs), {"first": np.int8([2])})
        with refused(Status.INVALID, "INT8"):
            client.infer("keyed", inputs | {"left": np.int16([5])})

    def test_a_checkpoint_is_told_apart(self, torch_exports):
        (model,) = json.loads(run("inspect", "--json", torch_exports / "checkpoint.pt").stdout)["models"]
        assert_mentions(model["error"], "a PyTorch checkpoint", "torch.onnx.export")
