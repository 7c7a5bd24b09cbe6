"""`portico infer`, against local models and a running server."""

import json
import shutil
import socket

import numpy as np
import pytest
from harness import MIB, assert_mentions
from harness.models import DIGITS
from harness.program import Server, run
from PIL import Image

SEVEN = DIGITS / "seven.png"


def succeeds(*arguments):
    result = run("infer", *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def fails(*arguments):
    result = run("infer", *arguments)
    assert (result.returncode, result.stdout) == (1, ""), result.stderr
    return result.stderr


def labels_of(text):
    return [line.split(maxsplit=1)[1] for line in text.splitlines()]


@pytest.fixture
def url(server):
    return lambda model: f"{server.url}/v2/models/{model}"


@pytest.fixture
def echo(url):
    """The shape and data that reach a model of rank 2."""

    def call(datatype, *inputs):
        [output] = json.loads(succeeds(url(f"identity_{datatype}"), *inputs, "--json"))["outputs"]
        return output["shape"], output["data"]

    return call


@pytest.fixture
def save(tmp_path):
    def write(array):
        np.save(tmp_path / "array.npy", array)
        return tmp_path / "array.npy"

    return write


class TestSources:
    def test_a_local_model(self, models):
        assert succeeds(models["scalar"], "-2", "--engine", "openvino") == "y: FP32 []\n  2.0\n"

    def test_a_folder_of_models_needs_a_choice(self, models, tmp_path):
        for path in models.paths("scalar", "lookup"):
            (tmp_path / path.stem).mkdir()
            shutil.copy(path, tmp_path / path.stem)
        assert_mentions(fails(tmp_path, "1"), "'lookup', 'scalar'", "--model")
        assert succeeds(tmp_path, "1", "--model", "lookup") == "value: FP32 [1]\n  20.0\n"

    def test_a_model_that_does_not_load(self, tmp_path):
        assert_mentions(fails(tmp_path / "absent.onnx", "1"), "cannot be served", "absent.onnx")

    def test_forms_of_url(self, server, url):
        for source in [server.url, "--model=scalar"], [url("scalar")], [url("scalar/versions/1/infer")]:
            assert succeeds(*source, "2") == "y: FP32 []\n  -2.0\n"
        assert_mentions(fails(server.url, "2"), "--model NAME")
        assert_mentions(fails(url("scalar"), "--model=tiny", "2"), "'scalar'", "'tiny'")
        assert_mentions(fails(f"grpc://{server.address}", "2"), "'grpc' URLs are not supported")

    def test_the_servers_errors_are_shown(self, url):
        assert_mentions(fails(url("absent"), "2"), "'absent'")
        assert_mentions(fails(url("tiny"), "[[1, 2]]"), "input 'x' has shape [1, 2], expected [-1, 16]")

    def test_a_refusal_that_comes_before_the_request_is_all_sent(self, models, save):
        with Server(models["any_rank"], "--max-request-size=1KiB") as small:
            error = fails(small.url, "--model=any_rank", save(np.zeros(8 * MIB, np.float32)))
        assert_mentions(error, "--max-request-size")

    def test_a_port_where_nothing_listens(self):
        with socket.socket() as reserved:
            reserved.bind(("127.0.0.1", 0))
            address = f"127.0.0.1:{reserved.getsockname()[1]}"
            assert_mentions(fails(f"http://{address}", "--model=m", "1"), f"cannot connect to {address}")


class TestInputs:
    @pytest.mark.parametrize("code", ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", ">f4"])
    def test_npy_types(self, echo, save, code):
        array = np.arange(6).reshape(2, 3).astype(code)
        assert echo("FP32", save(array)) == ([2, 3], array.ravel().tolist())

    def test_npy_in_fortran_order(self, url, save):
        array = np.arange(24, dtype=np.float32).reshape(2, 3, 4).T
        [output] = json.loads(succeeds(url("any_rank"), save(array), "--json"))["outputs"]
        assert (output["shape"], output["data"]) == ([4, 3, 2], (-array).ravel().tolist())

    def test_npy_strings(self, echo, save):
        assert echo("BYTES", save(np.array(["né🙂", "", "a"]))) == ([1, 3], ["né🙂", "", "a"])
        assert echo("BYTES", save(np.array([b"a\0b", b"c"]))) == ([1, 2], ["a\0b", "c"])

    @pytest.mark.parametrize(
        ("array", "reason"),
        [
            (np.array([{}]), "Python objects"),
            (np.zeros(1, [("a", "f4")]), "structured"),
            (np.zeros(1, np.complex64), "'c8'"),
            (np.array([1, 300]), "UINT8 cannot hold element 1, which is 300"),
        ],
    )
    def test_npy_refusals(self, url, save, array, reason):
        assert_mentions(fails(url("identity_UINT8"), save(array)), "array.npy", reason)

    def test_inline_json(self, echo):
        assert echo("INT32", "[[11]]") == ([1, 1], [11])
        assert echo("INT32", "x=[[1, 2], [3, 4]]") == ([2, 2], [1, 2, 3, 4])
        assert echo("INT32", "[1,2]", "[3,4]") == ([2, 2], [1, 2, 3, 4])
        assert echo("BOOL", "true", "false") == ([2, 1], [True, False])

    def test_json_files_as_windows_saves_them(self, echo, url, tmp_path):
        path = tmp_path / "IN.JSON"
        request = {"inputs": [{"name": "x", "datatype": "INT32", "shape": [1, 2], "data": [1, 2]}]}
        for content in [1, 2], request:
            path.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8-sig", newline="\r\n")
            assert echo("INT32", path) == ([1, 2], [1, 2])
        assert_mentions(fails(url("identity_INT32"), path, "1"), "whole request")
        path.write_text("[1, 2]", encoding="utf-16")
        assert_mentions(fails(url("identity_INT32"), path), "UTF-16")

    def test_text_arrives_as_typed(self, echo):
        texts = ["a cat", "42", "[sic]", "", "{}", "%%", "1 + 1 = 2", "serve"]
        assert echo("BYTES", *texts) == ([len(texts), 1], texts)
        assert echo("BYTES", "x=a=b", '["cat.jpg"]', "x=-v") == ([3, 1], ["a=b", "cat.jpg", "-v"])

    def test_a_file_is_its_bytes(self, echo, tmp_path):
        (tmp_path / "a=b").write_bytes(b"\xff\0")
        assert echo("BYTES", tmp_path / "a=b") == ([1, 1], [{"b64": "/wA="}])

    @pytest.mark.parametrize("value", ["cat.jpg", "My Cat.PNG", "./cat", "x=absent.npy"])
    def test_a_missing_file_is_not_text(self, url, value):
        assert_mentions(fails(url("identity_BYTES"), value), "no such file")

    def test_values_that_do_not_suit(self, url, tmp_path):
        assert_mentions(fails(url("tiny"), "hello"), "'hello'", "takes no text")
        assert_mentions(fails(url("tiny"), tmp_path), "folder")
        assert_mentions(fails(url("identity_FP32"), "[1]", "[1, 2]"), "no batch", "[1, 1]", "[1, 2]")
        assert_mentions(fails(url("scalar"), "1", "2"), "takes one value")

    def test_names(self, url):
        model = url("sum_and_difference")
        assert succeeds(model, "b=[1, 2]", "[5, 5]", "--output=difference") == "difference: FP32 [1, 2]\n  4.0 3.0\n"
        assert_mentions(fails(model, "[1, 2]", "[5, 5]"), "NAME=VALUE", "'a', 'b'")
        assert_mentions(fails(model, "c=[1, 2]"), "no input 'c'", "'a', 'b'")


class TestResults:
    def test_long_outputs_are_shortened(self, url, save):
        lines = succeeds(url("identity_INT64"), save(np.arange(3000).reshape(30, 100))).splitlines()
        assert lines[:2] == ["y: INT64 [30, 100]", "  0 1 2 3 4 5 6 7 8 9 ... 90 more"]
        assert lines[21:] == ["  ... 10 more rows"]

    def test_strings_are_escaped(self, url):
        assert succeeds(url("identity_BYTES"), "é\x1b[2J\n") == 'y: BYTES [1, 1]\n  "é\\u{1b}[2J\\n"\n'


class TestClassifiers:
    @pytest.mark.parametrize("sample", [SEVEN, DIGITS / "seven.json"])
    def test_the_example_names_a_seven(self, sample):
        labels = labels_of(succeeds(DIGITS, sample))
        assert (len(labels), labels[0]) == (5, "7")

    def test_each_picture_heads_its_labels(self, url, tmp_path):
        one = tmp_path / "one.png"
        Image.fromarray(np.tile(np.uint8([0, 0, 0, 255, 255, 0, 0, 0]), (8, 1))).save(one)
        lines = succeeds(url("digits"), SEVEN, one, "--top=1").splitlines()
        assert lines[::2] == [str(SEVEN), str(one)]
        assert labels_of("\n".join(lines[1::2])) == ["7", "1"]

    def test_top_zero_shows_the_values(self, url):
        assert succeeds(url("digits"), SEVEN, "--top=0").startswith("probabilities: FP32 [1, 10]\n")

    def test_json_is_the_servers_reply(self, url):
        [row] = json.loads(succeeds(url("digits"), SEVEN, "--top=2", "--json"))["predictions"]
        assert (len(row), row[0]["index"]) == (2, 7)

    def test_an_output_without_labels(self, url):
        assert succeeds(url("identity_FP32"), "[0.25, 0.75]", "--top=1") == "  0.7500  class 1\n"

    def test_labels_are_escaped(self, models, tmp_path):
        shutil.copy(models["tiny"], tmp_path / "model.onnx")
        (tmp_path / "labels.txt").write_text('"a"\x1b[2J\n' * 4)
        assert labels_of(succeeds(tmp_path, str([0] * 16))) == ['"a"\\u{1b}[2J'] * 4
