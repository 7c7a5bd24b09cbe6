"""The container's entry point, with stand-ins that print how they were called."""

import subprocess

import pytest
from harness import ROOT


@pytest.mark.parametrize(
    ("given", "runs"),
    [
        ([], ["portico"]),
        (["--version"], ["portico", "--version"]),
        (["serve", "/my models"], ["portico", "serve", "/my models"]),
        (["portico", "inspect", "/models"], ["portico", "inspect", "/models"]),
        (["--model_name", "a b", "--port=9000"], ["portico", "ovms", "--model_name", "a b", "--port=9000"]),
        (["tritonserver", "--model-repository=/models"], ["tritonserver", "--model-repository=/models"]),
        (["/bin/sh", "-c", "tritonserver '*'"], ["tritonserver", "*"]),
    ],
)
def test_it_picks_the_command(tmp_path, given, runs):
    for name in ("portico", "tritonserver"):
        (tmp_path / name).write_text(f'#!/bin/sh\nprintf "%s\\n" {name} "$@"\n')
        (tmp_path / name).chmod(0o755)
    printed = subprocess.check_output([ROOT / "deploy/entrypoint.sh", *given], env={"PATH": str(tmp_path)}, text=True)
    assert printed.splitlines() == runs
