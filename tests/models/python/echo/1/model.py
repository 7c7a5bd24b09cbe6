"""Returns whichever inputs it is given."""

import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def execute(self, requests):
        return [
            pb_utils.InferenceResponse([pb_utils.Tensor(f"same_{x.name()}", x.as_numpy()) for x in request.inputs()])
            for request in requests
        ]
