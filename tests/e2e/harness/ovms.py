"""Repositories as OVMS's manual describes them, and its users' client."""

import json
from contextlib import closing

import numpy as np
import onnx
import tritonclient.grpc
import tritonclient.http
import zoo
from tritonclient.utils import np_to_triton_dtype

from harness.program import Server, free_ports


def write_model(folder, graph, **weights):
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(zoo.parse(graph, **weights), folder / "network.onnx")


def write_config(folder, models, **lists):
    """`models` holds each one's keys, by name."""
    entries = [{"config": {"name": name, "base_path": name} | keys} for name, keys in models.items()]
    path = folder / "config.json"
    path.with_suffix(".new").write_text(json.dumps({"model_config_list": entries} | lists, indent=2))
    return path.with_suffix(".new").replace(path)


def port_flags():
    grpc_port, rest_port = free_ports(2)
    addresses = ["--grpc_bind_address=127.0.0.1", "--rest_bind_address=127.0.0.1"]
    return ["--port", str(grpc_port), "--rest_port", str(rest_port), *addresses]


def ovms(*arguments, **options):
    """Its `ports` are REST's, then gRPC's."""
    return Server(*arguments, *port_flags(), command="ovms", ports=(), **options)


def infer(server, model, protocol=tritonclient.grpc, version="", **inputs):
    tensors = []
    for name, array in inputs.items():
        tensors.append(protocol.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)))
        tensors[-1].set_data_from_numpy(array)
    port = server.ports[-1 if protocol is tritonclient.grpc else 0]
    with closing(protocol.InferenceServerClient(f"{server.host}:{port}")) as client:
        result = client.infer(model, tensors, model_version=version)
    reply = result.get_response(as_json=True) if protocol is tritonclient.grpc else result.get_response()
    return {output["name"]: result.as_numpy(output["name"]) for output in reply["outputs"]}


def inputs_of(server, model):
    with closing(tritonclient.http.InferenceServerClient(server.address)) as client:
        inputs = client.get_model_metadata(model)["inputs"]
    return {tensor["name"]: (tensor["datatype"], tensor["shape"]) for tensor in inputs}


def sample(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(np.float32)
