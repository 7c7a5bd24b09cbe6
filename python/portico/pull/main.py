"""Takes SOURCE and FOLDER. Progress goes to descriptor 3, and after a failure the last line of output says why."""

import os
import re
import sys
from pathlib import Path
from typing import NoReturn

from . import extras, progress
from .destination import claim
from .errors import MissingPackages, PullError, first_line, full_disk, means_full_disk

UNFIT_INTERPRETER = 78


def pull(source: str, folder: Path) -> None:
    if page := re.match(r"https?://(?:huggingface|hf)\.co/([^/]+/[^/?#]+)", source):
        raise PullError(f"that is a page of the hub; write hf:{page[1]}")
    if source.startswith("hf:"):
        extras.require(extras.HUB)
        from .prepare import pull_model as fill
    else:
        extras.require(extras.S3 if source.startswith("s3:") else extras.OTHER_STORES)
        from .mirror import pull_tree as fill
    with claim(folder, source) as destination:
        fill(destination)


def explain(error: Exception, folder: Path) -> str:
    if means_full_disk(error):
        return str(full_disk(folder))
    if isinstance(error, PullError):
        return str(error)
    if isinstance(error, ModuleNotFoundError):
        return f"{sys.executable} lacks the module {error.name!r}, which one of its packages needs; install it with pip"
    if isinstance(error, OSError) and error.filename:
        return f"cannot use '{error.filename}': {error.strerror}"
    return f"{type(error).__name__}: {first_line(error)}"


def main() -> NoReturn:
    """It ends abruptly, since a library may have more to say, or may hang, as the interpreter ends."""
    source, folder = sys.argv[1], Path(sys.argv[2])
    progress.stream = os.fdopen(3, "w", errors="backslashreplace")
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    # OpenVINO reports that it was imported, unless this cannot be.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    try:
        pull(source, folder)
    except Exception as error:
        print(f"\n{' '.join(explain(error, folder).split())}", flush=True)
        os._exit(UNFIT_INTERPRETER if isinstance(error, MissingPackages) else 1)
    os._exit(0)
