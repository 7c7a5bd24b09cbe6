"""Returns lists in an array of objects, which become their text."""

import numpy as np
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def execute(self, requests):
        return [self.answer(pb_utils.get_input_tensor_by_name(each, "scores").as_numpy()) for each in requests]

    def answer(self, scores):
        labels = np.empty(len(scores), pb_utils.triton_string_to_numpy("TYPE_STRING"))
        for index, row in enumerate(scores):
            labels[index] = row.tolist()
        return pb_utils.InferenceResponse([pb_utils.Tensor("labels", labels)])
