"""Encoded pictures go into numeric inputs, on every protocol."""

import json
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from harness import assert_mentions
from harness.clients import CLIENTS, RestBinary, Status, refused
from harness.messages import with_binary
from harness.models import DIGITS
from harness.pictures import assert_within_2_levels, curl, encode, files, photograph, stretched
from harness.program import Server, run
from PIL import Image

CAT = encode(photograph())
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
TIMM_CONFIG = {
    "pretrained_cfg": {
        "input_size": [3, 32, 32],
        "interpolation": "bicubic",
        "crop_pct": 0.8,
        "crop_mode": "center",
        "mean": list(MEAN),
        "std": list(STD),
    }
}
PREPROCESSOR_CONFIG = {
    "image_processor_type": "ViTImageProcessor",
    "size": {"height": 32, "width": 32},
    "resample": 2,
    "image_mean": [0.5] * 3,
    "image_std": [0.5] * 3,
}


@pytest.fixture(scope="module")
def server(models):
    names = ["float_picture", "byte_picture", "unclear_picture", "picture_pair", "identity_BYTES"]
    with Server(DIGITS, *models.paths(*names), "--max-pixels", "1000000") as server:
        yield server


def output_of(reply):
    (output,) = reply["outputs"]
    return np.reshape(output["data"], output["shape"])


def test_pictures_of_any_format_and_size_make_one_batch(client):
    small = photograph("coffee").resize((50, 90))
    batch = [CAT, encode(small, "JPEG"), encode(small, "WEBP"), encode(small, "BMP")]
    got = client.infer("byte_picture", {"x": files(*batch)})["y"]
    assert_within_2_levels(got, [stretched(file, 16, 24) for file in batch])


def test_a_column_of_pictures_is_a_list_too(client):
    assert client.infer("byte_picture", {"x": files(CAT, CAT).reshape(2, 1)})["y"].shape == (2, 24, 16, 3)
    with refused(Status.INVALID, "'x'", "[1, 2]", "[N]"):
        client.infer("byte_picture", {"x": files(CAT, CAT).reshape(1, 2)})


def test_a_picture_beside_a_tensor(client):
    right = np.full((1, 8, 8, 3), 9, np.uint8)
    got = client.infer("picture_pair", {"right": right, "left": files(CAT)})["both"]
    assert_within_2_levels(got, np.concatenate([[stretched(CAT, 8, 8)], right], axis=2))


class TestCurl:
    @pytest.fixture
    def cat(self, tmp_path):
        (tmp_path / "cat.png").write_bytes(CAT)
        return tmp_path / "cat.png"

    def test_the_example_names_its_digit(self, server):
        status, reply = curl(f"{server.url}/v2/models/digits/infer?top=2", "--data-binary", f"@{DIGITS}/seven.png")
        best, second = reply["predictions"][0]
        assert (status, best["label"], best["index"]) == (200, "7", 7)
        assert best["score"] > 0.9 > second["score"]

    def test_a_form_makes_a_batch_under_any_name(self, server, cat):
        parts = ["-F", f"file=@{cat}", "-F", f"file=@{DIGITS}/seven.png"]
        _, reply = curl(f"{server.url}/v2/models/byte_picture/infer", *parts)
        expected = [stretched(file, 16, 24) for file in (CAT, (DIGITS / "seven.png").read_bytes())]
        assert_within_2_levels(output_of(reply), expected)

    def test_a_form_names_several_inputs(self, server, cat):
        url = f"{server.url}/v2/models/picture_pair/infer"
        _, reply = curl(url, "-F", f"right=@{cat}", "-F", f"left=@{DIGITS}/seven.png")
        assert_within_2_levels(output_of(reply)[0, :, 8:], stretched(CAT, 8, 8))
        for arguments in (["-F", f"file=@{cat}"], ["--data-binary", f"@{cat}"]):
            status, reply = curl(url, *arguments)
            assert status == 400
            assert_mentions(reply["error"], "'left', 'right'")

    @pytest.mark.parametrize("order", [1, -1])
    def test_a_stray_field_is_not_taken_for_a_picture(self, server, cat, order):
        first, second = [f"x=@{cat}", "top=5"][::order]
        status, reply = curl(f"{server.url}/v2/models/byte_picture/infer", "-F", first, "-F", second)
        assert status == 400
        assert_mentions(reply["error"], "'top'", "one name")

    def test_a_model_that_takes_strings_gets_the_file_itself(self, http):
        assert http.post("/v2/models/identity_BYTES/infer", CAT).outputs["y"].tolist() == [[CAT]]


class TestRefusals:
    def test_a_float_input_does_not_guess_its_scale(self, client):
        with refused(Status.INVALID, "'x'", "--image", "'raw', 'unit', 'imagenet', 'yolo'"):
            client.infer("float_picture", {"x": files(CAT)})

    def test_an_unclear_layout_names_the_setting(self, client):
        with refused(Status.INVALID, "'x'", "'layout'"):
            client.infer("unclear_picture", {"x": files(CAT)})

    @pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP", "BMP"])
    def test_a_truncated_file_names_its_element(self, client, format):
        whole = encode(photograph(), format)
        with refused(Status.INVALID, "input 'x'", "element 1", "truncated"):
            client.infer("byte_picture", {"x": files(whole, whole[: len(whole) // 2])})

    @pytest.mark.parametrize("format", ["GIF", "TIFF", "AVIF"])
    def test_another_format_is_named(self, http, format):
        reply = http.post("/v2/models/byte_picture/infer", encode(photograph().resize((16, 16)), format))
        assert reply.status == 400
        assert_mentions(reply.error, format, "JPEG")

    @pytest.mark.parametrize(("extra", "spare"), [(1, b""), (0, b"x"), (0, b"xxx")])
    def test_wrong_framing(self, http, extra, spare):
        data = struct.pack("<I", len(CAT) + extra) + CAT + spare
        entry = {"name": "x", "datatype": "BYTES", "shape": [1], "parameters": {"binary_data_size": len(data)}}
        reply = http.post("/v2/models/byte_picture/infer", *with_binary({"inputs": [entry]}, data))
        assert reply.status == 400
        assert_mentions(reply.error, "input 'x'", "element")

    def test_too_many_pixels_by_the_header_alone(self, client):
        header = b"IHDR" + struct.pack(">II", 100_000, 100_000) + CAT[24:29]
        huge = CAT[:12] + header + struct.pack(">I", zlib.crc32(header)) + CAT[33:]
        with refused(Status.TOO_LARGE, "element 0", "--max-pixels"):
            client.infer("byte_picture", {"x": files(huge)})

    @pytest.mark.parametrize("flag", ["--max-request-size", "--max-buffered-size"])
    def test_small_files_cannot_make_a_huge_batch(self, models, flag):
        dot = encode(Image.new("RGB", (1, 1)))
        with Server(models["float_picture"], "--image", "raw", flag, "1MiB") as own, closing(RestBinary(own)) as client:
            with refused(Status.TOO_LARGE, flag):
                client.infer("float_picture", {"x": files(*[dot] * 100)})
            for _ in range(20):
                assert client.infer("float_picture", {"x": files(*[dot] * 10)})["y"].shape == (10, 3, 32, 32)


class TestSettings:
    """Each source of settings gives Pillow's values, and flags outrank portico.yaml, which outranks other files."""

    @pytest.fixture
    def folder(self, models, tmp_path):
        (tmp_path / "model.onnx").write_bytes(models["float_picture"].read_bytes())
        return tmp_path

    def pixels(self, folder, *flags):
        with Server(f"m={folder}", *flags) as server, closing(RestBinary(server)) as client:
            return client.infer("m", {"x": files(CAT)})["y"][0].transpose(1, 2, 0)

    def test_timm(self, folder):
        (folder / "config.json").write_text(json.dumps(TIMM_CONFIG))
        expected = photograph().resize((60, 40), Image.Resampling.BICUBIC).crop((14, 4, 46, 36))
        assert_within_2_levels((self.pixels(folder) * STD + MEAN) * 255, np.asarray(expected))

    def test_precedence(self, folder):
        expected = stretched(CAT, 32, 32)
        (folder / "preprocessor_config.json").write_text(json.dumps(PREPROCESSOR_CONFIG))
        assert_within_2_levels((self.pixels(folder) + 1) * 127.5, expected)
        (folder / "portico.yaml").write_text("inputs: {x: {image: {color: bgr, mean: [1, 2, 30]}}}")
        assert_within_2_levels(self.pixels(folder) + np.array([1, 2, 30]), expected[..., ::-1])
        assert_within_2_levels(self.pixels(folder, "--image", "unit") * 255, expected)

    @pytest.mark.parametrize(
        ("settings", "phrases"),
        [
            ("inputs: {pixels: {image: raw}}", ["'pixels'", "'x'"]),
            ("inputs: {x: {image: {size: [8, 8]}}}", ["'x'", "'size'"]),
            ("inputs: {x: {imgae: raw}}", ["portico.yaml", "imgae", "image"]),
        ],
    )
    def test_settings_that_do_not_fit_fail_the_load(self, folder, settings, phrases):
        (folder / "portico.yaml").write_text(settings)
        result = run("inspect", folder)
        assert result.returncode == 1
        assert_mentions(result.stdout, *phrases)

    def test_the_flag_needs_one_model_that_can_take_pictures(self, models):
        for arguments, phrase in [
            ([DIGITS, "--image", "photo"], "imagenet"),
            ([models["tiny"], "--image", "raw"], "3 or 4 dimensions"),
            ([DIGITS, models["tiny"], "--image", "raw"], "single model"),
        ]:
            result = run("inspect", *arguments)
            assert result.returncode == 1
            assert_mentions(result.stdout, phrase)


@pytest.mark.concurrency
def test_a_broken_picture_fails_alone(server):
    def call(caller):
        with closing(list(CLIENTS.values())[caller % len(CLIENTS)](server)) as client:
            for turn in range(20):
                shade = 20 * caller + turn
                file = encode(Image.new("L", (30 + turn, 30), shade))
                if turn % 4 == caller % 4:
                    with refused(Status.INVALID, "element 0"):
                        client.infer("byte_picture", {"x": files(file[:50])})
                else:
                    assert (client.infer("byte_picture", {"x": files(file)})["y"] == shade).all()

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(call, range(10)))
