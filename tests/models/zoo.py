"""Small ONNX models for tests. `save(name, folder)` writes one; run as a script, this writes them all."""

import sys
import warnings
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from onnx import TensorProto, helper, numpy_helper

# The protocol's data types, as ONNX's text format spells them.
TYPES = {
    "BOOL": "bool",
    "UINT8": "uint8",
    "UINT16": "uint16",
    "UINT32": "uint32",
    "UINT64": "uint64",
    "INT8": "int8",
    "INT16": "int16",
    "INT32": "int32",
    "INT64": "int64",
    "FP16": "float16",
    "BF16": "bfloat16",
    "FP32": "float",
    "FP64": "double",
    "BYTES": "string",
}

BUILDERS = {}


def model(builder):
    BUILDERS[builder.__name__] = builder
    return builder


def parse(graph, *, opset=17, ir_version=8, **weights):
    """A model from a graph in ONNX's text format. Keywords add weights; a tuple is the shape of random ones."""
    imports = f'"": {opset}, "ai.onnx.ml": 3, "custom": 1'
    parsed = onnx.parser.parse_model(f"<ir_version: {ir_version}, opset_import: [{imports}]> graph {graph}")
    random = np.random.default_rng(0)
    for name, value in weights.items():
        array = random.normal(size=value).astype(np.float32) if isinstance(value, tuple) else np.asarray(value)
        parsed.graph.initializer.append(numpy_helper.from_array(array, name))
    return parsed


GRAPHS = {
    **{f"identity_{name}": f"({t}[N, M] x) => ({t}[N, M] y) {{ y = Identity(x) }}" for name, t in TYPES.items()},
    "sum_and_difference": """(float[N, 2] a, float[N, 2] b) => (float[N, 2] sum, float[N, 2] difference) {
        sum = Add(a, b)  difference = Sub(a, b) }""",
    "scalar": "(float x) => (float y) { y = Neg(x) }",
    "any_rank": "(float[] x) => (float[] y) { y = Neg(x) }",
    "fixed_shape": "(float[2, 2] x) => (float[2, 2] y) { y = Neg(x) }",
    "positives": """(float[N] x) => (float[M] y) <float zero = {0}> {
        keep = Greater(x, zero)  at = NonZero(keep)  column = Transpose(at)  y = GatherND(x, column) }""",
    "lookup": "(int64[N] index) => (float[N] value) <float[3] table = {10, 20, 30}> { value = Gather(table, index) }",
    "broadcast": "(float[N] a, float[M] b) => (float[K] sum) { sum = Add(a, b) }",
    "product_of_doubles": """(float[N, A, B] a, float[N, C, D] b) => (float[N, A, D] product) {
        twice = Add(a, a)  product = MatMul(twice, b) }""",
    "reshape": "(float[N] x, int64[2] shape) => (float[A, B] y) { y = Reshape(x, shape) }",
    "parse_numbers": "(string[N] text) => (float[N] number) { number = Cast<to = 1>(text) }",
    "integer_product": "(int64[N] a, int64[N] b) => (int64[N] product) { product = Mul(a, b) }",
    "integer_quotient": "(int64[N] a, int64[N] b) => (int64[N] quotient) { quotient = Div(a, b) }",
    "remainder_by_length": """(int32[1] a, float[N] b) => (int32[1] remainder) {
        shape = Shape(b)  length = Cast<to = 6>(shape)  remainder = Mod(a, length) }""",
    "real_quotient": "(float[N] a, float[N] b) => (float[N] quotient) { quotient = Div(a, b) }",
    "first_string": """(string[N] x) => (string[1] y) <int64[1] start = {0}, int64[1] end = {1}> {
        y = Slice(x, start, end) }""",
    "crop_by_padding": """(float[N, M] x) => (float[N, K] y) <int64[4] pads = {0, -2, 0, 0}> { y = Pad(x, pads) }""",
    "large_constant": "(int64[N] x) => (int64[N] y) <int64 offset = {1099511627776}> { y = Add(x, offset) }",
    "double_sum": "(double[N] a, double[N] b) => (double[N] sum) { sum = Add(a, b) }",
    "rescale_by_maximum": "(float[N, 2] x) => (float[N, 2] y) { top = ReduceMax(x)  y = Div(x, top) }",
    "input_as_output": "(float[2] x) => (float[2] x, float[2] y) { y = Neg(x) }",
    "weight_as_output": "(float[2] x) => (float[2] y, float[2] w) <float[2] w = {5, 6}> { y = Add(x, w) }",
    "free_weight_as_output": """(float[N] x) => (float[N] y, float[M] z) <float[2] w = {5, 6}> {
        y = Neg(x)  z = Identity(w) }""",
    "wrong_output_shape": "(float[N] x) => (float[1] y) { y = Neg(x) }",
    "overridable": "(float[N] x, float[1] scale) => (float[N] y) <float[1] scale = {2}> { y = Mul(x, scale) }",
    "optional": """(float[N] x, optional(float[N]) bias) => (float[N] y) {
        given = OptionalHasElement(bias)
        y = If(given) <
            then_branch = yes() => (float[N] sum) { value = OptionalGetElement(bias)  sum = Add(x, value) },
            else_branch = no() => (float[N] same) { same = Identity(x) }> }""",
    "optional_output": "(optional(float[2]) x) => (optional(float[2]) y) { y = Identity(x) }",
    "sequence_input": "(seq(float[2]) xs) => (int64 count) { count = SequenceLength(xs) }",
    "sequence_output": "(float[2] x) => (seq(float[2]) xs) { xs = SequenceConstruct(x, x) }",
    "sequence_and_tensor": "(float[2] x) => (seq(float[2]) xs, float[2] y) { xs = SequenceConstruct(x)  y = Neg(x) }",
    "unknown_operator": "(float[2] x) => (float[2] y) { y = custom.Mystery(x) }",
}
BUILDERS.update({name: lambda graph=graph: parse(graph) for name, graph in GRAPHS.items()})


@model
def tiny():
    graph = "(float[N, 16] x) => (float[N, 4] y) { a = Gemm(x, w1, b1)  h = Relu(a)  y = Gemm(h, w2, b2) }"
    return parse(graph, w1=(16, 32), b1=(32,), w2=(32, 4), b2=(4,))


@model
def fixed_pair():
    return parse("(float[4] x) => (float[4] negated, float[4] squared) { negated = Neg(x) squared = Mul(x, x) }")


@model
def external_weights():
    """y = x + [0, 1, ..., 511]."""
    return parse("(float[N, 512] x) => (float[N, 512] y) { y = Add(x, w) }", w=np.arange(512, dtype=np.float32))


@model
def nested_external_weights():
    """y = x + 4 * [0, 1, ..., 511], with a weight in the graph, in a node, in a branch and in a branch's node."""
    graph = """(float[N, 512] x) => (float[N, 512] y) <float zero = {0}> {
        v = Constant<value = float {0}>()  total = ReduceSum<keepdims = 0>(x)  positive = Greater(total, zero)
        y = If(positive) <
            then_branch = yes() => (float[N, 512] sum) { t = Constant<value = float {0}>()  sum = Sum(x, w, v, u, t) },
            else_branch = no() => (float[N, 512] same) { same = Identity(x) }> }"""
    ramp = np.arange(512, dtype=np.float32)
    built = parse(graph, w=ramp)
    branch = built.graph.node[-1].attribute[0].g
    branch.initializer.append(numpy_helper.from_array(ramp, "u"))
    for node in (built.graph.node[0], branch.node[0]):
        node.attribute[0].t.CopyFrom(numpy_helper.from_array(ramp, node.output[0]))
    return built


@model
def unmeasured_external_weights():
    """The same, saved without the weights' lengths, which are optional."""
    return nested_external_weights()


@model
def fine_weights():
    """Multiplies by 1 + 2^-12, which BF16 rounds to 1."""
    weights = np.eye(64, dtype=np.float32) * np.float32(1 + 2**-12)
    return parse("(float[N, 64] x) => (float[N, 64] y) { y = MatMul(x, w) }", w=weights)


def long_chain(graph, **weights):
    """Slow enough to compile that it is cached. `graph` must hold CHAIN, which takes `first` to `last`."""
    names = ["first", *(f"h{step}" for step in range(39)), "last"]
    steps = [f"{b}_in = MatMul({a}, w{step})  {b} = Tanh({b}_in)" for step, (a, b) in enumerate(pairwise(names))]
    turns = np.linalg.qr(np.random.default_rng(0).normal(size=(len(steps), 16, 16))).Q.astype(np.float32)
    return parse(graph.replace("CHAIN", "  ".join(steps)), **{f"w{n}": turn for n, turn in enumerate(turns)} | weights)


def elu_chain(slope=0.5, rows="N", **weights):
    graph = f"""(float[{rows}, 16] x) => (float[{rows}, 16] y) {{
        first = Tanh(x)  CHAIN  y = Elu<alpha = {slope}>(last) }}"""
    return long_chain(graph, **weights)


BUILDERS["chain"] = elu_chain
BUILDERS["chain_of_one_row"] = lambda: elu_chain(rows=1)
BUILDERS["chain_with_another_slope"] = lambda: elu_chain(slope=0.5000001)
BUILDERS["chain_with_another_weight"] = lambda: elu_chain(w7=np.eye(16, dtype=np.float32))
BUILDERS["chain_with_echoes"] = lambda: long_chain(
    """(float[1, 16] first, float[1, 16] unused) => (float[1, 16] last, float[1, 16] first, float[1, 16] again,
        float[16, 16] w0) { CHAIN  again = Identity(last) }"""
)
BUILDERS["chain_of_sums"] = lambda: long_chain(
    "(float[N, 16] a, float[M, 16] b) => (float[K, 16] last) { first = Add(a, b)  CHAIN }"
)
BUILDERS["chain_with_a_branch"] = lambda: long_chain(
    """(float[N, 16] first, bool flip) => (float[N, 16] y) { CHAIN  y = If(flip) <
        then_branch = yes() => (float[N, 16] negated) { negated = Neg(last) },
        else_branch = no() => (float[N, 16] size) { size = Abs(last) }> }"""
)


@model
def weights_listed_as_inputs():
    graph = "(float[N] x, float[1] w) => (float[N] y) <float[1] w = {2}> { y = Mul(x, w) }"
    return parse(graph, opset=8, ir_version=3)


@model
def from_the_future():
    return parse(GRAPHS["scalar"], ir_version=99)


@model
def zipped_with_external_weights():
    built = parse("(float[N, 512] x) => (float[N, 2] y) { y = MatMul(x, w) }", w=np.ones((512, 2), np.float32))
    built.graph.node.append(helper.make_node("ZipMap", ["y"], ["z"], domain="ai.onnx.ml", classlabels_int64s=[4, 9]))
    entry = helper.make_map_type_proto(TensorProto.INT64, helper.make_tensor_type_proto(TensorProto.FLOAT, []))
    built.graph.output[0].CopyFrom(helper.make_value_info("z", helper.make_sequence_type_proto(entry)))
    return built


@model
def named_classes():
    graph = "(float[N, 4] x, float[N, 2, 4] b) => (float[N, 4] y, float[N, 2, 4] boxes) { y = Relu(x) boxes = Relu(b) }"
    built = parse(graph)
    names = ["traffic light", "jack-o'-lantern", "a \"b\", 2: 'c'\\x", "caf\u00e9\xa0a\u200b"]
    helper.set_model_props(built, {"task": "classify", "names": str(dict(enumerate(names)))})
    return built


def fit_iris(estimator, *, named=False):
    from sklearn.datasets import load_iris

    iris = load_iris()
    with warnings.catch_warnings(action="ignore"):
        return estimator.fit(iris.data, iris.target_names[iris.target] if named else iris.target)


def export_estimator(estimator, **options):
    """With the exporter's defaults: input `X`; for a classifier, outputs `output_label` and `output_probability`."""
    from skl2onnx import to_onnx

    return to_onnx(estimator, np.zeros((1, estimator.n_features_in_), np.float32), options=options or None)


def iris_classifier(*, named=False):
    from sklearn.linear_model import LogisticRegression

    return fit_iris(LogisticRegression(max_iter=1000), named=named)


BUILDERS["iris"] = lambda: export_estimator(iris_classifier())
BUILDERS["iris_named"] = lambda: export_estimator(iris_classifier(named=True))
BUILDERS["iris_unzipped"] = lambda: export_estimator(iris_classifier(named=True), zipmap=False)


def drop_lengths(graph):
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for tensor in [*graph.initializer, *(attribute.t for attribute in attributes)]:
        for entry in [entry for entry in tensor.external_data if entry.key == "length"]:
            tensor.external_data.remove(entry)
    for attribute in attributes:
        drop_lengths(attribute.g)


def save(name, folder):
    """Writes FOLDER/NAME.onnx, and returns its path."""
    path = Path(folder) / f"{name}.onnx"
    path.parent.mkdir(parents=True, exist_ok=True)
    weights = path.with_suffix(".weights")
    weights.unlink(missing_ok=True)  # onnx would append to it.
    external = name.endswith("external_weights")
    onnx.save(BUILDERS[name](), path, save_as_external_data=external, location=weights.name, convert_attribute=True)
    if name.startswith("unmeasured"):
        saved = onnx.load(path, load_external_data=False)
        drop_lengths(saved.graph)
        onnx.save(saved, path)
    return path


if __name__ == "__main__":
    for name in BUILDERS:
        save(name, sys.argv[1])
