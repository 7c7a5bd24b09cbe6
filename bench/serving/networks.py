"""The benchmark's networks, with seeded random weights and batch normalisation folded away, as in an export."""

import math
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

IMAGE = (3, 224, 224)
CLASSES = 1000


class Graph:
    """Each method adds a layer and returns the name of its result."""

    def __init__(self, *input_shape: int) -> None:
        self.input = "input"
        self._input_shape = input_shape
        self._widths = {self.input: input_shape[0]}
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[TensorProto] = []
        self._random = np.random.default_rng(0)

    def width(self, value: str) -> int:
        return self._widths[value]

    def apply(self, operator: str, *inputs: str, width: int | None = None, **attributes: Any) -> str:
        result = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [result], **attributes))
        self._widths[result] = width or self.width(inputs[0])
        return result

    def dense(self, x: str, width: int) -> str:
        return self.apply("Gemm", x, *self._weight_and_bias(width, self.width(x)), width=width, transB=1)

    def conv(self, x: str, width: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> str:
        parameters = self._weight_and_bias(width, self.width(x) // groups, kernel, kernel)
        window = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2, "pads": [kernel // 2] * 4}
        return self.apply("Conv", x, *parameters, width=width, group=groups, **window)

    def pool(self, x: str) -> str:
        return self.apply("Flatten", self.apply("GlobalAveragePool", x))

    def finish(self) -> onnx.ModelProto:
        """The last layer is the output."""
        width = self.width(self._nodes[-1].output[0])
        self._nodes[-1].output[0] = "output"
        inputs = [helper.make_tensor_value_info(self.input, TensorProto.FLOAT, ["batch", *self._input_shape])]
        outputs = [helper.make_tensor_value_info("output", TensorProto.FLOAT, ["batch", width])]
        graph = helper.make_graph(self._nodes, "benchmark", inputs, outputs, self._weights)
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])

    def _weight_and_bias(self, *shape: int) -> list[str]:
        # He's scale keeps activations away from overflow and from denormals, which would distort the timing.
        weight = self._random.normal(0, math.sqrt(2 / math.prod(shape[1:])), shape)
        bias = self._random.normal(0, 0.01, shape[0])
        for values in weight, bias:
            self._weights.append(numpy_helper.from_array(values.astype(np.float32), f"weight_{len(self._weights)}"))
        return [tensor.name for tensor in self._weights[-2:]]


def dense_network() -> onnx.ModelProto:
    graph = Graph(16)
    graph.dense(graph.apply("Relu", graph.dense(graph.input, 32)), 4)
    return graph.finish()


def channel_mean() -> onnx.ModelProto:
    graph = Graph(*IMAGE)
    graph.apply("ReduceMean", graph.input, axes=[2, 3], keepdims=0)
    return graph.finish()


# Kernel, expanded width, output width, squeezed width (0 for none), activation, stride.
MOBILENET_BLOCKS = [
    (3, 16, 16, 8, "Relu", 2),
    (3, 72, 24, 0, "Relu", 2),
    (3, 88, 24, 0, "Relu", 1),
    (5, 96, 40, 24, "HardSwish", 2),
    (5, 240, 40, 64, "HardSwish", 1),
    (5, 240, 40, 64, "HardSwish", 1),
    (5, 120, 48, 32, "HardSwish", 1),
    (5, 144, 48, 40, "HardSwish", 1),
    (5, 288, 96, 72, "HardSwish", 2),
    (5, 576, 96, 144, "HardSwish", 1),
    (5, 576, 96, 144, "HardSwish", 1),
]


def mobilenet_v3_small() -> onnx.ModelProto:
    graph = Graph(*IMAGE)
    x = graph.apply("HardSwish", graph.conv(graph.input, 16, kernel=3, stride=2))
    for kernel, expanded, width, squeezed, activation, stride in MOBILENET_BLOCKS:
        y = x if expanded == graph.width(x) else graph.apply(activation, graph.conv(x, expanded))
        y = graph.apply(activation, graph.conv(y, expanded, kernel, stride, groups=expanded))
        if squeezed:
            gate = graph.apply("Relu", graph.conv(graph.apply("GlobalAveragePool", y), squeezed))
            y = graph.apply("Mul", y, graph.apply("HardSigmoid", graph.conv(gate, expanded), alpha=1 / 6))
        y = graph.conv(y, width)
        x = graph.apply("Add", x, y) if stride == 1 and width == graph.width(x) else y
    x = graph.pool(graph.apply("HardSwish", graph.conv(x, 576)))
    graph.dense(graph.apply("HardSwish", graph.dense(x, 1024)), CLASSES)
    return graph.finish()


def resnet_18() -> onnx.ModelProto:
    graph = Graph(*IMAGE)
    x = graph.apply("Relu", graph.conv(graph.input, 64, kernel=7, stride=2))
    x = graph.apply("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for width in 64, 64, 128, 128, 256, 256, 512, 512:
        stride = width // graph.width(x)
        y = graph.conv(graph.apply("Relu", graph.conv(x, width, kernel=3, stride=stride)), width, kernel=3)
        shortcut = x if stride == 1 else graph.conv(x, width, stride=stride)
        x = graph.apply("Relu", graph.apply("Add", y, shortcut))
    graph.dense(graph.pool(x), CLASSES)
    return graph.finish()
