"""Functions alone, which the real MindSpore Serving runs too."""

import numpy as np
from mindspore_serving.server import register


def add(a, b):
    return a + b


def describe(x):
    return f"str {x}" if isinstance(x, str) else f"{x.dtype} {x.shape} {x.tolist()}"


def positive(x):
    if (x < 0).any():
        raise ValueError("negative")
    return x


def make(_):
    return 7, 0.5, True, "é", b"\xff\0", np.float16([[1.5], [2]]), np.arange(6, dtype=np.int16)[::2]


def halves(instances):
    for (x,) in instances:
        yield positive(x) / np.float32(2), len(instances) <= 2


@register.register_method(output_names=["y"])
def total(a, b, c):
    return register.add_stage(add, register.add_stage(add, a, b, outputs_count=1), c, outputs_count=1)


@register.register_method(output_names=["seen", "same"])
def look(x):
    return register.add_stage(describe, x, outputs_count=1), x


@register.register_method(output_names="y")
def checked(x):
    return register.add_stage(positive, x, outputs_count=1)


@register.register_method(output_names=["int", "float", "bool", "str", "bytes", "halves", "strided"])
def kinds(x):
    return register.add_stage(make, x, outputs_count=7)


@register.register_method(output_names=["y", "is_small_batch"])
def batched(x):
    return register.add_stage(halves, x, outputs_count=2, batch_size=2)


@register.register_method(output_names=["best"])
def best(x):
    return register.add_stage("argmax_cpp", x, outputs_count=1)
