"""Scales the two pixels of a picture's first line, and describes the picture in a dict."""

import json
from pathlib import Path

import numpy as np
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def initialize(self, args):
        self.names = [output["name"] for output in json.loads(args["model_config"])["output"]]
        self.scaling = json.loads((Path(__file__).parent / "scaling.json").read_text())

    def execute(self, requests):
        return [self.answer(pb_utils.get_input_tensor_by_name(each, "picture").as_numpy()) for each in requests]

    def answer(self, pictures):
        line = (np.float32(pictures[:, 0]) - self.scaling["mean"]) / self.scaling["std"]
        capsules = [line[:, side].copy().__dlpack__() for side in (0, 1)]
        facts = np.array([{"lines": pictures.shape[1], **self.scaling}], dtype=np.object_)
        tensors = [*map(pb_utils.Tensor.from_dlpack, self.names, capsules), pb_utils.Tensor(self.names[2], facts)]
        return pb_utils.InferenceResponse(output_tensors=tensors)
