"""Has no config.pbtxt. It doubles each row, and says how many requests came together."""

import numpy as np
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    @staticmethod
    def auto_complete_config(config):
        config.add_input({"name": "x", "data_type": "TYPE_FP32", "dims": [2]})
        config.add_output({"name": "y", "data_type": "TYPE_FP32", "dims": [2]})
        config.add_output({"name": "together", "data_type": "TYPE_INT32", "dims": [1]})
        config.set_max_batch_size(4)
        config.set_dynamic_batching()
        return config

    def execute(self, requests):
        return [self.answer(request.inputs()[0].as_numpy(), len(requests)) for request in requests]

    def answer(self, x, together):
        if (x < 0).any():
            return pb_utils.InferenceResponse(error=pb_utils.TritonError("negative", pb_utils.TritonError.INVALID_ARG))
        counts = np.full((len(x), 1), together, np.int32)
        return pb_utils.InferenceResponse([pb_utils.Tensor("y", 2 * x), pb_utils.Tensor("together", counts)])
