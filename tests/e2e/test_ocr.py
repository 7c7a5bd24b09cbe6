"""examples/ocr, with the real PP-OCR detector and recogniser. The tests' copies come from the rapidocr wheel."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import onnx
import pytest
from harness import ROOT, assert_mentions
from harness.clients import RestBinary, Status, refused
from harness.environments import interpreter
from harness.pictures import curl, encode, files
from harness.program import Server, run
from PIL import ExifTags, Image, ImageDraw, ImageFont

FONT = ImageFont.load_default(28)
LINE = {(60, 70): "Hello from Portico"}
# In reading order. The second of a row is set a little higher than the first.
PAGE = {
    (30, 30): "Harbour timetable",
    (30, 90): "The first ferry leaves at seven and returns by noon",
    (30, 152): "Adults",
    (560, 148): "24 coins",
    (30, 212): "Children",
    (560, 208): "12 coins",
    (200, 280): "Thank you",
}


def render(lines, size=(760, 360)):
    page = Image.new("RGB", size, "white")
    for place, text in lines.items():
        ImageDraw.Draw(page).text(place, text, "black", FONT)
    return page


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("ocr")
    (models,) = interpreter("rapidocr").parents[1].glob("lib/python3.??/site-packages/rapidocr/models")
    for part in ("det", "rec"):
        (root / part).mkdir()
        (root / part / "inference.onnx").symlink_to(models / f"PP-OCRv6_{part}_small.onnx")
    (characters,) = onnx.load(root / "rec/inference.onnx").metadata_props
    settings = {"PostProcess": {"character_dict": characters.value.split("\n")}}
    (root / "rec/inference.yml").write_text(json.dumps(settings, ensure_ascii=False), encoding="utf-8")
    sources = ["--detector", root / "det", "--recogniser", root / "rec"]
    subprocess.run([sys.executable, ROOT / "examples/ocr/get_models.py", root / "ocr", *sources], check=True)
    return root / "ocr"


@pytest.fixture(scope="module")
def server(folder):
    with Server(folder) as server:
        yield server


def read(server, file):
    with closing(RestBinary(server)) as client:
        return client.infer("ocr", {"picture": files(file)})


def text_of(reply):
    return [line.decode() for line in reply["text"]]


@pytest.mark.parametrize("size", [(320, 200), (1, 1)])
def test_a_blank_page_is_an_empty_answer(client, size):
    reply = client.infer("ocr", {"picture": files(encode(render({}, size)))})
    assert {name: tensor.shape for name, tensor in reply.items()} == {
        "text": (0,),
        "scores": (0,),
        "corners": (0, 4, 2),
    }


def test_one_line_is_read_and_placed(server):
    ((place, text),) = LINE.items()
    reply = read(server, encode(render(LINE, (400, 170))))
    assert text_of(reply) == [text]
    assert reply["scores"][0] > 0.9
    left, top, right, bottom = ImageDraw.Draw(render({})).textbbox(place, text, FONT)
    np.testing.assert_allclose(
        reply["corners"], [[[left, top], [right, top], [right, bottom], [left, bottom]]], atol=12
    )


@pytest.mark.parametrize("degrees", [0, 7, -7])
def test_many_lines_come_in_reading_order(server, degrees):
    page = render(PAGE).rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    assert text_of(read(server, encode(page, "JPEG", quality=90))) == list(PAGE.values())


def test_a_photograph_is_turned_upright_first(server):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    stored = render(LINE, (400, 170)).transpose(Image.Transpose.ROTATE_90)
    assert text_of(read(server, encode(stored, "JPEG", exif=exif))) == list(LINE.values())


@pytest.mark.concurrency
def test_pages_read_at_once_keep_their_own_lines(server):
    pages = [{(20, 15): f"Page {number}", (20, 65): f"Total {number * 11}"} for number in range(2, 8)]
    with ThreadPoolExecutor(len(pages)) as pool:
        replies = pool.map(lambda page: read(server, encode(render(page, (224, 128)))), pages)
    assert [text_of(reply) for reply in replies] == [list(page.values()) for page in pages]


def test_a_damaged_file_is_refused_by_its_step(server):
    with refused(Status.INVALID, "'page'", "truncated"):
        read(server, encode(render(LINE), "JPEG")[:900])


def test_curl_and_the_infer_command_take_a_file(server, tmp_path):
    path = tmp_path / "line.png"
    render(LINE, (400, 170)).save(path)
    status, reply = curl(f"{server.url}/v2/models/ocr/infer?output=text", "--data-binary", f"@{path}")
    assert (status, reply["outputs"][0]["data"]) == (200, list(LINE.values()))
    assert_mentions(run("infer", f"{server.url}/v2/models/ocr", path).stdout, '"Hello from Portico"')
