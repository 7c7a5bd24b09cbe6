"""What every protocol must do, in each of its wire forms. harness/wire_form.py says how to add one."""

from contextlib import ExitStack, closing

import ml_dtypes
import numpy as np
import pytest
from harness import KIB, assert_mentions, kserve_forms, mindspore, tfserving
from harness.clients import RefusedError, Status
from harness.pictures import assert_within_2_levels, encode, files, photograph, stretched
from harness.scheduling import workers_last
from harness.tensors import DTYPES, INTEGERS, Input, as_inputs, assert_same, noise

FORMS = kserve_forms.FORMS | tfserving.FORMS | mindspore.FORMS
NUMBERS = [datatype for datatype in DTYPES if datatype != "BYTES"]
LIMITS = ("--max-request-size=64KiB", "--max-pixels=10000")

PAIR = {"a": np.float32([[5, 7], [1, 1]]), "b": np.float32([[1, 2], [3, 4]])}
SUMS = {"sum": PAIR["a"] + PAIR["b"], "difference": PAIR["a"] - PAIR["b"]}
OUTPUTS = {
    **{f"identity_{datatype}": {"y": dtype} for datatype, dtype in DTYPES.items()},
    "sum_and_difference": {"sum": np.float32, "difference": np.float32},
    "byte_picture": {"y": np.uint8},
    "float_picture": {"y": np.float32},
    "picture_pair": {"both": np.uint8},
    "scores": {"y": np.float32},
}


def forms(can=lambda form: True):
    return pytest.mark.parametrize("form", [pytest.param(form, id=name) for name, form in FORMS.items() if can(form)])


@pytest.fixture(scope="module")
def server_of(models):
    """Some protocols have room for only one model, so each has a server, which the forms share where they can."""
    started = {}
    with ExitStack() as stack:

        def server_of(form, model, flags):
            key = form.start, model, flags
            if key not in started:
                started[key] = stack.enter_context(form.start(models[model], *flags))
            return started[key]

        yield server_of


@pytest.fixture
def infer(form, server_of):
    def infer(model, inputs, flags=(), called=None):
        with closing(form(server_of(form, model, flags))) as client:
            return client.infer(called or model, as_inputs(inputs), OUTPUTS[model])

    return infer


def assert_refused(status, phrases, infer, *arguments, **options):
    with pytest.raises(RefusedError) as caught:
        infer(*arguments, **options)
    assert caught.value.status in (status, None), caught.value.message
    assert_mentions(caught.value.message, *phrases)


def edge_values(datatype):
    dtype = DTYPES[datatype]
    if datatype == "BOOL":
        return np.array([[True, False], [False, True]])
    if datatype in INTEGERS:
        limits = np.iinfo(dtype)
        return np.array([[limits.min, 1], [limits.max - 1, limits.max]], dtype)
    limits = ml_dtypes.finfo(dtype)
    edges = [limits.min, limits.max, limits.tiny, limits.smallest_subnormal, 1 + limits.eps]
    return np.array([[*map(float, edges)], [-0.0, 0.1, np.inf, -np.inf, np.nan]], dtype)


@pytest.mark.parametrize(
    ("form", "datatype"),
    [
        pytest.param(form, datatype, id=f"{name}-{datatype}")
        for name, form in FORMS.items()
        for datatype in NUMBERS
        if datatype in form.datatypes
    ],
)
def test_numbers_keep_their_type_and_every_bit(infer, datatype):
    x = edge_values(datatype)
    assert_same(infer(f"identity_{datatype}", {"x": x}), {"y": x})


@forms()
def test_sizes_change_from_call_to_call(infer):
    for shape in [(1, 1), (3, 5), (40, 1001), (5, 3)]:
        x = noise(*shape)
        assert_same(infer("identity_FP32", {"x": x}), {"y": x})


@forms()
def test_several_inputs_and_outputs(infer):
    assert_same(infer("sum_and_difference", PAIR), SUMS)


@forms(lambda form: form.has_names)
def test_inputs_are_matched_by_name(infer):
    assert_same(infer("sum_and_difference", dict(reversed(PAIR.items()))), SUMS)


@forms(lambda form: "BYTES" in form.datatypes)
def test_strings_hold_any_bytes(form, infer):
    texts = [b"one", b"", "f\u00fcnf \U0001f600".encode(), b'"\\\n', b"a\0b", b"x" * 100_000]
    binary = [bytes(range(256)), b"\xff", b"\xed\xa0\x80", b"\xc3"]
    for strings in (texts, binary):
        x = np.array(strings, object).reshape(-1, 2 if form.has_string_arrays else 1)
        assert_same(infer("identity_BYTES", {"x": x}), {"y": x})


@forms(lambda form: form.has_pictures)
class TestPictures:
    def test_each_is_decoded_into_its_row(self, infer):
        pictures = [encode(photograph("chelsea")), encode(photograph("coffee").reduce(4), "BMP")]
        decoded = infer("byte_picture", {"x": files(*pictures)})["y"]
        assert_within_2_levels(decoded, [stretched(picture, 16, 24) for picture in pictures])

    def test_beside_a_tensor(self, infer):
        left, right = np.full((1, 8, 8, 3), 7, np.uint8), encode(photograph().reduce(8))
        both = infer("picture_pair", {"left": left, "right": files(right)})["both"]
        assert_within_2_levels(both, np.concatenate([left, [stretched(right, 8, 8)]], axis=2))

    def test_one_that_is_cut_short(self, infer):
        assert_refused(Status.INVALID, ["'x'", "PNG"], infer, "byte_picture", {"x": files(encode(photograph())[:999])})

    def test_a_float_input_must_be_told_their_scale(self, infer):
        picture = files(encode(photograph().reduce(8)))
        assert_refused(Status.INVALID, ["'x'", "imagenet"], infer, "float_picture", {"x": picture})

    def test_one_with_too_many_pixels(self, infer):
        picture = files(encode(photograph(), "JPEG", quality=5))
        assert_refused(Status.TOO_LARGE, ["--max-pixels"], infer, "byte_picture", {"x": picture}, LIMITS)


class TestBadInput:
    @pytest.fixture(autouse=True)
    def _the_next_request_is_unharmed(self, infer):
        yield
        x = noise(2, 3)
        assert_same(infer("scores", {"x": x}), {"y": x})

    @forms()
    @pytest.mark.parametrize("shape", [(1, 4), (2, 2), (1, 2, 2)], ids=str)
    def test_a_wrong_shape(self, infer, shape):
        assert_refused(Status.INVALID, ["'x'", "3]"], infer, "scores", {"x": noise(*shape)})

    @forms(lambda form: form.describes_tensors)
    def test_a_wrong_data_type(self, infer):
        assert_refused(Status.INVALID, ["'x'", "INT32", "FP32"], infer, "scores", {"x": np.int32([[1, 2, 3]])})

    @forms(lambda form: not form.describes_tensors)
    def test_values_of_a_wrong_kind(self, infer):
        assert_refused(Status.INVALID, ["'x'", "FP32"], infer, "scores", {"x": np.array([[True, False, True]])})

    @forms(lambda form: form.describes_tensors)
    def test_more_data_than_the_shape_holds(self, infer):
        assert_refused(Status.INVALID, ["expected"], infer, "scores", [Input("x", noise(1, 4), [1, 3])])

    @forms(lambda form: form.describes_tensors and form is not tfserving.GrpcTyped)  # Its last value repeats.
    def test_less_data_than_the_shape_holds(self, infer):
        assert_refused(Status.INVALID, ["expected"], infer, "scores", [Input("x", noise(1, 2), [1, 3])])

    @forms(lambda form: form.describes_tensors)
    @pytest.mark.parametrize(
        ("shape", "phrase"), [([1, -3], "negative"), ([1, 2**62, 4], "overflows"), ([1] * 40, "32")], ids=str
    )
    def test_an_impossible_shape(self, infer, shape, phrase):
        assert_refused(Status.INVALID, [phrase], infer, "scores", [Input("x", noise(1, 1), shape)])

    @forms()
    def test_a_missing_input(self, infer):
        assert_refused(Status.INVALID, ["'b'"], infer, "sum_and_difference", {"a": PAIR["a"]})

    @forms(lambda form: form.has_names)
    def test_an_unknown_model(self, infer):
        assert_refused(Status.NOT_FOUND, ["'other'", "'scores'"], infer, "scores", {"x": noise(1, 3)}, called="other")

    @forms()
    def test_a_request_over_the_limit(self, infer):
        too_large = {"x": noise(1, 17 * KIB)}
        assert_refused(Status.TOO_LARGE, ["64 KiB", "--max-request-size"], infer, "identity_FP32", too_large, LIMITS)
        x = noise(1, KIB)
        assert_same(infer("identity_FP32", {"x": x}, LIMITS), {"y": x})


@forms()
def test_a_request_gives_back_its_room_before_its_reply_leaves(form, models):
    """The sizes grow until one is too large, so the last that fit would not fit twice."""
    model = "identity_FP32"
    with (
        form.start(models[model], "--max-buffered-size=256KiB") as server,
        closing(form(server)) as client,
        workers_last(server),
    ):

        def refusal_of(x):
            try:
                client.infer(model, [x], OUTPUTS[model])
            except RefusedError as refusal:
                return refusal.message
            return ""

        for count in np.geomspace(2 * KIB, 64 * KIB, 16, dtype=int).tolist():
            good = Input("x", noise(1, count))
            bad = Input("x", good.values, [1, count - 1]) if form.describes_tensors else Input("x", good.values > 0)
            if message := refusal_of(good):
                break
            fitting = good
            assert not refusal_of(good)
            assert_mentions(refusal_of(bad), "'x'" if form.has_names else "input", "expected")
            assert not refusal_of(good)
        assert_mentions(message, "--max-buffered-size")
        assert not refusal_of(fitting)
