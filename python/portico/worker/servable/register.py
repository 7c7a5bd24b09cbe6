"""Stands in for `mindspore_serving.server.register`."""

from .methods import (
    add_stage,
    call_postprocess,
    call_postprocess_pipeline,
    call_preprocess,
    call_preprocess_pipeline,
    call_servable,
    register_method,
)
from .models import Model, Options, declare_model, declare_servable

Context = AclOptions = GpuOptions = AscendDeviceInfo = CPUDeviceInfo = GPUDeviceInfo = Options

__all__ = [
    "AclOptions",
    "AscendDeviceInfo",
    "CPUDeviceInfo",
    "Context",
    "GPUDeviceInfo",
    "GpuOptions",
    "Model",
    "add_stage",
    "call_postprocess",
    "call_postprocess_pipeline",
    "call_preprocess",
    "call_preprocess_pipeline",
    "call_servable",
    "declare_model",
    "declare_servable",
    "register_method",
]
