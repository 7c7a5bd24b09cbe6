"""Paddle 3's .json programs, with their weights in a .pdiparams file, on Paddle Inference."""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Any

from ..arrays import Array
from ..errors import Failure
from ..runner import ArrayRunner, Runner, Settings, Signature, TensorSpec
from .framework import end_if_gpu_is_lost, gpu_index, import_framework, load_failure, run_failure

paddle = import_framework("paddle", "paddlepaddle")

_TYPES = {
    **{"t_bool": "BOOL", "t_ui8": "UINT8", "t_i8": "INT8", "t_i16": "INT16", "t_i32": "INT32", "t_i64": "INT64"},
    **{"t_f16": "FP16", "t_f32": "FP32", "t_f64": "FP64"},
}
_ERRORS = (IndexError, MemoryError, OSError, RuntimeError, TypeError, ValueError)
_SHAPES_KEPT = 16  # By oneDNN, which would otherwise keep kernels for every shape that it has seen.
_FIRST_GPU_MEGABYTES = 100


def load(settings: Settings) -> Runner:
    try:
        return PaddleProgram(settings)
    except _ERRORS as error:
        raise load_failure("Paddle", _reason(error)) from None


class PaddleProgram(ArrayRunner):
    def __init__(self, settings: Settings) -> None:
        self.signature = _read_signature(settings.path)
        self._settings = settings
        self._start(with_onednn=settings.device == "cpu")

    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        try:
            for name, array in inputs.items():
                self._inputs[name].copy_from_cpu(array)
            self._predictor.run()
            # This waits for the GPU, so its errors show here.
            return {name: handle.copy_to_cpu() for name, handle in self._outputs.items()}
        except _ERRORS as error:
            if self._settings.device != "cpu":
                gpu = paddle.CUDAPlace(_gpu_of(self._settings))
                end_if_gpu_is_lost(lambda: paddle.device.synchronize(gpu), error)
            if not (self._has_onednn and isinstance(error, NotImplementedError)):
                raise run_failure("Paddle", _reason(error)) from None
            # Paddle finds this out only as it runs. In 3.3, any resize by a factor is enough.
            print(f"oneDNN cannot run this model, so Paddle's own kernels will: {_reason(error)}", file=sys.stderr)
            self._start(with_onednn=False)
            return self.run(inputs)

    def _start(self, *, with_onednn: bool) -> None:
        self._predictor = paddle.inference.create_predictor(_configure(self._settings, with_onednn=with_onednn))
        self._has_onednn = with_onednn
        self._inputs = {spec.name: self._predictor.get_input_handle(spec.name) for spec in self.signature.inputs}
        self._outputs = {spec.name: self._predictor.get_output_handle(spec.name) for spec in self.signature.outputs}


def _configure(settings: Settings, *, with_onednn: bool) -> Any:
    config = paddle.inference.Config(str(settings.path), str(settings.path.with_suffix(".pdiparams")))
    config.disable_glog_info()
    config.set_cpu_math_library_num_threads(settings.threads)
    if with_onednn:
        config.set_mkldnn_cache_capacity(_SHAPES_KEPT)
    else:
        config.disable_mkldnn()
    if settings.device != "cpu":
        config.enable_use_gpu(_FIRST_GPU_MEGABYTES, _gpu_of(settings))
    return config


def _gpu_of(settings: Settings) -> int:
    gpus = paddle.device.cuda.device_count() if paddle.is_compiled_with_cuda() else None
    return gpu_index(settings.device, "Paddle", gpus)


def _read_signature(path: Path) -> Signature:
    """From the file, since a predictor gives only names until it has run."""
    operators = json.loads(path.read_bytes())["program"]["regions"][0]["blocks"][0]["ops"]
    return Signature(
        inputs=[_spec_of(operator) for operator in operators if _kind_of(operator) in ("data", "feed")],
        outputs=[_spec_of(operator) for operator in operators if _kind_of(operator) == "fetch"],
    )


def _kind_of(node: Any) -> str:
    """Without its dialect's number."""
    return str(node["#"]).rpartition(".")[2]


def _spec_of(operator: Any) -> TensorSpec:
    name = next(attribute["AT"]["D"] for attribute in operator["A"] if attribute["N"] == "name")
    value = operator["O"][0]["TT"]
    kind = _kind_of(value["D"][0] if _kind_of(value) == "t_dtensor" else value)
    if kind not in _TYPES:
        raise Failure(f"'{name}' has Paddle's type {kind}; export the model with a plain tensor there, such as float32")
    return TensorSpec(name, _TYPES[kind], value["D"][1])


def _reason(error: Exception) -> str:
    """Without the stack of the code that exported the model, and without Paddle's own source lines."""
    last_error = re.split(r"\n\s*\w+Error: ", str(error))[-1]
    return re.sub(r"\[Hint: .*|\(at \S+:\d+\)", "", last_error)
