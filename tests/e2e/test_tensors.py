"""Whatever tensors a model has, over every protocol."""

import ml_dtypes
import numpy as np
import pytest
from harness.clients import Status, refused
from harness.program import Server
from harness.tensors import DTYPES, FLOATS, INTEGERS, assert_same, noise

ON_OPENVINO = [
    *(f"identity_{datatype}" for datatype in DTYPES),
    *("any_rank", "broadcast", "external_weights", "positives", "scalar", "sum_and_difference"),
]
PAIR = {"a": np.float32([[5, 7]]), "b": np.float32([[1, 2]])}
SUM, DIFFERENCE = np.float32([[6, 9]]), np.float32([[4, 5]])


def ordinary(datatype):
    if datatype == "BYTES":
        return np.array([[b"one", b"", b"three"], ["f\u00fcnf \U0001f600".encode(), b'"\\\n', b"a\0b"]], object)
    return np.array([[0, 1, 2], [127, 0, 100]]).astype(DTYPES[datatype])


def extreme(datatype):
    dtype = DTYPES[datatype]
    if datatype in INTEGERS:
        limits = np.iinfo(dtype)
        return np.array([[limits.min, limits.min + 1, limits.max - 1, limits.max]], dtype)
    limits = ml_dtypes.finfo(dtype)
    edges = [limits.min, limits.max, limits.tiny, limits.smallest_subnormal, 1 + limits.eps]
    return np.array([[*map(float, edges), -0.0, np.inf, -np.inf, np.nan]], dtype)


@pytest.fixture(scope="module")
def openvino_server(models):
    with Server(*models.paths(*ON_OPENVINO), "--engine", "openvino") as server:
        yield server


class TestEveryEngine:
    @pytest.fixture(params=["shared_server", "openvino_server"], ids=["onnxruntime", "openvino"])
    def server(self, request):
        return request.getfixturevalue(request.param)

    @pytest.mark.parametrize("datatype", DTYPES)
    def test_every_data_type_comes_back_full_or_empty(self, client, datatype):
        full = ordinary(datatype)
        for x in (full, full[:0], full[:, :0], full[:1, :1]):
            assert_same(client.infer(f"identity_{datatype}", {"x": x}), {"y": x})

    def test_strings_hold_any_bytes(self, client):
        x = np.array([[bytes(range(256)), b"\xff", b"\xed\xa0\x80", b"\xc3", b"x" * 100_000]], object)
        assert_same(client.infer("identity_BYTES", {"x": x}), {"y": x})

    def test_a_scalar(self, client):
        assert_same(client.infer("scalar", {"x": np.float32(2.5)}), {"y": np.float32(-2.5)})

    def test_dimensions_change_from_call_to_call(self, client):
        for shape in [(1, 1), (3, 5), (300, 301), (5, 3), (1, 1)]:
            x = noise(*shape)
            assert_same(client.infer("identity_FP32", {"x": x}), {"y": x})

    def test_the_values_decide_the_outputs_size(self, client):
        for x in (np.float32([1, -2, 3]), np.float32([-1]), np.float32([4, 5, 6, 7])):
            assert_same(client.infer("positives", {"x": x}), {"y": x[x > 0]})

    def test_inputs_differ_in_length(self, client):
        outputs = client.infer("broadcast", {"a": np.float32([1, 2, 3]), "b": np.float32([10])})
        assert_same(outputs, {"sum": np.float32([11, 12, 13])})

    def test_inputs_are_matched_by_name(self, client):
        outputs = client.infer("sum_and_difference", dict(reversed(PAIR.items())))
        assert_same(outputs, {"sum": SUM, "difference": DIFFERENCE})

    @pytest.mark.parametrize("wanted", [["sum"], ["difference"], ["sum", "difference"], ["difference", "sum"]], ids=str)
    def test_the_wanted_outputs_come_in_the_order_asked(self, client, wanted):
        outputs = client.infer("sum_and_difference", PAIR, wanted)
        assert list(outputs) == wanted
        assert_same(outputs, {name: {"sum": SUM, "difference": DIFFERENCE}[name] for name in wanted})

    def test_external_weights(self, client):
        outputs = client.infer("external_weights", {"x": np.ones((1, 512), np.float32)})
        assert_same(outputs, {"y": np.arange(1, 513, dtype=np.float32)[None]})


@pytest.mark.parametrize("datatype", INTEGERS + FLOATS)
def test_numbers_keep_their_full_range(client, datatype):
    x = extreme(datatype)
    assert_same(client.infer(f"identity_{datatype}", {"x": x}), {"y": x})


def test_a_model_of_any_rank(client):
    for shape in [(), (3,), (2, 0, 2), (2, 1, 3, 1, 2), (1,) * 32]:
        x = noise(*shape)
        assert_same(client.infer("any_rank", {"x": x}), {"y": -x})


def test_an_optional_input_may_be_left_out(client):
    x = np.float32([1, 2])
    assert_same(client.infer("optional", {"x": x, "bias": np.float32([10, 20])}), {"y": np.float32([11, 22])})
    assert_same(client.infer("optional", {"x": x}), {"y": x})


def test_an_input_with_a_default_is_overridden_for_one_request_only(client):
    x = np.float32([1, 2])
    assert_same(client.infer("overridable", {"x": x, "scale": np.float32([5])}), {"y": 5 * x})
    assert_same(client.infer("overridable", {"x": x}), {"y": 2 * x})


class TestOpenVino:
    @pytest.fixture
    def server(self, openvino_server):
        return openvino_server

    def test_an_integer_that_the_engine_would_narrow_is_refused(self, client):
        with refused(Status.INVALID, "'x'", str(2**40), "onnxruntime"):
            client.infer("identity_INT64", {"x": np.int64([[2**40]])})
