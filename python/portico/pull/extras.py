"""The optional packages. pyproject.toml has the same lists."""

import importlib.util
import shlex
import sys

from .errors import MissingPackages

# Each requirement, by the module that it brings. A converted tokenizer must suit the program's own OpenVINO.
HUB = {
    "huggingface_hub": "huggingface-hub>=2.8",
    "onnx": "onnx",
    "openvino_tokenizers": "openvino-tokenizers[transformers]==2026.4.1.0",
    "transformers": "transformers>=5",
}
S3 = {"s3fs": "s3fs", "tqdm": "tqdm"}
EXPORT = {"onnxscript": "onnxscript", "timm": "timm", "torch": "torch>=2.13"}
OTHER_STORES = {"fsspec": "fsspec", "tqdm": "tqdm"}


def require(packages: dict[str, str], reason: str = "it needs more Python packages") -> None:
    if not all(map(importlib.util.find_spec, packages)):
        command = shlex.join([sys.executable, "-m", "pip", "install", *packages.values()])
        raise MissingPackages(f"{reason}; run: {command}")
