"""Interpreters for frameworks and clients that cannot share the tests' own."""

import functools
import subprocess
from pathlib import Path

from harness import ROOT


@functools.cache
def interpreter(name):
    """The Python of requirements/environments/NAME.txt, which is installed on first use. Call it from a fixture."""
    return Path(subprocess.check_output([ROOT / "dev", "environment", name], text=True).strip())
