"""The zoo's models as files, and a few that only a running server needs."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import zoo

from harness import ROOT

DIGITS = ROOT / "examples/digits"
EXPORTED = ROOT / "tests/models/exported"

GRAPHS = {
    # Takes as long as it is asked to.
    "count": """(int64 turns) => (int64 total) <int64 zero = {0}, int64 one = {1}, bool go = {1}> {
        total = Loop(turns, go, zero) <body = step(int64 i, bool on, int64 before) => (bool still, int64 after) {
            still = Identity(on)  after = Add(before, one) }> }""",
    # These give back what the server made of pictures, text or scores.
    "float_picture": "(float[N, 3, 32, 32] x) => (float[N, 3, 32, 32] y) { y = Identity(x) }",
    "byte_picture": "(uint8[N, 24, 16, 3] x) => (uint8[N, 24, 16, 3] y) { y = Identity(x) }",
    "unclear_picture": "(uint8[N, 3, 8, 3] x) => (uint8[N, 3, 8, 3] y) { y = Identity(x) }",
    "picture_pair": """(uint8[N, 8, 8, 3] left, uint8[N, 8, 8, 3] right) => (uint8[N, 8, 16, 3] both) {
        both = Concat<axis = 2>(left, right) }""",
    "padded": """(uint8[N, W] x) => (uint8[N, W] rows, uint8[N, W] echo_string) {
        rows = Identity(x)  echo_string = Identity(x) }""",
    "padded_to_4": """(uint8[N, 4] x) => (uint8[N, 4] rows, uint8[N, 4] echo_string) {
        rows = Identity(x)  echo_string = Identity(x) }""",
    "scores": "(float[N, 3] x) => (float[N, 3] y) { y = Identity(x) }",
    "token_scores": "(float[N, T, 3] x) => (float[N, T, 3] y) { y = Identity(x) }",
    "pooled_scores": "(float[1, 3, 1, 1] x) => (float[1, 3, 1, 1] y) { y = Identity(x) }",
    # Classifiers: each channel's score is its mean.
    "planar_colours": "(float[N, 3, 4, 4] x) => (float[N, 3] y) { y = ReduceMean<axes = [2, 3], keepdims = 0>(x) }",
    "interleaved_colours": """(float[N, 4, 4, 3] x) => (float[N, 3] y) {
        y = ReduceMean<axes = [1, 2], keepdims = 0>(x) }""",
    "free_sides": "(float[N, A, B, 8] x) => (float[N, A, B, 8] y) { y = Identity(x) }",
    # A large reply to a small request.
    "ramp": """(int32 size) => (int32[N] y) <int32 zero = {0}, int32 one = {1}> { y = Range(zero, size, one) }""",
    # Slow enough to run on a worker, and quicker in batches.
    "deep": """(float[N, 256] x) => (float[N, 8] y, float[N, 8] z) {
        a = MatMul(x, w1)  h = Softmax(a)  y = MatMul(h, w2)  z = Tanh(y) }""",
    # Its rows are large enough that batching is settled under load.
    "wide_rows": """(float[N, 20000] x) => (float[N, 8] y, float[N, 8] z) {
        a = MatMul(x, w1)  h = Softmax(a)  y = MatMul(h, w2)  z = Tanh(y) }""",
    "per_token": "(float[N, T, 256] x) => (float[N, T, 8] y) { a = MatMul(x, w1)  h = Softmax(a)  y = MatMul(h, w2) }",
    "noisy_tokens": """(float[N, T, 256] x) => (float[N, T, 8] y) {
        a = MatMul(x, w1)  h = RandomUniformLike(a)  b = Mul(a, h)  y = MatMul(b, w2) }""",
}
WEIGHTS = {"deep": {"w1": (256, 4096), "w2": (4096, 8)}, "wide_rows": {"w1": (20000, 64), "w2": (64, 8)}} | {
    name: {"w1": (256, 16384), "w2": (16384, 8)} for name in ("per_token", "noisy_tokens")
}
A_WHILE = {"turns": np.int64(100_000)}
FOR_EVER = {"turns": np.int64(2**62)}


class Models:
    """`models["tiny"]` is the path of that model, written on first use."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def __getitem__(self, name):
        path = self.folder / f"{name}.onnx"
        if path.exists():
            return path
        if name not in GRAPHS:
            return zoo.save(name, self.folder)
        onnx.save(zoo.parse(GRAPHS[name], **WEIGHTS.get(name, {})), path)
        return path

    def paths(self, *names):
        return [self[name] for name in names]


def reference(path):
    """The model as a function of named arrays, run by ONNX Runtime in this process."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))
