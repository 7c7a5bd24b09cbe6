"""What tests install on first use: interpreters for frameworks and clients that clash, and other servers."""

import functools
import subprocess
from pathlib import Path

from harness import ROOT


@functools.cache
def interpreter(name):
    """The Python of requirements/environments/NAME.txt, which is installed on first use. Call it from a fixture."""
    return Path(subprocess.check_output([ROOT / "dev", "environment", name], text=True).strip())


@functools.cache
def programs(name):
    """The folder of the programs in requirements/programs/NAME.yml, installed on first use. Call it from a fixture."""
    return Path(subprocess.check_output([ROOT / "dev", "programs", name], text=True).strip())
