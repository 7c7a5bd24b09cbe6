"""Each built-in step, as a pipeline of its own, against NumPy, Pillow and OpenCV."""

import json

import cv2
import numpy as np
import pytest
from harness import assert_mentions
from harness.clients import RestBinary, Status, refused
from harness.pictures import assert_within_2_levels, encode, files, photograph
from harness.program import Server, run
from PIL import ExifTags, Image

PIXELS = {"type": "UINT8", "layout": "nhwc"}
PORTS = {
    "compare": ("values", "result"),
    "crop": ("image box", "image"),
    "ctc_decode": ("scores", "text scores"),
    "decode_image": ("data", "image"),
    "find_regions": ("map", "corners scores"),
    "nms": ("boxes scores classes", "boxes scores classes indices"),
    "resize": ("image", "image frame"),
    "restore_boxes": ("boxes frame", "boxes"),
    "top_k": ("scores", "classes scores labels"),
}
PIPELINES = {
    "compare": ("compare", {"at_least": 0.7, "below": 2}),
    "crop": ("crop", {}),
    "ctc": ("ctc_decode", {"labels": list("abcdefghijklmnopqr\u00e9"), "add_space": True}),
    "ctc_file": ("ctc_decode", {"add_space": True, "labels": "characters.txt"}),
    "ctc_blank_last": ("ctc_decode", {"labels": ["a", "b"], "blank": "last"}),
    "decode": ("decode_image", {}),
    "regions": ("find_regions", {"expand": 0, "max_regions": 4}),
    "expanded_regions": ("find_regions", {}),
    "framed_regions": ("find_regions", {"expand": 0}, "frame"),
    "nms": ("nms", {"iou": 0.5, "min_score": 0.1}),
    "normalise": ("resize", {"size": [20, 30], "color": "bgr", "divide_by": 255, "mean": 0.5, "std": 0.25}),
    "letterbox": ("resize", {"size": [64, 64], "fit": "letterbox", "pad": 7} | PIXELS),
    "bounded": ("resize", {"max_side": 100, "multiple_of": 32} | PIXELS),
    "strip": ("resize", {"height": 48, "max_side": 200, "multiple_of": 8} | PIXELS),
    "tall_strip": ("resize", {"height": 4000} | PIXELS),
    "restore": ("restore_boxes", {}),
    "top": ("top_k", {"k": 2, "softmax": True, "labels": ["a", "b", "c"]}),
}
CAT = np.asarray(photograph())


def make_pipeline(folder, builtin, options, *optional_inputs):
    inputs, outputs = (names.split() for names in PORTS.get(builtin, ("x", "y")))
    inputs += optional_inputs
    step = {"builtin": builtin, "options": options, "inputs": {name: name for name in inputs}}
    pipeline = {"inputs": inputs, "steps": {"only": step}, "outputs": {name: f"only.{name}" for name in outputs}}
    folder.mkdir()
    (folder / "portico.yaml").write_text(json.dumps({"pipeline": pipeline}))
    return folder


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("steps")
    for name, step in PIPELINES.items():
        make_pipeline(root / name, *step)
    (root / "ctc_file/characters.txt").write_bytes("\ufeffa\r\n \r\n\u3000\r\nb\r\n".encode())
    with Server(root, "--max-pixels=1000000") as server:
        yield server


@pytest.fixture
def call(connect):
    client = connect(RestBinary)
    return lambda pipeline, **inputs: client.infer(pipeline, inputs)


class TestDecodeImage:
    def test_pixels_are_upright_rgb(self, call):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = 8
        image = call("decode", data=files(encode(photograph(), exif=exif)))["image"]
        np.testing.assert_array_equal(image, np.rot90(CAT)[None], strict=True)

    def test_no_files_give_no_pictures(self, call):
        assert call("decode", data=files())["image"].shape == (0, 0, 0, 3)

    def test_pictures_of_different_sizes_are_refused(self, call):
        with refused(Status.INVALID, "element 1", "5 x 4", "send them apart"):
            call("decode", data=files(encode(Image.new("L", (4, 4))), encode(Image.new("L", (5, 4)))))

    def test_the_limit_on_pixels_holds(self, call):
        with refused(Status.TOO_LARGE, "1001 x 1000", "--max-pixels"):
            call("decode", data=files(encode(Image.new("L", (1001, 1000)))))


class TestResize:
    def test_each_row_is_resized_and_normalised_as_a_file_would_be(self, call):
        pictures = np.stack([CAT, CAT[::-1]])
        expected = [Image.fromarray(picture).resize((30, 20), Image.Resampling.BILINEAR) for picture in pictures]
        reply = call("normalise", image=pictures)
        assert_within_2_levels((reply["image"].transpose(0, 2, 3, 1)[..., ::-1] / 4 + 0.5) * 255, np.array(expected))
        assert reply["frame"].tolist() == [[0, 0, 30, 20, 451, 300]] * 2

    @pytest.mark.parametrize(
        ("pipeline", "size", "expected"),
        [
            ("bounded", (300, 451), (64, 96)),
            ("bounded", (40, 50), (32, 64)),
            ("bounded", (1, 1), (32, 32)),
            ("strip", (24, 51), (48, 104)),
            ("strip", (10, 400), (48, 200)),
            ("strip", (300, 1), (48, 8)),
        ],
    )
    def test_free_sides_follow_the_picture_within_limits(self, call, pipeline, size, expected):
        assert call(pipeline, image=CAT[None, : size[0], : size[1]])["image"].shape == (1, *expected, 3)

    def test_a_frame_takes_boxes_back_to_the_picture(self, call):
        reply = call("letterbox", image=CAT[None, :128, :256])
        assert (reply["image"][0, :16] == 7).all()
        boxes = call("restore", boxes=np.float32([[8, 20, 40, 30], [-5, 0, 70, 64]]), frame=reply["frame"])["boxes"]
        assert boxes.tolist() == [[32, 16, 160, 56], [0, 0, 256, 128]]

    @pytest.mark.parametrize("size", [(0, 0), (7, 9)])
    def test_no_pictures_give_none(self, call, size):
        reply = call("normalise", image=np.zeros((0, *size, 3), np.uint8))
        assert reply["image"].shape == (0, 3, 20, 30)
        assert call("restore", boxes=np.zeros((0, 4), np.float32), frame=reply["frame"])["boxes"].shape == (0, 4)

    def test_bad_sizes_are_refused(self, call):
        with refused(Status.INVALID, "0 pixels"):
            call("normalise", image=CAT[None, :0])
        with refused(Status.TOO_LARGE, "once resized", "--max-pixels"):
            call("tall_strip", image=CAT[None, :1])
        with refused(Status.INVALID, "'frame'"):
            call("restore", boxes=np.zeros((1, 4), np.float32), frame=np.zeros((1, 6), np.int64))


class TestCrop:
    @pytest.mark.parametrize(
        ("box", "expected"),
        [
            ([10.2, 20.4, 99.7, 50], CAT[20:50, 10:100]),
            ([-30, 250, 40, 1e30], CAT[250:, :40]),
            ([500, 7, 5, 7], CAT[7:8, -1:]),
        ],
    )
    def test_a_box_is_cut_at_whole_pixels(self, call, box, expected):
        np.testing.assert_array_equal(call("crop", image=CAT[None], box=np.float32([box]))["image"], expected[None])

    @pytest.mark.parametrize(
        "corners", [[[50, 40], [330, 90], [300, 250], [70, 160]], [[-20, 30], [200, -10], [210, 45], [-10, 85]]]
    )
    def test_corners_are_seen_straight_on(self, call, corners):
        corners = np.float32(corners)
        edges = np.linalg.norm(corners - np.roll(corners, -1, axis=0), axis=1)
        width, height = round(edges[::2].max()), round(edges[1::2].max())
        flat = np.float32([[0, 0], [width, 0], [width, height], [0, height]])
        view = cv2.getPerspectiveTransform(corners - 0.5, flat - 0.5)  # OpenCV counts from a pixel's centre.
        expected = cv2.warpPerspective(CAT, view, (width, height), borderMode=cv2.BORDER_REPLICATE)
        assert_within_2_levels(call("crop", image=CAT[None], box=corners[None])["image"][0], expected)

    def test_corners_in_one_place_give_its_pixel(self, call):
        image = call("crop", image=CAT[None], box=np.full((1, 4, 2), 5.5, np.float32))["image"]
        np.testing.assert_array_equal(image, CAT[None, 5:6, 5:6])

    def test_bad_boxes_are_refused(self, call):
        with refused(Status.INVALID, "[2, 4]", "for each box"):
            call("crop", image=CAT[None], box=np.ones((2, 4), np.float32))
        with refused(Status.INVALID, "NaN"):
            call("crop", image=CAT[None], box=np.float32([[0, 0, np.nan, 5]]))
        with refused(Status.TOO_LARGE, "the crop", "--max-pixels"):
            call("crop", image=CAT[None], box=np.float32([[[0, 0], [3e38, 0], [3e38, 3e38], [0, 3e38]]]))


class TestNms:
    def test_it_keeps_what_opencv_keeps(self, call):
        random = np.random.default_rng(0)
        starts, sizes = random.uniform(0, 100, (400, 2)), random.uniform(20, 60, (400, 2))
        boxes, scores = np.float32(np.hstack([starts, starts + sizes])), random.random(400, np.float32)
        classes = random.integers(3, size=400)
        kept = cv2.dnn.NMSBoxesBatched(np.hstack([starts, sizes]), scores, classes, 0.1, 0.5)
        assert 10 < len(kept) < 300
        expected = {"boxes": boxes[kept], "scores": scores[kept], "classes": classes[kept], "indices": kept}
        np.testing.assert_equal(call("nms", boxes=boxes, scores=scores, classes=classes), expected)

    def test_what_is_not_finite_is_dropped(self, call):
        boxes, scores = np.float32([[0, 0, np.inf, 1], *[[0, 0, 1, 1]] * 3]), np.float32([1, np.nan, np.inf, 0.5])
        assert call("nms", boxes=boxes, scores=scores, classes=np.zeros(4, np.int64))["indices"].tolist() == [3]

    def test_huge_boxes_overlap_and_inverted_ones_do_not(self, call):
        boxes = np.float32([[9, 9, 0, 0], [-3e38, -3e38, 3e38, 3e38], [-3e38, -3e38, 2e38, 3e38], [0, 0, 9, 9]])
        reply = call("nms", boxes=boxes, scores=np.ones(4, np.float32), classes=np.zeros(4, np.int64))
        assert reply["indices"].tolist() == [0, 1, 3]

    def test_only_the_best_30000_are_considered(self, call):
        boxes, scores = np.tile(np.float32([0, 0, 9, 9]), (300_000, 1)), np.linspace(0.5, 1, 300_000, dtype=np.float32)
        boxes[-30_000] += 100
        boxes[-30_001] += 200
        reply = call("nms", boxes=boxes, scores=scores, classes=np.zeros(300_000, np.int64))
        assert reply["indices"].tolist() == [299_999, 270_000]

    def test_lengths_must_agree(self, call):
        with refused(Status.INVALID, "'scores' has 1 rows", "2 boxes"):
            call("nms", boxes=np.ones((2, 4), np.float32), scores=np.float32([1]), classes=np.int64([0, 0]))


class TestFindRegions:
    @pytest.mark.parametrize("degrees", [0, 12, -30])
    def test_a_patch_gets_the_rectangle_that_opencv_gives_it(self, call, degrees):
        mask = cv2.ellipse(np.zeros((120, 200), np.uint8), ((100, 60), (150, 24), degrees), 1, -1)
        reply = call("regions", map=np.float32(mask[None, None] * 0.75))
        points = cv2.boxPoints(cv2.minAreaRect(cv2.findNonZero(mask))) + 0.5
        left, right = (sorted(pair, key=lambda p: p[1]) for pair in np.split(points[points[:, 0].argsort()], 2))
        np.testing.assert_allclose(reply["corners"], [[left[0], right[0], right[1], left[1]]], atol=0.01)
        assert reply["scores"].tolist() == [0.75]

    def test_the_best_patches_come_in_reading_order(self, call):
        page = np.zeros((60, 100), np.float32)
        patches = {(2, 0): 0.7, (0, 70): 0.9, (20, 40): 0.65, (35, 10): 0.5, (50, 0): 0.8, (50, 70): 1}
        for (top, left), score in patches.items():
            page[top : top + 10, left : left + 30] = score
        page[40:42, 60:90] = 1  # Too thin.
        reply = call("regions", map=page[None, None])
        assert reply["scores"].tolist() == pytest.approx([0.7, 0.9, 0.8, 1])
        assert reply["corners"][:, 0].tolist() == [[0.5, 2.5], [70.5, 0.5], [0.5, 50.5], [70.5, 50.5]]

    def test_a_core_grows_by_its_area_over_its_perimeter(self, call):
        page = np.zeros((1, 1, 60, 100), np.float32)
        page[..., 20:31, 20:61] = 1
        corners = call("expanded_regions", map=page)["corners"]
        assert corners.tolist() == [[[14.5, 14.5], [66.5, 14.5], [66.5, 36.5], [14.5, 36.5]]]

    def test_a_frame_must_be_that_of_the_map(self, call):
        page = np.zeros((1, 1, 64, 64), np.float32)
        page[..., 20:31, 20:61] = 1
        frame = np.int64([[0, 16, 64, 32, 128, 64]])
        assert call("framed_regions", map=page, frame=frame)["corners"][:, 0].tolist() == [[41, 9]]
        with refused(Status.INVALID, "'map' has 32 x 32", "64 x 32"):
            call("framed_regions", map=page[..., ::2, ::2].copy(), frame=frame)

    def test_the_best_of_40000_patches_are_kept(self, call):
        page = np.tile(np.pad(np.full((4, 4), 0.7, np.float32), (0, 1)), (200, 200))
        page[-5:-1, -5:-1] = 1
        assert call("regions", map=page[None, None])["scores"].tolist() == pytest.approx([0.7, 0.7, 0.7, 1])

    @pytest.mark.parametrize("value", [0, np.nan])
    def test_an_empty_map_has_none(self, call, value):
        assert call("regions", map=np.full((1, 1, 9, 9), value, np.float32))["corners"].shape == (0, 4, 2)


class TestScores:
    @pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
    def test_top_k_names_the_best_of_each_row(self, call, dtype):
        scores = np.array([[1, 3, 2], [5, -1, 5]], dtype)
        reply = call("top", scores=scores)
        assert reply["classes"].tolist() == [[1, 2], [0, 2]]
        assert reply["labels"].tolist() == [[b"b", b"c"], [b"a", b"c"]]
        powers = np.exp(np.float64(scores))
        expected = np.take_along_axis(powers / powers.sum(1, keepdims=True), reply["classes"], 1)
        np.testing.assert_allclose(reply["scores"], expected, rtol=1e-6)

    def test_ctc_merges_repeats_and_drops_blanks(self, call):
        paths = np.array([[3, 3, 0, 1, 6, 19, 20, 15, 0, 15, 15], [0] * 11])
        peaks = np.linspace(0.5, 1, 11, dtype=np.float32)
        reply = call("ctc", scores=np.eye(21, dtype=np.float32)[paths] * peaks[:, None])
        assert [text.decode() for text in reply["text"]] == ["caf\u00e9 oo", ""]
        assert reply["scores"].tolist() == pytest.approx([peaks[[0, 3, 4, 5, 6, 7, 9]].mean(), 0])

    def test_the_blank_may_be_last(self, call):
        reply = call("ctc_blank_last", scores=np.eye(3, dtype=np.float32)[None, [0, 2, 0, 1, 1]])
        assert reply["text"].tolist() == [b"aab"]

    def test_a_files_spaces_are_labels_too(self, call):
        reply = call("ctc_file", scores=np.eye(6, dtype=np.float32)[None, [1, 2, 4, 3, 1, 5]])
        assert reply["text"].tolist() == ["a b\u3000a ".encode()]

    def test_compare_tests_each_value(self, call):
        assert call("compare", values=np.float32([0.69, 0.7, 2, np.nan]))["result"].tolist() == [0, 1, 0, 0]
        assert call("compare", values=np.int64([[0], [1]]))["result"].tolist() == [[False], [True]]

    def test_scores_must_fit_the_labels(self, call):
        with refused(Status.INVALID, "4 classes", "3 labels"):
            call("top", scores=np.zeros((1, 4), np.float32))
        with refused(Status.INVALID, "22 classes", "expected 21"):
            call("ctc", scores=np.zeros((1, 2, 22), np.float32))
        with refused(Status.INVALID, "BYTES", "numbers"):
            call("compare", values=files(b"1"))


@pytest.mark.parametrize(
    ("builtin", "options", "phrases"),
    [
        ("rezise", {}, ["'resize'", "'rezise'"]),
        ("crop", {"size": 3}, ["no options"]),
        ("resize", {"hieght": 3}, ["unknown key", "'height'"]),
        ("resize", {"size": [8, 8], "height": 8}, ["'size' sets both"]),
        ("resize", {"height": 8, "fit": "letterbox"}, ["set 'size'"]),
        ("resize", {"preset": "unit", "type": "UINT8"}, ["do not suit UINT8"]),
        ("resize", {"max_side": 16, "multiple_of": 32}, ["'max_side' is 16"]),
        ("ctc_decode", {"add_space": True}, ["'labels' is missing"]),
        ("compare", {}, ["'at_least'"]),
    ],
)
def test_faulty_options_fail_the_load(tmp_path, builtin, options, phrases):
    result = run("inspect", make_pipeline(tmp_path / "faulty", builtin, options))
    assert result.returncode == 1
    assert_mentions(result.stdout + result.stderr, *phrases)
