"""The PEP 517 back end, which lets pip and uv install from a checkout or a git URL. `./dev package` does the work."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class UnsupportedOperation(Exception):
    """The name is PEP 517's."""


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None) -> str:
    # The installer's PYTHONPATH is meant for this interpreter, not the toolchain's.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with tempfile.TemporaryDirectory() as scratch:
        if not shutil.which("micromamba"):
            # ./dev would fetch it with pip, which an isolated build hides.
            subprocess.run([sys.executable, ROOT / "tools/install_micromamba.py", f"{scratch}/micromamba"], check=True)
            environment["PATH"] += f"{os.pathsep}{scratch}/micromamba/bin"
        subprocess.run([ROOT / "dev", "package", "--only=wheel", f"--output={scratch}"], env=environment, check=True)
        (wheel,) = Path(scratch).glob("*.whl")
        shutil.move(wheel, Path(wheel_directory, wheel.name))
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("Portico has no source distribution; build a wheel, or install from its git URL")
