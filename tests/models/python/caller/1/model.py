"""Calls the other models in the way that its input names."""

import asyncio

import numpy as np
import triton_python_backend_utils as pb_utils


def request_to(model, outputs=(), **arrays):
    inputs = [pb_utils.Tensor(name, array) for name, array in arrays.items()]
    return pb_utils.InferenceRequest(model_name=model, inputs=inputs, requested_output_names=list(outputs))


def summary(response):
    if response.has_error():
        return f"error, {'no luck' in response.error().message()}"
    return str(sorted((tensor.name(), tensor.as_numpy().sum().item()) for tensor in response.output_tensors()))


def count_to(count, ending):
    return request_to("counter", ["n"], count=np.int32([count]), ending=np.array([ending], object))


class TritonPythonModel:
    async def execute(self, requests):
        (request,) = requests
        responses = await getattr(self, request.inputs()[0].as_numpy()[0].decode())()
        texts = np.array([summary(response) for response in responses], object)
        return [pb_utils.InferenceResponse([pb_utils.Tensor("text", texts)])]

    async def plain(self):
        return [request_to("completed", ["y"], x=np.float32([[1, 2]])).exec()]

    async def large(self):
        return [request_to("echo", ["same_ids"], ids=np.arange(100_000) * k).exec() for k in range(7)]

    async def side_by_side(self):
        requests = [request_to("completed", ["y"], x=np.float32([[k, 1]])) for k in range(5)]
        return await asyncio.gather(*(request.async_exec() for request in requests))

    async def ensemble(self):
        return [request_to("diamond", ["total", "twice"], start=np.float32([[1, 2]])).exec()]

    async def stream(self):
        return [*count_to(3, "with the last").exec(decoupled=True), *await count_to(2, "apart").async_exec(True)]

    async def failures(self):
        return [
            request_to("absent", x=np.float32([1])).exec(),
            request_to("completed", ["y"], x=np.int32([[1, 2]])).exec(),
            request_to("quirks", ["y"], case=np.array(["exception"], object)).exec(),
            count_to(1, "with the last").exec(),
        ]
