"""The container's entry point, with stand-ins that print how they were called."""

import subprocess

import pytest
from harness import ROOT

TENSORFLOW = ["portico", "tensorflow_model_server", "--port=8500", "--rest_api_port=8501"]


def command_for(folder, given, **variables):
    for name in ("portico", "tritonserver"):
        (folder / name).write_text(f'#!/bin/sh\nprintf "%s\\n" {name} "$@"\n')
        (folder / name).chmod(0o755)
    environment = {"PATH": str(folder), **variables}
    return subprocess.check_output([ROOT / "deploy/entrypoint.sh", *given], env=environment, text=True).splitlines()


@pytest.mark.parametrize(
    ("given", "runs"),
    [
        ([], ["portico", "serve", "/models"]),
        (["--version"], ["portico", "--version"]),
        (["serve", "/my models"], ["portico", "serve", "/my models"]),
        (["portico", "inspect", "/models"], ["portico", "inspect", "/models"]),
        (["--model_name", "a b", "--port=9000"], ["portico", "ovms", "--model_name", "a b", "--port=9000"]),
        (["tritonserver", "--model-repository=/models"], ["tritonserver", "--model-repository=/models"]),
        (["/bin/sh", "-c", "tritonserver '*'"], ["tritonserver", "*"]),
    ],
)
def test_it_picks_the_command(tmp_path, given, runs):
    assert command_for(tmp_path, given) == runs


@pytest.mark.parametrize(
    ("variables", "given", "name", "path"),
    [
        ({"MODEL_NAME": "a b"}, [], "a b", "/models/a b"),
        ({"MODEL_BASE_PATH": "/mnt"}, [], "model", "/mnt/model"),
        ({"MODEL_NAME": "m", "MODEL_BASE_PATH": "/mnt"}, ["--enable_batching", "--port=9000"], "m", "/mnt/m"),
        ({}, ["--port=9000", "--model_config_file", "/models/models.config"], "model", "/models/model"),
    ],
)
def test_tensorflow_servings_variables_and_flags(tmp_path, variables, given, name, path):
    defaults = [f"--model_name={name}", f"--model_base_path={path}"]
    assert command_for(tmp_path, given, **variables) == [*TENSORFLOW, *defaults, *given]


@pytest.mark.parametrize(
    ("given", "command"),
    [(["--model_name=m", "--model_path=/m"], ["ovms"]), (["--config_path", "/c"], ["ovms"]), (["serve", "/m"], [])],
)
def test_those_variables_leave_other_commands_alone(tmp_path, given, command):
    assert command_for(tmp_path, given, MODEL_NAME="m") == ["portico", *command, *given]
