"""Models from the real hub, each pulled once for all tests and kept between runs."""

import functools
import hashlib
import subprocess

import huggingface_hub
import pytest

from harness import ROOT
from harness.environments import interpreter
from harness.program import environment

PULLER = ROOT / "python/portico/pull"


def pull_environment(cache, export=False, **variables):
    """For commands that name a remote source. Call it from a fixture, since it may install packages."""
    python = interpreter("pull-export" if export else "pull")
    return environment(PORTICO_CACHE=str(cache), PORTICO_PULL_PYTHON=str(python)) | variables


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
    folder = shared_cache() / name
    script = '"$0" -c "from portico.pull.main import main; main()" "$@" 3>&2'
    command = ["bash", "-c", script, interpreter("pull-export" if export else "pull"), f"hf:{name}", folder]
    subprocess.run(command, env=environment(PYTHONPATH=str(ROOT / "python")), check=True)
    return folder
