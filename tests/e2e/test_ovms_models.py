"""What each of config.json's keys does to a model, against NumPy and OpenCV."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from harness import assert_mentions
from harness.models import EXPORTED
from harness.ovms import infer, inputs_of, ovms, sample, write_config, write_model
from harness.pictures import encode, files, photograph
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from tritonclient.utils import InferenceServerException

MIX, DENSE = sample(2, 3, 1, 1), sample(12, 2)
MEAN, SCALE = [120.0, 110.0, 100.0], [58.0, 57.0, 56.0]

GRAPHS = {
    "picture": "(float[1, 3, 12, 16] x) => (float[1, 3, 12, 16] y) { y = Abs(x) }",
    "grey": "(float[1, 1, 12, 16] x) => (float[1, 1, 12, 16] y) { y = Abs(x) }",
    "conv": "(float[1, 3, 4, 4] x) => (float[1, 2, 4, 4] y) { y = Conv(x, mix) }",
    "flat": "(float[1, 3, 2, 2] x) => (float[1, 2] y) { row = Flatten(x)  y = MatMul(row, dense) }",
    "pair": "(float[1, 2] a, float[1, 2] b) => (float[1, 2] y) { y = Sub(a, b) }",
    "relative": "(float[1, 2] x) => (float[1, 2] y) { top = ReduceMax(x)  y = Div(x, top) }",
    "one_row": """(float[1, 3, 2, 2] x) => (float[1, 2] y) <int64[2] shape = {1, -1}>
        { row = Reshape(x, shape)  size = Abs(row)  y = MatMul(size, dense) }""",
    "crop": "(float[1, 4] x) => (float[1, 2] y) <int64[4] pads = {0, -1, 0, -1}> { y = Pad(x, pads) }",
    "text": "(uint8[1, 4] x) => (uint8[1, 4] rows, uint8[1, 4] echo_string) { rows = Abs(x)  echo_string = Abs(x) }",
}
NHWC = {"layout": "NHWC:NCHW"}
MODELS = {
    "plain": ("conv", {}),
    "batch_3": ("conv", {"batch_size": 3}),
    "batch_range": ("conv", {"batch_size": "2:4"}),
    "batch_free": ("conv", {"batch_size": "-1", "nireq": 1}),
    "batch_auto": ("conv", {"batch_size": "auto"}),
    "batch_second": ("pair", {"batch_size": 5, "layout": {"a": "CN", "b": "CN"}}),
    "relative": ("relative", {"batch_size": "auto"}),
    "shaped": ("conv", {"shape": "(2,3,2:6,-1)"}),
    "auto": ("conv", {"shape": "auto"}),
    "auto_flat": ("flat", {"shape": {"x": "auto"}}),
    "free_flat": ("flat", {"shape": "(-1,3,-1,-1)"}),
    "one_row_free": ("one_row", {"batch_size": "-1"}),
    "one_row_range": ("one_row", {"batch_size": "1:8"}),
    "auto_pair": ("pair", {"shape": "auto"}),
    "auto_crop": ("crop", {"shape": "auto"}),
    "auto_text": ("text", {"shape": "auto"}),
    "ranged_text": ("text", {"shape": "(1:2,3:6)"}),
    "transposed": ("conv", {"layout": {"x": "NHWC:NCHW", "y": "NHWC:NCHW"}, "shape": "(1,5,6,3)"}),
    "normalised": (
        "picture",
        NHWC | {"color_format": "RGB:BGR", "precision": "uint8:fp32", "mean": str(MEAN), "scale": SCALE},
    ),
    "to_grey": ("grey", NHWC | {"color_format": "GRAY:BGR"}),
    "pictures": ("picture", NHWC | {"batch_size": "-1"}),
    "ranged_pictures": ("picture", NHWC | {"shape": "(1:2,10:20,30:40,3)"}),
    "auto_pictures": ("picture", NHWC | {"shape": "auto"}),
    "mapped": ("pair", {"shape": {"left": "(3,2)"}}),
    "with_yaml": ("conv", NHWC),
    "tuned": ("conv", {"target_device": "AUTO", "plugin_config": {"NUM_STREAMS": 1, "ENABLE_CPU_PINNING": False}}),
}
FAULTY = {
    "bad_property": ("conv", {"plugin_config": {"WARP": "9"}}, ["WARP"]),
    "bad_device": ("conv", {"target_device": "NPU.7"}, ["'NPU.7'", "--device cpu"]),
    "cuda": ("conv", {"target_device": "cuda"}, ["onnxruntime", "--device cpu"]),
    "bad_shape": ("conv", {"shape": "(1,4,4,4)"}, ["cannot take the sizes", "'x' as [1,4,4,4]", "at Convolution"]),
    "bad_name": ("conv", {"shape": {"z": "auto"}}, ["'z'", "inputs are 'x'"]),
    "bad_layout": ("conv", {"layout": "NC"}, ["input 'x'", "layout 'NC' does not fit"]),
    "unnamed": ("pair", {"shape": "(2,2)"}, ["must name its input", "'a', 'b'"]),
    "no_channels": ("conv", {"mean": "[1,2,3]"}, ["needs a layout with C"]),
}
EXPORTS = {"ir": ["model.xml", "model.bin"], "paddle": ["model.pdmodel", "model.pdiparams"], "tflite": ["model.tflite"]}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("ovms")
    for name, (graph, *_) in (MODELS | FAULTY).items():
        write_model(root / name / "1", GRAPHS[graph], mix=MIX, dense=DENSE)
    mapping = {"inputs": {"a": "left", "c": "absent"}, "outputs": {"y": "difference"}}
    (root / "mapped/1/mapping_config.json").write_text(json.dumps(mapping))
    (root / "with_yaml/portico.yaml").write_text("inputs: {x: {shape: auto, image: unit}}")
    shutil.copytree(EXPORTED / "saved_model", root / "saved_model/1")
    for name, parts in EXPORTS.items():
        (root / name / "1").mkdir(parents=True)
        for part in parts:
            shutil.copy(EXPORTED / part, root / name / "1")

    models = {name: keys for name, (_, keys, *_) in (MODELS | FAULTY).items()}
    models |= {name: {"batch_size": "auto"} for name in [*EXPORTS, "saved_model"]}
    with ovms("--config_path", write_config(root, models)) as server:
        yield server


def mixed(x):
    return np.einsum("oc,nchw->nohw", MIX[:, :, 0, 0], x)


def assert_mixes(server, model, *shape):
    x = sample(*shape)
    assert_allclose(infer(server, model, x=x)["y"], mixed(x), atol=1e-5, strict=True)


def refusal(server, model, **inputs):
    with pytest.raises(InferenceServerException) as caught:
        infer(server, model, **inputs)
    assert caught.value.status() == "StatusCode.INVALID_ARGUMENT"
    return caught.value.message()


@pytest.mark.parametrize(
    ("model", "declared", "taken", "refused"),
    [
        ("plain", [1, 3, 4, 4], [(1, 3, 4, 4)], (2, 3, 4, 4)),
        ("tuned", [1, 3, 4, 4], [(1, 3, 4, 4)], (2, 3, 4, 4)),
        ("batch_3", [3, 3, 4, 4], [(3, 3, 4, 4)], (1, 3, 4, 4)),
        ("batch_range", [-1, 3, 4, 4], [(2, 3, 4, 4), (4, 3, 4, 4)], (5, 3, 4, 4)),
        ("batch_free", [-1, 3, 4, 4], [(1, 3, 4, 4), (9, 3, 4, 4)], (1, 3, 4, 5)),
        ("batch_auto", [-1, 3, 4, 4], [(7, 3, 4, 4), (1, 3, 4, 4)], (1, 3, 4, 5)),
        ("shaped", [2, 3, -1, -1], [(2, 3, 2, 50), (2, 3, 6, 1)], (2, 3, 7, 1)),
        ("auto", [-1, 3, -1, -1], [(2, 3, 9, 5), (1, 3, 1, 30)], (1, 4, 4, 4)),
    ],
)
def test_sizes(server, model, declared, taken, refused):
    assert inputs_of(server, model) == {"x": ("FP32", declared)}
    assert_mentions(refusal(server, model, x=sample(*refused)), "input 'x'", str(list(refused)))
    for shape in taken:
        assert_mixes(server, model, *shape)


def test_the_layout_says_which_axis_is_the_batch(server):
    assert inputs_of(server, "batch_second") == {"a": ("FP32", [1, 5]), "b": ("FP32", [1, 5])}


@pytest.mark.parametrize("model", ["auto_flat", "free_flat"])
def test_sizes_that_the_weights_do_not_fit_are_refused(server, model):
    for shape in [(2, 3, 2, 2), (1, 3, 4, 1)]:
        assert_mentions(refusal(server, model, x=sample(2, 3, 1, 1)), "input 'x' of shape [2, 3, 1, 1]")
        x = sample(*shape)
        assert_allclose(infer(server, model, x=x)["y"], x.reshape(-1, 12) @ DENSE, atol=1e-5)


@pytest.mark.parametrize("model", ["one_row_free", "one_row_range"])
def test_a_batch_that_a_graph_made_for_one_row_cannot_take_is_refused(server, model):
    assert_mentions(refusal(server, model, x=sample(2, 3, 2, 2)), "input 'x' of shape [2, 3, 2, 2]", "MatMul")
    x = sample(1, 3, 2, 2)
    assert_allclose(infer(server, model, x=x)["y"], np.abs(x).reshape(1, 12) @ DENSE, atol=1e-5)


def test_a_model_that_needs_fixed_sizes_is_compiled_for_each(server):
    for width in [4, 9, 3, 9]:
        x = sample(2, width)
        assert_array_equal(infer(server, "auto_crop", x=x)["y"], x[:, 1:-1])
    assert_mentions(refusal(server, "auto_crop", x=sample(2, 1)), "cannot crop 2 elements from an axis of 1")
    assert_mentions(server.log, "model 'auto_crop': a request with new sizes waits for the model to compile")


def test_the_log_says_once_where_ovms_would_use_bf16(server):
    has_bf16 = "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    assert server.log.count("model 'plain': it runs in FP32, where OVMS would use BF16") == has_bf16


def test_an_unnamed_auto_covers_every_input(server):
    a, b = sample(3, 5), sample(1, 5)
    assert_mentions(refusal(server, "auto_pair", a=a, b=sample(3, 4)), "input 'b' of shape [3, 4]")
    assert_array_equal(infer(server, "auto_pair", a=a, b=b)["y"], a - b)


@pytest.mark.concurrency
def test_callers_who_alternate_sizes_get_their_own_answers(server):
    """Enough of them that shapes are compiled and evicted meanwhile."""

    def call(turn):
        assert_mixes(server, "auto", 1 + turn % 2, 3, 2 + turn // 100, 3)
        x = sample(1 + turn % 3, 2) + 2 + turn
        assert_allclose(infer(server, "relative", x=x)["y"], x / x.max(), rtol=1e-6)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(call, range(400)))


def test_padded_text_takes_its_width_from_the_request(server):
    for texts in [files(b"a", b"a longer one"), files(b"hello")]:
        outputs = infer(server, "auto_text", x=texts)
        assert outputs["rows"].shape == (len(texts), max(map(len, texts)) + 1)
        assert_array_equal(outputs["echo_string"], texts)
    assert infer(server, "ranged_text", x=files(b"a"))["rows"].tolist() == [[97, 0, 0]]
    assert_mentions(refusal(server, "ranged_text", x=files(b"1234567")), "at most 6")
    assert_mentions(refusal(server, "ranged_text", x=files(b"a", b"b", b"c")), "from 1 to 2")


@pytest.mark.parametrize("protocol", [tritonclient.grpc, tritonclient.http], ids=["grpc", "http"])
def test_layouts_of_inputs_and_outputs(server, protocol):
    x = sample(1, 5, 6, 3)
    expected = mixed(x.transpose(0, 3, 1, 2)).transpose(0, 2, 3, 1)
    assert_allclose(infer(server, "transposed", protocol, x=x)["y"], expected, atol=1e-5, strict=True)


def test_colour_type_mean_and_scale_in_that_order(server):
    assert inputs_of(server, "normalised") == {"x": ("UINT8", [1, 12, 16, 3])}
    picture = photograph().resize((16, 12))
    rgb = np.asarray(picture)[None]
    expected = np.abs((rgb - np.array(MEAN)) / SCALE).transpose(0, 3, 1, 2)
    for x in [np.ascontiguousarray(rgb[..., ::-1]), files(encode(picture))]:
        assert_allclose(infer(server, "normalised", x=x)["y"], expected, atol=1e-5)


def test_colour_to_grey(server):
    bgr = np.abs(sample(1, 12, 16, 3)) * 255
    assert_allclose(infer(server, "to_grey", x=bgr)["y"][0, 0], cv2.cvtColor(bgr[0], cv2.COLOR_BGR2GRAY), atol=0.01)


def as_opencv(file, width, height):
    decoded = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_UNCHANGED)
    return cv2.resize(np.float32(decoded), (width, height)).transpose(2, 0, 1)


@pytest.mark.parametrize("protocol", [tritonclient.grpc, tritonclient.http], ids=["grpc", "http"])
def test_pictures_are_bgr_unscaled_stretched_and_not_turned(server, protocol):
    exif = Image.Exif()
    exif[0x0112] = 6
    sent = [encode(photograph()), encode(photograph("coffee"), "JPEG", exif=exif), encode(photograph().resize((7, 5)))]
    expected = [as_opencv(file, 16, 12) for file in sent]
    assert_allclose(infer(server, "pictures", protocol, x=files(*sent))["y"], expected, atol=1)


def test_the_first_picture_settles_free_sides(server):
    sent = [encode(photograph().resize(size)) for size in [(50, 15), (33, 33)]]
    expected = [as_opencv(file, 40, 15) for file in sent]
    assert_allclose(infer(server, "ranged_pictures", x=files(*sent))["y"], expected, atol=1)


def test_under_auto_pictures_are_resized_to_the_models_own_size(server):
    sent = [encode(photograph().resize(size)) for size in [(50, 15), (33, 33)]]
    expected = [as_opencv(file, 16, 12) for file in sent]
    assert_allclose(infer(server, "auto_pictures", x=files(*sent))["y"], expected, atol=1)
    assert infer(server, "auto_pictures", x=sample(1, 5, 7, 3))["y"].shape == (1, 3, 5, 7)


def test_mapped_names(server):
    left, b = sample(3, 2), sample(1, 2)
    assert_array_equal(infer(server, "mapped", left=left, b=b)["difference"], left - b)
    assert_mentions(server.log, "no input is renamed to 'absent', since there is no input 'c'")


def test_portico_yaml_applies_on_top(server):
    picture = photograph().resize((7, 5))
    expected = mixed(np.asarray(picture).transpose(2, 0, 1)[None] / 255)
    assert_allclose(infer(server, "with_yaml", x=files(encode(picture)))["y"], expected, atol=1e-5)


@pytest.mark.parametrize(("model", "record"), [("ir", "tensorflow"), ("saved_model", "tensorflow"), ("paddle",) * 2])
def test_each_format(server, model, record):
    recorded = json.loads((EXPORTED / f"{record}.json").read_text())
    outputs = infer(server, model, **{name: np.float32(rows) for name, rows in recorded["inputs"].items()})
    assert outputs.keys() == recorded["outputs"].keys()
    for name, rows in recorded["outputs"].items():
        assert_allclose(outputs[name], rows, atol=1e-5)


def test_tflite_goes_by_its_tensors_names(server):
    recorded = json.loads((EXPORTED / "tensorflow.json").read_text())
    inputs = {f"serving_default_{name}:0": np.float32(rows) for name, rows in recorded["inputs"].items()}
    outputs = infer(server, "tflite", **inputs)
    for rows in recorded["outputs"].values():
        assert any(np.shape(rows) == got.shape and np.allclose(got, rows, atol=1e-5) for got in outputs.values())


@pytest.mark.parametrize("model", FAULTY)
def test_a_faulty_model_fails_alone(http, model):
    (version,) = http.get("/v1/config").json[model]["model_version_status"]
    assert (version["state"], version["status"]["error_code"]) == ("LOADING", "UNKNOWN")
    assert_mentions(version["status"]["error_message"], *FAULTY[model][2])
    assert http.get("/v2/health/ready").status == 200
