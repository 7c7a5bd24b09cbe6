"""Triton's repositories and its client, for `portico tritonserver` and `portico fastdeployserver`."""

import shutil

import numpy as np
import onnx
import zoo

from harness.extension_client import ExtensionClient
from harness.program import Server

LOOPBACK = (
    "--http-address=127.0.0.1",
    "--grpc-address=127.0.0.1",
    "--http-port=0",
    "--grpc-port=0",
    "--metrics-port=0",
)


def times(factor):
    return f"(float[N, 2] x) => (float[N, 2] y) <float k = {{{factor}}}> {{ y = Mul(x, k) }}"


def add_model(repository, name, config=None, graph=None, *, version=1, files=None):
    """`graph` is ONNX's text. `files` maps names in the version's folder to the files or folders to copy there."""
    folder = repository / name / str(version)
    folder.mkdir(parents=True, exist_ok=True)
    if config is not None:
        (folder.parent / "config.pbtxt").write_text(config)
    if graph:
        onnx.save(zoo.parse(graph), folder / "model.onnx")
    for target, source in (files or {}).items():
        (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / target)
    return folder.parent


def start(repository, *flags, command="tritonserver"):
    return Server(f"--model-repository={repository}", *LOOPBACK, *flags, command=command, ports=())


class Client(ExtensionClient):
    """tritonclient, on the port of its transport."""

    def __init__(self, server, transport="grpc"):
        super().__init__(server, transport, f"{server.host}:{server.ports[transport == 'grpc']}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def run(self, model, arrays, version="", **options):
        """Every output, by name."""
        result = self.infer(model, self.inputs(**arrays), version, **options)
        reply = result.get_response(as_json=True) if self.is_grpc else result.get_response()
        return {output["name"]: result.as_numpy(output["name"]) for output in reply["outputs"]}

    def factor(self, model, version=""):
        """Of a model made by `times`."""
        return self.run(model, {"x": np.ones((1, 2), np.float32)}, version)["y"][0, 0]

    def index(self):
        """The last version of each model."""
        return {entry["name"]: entry for entry in self.get_model_repository_index()}
