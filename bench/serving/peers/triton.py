"""Triton's own binary, from NVIDIA's wheel. The wheel has the Python backend only; the native one can be supplied."""

import os
import sys
import sysconfig
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bench.serving.calls import HOST, datatype
from bench.serving.models import Model, Tensors
from bench.serving.servers import Launch, Ports, Server

TRITON = Path(sysconfig.get_path("platlib"), "pytriton", "tritonserver")

PYTHON_BACKEND = 'backend: "python"'
NATIVE_BACKEND = """backend: "onnxruntime"
parameters { key: "intra_op_thread_count" value { string_value: "1" } }
parameters { key: "inter_op_thread_count" value { string_value: "1" } }"""


def triton(native_backends: Path | None) -> Server:
    if native_backends:
        return Server("Triton", partial(_configure_native, native_backends.resolve()), is_peer=True)
    return Server("Triton (Python backend)", _configure_python, is_peer=True)


def _configure_native(backends: Path, models: Sequence[Model], ports: Ports, folder: Path) -> Launch:
    for model in models:
        _add_model(model, NATIVE_BACKEND, folder)
    return _launch(backends, ports, folder, {})


def _configure_python(models: Sequence[Model], ports: Ports, folder: Path) -> Launch:
    for model in models:
        (_add_model(model, PYTHON_BACKEND, folder) / "model.py").symlink_to(Path(__file__).with_name("triton_model.py"))
    # The backend runs each model in a program that embeds Python, and that program must be led to ours.
    python = sysconfig.get_python_version()
    backend = folder / "backends" / "python"
    backend.mkdir(parents=True)
    for file in (
        *(TRITON / "backends" / "python").glob("*.*"),
        TRITON / "python_backend_stubs" / python / "triton_python_backend_stub",
        Path(sys.base_prefix) / "lib" / f"libpython{python}.so.1.0",
    ):
        (backend / file.name).symlink_to(file)
    # It ignores PYTHONPATH, and takes its packages from the first python3 on the PATH.
    environment = {"LD_LIBRARY_PATH": str(backend), "PATH": f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}"}
    return _launch(backend.parent, ports, folder, environment)


def _add_model(model: Model, backend: str, folder: Path) -> Path:
    """Returns the folder of its one version."""
    version = folder / "models" / model.name / "1"
    version.mkdir(parents=True)
    (version / "model.onnx").symlink_to(model.path)
    config = [
        backend,
        "max_batch_size: 32",
        "dynamic_batching {}",
        "instance_group { kind: KIND_CPU count: 1 }",
        *_declare("input", model.inputs),
        *_declare("output", model.outputs),
    ]
    (version.parent / "config.pbtxt").write_text("\n".join(config))
    return version


def _declare(role: str, tensors: Tensors) -> list[str]:
    return [
        f'{role} {{ name: "{name}" data_type: TYPE_{datatype(values)} dims: {list(values.shape[1:])} }}'
        for name, values in tensors.items()
    ]


def _launch(backends: Path, ports: Ports, folder: Path, environment: dict[str, str]) -> Launch:
    flags = [
        f"--model-repository={folder / 'models'}",
        f"--backend-directory={backends}",
        f"--http-address={HOST}",
        f"--http-port={ports.rest}",
        f"--grpc-address={HOST}",
        f"--grpc-port={ports.grpc}",
        "--allow-metrics=false",
        "--allow-sagemaker=false",
        "--allow-vertex-ai=false",
        "--disable-auto-complete-config",
    ]
    return Launch([TRITON / "bin" / "tritonserver", *flags], ports, environment)
