"""The protocol, command line and picture settings of the server that came with MindSpore in 2020."""

import io
import json
import subprocess
from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import zoo
from harness import PATIENCE, assert_mentions
from harness.clients import Status, refused
from harness.mindspore import PositionalGrpc, PositionalRest
from harness.mindspore_messages import tensor
from harness.pictures import assert_within_2_levels, encode, photograph, stretched
from harness.program import BINARY, Server, run
from harness.tensors import assert_same
from PIL import ExifTags, Image, ImageOps

MIXED = """(int32[N, 2] before, uint8[N, 8, 8, 3] picture, float after)
    => (uint8[N, 8, 8, 3] same, float negated, int32[N, 2] doubled) {
    same = Identity(picture)  negated = Neg(after)  doubled = Add(before, before) }"""
BEFORE, AFTER = np.int32([[1, 2], [3, 4]]), np.float32(0.5)
FILES = [encode(photograph(name)) for name in ("chelsea", "coffee")]


@contextmanager
def ms_serving(file, *flags):
    own = ("--model_path", file.parent, f"--model_name={file.name}", "--rest_api_port=0", "--host=127.0.0.1")
    with Server(*own, *flags, command="ms_serving") as server:
        grpc_port = SimpleNamespace(address=f"{server.host}:{server.ports[1]}")
        with closing(PositionalGrpc(grpc_port)) as rpc, closing(PositionalRest(server)) as rest:
            yield SimpleNamespace(server=server, rpc=rpc, rest=rest)


def save(folder, graph):
    onnx.save(zoo.parse(graph), folder / "net.onnx")
    return folder / "net.onnx"


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    with ms_serving(save(tmp_path_factory.mktemp("mixed"), MIXED), "--device_id=3") as served:
        yield served


def test_pictures_go_to_their_index_and_tensors_fill_the_rest(mixed):
    same, negated, doubled = mixed.rpc.predict(BEFORE, AFTER, images=[{"images": FILES, "input_index": 1}])
    assert_within_2_levels(same, [stretched(file, 8, 8) for file in FILES])
    assert_same({"negated": negated, "doubled": doubled}, {"negated": -AFTER, "doubled": 2 * BEFORE})


def test_test_and_an_empty_request_run_nothing(mixed):
    assert mixed.rpc.predict(BEFORE, method="Test") == mixed.rpc.predict() == []


@pytest.mark.parametrize(
    ("values", "indices", "phrase"),
    [
        ([BEFORE], [1], "input 'after' is missing"),
        ([BEFORE, AFTER, AFTER], [1], "more inputs than the model's 3"),
        ([BEFORE, AFTER], [3], "input_index is 3"),
        ([BEFORE, AFTER], [1, 1], "two entries of images"),
        ([AFTER], [0, 1], "input 'before' has data type BYTES"),
        ([tensor(BEFORE, dtype=77), AFTER], [1], "input 'before': its data type is 77"),
        ([tensor(BEFORE, data=b"1"), AFTER], [1], "input 'before': got 1 bytes, expected 16"),
    ],
)
def test_bad_grpc_input(mixed, values, indices, phrase):
    with refused(Status.INVALID, "model 'net'", phrase):
        mixed.rpc.predict(*values, images=[{"images": FILES, "input_index": index} for index in indices])


@pytest.mark.parametrize("path", ["/", "/predict", "/model/a:b", "/any/path/at/all?x=1"])
def test_rest_answers_on_any_path_under_the_key_asked_with(mixed, path):
    black = np.zeros((1, 8, 8, 3), int)
    flat = mixed.rest.post(path, {"data": [[1, 2, 3, 4], black.ravel().tolist(), [2]]})
    assert flat == {"data": [[0] * 192, [-2], [2, 4, 6, 8]]}
    for scalar in (2.5, [2.5]):
        nested = mixed.rest.post(path, {"tensor": [BEFORE.tolist(), black.tolist(), scalar]})
        assert nested == {"tensor": [black.tolist(), -2.5, [[2, 4], [6, 8]]]}


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        (b"{", "not valid JSON"),
        ({}, 'neither "data" nor "tensor"'),
        ({"data": [], "tensor": []}, "give one of them"),
        ({"data": [[1, 2, 3]]}, "3 elements, which do not fill the shape [-1, 2]"),
        ({"data": [[[1, 2]]]}, "expected a flat list"),
        ({"tensor": [[[1, 2]]]}, "input 'picture' is missing"),
        ({"tensor": [1, 2, 3, 4]}, "more inputs"),
        ({"tensor": [[[1, 2.5]]]}, "input 'before'"),
    ],
)
def test_rest_errors_have_status_200(mixed, body, phrase):
    assert phrase in mixed.rest.post("/", body)["error_message"]


def test_other_routes_still_answer(mixed):
    assert mixed.rest.connection.get("/v2/models/net").json["name"] == "net"
    assert mixed.rest.connection.get("/nothing").status == 404
    assert "--device_id has no effect" in mixed.server.log


def test_serve_answers_if_it_has_one_model(models):
    with Server(models["identity_FP32"]) as server, closing(PositionalRest(server)) as rest:
        assert rest.post("/", {"tensor": [[[1.5]]]}) == {"tensor": [[[1.5]]]}
        assert "does not settle the shape [-1, -1]" in rest.post("/", {"data": [[1.5]]})["error_message"]
        assert rest.connection.post("/predict", b"{}").status == 404


def test_serve_says_what_to_do_if_it_has_several(connect):
    with refused(Status.INVALID, "names no model", "portico ms_serving"):
        connect(PositionalGrpc).predict(AFTER)
    assert "names no model" in connect(PositionalRest).post("/", {"data": [[1]]})["error_message"]


def test_strings_keep_their_place_among_the_outputs(models):
    with ms_serving(models["iris_named"]) as served:
        labels, probabilities = served.rpc.predict(np.float32([[5.1, 3.5, 1.4, 0.2]]))
    assert (labels.tolist(), probabilities.argmax()) == ([b"setosa"], 0)


def test_the_command_line(tmp_path):
    (tmp_path / "ms_serving").symlink_to(BINARY)
    linked = subprocess.run([tmp_path / "ms_serving"], capture_output=True, text=True, timeout=PATIENCE)
    assert (linked.returncode, "--model_path is required" in linked.stderr) == (2, True)

    flags = ("ms_serving", "--host=127.0.0.1", "--model_path", tmp_path, "--model_name=net.onnx")
    assert "must differ" in run(*flags, "--port=5501").stderr
    missing = run(*flags, "--port=0", "--rest_api_port=0")
    assert (missing.returncode, "net.onnx" in missing.stderr) == (1, True)


RESIZE = {"op_name": "resize", "out_width": 12, "out_height": 6}
CROP = {"op_name": "crop", "crop_type": "centre", "crop_width": 200, "crop_height": 120}
CROP |= {"out_width": 10, "out_height": 10}
OFFSET_CROP = CROP | {"crop_type": "offset", "crop_left": 30, "crop_top": 50, "crop_right": 129, "crop_bottom": 249}


def with_dvpp(folder, process, pixel_format="YUV420SP"):
    step = {"input": {"index": 0}, "dvpp_process": process}
    step |= {"decode_para": {"out_pixel_format": pixel_format}} if pixel_format else {}
    (folder / "net_dvpp_config.json").write_text(json.dumps({"preprocess": [step]}))
    return save(folder, "(float[N, H, W, 3] x) => (float[N, H, W, 3] y) { y = Identity(x) }")


def decoded(rpc):
    return rpc.predict(images=[{"images": FILES[:1]}])[0][0]


def test_a_dvpp_resize_sets_the_size(tmp_path):
    with ms_serving(with_dvpp(tmp_path, RESIZE, pixel_format=None)) as served:
        assert_within_2_levels(decoded(served.rpc), stretched(FILES[0], 12, 6))
    with ms_serving(with_dvpp(tmp_path, RESIZE), "--image=unit") as served:
        assert_within_2_levels(decoded(served.rpc) * 255, stretched(FILES[0], 12, 6))


@pytest.mark.parametrize("orientation", [1, 3, 6])
@pytest.mark.parametrize(
    ("process", "box_in"),
    [
        (
            CROP,
            lambda width, height: ((width - 200) // 2, (height - 120) // 2, (width + 200) // 2, (height + 120) // 2),
        ),
        (OFFSET_CROP, lambda width, height: (30, 50, 130, 250)),
        (OFFSET_CROP | {"out_width": 100, "out_height": 200}, lambda width, height: (30, 50, 130, 250)),
    ],
)
def test_a_dvpp_crop_joins_the_settings_of_a_folder(tmp_path, process, box_in, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    file = io.BytesIO()
    Image.open(io.BytesIO(FILES[0])).save(file, "PNG", exif=exif)
    upright = ImageOps.exif_transpose(Image.open(file))
    size = process["out_width"], process["out_height"]
    expected = np.asarray(upright.resize(size, Image.Resampling.BILINEAR, box_in(*upright.size)))

    with_dvpp(tmp_path, process)
    (tmp_path / "portico.yaml").write_text("inputs: {x: {image: {color: bgr}}}")
    with Server(tmp_path) as server, closing(PositionalGrpc(server)) as rpc:
        assert_within_2_levels(rpc.predict(images=[{"images": [file.getvalue()]}])[0][0], expected[..., ::-1])


def test_a_picture_smaller_than_the_dvpp_crop_is_refused(tmp_path):
    model = with_dvpp(tmp_path, CROP | {"crop_height": 301}, pixel_format=None)
    with ms_serving(model) as served, refused(Status.INVALID, "451 x 300", "200 x 301"):
        decoded(served.rpc)


@pytest.mark.parametrize(
    ("process", "phrase"),
    [
        (RESIZE, "'YUV420SP', which only a model compiled for Ascend takes"),
        (CROP | {"op_name": "crop_and_paste"}, "crop_and_paste"),
        (OFFSET_CROP | {"crop_right": 29}, "crop_right"),
        (RESIZE | {"out_width": 0}, "out_width"),
    ],
)
def test_what_only_ascend_does_is_refused_by_name_and_tensors_still_work(tmp_path, process, phrase):
    with ms_serving(with_dvpp(tmp_path, process)) as served:
        with refused(Status.INVALID, "net_dvpp_config.json", phrase, "--image"):
            decoded(served.rpc)
        assert served.rpc.predict(np.ones((1, 1, 1, 3), np.float32))[0].sum() == 3
        assert_mentions(served.server.log, phrase)
