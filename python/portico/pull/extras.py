"""The optional packages. pyproject.toml has the same lists."""

import importlib.metadata
import re
import shlex
import sys

from .errors import MissingPackages

# A converted tokenizer must suit the program's own OpenVINO.
HUB = ["huggingface-hub>=2.8", "onnx", "openvino-tokenizers[transformers]==2026.4.1.0", "transformers>=5"]
EXPORT = ["onnxscript", "timm", "torch>=2.13"]
S3 = ["s3fs", "tqdm"]
OTHER_STORES = ["fsspec", "tqdm"]


def numbers_of(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def is_met(requirement: str) -> bool:
    name, _, wanted = re.sub(r"\[\w+\]|>", "", requirement).partition("=")
    try:
        version = numbers_of(importlib.metadata.version(name))
    except importlib.metadata.PackageNotFoundError:
        return False
    return version == numbers_of(wanted) if "==" in requirement else version >= numbers_of(wanted)


def require(
    packages: list[str], reason: str = "it needs Python packages that are missing or of other versions"
) -> None:
    if not all(map(is_met, packages)):
        raise MissingPackages(f"{reason}; run: {shlex.join([sys.executable, '-m', 'pip', 'install', *packages])}")
