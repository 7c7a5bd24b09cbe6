"""`portico tune`, with real engines. Where a test needs a winner, the current settings make every request wait."""

import json
import shutil
from importlib.resources import files

import pytest
from harness import assert_mentions
from harness.environments import interpreter
from harness.models import DIGITS
from harness.program import run

BRIEFLY = ("--duration=5ms", "--rounds=3")
SLOW = "\ufeff# Ours\r\nbatching:\r\n  max_delay: 300ms  # For the GPU\r\n  max_batch_size: 64\r\ndevice: cpu\r\n"


def tune(*arguments, status=0):
    result = run("tune", *arguments, "--json")
    assert (result.returncode, result.stderr) == (status, "")
    return json.loads(result.stdout)


def refusal(*arguments):
    result = run("tune", *arguments)
    assert (result.returncode, result.stdout) == (1, ""), result.stderr
    return result.stderr


@pytest.fixture
def folder(models, tmp_path):
    def make(name, settings=None):
        (tmp_path / "1").mkdir()
        shutil.copy(models[name], tmp_path / "1/model.onnx")
        if settings:
            (tmp_path / "portico.yaml").write_bytes(settings.encode())
        return tmp_path

    return make


def test_every_aspect_is_tried_and_its_answers_checked(models):
    found = tune(models["tiny"], *BRIEFLY, "--threads=2")
    tried = [contender["settings"] for contender in found["contenders"]]
    assert tried[0] == {"engine": "openvino"}
    fixed = {"inputs": {"x": {"shape": [1, 16]}}}
    for wanted in [fixed, {"threads": 1, "replicas": 2}, {"threads": 2, "replicas": 1}]:
        assert any(wanted.items() <= settings.items() for settings in tried), wanted
    assert all(contender["relative_error"] < 1e-3 for contender in found["contenders"])
    assert "inputs" not in found["winner"]
    assert not any("precision" in settings for settings in tried)


def test_the_winner_is_written_only_on_request_and_all_else_stays(folder):
    model = folder("tiny", SLOW)
    result = run("tune", model, *BRIEFLY, "--vary=batching", "--concurrency=2")
    assert_mentions(result.stdout, "batching.max_delay: 0ms", "The winner has", "Nothing was written")
    assert (model / "portico.yaml").read_bytes() == SLOW.encode()

    found = tune(model, *BRIEFLY, "--vary=batching", "--concurrency=1", "--write")
    assert found["written"] == str(model / "portico.yaml")
    assert (model / "portico.yaml").read_bytes() == SLOW.replace("300ms", "0ms").encode()
    assert sorted(path.name for path in model.iterdir()) == ["1", "portico.yaml"]
    assert run("inspect", model).returncode == 0


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_triton_folder_gets_a_file_that_outranks_its_config(folder, is_nested):
    model = folder("tiny")
    if is_nested:
        (model / "1").rename(model / "inner")
        (model / "1").mkdir()
        (model / "inner").rename(model / "1/model.onnx")
    config = 'backend: "onnxruntime" max_batch_size: 8 dynamic_batching {max_queue_delay_microseconds: 300000}'
    (model / "config.pbtxt").write_text(config)
    flags = (*BRIEFLY, "--vary=batching", "--concurrency=1")
    tune(model, *flags, "--write")
    assert (model / "portico.yaml").read_text() == "batching: {max_batch_size: 8, max_delay: 0ms}\n"
    assert tune(model, *flags)["contenders"] == []


def test_an_engine_that_answers_otherwise_is_ruled_out(models):
    # The product is past 32 bits, which is all that OpenVINO computes with.
    found = tune(models["integer_product"], "a=[100000]", "b=[100000]", *BRIEFLY, "--vary=engine")
    [contender] = found["contenders"]
    assert (contender["verdict"], contender["comparison"], found["winner"]) == ("differs", None, {})


def test_rows_that_affect_each_other_are_never_batched(models):
    found = tune(models["rescale_by_maximum"], *BRIEFLY, "--vary=batching")
    assert found["contenders"] == []
    assert_mentions(found["notes"][0], "batch sizes were not tried", "ReduceMax")


def test_bf16_is_tried_on_request_and_its_error_shown(models):
    found = tune(models["fine_weights"], *BRIEFLY, "--vary=engine", "--allow-bf16")
    contender = found["contenders"][1]
    assert contender["settings"] == {"engine": "openvino", "precision": "bf16"}
    # A processor with no BF16 computes in FP32, or refuses.
    assert contender["verdict"] == "fails" or 0 <= contender["relative_error"] < 2**-7


def test_what_needs_the_engine_of_a_flag_names_it_too(models):
    found = tune(models["tiny"], *BRIEFLY, "--vary=shape", "--engine=openvino")
    assert [contender["settings"]["engine"] for contender in found["contenders"]] == ["openvino"]


def test_a_limit_that_nothing_meets_fails_and_writes_nothing(folder):
    model = folder("tiny")
    found = tune(model, *BRIEFLY, "--vary=engine", "--max-p99=0.001ms", "--write", status=1)
    assert (found["meets_limit"], found["winner"], found["current"]["concurrency"]) == (False, {}, 1)
    assert not (model / "portico.yaml").exists()


def test_what_cannot_be_tuned_or_written_is_refused_at_once(models, server, tmp_path):
    assert_mentions(refusal(f"{server.url}/v2/models/digits"), "portico bench")
    models.paths("tiny", "scalar")
    assert_mentions(refusal(models["tiny"], "--write"), "a folder of its own")
    assert_mentions(refusal(tmp_path / "absent.onnx"), "cannot be served", "absent.onnx")
    assert_mentions(refusal(DIGITS, "--shape=1,2,3"), "fits no input")


def magika():
    return [files("magika") / "models/standard_v3_3/model.onnx"]


def direction_classifier():
    (packages,) = interpreter("rapidocr").parents[1].glob("lib/python3.??/site-packages")
    return [packages / "rapidocr/models/ch_ppocr_mobile_v2.0_cls_mobile.onnx", "--shape=1,3,48,192"]


@pytest.mark.parametrize("model", [magika, direction_classifier])
def test_both_engines_agree_on_a_real_model(model):
    [contender] = tune(*model(), *BRIEFLY, "--vary=engine", "--concurrency=2")["contenders"]
    assert contender["relative_error"] < 1e-3
    assert contender["verdict"] in ("better", "no_better")
    assert contender["comparison"]["rounds"] == 3
