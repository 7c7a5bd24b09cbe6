"""Asking for a GPU in a build without CUDA."""

import shutil

import pytest
from harness import assert_mentions
from harness.program import run


@pytest.fixture
def wants_a_gpu(models, tmp_path):
    shutil.copy(models["tiny"], tmp_path)
    (tmp_path / "portico.yaml").write_text("device: cuda\n")
    return tmp_path


def test_the_error_names_both_remedies(wants_a_gpu):
    result = run("serve", wants_a_gpu, "--port=0")
    assert result.returncode == 1
    assert_mentions(result.stderr, "./dev build --cuda", "--device cpu")


def test_the_flag_outranks_the_setting(wants_a_gpu):
    result = run("inspect", wants_a_gpu, "--device=cpu")
    assert result.returncode == 0, result.stdout
