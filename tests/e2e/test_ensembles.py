"""Reading Triton's ensembles. test_python_like_triton.py compares their answers with Triton's."""

import numpy as np
import pytest
from harness import assert_mentions
from harness.program import run
from harness.triton import Client, add_model, start, times

TENSORS = """platform: "ensemble" max_batch_size: 4
input { name: "in" data_type: TYPE_FP32 dims: 2 } output { name: "out" data_type: TYPE_FP32 dims: 2 }
"""


def step(source, target, version=-1, model="times"):
    maps = f'input_map {{ key: "x" value: "{source}" }} output_map {{ key: "y" value: "{target}" }}'
    return f'step {{ model_name: "{model}" model_version: {version} {maps} }}'


def add_ensemble(repository, *steps):
    for version in 2, 3:
        add_model(repository, "times", "version_policy { all {} }", times(version), version=version)
    add_model(repository, "chain", f"{TENSORS} ensemble_scheduling {{ {' '.join(steps)} }}")


def test_steps_call_native_models_by_version_in_any_order(tmp_path):
    add_ensemble(tmp_path, step("b", "out", 2), step("in", "a"), step("a", "b", 2))
    with start(tmp_path, "--model-control-mode=explicit", "--load-model=chain") as server, Client(server) as triton:
        assert triton.run("chain", {"in": np.float32([[1, 2]])})["out"].tolist() == [[12, 24]]


@pytest.mark.parametrize(
    ("steps", "phrases"),
    [
        ([], ["ensemble_scheduling.step", "there is none"]),
        ([step("typo", "out")], ["step[0].input_map", "'typo' is neither an input", "'in', 'out'"]),
        ([step("in", "typo")], ["output[0].name", "'out' is neither an input"]),
        ([step("in", "out"), step("in", "out")], ["step[1].output_map", "another source"]),
        ([step("in", "out", -2)], ["model_version", "-1 for the latest"]),
        ([step("in", "out", model="absent")], ["'absent'"]),
        ([step("out", "a"), step("a", "out")], ["'times'", "'times #2'"]),
    ],
)
def test_a_mistake_is_told_at_load(tmp_path, steps, phrases):
    add_ensemble(tmp_path, *steps)
    result = run("inspect", tmp_path)
    assert result.returncode == 1
    assert_mentions(result.stdout + result.stderr, *phrases)
