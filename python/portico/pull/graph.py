"""What a pull needs to know of an ONNX or OpenVINO file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from .errors import PullError, first_line

# These choose one scale for a whole batch, so a row's answer depends on its neighbours.
DYNAMIC_QUANTIZERS = {"DynamicQuantizeLinear", "DynamicQuantizeLSTM", "DynamicQuantizeMatMul", "QAttention"}

TOKEN_INPUTS = {"input_ids", "attention_mask", "token_type_ids", "position_ids"}


@dataclass
class Graph:
    inputs: list[str]
    outputs: list[str]
    weights: set[str]  # Other files that it needs, relative to its folder.
    takes_rows: bool  # The first size of every input and output is free.
    is_dynamically_quantized: bool

    def takes_one_thing(self) -> bool:
        """With what goes with it, such as a mask. A network that takes two, as CLIP does, may compare all pairs."""
        return len(set(self.inputs) - {"attention_mask", "token_type_ids", "position_ids", "pixel_mask"}) == 1


def read_graph(file: Path) -> Graph:
    try:
        return read_onnx(file) if file.suffix == ".onnx" else read_ir(file)
    except Exception as error:
        raise PullError(f"{file.name!r} is not a model that Portico reads ({first_line(error)})") from error


def graphs_in(graph: Any) -> Iterator[Any]:
    yield graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        for inner in [attribute.g] if attribute.HasField("g") else attribute.graphs:
            yield from graphs_in(inner)


def read_onnx(file: Path) -> Graph:
    import onnx
    from onnx.external_data_helper import ExternalDataInfo, uses_external_data

    model = onnx.load(file, load_external_data=False)
    graphs = list(graphs_in(model.graph))
    nodes = [node for owner in (*graphs, *model.functions) for node in owner.node]
    tensors = [tensor for graph in graphs for tensor in graph.initializer]
    constants = {tensor.name for tensor in tensors}
    tensors += [attribute.t for node in nodes for attribute in node.attribute]
    ports = [port for port in (*model.graph.input, *model.graph.output) if port.name not in constants]
    shapes = [port.type.tensor_type.shape.dim for port in ports]
    return Graph(
        inputs=[port.name for port in model.graph.input if port.name not in constants],
        outputs=[output.name for output in model.graph.output],
        weights={ExternalDataInfo(tensor).location for tensor in tensors if uses_external_data(tensor)},
        takes_rows=all(shape and shape[0].dim_value <= 0 for shape in shapes),
        is_dynamically_quantized=any(node.op_type in DYNAMIC_QUANTIZERS for node in nodes),
    )


def read_ir(file: Path) -> Graph:
    net = ElementTree.parse(file)
    layers = net.findall("layers/layer")
    results = {layer.get("id") for layer in layers if layer.get("type") == "Result"}
    last = {edge.get("from-layer") for edge in net.iterfind("edges/edge") if edge.get("to-layer") in results}
    outputs = [port for layer in layers if layer.get("id") in last for port in layer.iterfind("output/port")]
    kinds = {layer.get("type") for layer in layers}
    ports = [port for layer in layers if layer.get("type") in ("Parameter", "Result") for port in layer.iter("port")]
    return Graph(
        inputs=[layer.get("name", "") for layer in layers if layer.get("type") == "Parameter"],
        outputs=[name for port in outputs for name in port.get("names", "").split(",")],
        weights={f"{file.stem}.bin"},
        takes_rows=all(port.findtext("dim") == "-1" for port in ports),
        is_dynamically_quantized="ReduceMin" in kinds,  # OpenVINO spells such a quantiser out.
    )
