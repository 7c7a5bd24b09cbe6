"""TensorFlow Serving's calls under `portico serve`. test_every_protocol.py has what all protocols share."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import numpy as np
import onnx
import pytest
import zoo
from harness import MIB
from harness.clients import Status, refused
from harness.models import EXPORTED
from harness.pictures import assert_within_2_levels, encode, photograph, stretched
from harness.program import Server
from harness.tensors import assert_close, assert_same, noise
from harness.tfserving import Grpc, RestColumns, b64, from_proto, tensor_proto, wire

MODELS = [
    *("identity_FP32", "identity_INT8", "identity_BYTES", "any_rank", "byte_picture", "optional", "scalar"),
    *("sum_and_difference", "tiny"),
]
GRAPHS = {
    "echo": "(string[N] x) => (string[N] text, string[N] text_bytes) { text = Identity(x)  text_bytes = Identity(x) }",
    "total": "(float[N] x) => (float[N] y, float sum) { y = Neg(x)  sum = ReduceSum<keepdims = 0>(x) }",
    "versioned/1/model": "(float[N] x) => (float[N] y) { y = Identity(x) }",
    "versioned/2/model": "(float[N] x) => (float[N] y) { y = Neg(x) }",
}
RECORD = json.loads((EXPORTED / "tensorflow.json").read_text())
UNIMPLEMENTED = grpc.StatusCode.UNIMPLEMENTED


@pytest.fixture(scope="module")
def server(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tfserving")
    for name, graph in GRAPHS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        onnx.save(zoo.parse(graph), folder / f"{name}.onnx")
    (folder / "versioned/portico.yaml").write_text("versions: {aliases: {stable: 1}}")
    sources = [*models.paths(*MODELS), *folder.iterdir(), EXPORTED / "saved_model", EXPORTED / "two_signatures.tflite"]
    with Server(*sources, "--max-request-size=8MiB", "--max-buffered-size=64MiB") as server:
        yield server


@pytest.fixture
def rest(connect):
    return connect(RestColumns)


@pytest.fixture
def rpc(connect):
    return connect(Grpc)


class TestRest:
    def test_one_input_and_one_output_need_no_names(self, rest):
        assert rest.predict("identity_FP32", instances=[[1, 2.5], [3, 4]]) == {"predictions": [[1, 2.5], [3, 4]]}
        assert rest.predict("identity_FP32", inputs=[[1, 2.5]]) == {"outputs": [[1, 2.5]]}
        assert rest.predict("scalar", inputs=2) == {"outputs": -2}
        assert rest.predict("optional", instances=[1, 2]) == {"predictions": [1, 2]}

    def test_any_rank_and_empty_lists(self, rest):
        for nested in (1.0, [], [[], []], [[[1.0], [2.0]]]):
            assert rest.predict("any_rank", inputs=nested)["outputs"] == (-np.array(nested)).tolist()

    def test_an_output_named_bytes_is_always_base64(self, rest):
        assert rest.predict("echo", instances=["a", b64(b"b"), b64(b"\xff")])["predictions"] == [
            {"text": "a", "text_bytes": b64(b"a")},
            {"text": "b", "text_bytes": b64(b"b")},
            {"text": b64(b"\xff"), "text_bytes": b64(b"\xff")},
        ]

    def test_a_picture_needs_no_name(self, rest):
        picture = encode(photograph().reduce(4))
        for keys in ({"instances": [b64(picture)]}, {"inputs": [b64(picture)]}, {"inputs": b64(picture)}):
            (decoded,) = rest.predict("byte_picture", json.dumps(keys, indent=2).encode()).values()
            assert_within_2_levels(np.array(decoded), [stretched(picture, 16, 24)])

    def test_outputs_without_rows_need_the_column_form(self, rest):
        assert rest.predict("total", inputs=[1, 2]) == {"outputs": {"y": [-1, -2], "sum": 3}}
        with refused(Status.INVALID, "'sum'", '"inputs"'):
            rest.predict("total", instances=[1, 2])

    @pytest.mark.parametrize(
        ("body", "phrase"),
        [
            ("{}", "neither"),
            ("[]", "expected a JSON object"),
            ('{"instances": [[1]], "inputs": [[1]]}', "more than one"),
            ('{"instances": []}', "empty"),
            ('{"instances": {"x": 1}}', "expected an array"),
            ('{"instances": [[1, 2], [3]]}', "instance 1: input 'x': the lists are ragged"),
            ('{"instances": [[1], 2]}', "ragged"),
            ('{"inputs": [[1, [2]]]}', "ragged"),
            ('{"inputs": [[], [[]]]}', "ragged"),
            ('{"inputs": [[1.0]]}', "an integer from -128 to 127"),
            ('{"inputs": [[128]]}', "an integer from -128 to 127"),
            ('{"inputs": [[null]]}', "null"),
            ('{"inputs": [["1"]]}', "the string '1'"),
            ('{"instances": [{"x": [1]}, [1]]}', "expected an object"),
            ('{"instances": [{"x": [1], "x": [2]}]}', "twice"),
            ('{"inputs": ' + "[" * 5000 + "]" * 5000 + "}", "limit of 32"),
            ('{"inputs": [[1]], "signature_name": 1}', "expected a string"),
            ('{"inputs": [[1]], "signature_name": "other"}', "no signature 'other'"),
            ('{"inputs": [[1]]} {}', "not valid JSON"),
            ('{"inputs": [[1 2]]}', "not valid JSON"),
        ],
        ids=lambda text: text[:45],
    )
    def test_a_bad_body(self, rest, body, phrase):
        with refused(Status.INVALID, "model 'identity_INT8'", phrase):
            rest.predict("identity_INT8", body.encode())

    @pytest.mark.parametrize("model", ["sum_and_difference", "saved_model"])
    def test_a_body_cut_short_anywhere(self, rest, model):
        body = b'{"instances": [{"a": [1, 2], "zebra": [1], "b": [{"b64": "AA=="}]}], "signature_name": "halve"}'
        for size in range(1, len(body)):
            for end in (b"", b"}"):
                with refused(Status.INVALID):
                    rest.predict(model, body[:size] + end)

    @pytest.mark.parametrize(("end", "status"), [(":classify", 501), (":regress", 501), (":other", 400), ("", 400)])
    def test_other_methods(self, http, end, status):
        reply = http.post(f"/v1/models/tiny{end}", b"{}")
        assert reply.status == status
        assert "redict" in reply.error

    def test_metadata(self, rest):
        def info(name):
            shape = {"dim": [{"size": "-1", "name": ""}], "unknown_rank": False}
            return {name: {"name": name, "dtype": "DT_FLOAT", "tensor_shape": shape}}

        signature = {"inputs": info("x"), "outputs": info("y"), "method_name": "tensorflow/serving/predict"}
        reply = rest.get("/v1/models/versioned/labels/stable/metadata")
        assert reply["model_spec"] == {"name": "versioned", "signature_name": "", "version": "1"}
        assert reply["metadata"]["signature_def"]["signature_def"] == {"serving_default": signature | {"defaults": {}}}

    def test_status(self, rest):
        one, two = (
            {"version": number, "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
            for number in "12"
        )
        expected = {"": [one, two], "/versions/0": [one, two], "/versions/2": [two], "/labels/stable": [one]}
        for end, versions in expected.items():
            status = rest.get(f"/v1/models/versioned{end}")
            assert status == {"name": "versioned", "ready": True, "model_version_status": versions}
        for path in ("other", "versioned/versions/3", "other/metadata"):
            with refused(Status.NOT_FOUND):
                rest.get(f"/v1/models/{path}")

    def test_the_root_and_the_list(self, rest):
        assert rest.get("/") == {"status": "alive"}
        assert set(rest.get("/v1/models")["models"]) > {*MODELS, "versioned"}


class TestGrpc:
    def test_a_reply_uses_typed_lists_and_says_who_answered(self, rpc):
        reply = rpc.predict("versioned", {"x": tensor_proto("FP32", [2], float_val=[1, 2])})
        assert reply.outputs["y"] == tensor_proto("FP32", [2], float_val=[-1, -2])
        assert reply.model_spec == wire.ModelSpec(
            name="versioned", version={"value": 2}, signature_name="serving_default"
        )

    @pytest.mark.concurrency
    @pytest.mark.parametrize("width", [3, 200_000])
    def test_the_last_value_fills_the_rest(self, rpc, width):
        def echo(datatype, **contents):
            reply = rpc.predict(f"identity_{datatype}", {"x": tensor_proto(datatype, [1, width], **contents)})
            return from_proto(reply.outputs["y"])[0].tolist()

        assert echo("FP32", float_val=[1, 2]) == [1] + [2] * (width - 1)
        assert echo("INT8") == [0] * width
        assert echo("BYTES", string_val=[b"a", b"bc"]) == [b"a"] + [b"bc"] * (width - 1)
        assert echo("BYTES") == [b""] * width

    def test_a_tiny_message_cannot_claim_more_than_the_limit(self, rpc):
        with refused(Status.TOO_LARGE, "'x'", "4 TiB", "8 MiB", "--max-request-size"):
            rpc.predict("identity_FP32", {"x": tensor_proto("FP32", [MIB, MIB], float_val=[1])})
        with refused(Status.TOO_LARGE, "--max-request-size"):
            rpc.predict("identity_BYTES", {"x": tensor_proto("BYTES", [1, 10_000], string_val=[b"a" * 1000])})
        with refused(Status.INVALID, "overflows"):
            rpc.predict("identity_BYTES", {"x": tensor_proto("BYTES", [1, 2**55], string_val=[b"a" * 508])})
        with refused(Status.TOO_LARGE, "--max-request-size"):
            rpc.predict("sum_and_difference", dict.fromkeys("ab", tensor_proto("FP32", [600_000, 2])))

    def test_nor_more_repeats_than_a_client_has_use_for(self, models):
        with Server(*models.paths("sum_and_difference", "identity_BYTES")) as server, closing(Grpc(server)) as rpc:
            with refused(Status.TOO_LARGE, "64 MiB", "send every value"):
                rpc.predict("sum_and_difference", dict.fromkeys("ab", tensor_proto("FP32", [5 * MIB, 2])))
            with refused(Status.TOO_LARGE, "'x'", "64 MiB"):
                rpc.predict("identity_BYTES", {"x": tensor_proto("BYTES", [1, 17 * MIB])})

    def test_nor_more_than_the_budget(self, models):
        with (
            Server(models["identity_FP32"], "--max-buffered-size=1MiB") as server,
            closing(Grpc(server)) as rpc,
            refused(Status.TOO_LARGE, "--max-buffered-size"),
        ):
            rpc.predict("identity_FP32", {"x": tensor_proto("FP32", [1, MIB])})

    @pytest.mark.parametrize(
        ("proto", "phrase"),
        [
            (tensor_proto("INT8", [1, 1], int_val=[200]), "expected -128 to 127"),
            (tensor_proto("INT8", [1, 1], int64_val=[1]), "go in int_val"),
            (tensor_proto("BYTES", [1, 1], tensor_content=b"\1a"), "string_val"),
            (tensor_proto("BYTES", [1, 1], string_val=[b"a", b"b"]), "2 elements"),
            (wire.TensorProto(dtype=8), "DT_COMPLEX64"),
            (wire.TensorProto(dtype=99), "99"),
            (wire.TensorProto(dtype=6, tensor_shape={"unknown_rank": True}), "unknown_rank"),
        ],
        ids=lambda value: value if isinstance(value, str) else "",
    )
    def test_a_bad_tensor(self, rpc, proto, phrase):
        with refused(Status.INVALID, "input 'x'", phrase):
            rpc.predict("identity_INT8", {"x": proto})

    def test_a_broken_message(self, rpc):
        inputs = {"x": tensor_proto("FP32", [1, 2], tensor_content=bytes(8))}
        whole = wire.PredictRequest(model_spec={"name": "identity_FP32"}, inputs=inputs).SerializeToString()
        for message in [*(whole[:size] for size in range(len(whole))), whole + b"\x12\0" * 20_000]:
            with refused(Status.INVALID):
                rpc.call("PredictionService/Predict", message, wire.PredictResponse)

    def test_the_output_filter(self, rpc):
        inputs = dict.fromkeys("ab", tensor_proto("FP32", [1, 2], float_val=[3]))
        assert list(rpc.predict("sum_and_difference", inputs, ["sum"]).outputs) == ["sum"]
        for names in (["other"], ["sum", "sum"]):
            with refused(Status.INVALID, repr(names[0])):
                rpc.predict("sum_and_difference", inputs, names)

    @pytest.mark.parametrize("method", ["Classify", "Regress", "MultiInference"])
    def test_other_methods(self, rpc, method):
        with refused(UNIMPLEMENTED, method, "call Predict"):
            rpc.call(f"PredictionService/{method}", b"", wire.PredictResponse)

    def test_metadata_lists_every_signature(self, rpc):
        def ask(*fields):
            request = wire.GetModelMetadataRequest(model_spec={"name": "saved_model"}, metadata_field=fields)
            return rpc.call("PredictionService/GetModelMetadata", request, wire.GetModelMetadataResponse)

        found = wire.SignatureDefMap()
        assert ask("signature_def").metadata["signature_def"].Unpack(found)
        inputs = {name: set(signature.inputs) for name, signature in found.signature_def.items()}
        assert inputs == {"serving_default": {"zebra", "apple"}, "halve": {"number"}}
        for fields in ((), ("signature_def", "other")):
            with refused(Status.INVALID, "signature_def"):
                ask(*fields)

    def test_a_reload_needs_permission_and_may_name_no_files(self, rpc, models, tmp_path):
        with refused(grpc.StatusCode.PERMISSION_DENIED, "--allow-admin"):
            rpc.reload()
        for name in ("first", "second"):
            (tmp_path / name).mkdir()
        shutil.copy(models["tiny"], tmp_path / "first")
        with Server(tmp_path, "--allow-admin", "--poll-interval=0") as server, closing(Grpc(server)) as admin:
            shutil.copy(models["tiny"], tmp_path / "second")
            with refused(grpc.StatusCode.PERMISSION_DENIED, "may not name files"):
                admin.reload({"name": "second", "base_path": str(tmp_path / "second")})
            with refused(Status.NOT_FOUND):
                admin.status("second")
            admin.reload()
            assert [version.state for version in admin.status("second")] == [wire.ModelVersionStatus.AVAILABLE]


def test_versions_and_labels(rest, rpc):
    for end, spec, sign in [
        ("", {}, -1),
        ("/versions/0", {"version": {"value": 0}}, -1),
        ("/versions/1", {"version": {"value": 1}}, 1),
        ("/labels/stable", {"version_label": "stable"}, 1),
    ]:
        assert rest.predict(f"versioned{end}", instances=[3]) == {"predictions": [3 * sign]}
        assert_same(rpc.infer("versioned", {"x": np.float32([3])}, **spec), {"y": np.float32([3 * sign])})
    with refused(Status.NOT_FOUND, "'3'"):
        rest.predict("versioned/versions/3", instances=[3])
    with refused(Status.INVALID, "'canary'", "'stable'"):
        rpc.infer("versioned", {"x": np.float32([3])}, version_label="canary")


@pytest.mark.parametrize(
    ("model", "predict", "halve"),
    [("saved_model", ["", "serving_default"], ["halve"]), ("two_signatures", ["predict"], ["", "halve"])],
)
def test_each_signature_gives_tensorflows_answers(rest, rpc, model, predict, halve):
    inputs, outputs = ({name: np.float32(rows) for name, rows in RECORD[side].items()} for side in RECORD)
    for name in predict:
        assert_close(rpc.infer(model, inputs, signature_name=name), outputs)
    for name in halve:
        assert rest.predict(model, signature_name=name, instances=[3, 4]) == {"predictions": [1.5, 2]}
        assert rest.predict(model, instances=[{"number": 3}], signature_name=name) == {"predictions": [1.5]}
    with refused(Status.INVALID, "no signature 'other'", "'halve'"):
        rpc.infer(model, inputs, signature_name="other")


@pytest.mark.concurrency
def test_callers_at_once_get_their_own_answers(server):
    def call(seed):
        with closing(Grpc(server)) as rpc, closing(RestColumns(server)) as rest:
            for width in (1, 20_000, 5):
                x = noise(2, width, seed=seed)
                assert_same(rpc.infer("identity_FP32", {"x": x}), {"y": x})
                np.testing.assert_array_equal(
                    np.float32(rest.predict("identity_FP32", inputs=x.tolist())["outputs"]), x
                )

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(call, range(6)))
