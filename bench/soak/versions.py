"""A model whose versions take turns between two sets of weights, and the right answer of each to several inputs."""

import itertools
import shutil
from dataclasses import replace
from pathlib import Path

import onnx
import onnxruntime
from onnx import numpy_helper

from bench.rounds import CannotRunError
from bench.serving.models import Model, Tensors

INPUTS = 8


def _negated(path: Path) -> bytes:
    """The network with its last layer's weights and bias negated."""
    network = onnx.load(path)
    for weights in network.graph.initializer[-2:]:
        weights.CopyFrom(numpy_helper.from_array(-numpy_helper.to_array(weights), weights.name))
    return bytes(network.SerializeToString())


def _answered(network: bytes, cases: list[Model]) -> list[Model]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(network, options)
    names = [output.name for output in session.get_outputs()]
    return [replace(case, outputs=dict(zip(names, session.run(names, case.inputs), strict=True))) for case in cases]


def _passes_for(case: Model, outputs: Tensors) -> bool:
    try:
        case.check(outputs)
    except CannotRunError:
        return False
    return True


class Versions:
    def __init__(self, model: Model, folder: Path) -> None:
        self.folder = folder / model.name
        self.latest = 0
        self.cases = [
            replace(model, path=self.folder, inputs={name: values * scale for name, values in model.inputs.items()})
            for scale in range(1, INPUTS + 1)
        ]
        self._networks = [model.path.read_bytes(), _negated(model.path)]
        self._answers = [_answered(network, self.cases) for network in self._networks]
        pairs = itertools.permutations(itertools.chain(*self._answers), 2)
        if any(_passes_for(one, other.outputs) for one, other in pairs):
            raise CannotRunError("two of the soak's answers are too alike to tell a mix-up")
        self.swap()

    def swap(self) -> None:
        """Adds a version, and removes the one that its predecessor replaced."""
        self.latest += 1
        hidden = self.folder / ".next"
        hidden.mkdir(parents=True)
        (hidden / "model.onnx").write_bytes(self._networks[self.latest % 2])
        hidden.rename(self.folder / str(self.latest))
        if self.latest > 2:
            shutil.rmtree(self.folder / str(self.latest - 2))

    def is_right(self, case: int, version: int, outputs: Tensors) -> bool:
        return _passes_for(self._answers[version % 2][case], outputs)
