"""Text goes into string tensors as it is, and into byte matrices as padded rows."""

import codecs

import numpy as np
import pytest
from harness.clients import Status, refused
from harness.messages import json_request
from harness.pictures import curl, files
from harness.program import Server
from harness.tensors import assert_same


@pytest.fixture(scope="module")
def server(models):
    with Server(*models.paths("padded", "padded_to_4", "identity_BYTES"), "--max-request-size", "1MiB") as server:
        yield server


def rows(*texts):
    return np.array([list(text) for text in texts], np.uint8)


def test_strings_keep_every_byte(client):
    strings = files(b"", b"a\0b", b"\xff\xfe", "naïve ☃".encode()).reshape(2, 2)
    assert_same(client.infer("identity_BYTES", {"x": strings}), {"y": strings})


def test_rows_are_one_wider_than_the_longest(client):
    texts = files("né".encode(), b"", b"a")
    expected = {"rows": rows(b"n\xc3\xa9\0", b"\0\0\0\0", b"a\0\0\0"), "echo_string": texts}
    assert_same(client.infer("padded", {"x": texts}), expected)


def test_no_texts_make_no_rows(client):
    assert_same(client.infer("padded", {"x": files()}), {"rows": np.zeros((0, 1), np.uint8), "echo_string": files()})


def test_a_fixed_width_is_filled_but_never_cut(client):
    texts = files(b"a", b"full")
    assert_same(client.infer("padded_to_4", {"x": texts}), {"rows": rows(b"a\0\0\0", b"full"), "echo_string": texts})
    with refused(Status.INVALID, "input 'x'", "element 1", "5 bytes", "at most 4"):
        client.infer("padded_to_4", {"x": files(b"a", b"fives")})


def test_an_output_row_ends_at_its_first_zero(client):
    assert_same(client.infer("padded", {"x": rows(b"a\0b")}, ["echo_string"]), {"echo_string": files(b"a")})


def test_metadata_shows_the_output_as_strings(http):
    assert {"name": "echo_string", "datatype": "BYTES", "shape": [-1]} in http.get("/v2/models/padded").json["outputs"]


def test_one_long_text_cannot_pad_many_past_the_limit(client):
    with refused(Status.TOO_LARGE, "input 'x'", "--max-request-size"):
        client.infer("padded", {"x": files(b"x" * 100_000, *[b""] * 20_000)})


@pytest.mark.parametrize(
    ("arguments", "texts"),
    [
        (["-H", "Content-Type: text/plain; charset=utf-8", "-d", "a café"], ["a café"]),
        (["-F", "text=one", "-F", "text="], ["one", ""]),
    ],
)
def test_curl(server, arguments, texts):
    _, reply = curl(f"{server.url}/v2/models/padded/infer?output=echo_string", *arguments)
    assert [output["data"] for output in reply["outputs"]] == [texts]


def test_a_bom_changes_neither_text_nor_json(http):
    for body in (b"hi", json_request({"x": files(b"hi")})):
        reply = http.post("/v2/models/padded/infer", codecs.BOM_UTF8 + body, {"Content-Type": "text/plain"})
        assert reply.outputs["echo_string"].tolist() == [b"hi"]
