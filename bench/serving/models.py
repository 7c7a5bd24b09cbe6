"""Model files, each with one input and the answer that every contender must give to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

from bench.machine import CACHE
from bench.rounds import CannotRunError
from bench.serving import networks

type Tensors = Mapping[str, NDArray[Any]]

NETWORKS = {
    "tiny": networks.dense_network,
    "wide": networks.channel_mean,
    "light": networks.mobilenet_v3_small,
    "resnet": networks.resnet_18,
}
TOKENS = 16


@dataclass(frozen=True)
class Model:
    name: str
    path: Path
    inputs: Tensors
    outputs: Tensors

    def check(self, outputs: Tensors) -> None:
        for name, expected in self.outputs.items():
            got = outputs.get(name)
            if got is None or got.shape != expected.shape:
                raise CannotRunError(f"wrong answer: no output '{name}' of shape {list(expected.shape)}")
            # Builds of the engine round differently, by an amount that follows the largest values.
            error = np.abs(got - expected).max()
            if not error <= 1e-4 * np.abs(expected).max():
                raise CannotRunError(f"wrong answer: output '{name}' is off by as much as {error:.3g}")


def prepare(name: str) -> Model:
    path = _download_minilm() if name == "minilm" else _build(name)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    inputs = {spec.name: _example(spec.name, spec.shape) for spec in session.get_inputs()}
    outputs = {spec.name: values for spec, values in zip(session.get_outputs(), session.run(None, inputs), strict=True)}
    return Model(name, path, inputs, outputs)


def _example(name: str, shape: list[Any]) -> NDArray[Any]:
    random = np.random.default_rng(0)
    match name:
        case "input_ids":
            return random.integers(1000, 30000, (1, TOKENS), np.int64)
        case "attention_mask":
            return np.ones((1, TOKENS), np.int64)
        case "token_type_ids":
            return np.zeros((1, TOKENS), np.int64)
        case _:
            return random.random((1, *shape[1:]), np.float32)


def _build(name: str) -> Path:
    path = CACHE / "models" / f"{name}.onnx"
    if not path.exists() or path.stat().st_mtime < Path(networks.__file__).stat().st_mtime:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        unfinished.write_bytes(NETWORKS[name]().SerializeToString())
        unfinished.replace(path)
    return path


def _download_minilm() -> Path:
    repository, file = "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"
    folder = CACHE / "models" / "minilm"
    if not (folder / file).exists():
        try:
            hf_hub_download(repository, file, local_dir=folder)
        except Exception as error:  # The hub's client lets those of its HTTP library through.
            raise CannotRunError(f"cannot download {repository}: {' '.join(str(error).split())}") from error
    return folder / file
