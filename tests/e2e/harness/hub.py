"""Models from the real hub, each pulled once for all tests and kept between runs."""

import functools
import hashlib
import os
import subprocess
from pathlib import Path

import huggingface_hub
import pytest

from harness import ROOT
from harness.environments import interpreter
from harness.program import BINARY, environment

PULLER = ROOT / "python/portico/pull"
NO_AWS = {"AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull, "AWS_EC2_METADATA_DISABLED": "true"}


def pull_environment(cache, export=False, **variables):
    """For commands that name a remote source. Call it from a fixture, since it may install packages."""
    python = interpreter("pull-export" if export else "pull")
    # The user's own stores and credentials stay out of reach.
    inherited = {
        name: value for name, value in environment().items() if not name.startswith(("AWS_", "S3_", "FSSPEC_"))
    }
    return inherited | NO_AWS | {"PORTICO_CACHE": str(cache), "PORTICO_PULL_PYTHON": str(python)} | variables


@functools.cache
def need_hub(name):
    try:
        huggingface_hub.model_info(name, timeout=30)
    except Exception as error:  # The hub's client lets those of its HTTP library through.
        pytest.skip(f"the model hub cannot be reached: {error}")


def shared_cache():
    """It is another folder whenever the code that prepares models differs."""
    code = b"".join(file.read_bytes() for file in sorted(PULLER.glob("*.py")))
    return ROOT / "build/pulled" / hashlib.sha256(code).hexdigest()[:12]


@functools.cache
def pulled(name, export=False):
    """The folder of `hf:NAME`, which must not be changed. Call it from a fixture. `export` installs PyTorch."""
    need_hub(name)
    command = [BINARY, "pull", f"hf:{name}"]
    return Path(subprocess.check_output(command, env=pull_environment(shared_cache(), export), text=True).strip())
