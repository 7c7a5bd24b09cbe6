"""A detector answers pictures with boxes. The graphs have the tensors and metadata of Ultralytics' exports."""

import base64
import io
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import cv2
import numpy as np
import onnx
import pytest
import zoo
from harness import assert_mentions, mindspore, tfserving
from harness.clients import RefusedError, RestBinary, Status, refused
from harness.detectors import SIDE, locator, with_names
from harness.messages import grpc_request
from harness.models import reference
from harness.pictures import curl, encode, files
from harness.program import Server, run
from PIL import ExifTags, Image, ImageDraw, ImageOps

NAMES = ["red", 'green "leaf"', "blue"]
OUTPUTS = {"boxes", "scores", "classes", "labels", "image_indices"}


def grid(rows, names=NAMES):
    """Each cell of 8 pixels proposes a box of its own, scored for each channel that is bright there."""
    random = np.random.default_rng(1)
    centres = np.mgrid[4:SIDE:8, 4:SIDE:8][::-1].reshape(2, -1)
    graph = f"""(float[{rows}, 3, {SIDE}, {SIDE}] images) => (float[{rows}, 7, 256] output0)
        <float limit = {{0.75}}, float zero = {{0}}, int64[3] flat = {{0, 3, 256}}, int64[1] axis = {{1}}> {{
        cells = AveragePool<kernel_shape = [8, 8], strides = [8, 8]>(images)  levels = Reshape(cells, flat)
        bright = Greater(levels, limit)  scores = Where(bright, weights, zero)
        any = ReduceSum(scores, axis)  none = Mul(any, zero)  places = Add(none, proposals)
        output0 = Concat<axis = 1>(places, scores) }}"""
    proposals = np.float32([*centres, *random.uniform(40, 70, (2, 256))])
    model = zoo.parse(graph, proposals=proposals, weights=random.random((3, 256), np.float32))
    return with_names(model, names) if names else model


def echo(number):
    """Its candidates are whatever it is sent."""
    return zoo.parse(f"({number}[N, rows, count] x) => ({number}[N, rows, count] output0) {{ output0 = Identity(x) }}")


def make_folder(path, model, settings):
    path.mkdir()
    onnx.save(model, path / "model.onnx")
    (path / "portico.yaml").write_text(settings)
    return path


FITS = {"letterbox": "yolo", "stretch": "unit", "crop": "{preset: unit, fit: crop, short_side: 144}"}
YOLO = "inputs: {images: {image: yolo}}\n"
CROPS = """
pipeline:
  inputs: [picture]
  steps:
    page: {builtin: decode_image, inputs: picture}
    find: {model: letterbox, inputs: picture}
    cut: {builtin: crop, inputs: {image: page}, each: {box: find.boxes}}
  outputs: {crops: cut, labels: find.labels}
"""
LOOSE = """
import numpy as np
import triton_python_backend_utils as pb_utils

GIVEN = [None, np.ones((1, 5, 2), "f8"), np.ones((5, 2), "f4"), np.array(1, "f4"), np.ones((1, 5, 2), "f2")]

class TritonPythonModel:
    @staticmethod
    def auto_complete_config(config):
        config.add_input({"name": "x", "data_type": "TYPE_INT64", "dims": [1]})
        config.add_output({"name": "y", "data_type": "TYPE_FP32", "dims": [1, 5, -1]})
        return config

    def execute(self, requests):
        given = [GIVEN[request.inputs()[0].as_numpy()[0]] for request in requests]
        return [pb_utils.InferenceResponse([] if y is None else [pb_utils.Tensor("y", y)]) for y in given]
"""
READS_LOOSE = """
pipeline:
  inputs: [x]
  steps:
    give: {model: loose, inputs: x}
    read: {builtin: ctc_decode, inputs: give.y, options: {labels: [a]}}
  outputs: {text: read.text}
"""
STRICT = {"min_score": 0.5, "iou": 0.3, "max_boxes": 4}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("detect")
    make_folder(root / "stock", grid(1), YOLO)
    make_folder(root / "batched", grid("N"), YOLO)
    make_folder(root / "vino", grid(1), YOLO + "engine: openvino")
    make_folder(root / "strict", grid(1), YOLO + f"outputs: {{output0: {{labels: [a, b, c], detect: {STRICT}}}}}")
    make_folder(root / "nameless", grid(1, names=None), YOLO + "outputs: {output0: {detect: yolov8}}")
    make_folder(root / "plain", grid(1), "")
    make_folder(root / "pose", grid(1, names=["person"]), YOLO)
    for number in ("float", "float16"):
        make_folder(root / number, echo(number), "outputs: {output0: {detect: yolov8, labels: [a, b]}}")
    (root / "crops").mkdir()
    (root / "crops/portico.yaml").write_text(CROPS)
    for fit, image in FITS.items():
        make_folder(root / fit, locator(), f"inputs: {{images: {{image: {image}}}}}")
    return root


@pytest.fixture(scope="module")
def server(root):
    with Server(root) as server:
        yield server


@pytest.fixture
def rest(connect):
    return connect(RestBinary)


def photographed(upright, orientation=1):
    """A JPEG that shows `upright` once its EXIF orientation is applied."""
    turn = Image.Transpose
    undo = {2: turn.FLIP_LEFT_RIGHT, 3: turn.ROTATE_180, 4: turn.FLIP_TOP_BOTTOM, 5: turn.TRANSPOSE}
    undo |= {6: turn.ROTATE_90, 7: turn.TRANSVERSE, 8: turn.ROTATE_270}
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = upright.transpose(undo[orientation]) if orientation in undo else upright
    return encode(stored, "JPEG", exif=exif, quality=95, subsampling=0)


def scene(width, height):
    picture = Image.new("RGB", (width, height))
    blocks = {"#f00": (0, 0, 0.4, 0.6), "#0f0": (0.5, 0.1, 0.9, 0.5), "#0ff": (0.3, 0.65, 1, 1)}
    for colour, shares in blocks.items():
        ImageDraw.Draw(picture).rectangle(list(np.multiply(shares, [width, height] * 2)), colour)
    return picture


WIDE, TALL, DARK = photographed(scene(500, 281)), photographed(scene(333, 701), 6), encode(Image.new("RGB", (40, 30)))


def letterbox(file):
    """The model's input, and the function that takes boxes back to the picture."""
    picture = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert("RGB"))
    own = np.array(picture.shape[1::-1])
    size = np.round(own * SIDE / own.max()).astype(int)
    left, top = start = (SIDE - size) // 2
    canvas = np.full((SIDE, SIDE, 3), 114, np.float32)
    canvas[top : top + size[1], left : left + size[0]] = cv2.resize(picture, size)

    def restore(boxes):
        return np.clip((boxes.reshape(-1, 2, 2) - start) * own / size, 0, own).reshape(-1, 4)

    return canvas.transpose(2, 0, 1)[None] / 255, restore


def suppress(output, min_score=0.25, iou=0.7, max_boxes=300):
    centres, sizes, scores = np.split(output[0].T, [2, 4], axis=1)
    boxes, classes, scores = np.hstack([centres - sizes / 2, centres + sizes / 2]), scores.argmax(1), scores.max(1)
    kept = []
    for at in np.argsort(-scores, kind="stable"):
        rivals = [other for other in kept if classes[other] == classes[at]]
        overlap = np.minimum(boxes[rivals, 2:], boxes[at, 2:]) - np.maximum(boxes[rivals, :2], boxes[at, :2])
        shared = overlap.clip(0).prod(1)
        if scores[at] >= min_score and all(shared / (sizes[rivals].prod(1) + sizes[at].prod() - shared) <= iou):
            kept.append(at)
    kept = kept[:max_boxes]
    return boxes[kept], scores[kept], classes[kept]


@pytest.fixture(scope="module")
def assert_found(root):
    network = reference(root / "stock/model.onnx")

    def check(reply, pictures, names=NAMES, **settings):
        assert reply.keys() == OUTPUTS
        indices = []
        for index, file in enumerate(pictures):
            tensor, restore = letterbox(file)
            boxes, scores, classes = suppress(network({"images": tensor})["output0"], **settings)
            assert (len(boxes) == 0) == (file is DARK)
            own = reply["image_indices"] == index
            np.testing.assert_allclose(reply["boxes"][own], restore(boxes), atol=0.01)
            np.testing.assert_allclose(reply["scores"][own], scores, atol=1e-6)
            assert reply["classes"][own].tolist() == classes.tolist()
            assert reply["labels"][own].tolist() == [names[at].encode() for at in classes]
            indices += [index] * len(boxes)
        assert reply["image_indices"].tolist() == indices

    return check


class TestBoxes:
    @pytest.mark.parametrize("orientation", range(1, 9))
    @pytest.mark.parametrize("size", [(500, 281), (333, 701), (90, 61)])
    def test_they_agree_with_numpy(self, rest, assert_found, size, orientation):
        file = photographed(scene(*size), orientation)
        assert_found(rest.infer("stock", {"images": files(file)}), [file])

    @pytest.mark.parametrize("orientation", [1, 3, 6, 7])
    @pytest.mark.parametrize("fit", FITS)
    def test_they_are_where_the_object_is_in_the_upright_picture(self, rest, fit, orientation):
        picture = Image.new("RGB", (400, 260))
        picture.paste("red", (110, 50, 230, 120))
        reply = rest.infer(fit, {"images": files(photographed(picture, orientation))})
        np.testing.assert_allclose(reply["boxes"], [[110, 50, 230, 120]], atol=400 / SIDE)

    @pytest.mark.parametrize("model", ["stock", "batched", "vino"])
    def test_several_pictures_share_a_request(self, client, assert_found, model):
        pictures = [TALL, DARK, WIDE]
        assert_found(client.infer(model, {"images": files(*pictures)}), pictures)

    def test_pictures_that_go_in_turn_do_not_each_get_a_copy_of_a_vast_id(self, stub):
        with refused(Status.TOO_LARGE, "id and parameters", "64 KiB"):
            stub.ModelInfer(grpc_request("stock", {"images": files(TALL, WIDE)}, id="x" * 100_000))

    def test_none_is_an_ordinary_answer(self, client):
        reply = client.infer("stock", {"images": files(DARK)})
        assert {name: value.shape for name, value in reply.items()} == dict.fromkeys(OUTPUTS, (0,)) | {"boxes": (0, 4)}

    def test_settings_choose_the_limits_and_labels(self, rest, assert_found):
        assert_found(rest.infer("strict", {"images": files(WIDE)}), [WIDE], "abc", **STRICT)
        assert_found(rest.infer("nameless", {"images": files(WIDE)}), [WIDE], [""] * 3)

    @pytest.mark.concurrency
    def test_requests_at_once_keep_their_own(self, server, assert_found):
        def call(turn):
            pictures = [WIDE, TALL, DARK, WIDE][turn % 4 :]
            with closing(RestBinary(server)) as client:
                assert_found(client.infer(["stock", "batched"][turn % 3 % 2], {"images": files(*pictures)}), pictures)

        with ThreadPoolExecutor(6) as pool:
            list(pool.map(call, range(24)))

    @pytest.mark.parametrize(("model", "dtype"), [("float", np.float32), ("float16", np.float16)])
    def test_candidates_that_are_not_finite_are_dropped(self, rest, model, dtype):
        candidates = [
            [10, 20, 8, 4, np.nan, 0.5],
            [np.nan, 20, 8, 4, 1, 0],
            [10, 20, np.inf, 4, 1, 0],
            [10, 20, 8, 4, 0, np.inf],
            [10, 20, 8, 4, np.nan, -np.inf],
            [-30, 0, 2, 2, 0.75, -1],
        ]
        reply = rest.infer(model, {"x": np.array(candidates, dtype).T[None].copy()}, ["boxes", "scores", "labels"])
        np.testing.assert_equal(
            reply, {"boxes": [[-31, -1, -29, 1], [6, 18, 14, 22]], "scores": [0.75, 0.5], "labels": [b"a", b"b"]}
        )

    @pytest.mark.parametrize("shape", [(0, 6, 5), (2, 6, 0)])
    def test_no_candidates_give_no_boxes(self, rest, shape):
        assert rest.infer("float", {"x": np.zeros(shape, np.float32)}, ["boxes"])["boxes"].shape == (0, 4)

    @pytest.mark.parametrize("rows", [0, 4, 7])
    def test_an_output_of_another_size_fails_its_request(self, rest, rows):
        with pytest.raises(RefusedError) as caught:
            rest.infer("float", {"x": np.ones((1, rows, 3), np.float32)}, ["boxes"])
        assert_mentions(caught.value.message, f"[1, {rows}, 3]", "4 + 2 labels")

    def test_bad_pictures_are_refused(self, rest):
        with refused(Status.INVALID, "image 1 of the request", "truncated"):
            rest.infer("stock", {"images": files(WIDE, TALL[:800], WIDE)})
        with refused(Status.TOO_LARGE, "1025 images", "1024"):
            rest.infer("stock", {"images": files(*[DARK] * 1025)})
        with refused(Status.INVALID, "no images"):
            rest.infer("stock", {"images": files()})


class TestOtherRequests:
    def test_tensors_get_the_models_own_output(self, client):
        inputs = {"images": letterbox(WIDE)[0]}
        np.testing.assert_equal(client.infer("stock", inputs), client.infer("plain", inputs))

    def test_tensors_may_ask_for_boxes_in_their_own_pixels(self, client):
        reply = client.infer("stock", {"images": letterbox(WIDE)[0]}, ["boxes", "output0"])
        assert list(reply) == ["boxes", "output0"]
        np.testing.assert_allclose(reply["boxes"], suppress(reply["output0"])[0], atol=1e-4)

    def test_pictures_may_ask_for_the_models_own_output(self, rest):
        assert rest.infer("stock", {"images": files(WIDE)}, ["output0"])["output0"].shape == (1, 7, 256)

    @pytest.mark.parametrize("model", ["plain", "pose"])
    def test_nothing_is_added_unless_the_model_is_surely_a_detector_of_pictures(self, http, model):
        outputs = http.get(f"/v2/models/{model}").json["outputs"]
        assert outputs == [{"name": "output0", "datatype": "FP32", "shape": [1, 7, 256]}]

    def test_a_pipeline_crops_what_a_detector_finds(self, rest):
        picture = Image.new("RGB", (256, 128))
        picture.paste("red", (32, 16, 96, 64))
        reply = rest.infer("crops", {"picture": files(encode(picture))})
        assert reply["labels"].tolist() == [b"red"]
        np.testing.assert_array_equal(reply["crops"], np.full((1, 48, 64, 3), [255, 0, 0]))
        assert len(rest.infer("crops", {"picture": files(DARK)})["crops"]) == 0

    @pytest.mark.parametrize("form", [tfserving.Grpc, tfserving.GrpcTyped])
    def test_tensorflow_servings_grpc_gets_the_same_boxes(self, server, assert_found, form):
        with closing(form(server)) as client:
            for pictures in ([TALL, DARK, WIDE], [DARK]):
                assert_found(client.infer("stock", {"images": files(*pictures)}), pictures)

    def test_each_of_mindspores_instances_gets_its_own_boxes(self, server, assert_found):
        pictures = [TALL, DARK, WIDE]
        with closing(mindspore.InstancesRest(server)) as client:
            reply = client.predict("stock", "predict", [{"images": mindspore.b64(file)} for file in pictures])
        for file, found in zip(pictures, reply["instances"], strict=True):
            found["boxes"] = np.reshape(found["boxes"], (-1, 4))
            found["labels"] = [label.encode() for label in found["labels"]]
            assert_found({name: np.array(values) for name, values in found.items()}, [file])

    def test_tensorflow_servings_rows_are_boxes(self, http, rest):
        body = json.dumps({"instances": [{"b64": base64.b64encode(file).decode()} for file in (DARK, WIDE)]})
        rows = http.post("/v1/models/stock:predict", body.encode()).json["predictions"]
        expected = rest.infer("stock", {"images": files(WIDE)})
        assert [(row["labels"].encode(), row["image_indices"]) for row in rows] == [(x, 1) for x in expected["labels"]]
        np.testing.assert_allclose([row["boxes"] for row in rows], expected["boxes"])


class TestReadableAnswers:
    @pytest.fixture
    def paths(self, tmp_path):
        (tmp_path / "wide.jpg").write_bytes(WIDE)
        (tmp_path / "dark.png").write_bytes(DARK)
        return tmp_path / "wide.jpg", tmp_path / "dark.png"

    def test_curl_gets_a_list_for_each_file(self, server, rest, paths):
        found = rest.infer("stock", {"images": files(WIDE)})
        rows = zip(*(found[name].tolist() for name in ("labels", "classes", "scores", "boxes")), strict=True)
        expected = [
            {"label": label.decode(), "index": index, "score": pytest.approx(score), "box": pytest.approx(box)}
            for label, index, score, box in rows
        ]
        url = f"{server.url}/v2/models/stock/infer"
        reply = {"model_name": "stock", "model_version": "1", "detections": [expected]}
        assert curl(url, "--data-binary", f"@{paths[0]}") == (200, reply)
        assert curl(url, *(f"-Ffile=@{path}" for path in paths))[1]["detections"] == [expected, []]

    def test_an_export_needs_only_the_preset(self, tmp_path):
        picture = Image.new("RGB", (256, 128))
        picture.paste("red", (32, 16, 96, 64))
        picture.save(red := tmp_path / "red.png")
        (dark := tmp_path / "dark.png").write_bytes(DARK)
        onnx.save(locator(), tmp_path / "yolo.onnx")
        printed = run("infer", tmp_path / "yolo.onnx", red, dark, "--image", "yolo").stdout
        assert printed == f"{red}\n  1.0000  red  [32, 16, 96, 64]\n{dark}\n  nothing detected\n"


def test_a_python_output_that_is_not_as_declared_fails_only_its_request(tmp_path):
    for name, settings in {"loose": "outputs: {y: {detect: yolov8}}", "reader": READS_LOOSE}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "portico.yaml").write_text(settings)
    (tmp_path / "loose/model.py").write_text(LOOSE)
    with Server(tmp_path, "--python", sys.executable) as server, closing(RestBinary(server)) as client:
        for choice, phrase in enumerate(["'y'", "FP64", "[5, 2]", "[]"]):
            for model, output in [("loose", "boxes"), ("reader", "text")]:
                with pytest.raises(RefusedError) as caught:
                    client.infer(model, {"x": np.int64([choice])}, [output])
                assert_mentions(caught.value.message, phrase)
        assert client.infer("loose", {"x": np.int64([4])}, ["boxes"])["boxes"].tolist() == [[0.5, 0.5, 1.5, 1.5]]


@pytest.mark.parametrize(
    ("settings", "phrases"),
    [
        ("detect: {format: ssd}", ["line 1", "'yolov8'", "'ssd'"]),
        ("detect: {min_score: 25}", ["outputs.output0.detect.min_score", "from 0 to 1"]),
        ("detect: {max_box: 3}", ["unknown key", "'max_boxes'"]),
        ("detect: yolov8, labels: [a, b]", ["2 labels", "[1, 7, 256]"]),
    ],
)
def test_faulty_settings_fail_the_load(tmp_path, settings, phrases):
    result = run("inspect", make_folder(tmp_path / "yolo", grid(1), f"outputs: {{output0: {{{settings}}}}}"))
    assert result.returncode == 1
    assert_mentions(result.stdout + result.stderr, *phrases)


def test_an_output_of_another_layout_fails_the_load(models, tmp_path):
    result = run("inspect", make_folder(tmp_path / "a", onnx.load(models["scores"]), "outputs: {y: {detect: yolov8}}"))
    assert result.returncode == 1
    assert_mentions(result.stdout + result.stderr, "'detect' does not fit output 'y'", "4 + classes")
