"""Small models, and folders of pipelines that call them."""

from textwrap import dedent, indent

import onnx
import zoo

GRAPHS = {
    "double": "(float[N, 2] x) => (float[N, 2] y) { y = Add(x, x) }",
    "negate": "(float[N, 2] x) => (float[N, 2] y) { y = Neg(x) }",
    "add": "(float[N, 2] a, float[N, 2] b) => (float[N, 2] sum, float[N, 2] gap) { sum = Add(a, b)  gap = Sub(a, b) }",
    "one_row": "(float[1, 2] x) => (float[1, 2] y) { y = Add(x, x) }",
    "no_rows": "(float[2] x) => (float[2] y) { y = Neg(x) }",
    "whole": "(int64[N, 2] x) => (int64[N, 2] y) { y = Neg(x) }",
    "is_positive": """(float[N, 2] x) => (bool yes) <float zero = {0}> {
        sum = ReduceSum<keepdims = 0>(x)  yes = Greater(sum, zero) }""",
    # These give as many rows, or columns, as they are told.
    "ramp": """(int32[1] size) => (int32[N] y) <int32 zero = {0}, int32 one = {1}> {
        end = Squeeze(size)  y = Range(zero, end, one) }""",
    "wide_ramp": """(int32[1] size) => (int32[1, N] y) <int32 zero = {0}, int32 one = {1}, int64[1] axes = {0}> {
        end = Squeeze(size)  row = Range(zero, end, one)  y = Unsqueeze(row, axes) }""",
    # Fails on an index past 2.
    "pick": "(int64[N] at) => (float[N] y) <float[3] table = {10, 11, 12}> { y = Gather(table, at) }",
    "echo": "(string[N] x) => (string[N] y) { y = Identity(x) }",
    "small_picture": "(uint8[N, 4, 4, 3] x) => (uint8[N, 4, 4, 3] y) { y = Identity(x) }",
    "large_picture": "(uint8[N, 8, 8, 3] x) => (uint8[N, 8, 8, 3] y) { y = Identity(x) }",
}


def put(path, contents):
    """Writes a file in one move. Text is dedented."""
    path.parent.mkdir(parents=True, exist_ok=True)
    data = contents.SerializeToString() if isinstance(contents, onnx.ModelProto) else dedent(contents).encode()
    draft = path.with_name(".draft")
    draft.write_bytes(data)
    draft.replace(path)


def model(name):
    return zoo.parse(GRAPHS[name])


def put_models(folder, *names):
    for name in names:
        put(folder / name / "1/model.onnx", model(name))


def put_pipeline(folder, body, more=""):
    """`body` starts on line 2."""
    put(folder / "portico.yaml", "pipeline:\n" + indent(dedent(body).strip(), "  ") + "\n" + more)


def calling(name, keys=""):
    """The body of a pipeline that only calls that model."""
    return f"inputs: [x]\nsteps:\n  call: {{model: {name}, inputs: x, {keys}}}\noutputs: {{y: call}}"
