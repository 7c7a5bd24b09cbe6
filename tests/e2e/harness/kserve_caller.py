"""Calls a server with KServe's own clients, which cannot share a process with Triton's.

Reads the address and each model's inputs as a pickle, and writes each client's outputs as another.
"""

import asyncio
import pickle
import sys

from kserve import InferenceGRPCClient, InferenceRESTClient, InferInput, InferRequest, RESTConfig
from kserve.utils.numpy_codec import from_np_dtype


def request(model, inputs, *, binary):
    entries = [InferInput(name, list(array.shape), from_np_dtype(array.dtype)) for name, array in inputs.items()]
    for entry, array in zip(entries, inputs.values(), strict=True):
        entry.set_data_from_numpy(array, binary_data=binary)
    return InferRequest(model, entries, request_id="1", parameters={"binary_data_output": binary})


def arrays(response):
    return {output.name: output.as_numpy() for output in response.outputs}


async def ask(address, requests):
    url, answers = f"http://{address}", {}
    rest, grpc = InferenceRESTClient(RESTConfig(protocol="v2")), InferenceGRPCClient(address)
    assert all([await rest.is_server_live(url), await rest.is_server_ready(url)])
    assert all([await grpc.is_server_live(), await grpc.is_server_ready()])
    for model, inputs in requests.items():
        assert all([await rest.is_model_ready(url, model), await grpc.is_model_ready(model)])
        for binary in (False, True):
            answers[model, "rest", binary] = arrays(await rest.infer(url, request(model, inputs, binary=binary), model))
            answers[model, "grpc", binary] = arrays(await grpc.infer(request(model, inputs, binary=binary)))
    await rest.close()
    await grpc.close()
    return answers


if __name__ == "__main__":
    pickle.dump(asyncio.run(ask(*pickle.load(sys.stdin.buffer))), sys.stdout.buffer)
