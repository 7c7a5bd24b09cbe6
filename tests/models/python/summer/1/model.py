"""A coroutine, whose tensors are reshaped by its config."""

import asyncio

import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    async def execute(self, requests):
        await asyncio.sleep(0)
        return [pb_utils.InferenceResponse([pb_utils.Tensor("sum", self.sum(request))]) for request in requests]

    def sum(self, request):
        a, b = (pb_utils.get_input_tensor_by_name(request, name).as_numpy() for name in "ab")
        return a.sum(axis=(1, 2)) + b.sum(axis=1)
