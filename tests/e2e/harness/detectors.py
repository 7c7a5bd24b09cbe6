"""Graphs with the tensors and metadata of Ultralytics' exports."""

import numpy as np
import onnx
import zoo

SIDE = 128


def with_names(model, names):
    onnx.helper.set_model_props(model, {"task": "detect", "names": str(dict(enumerate(names)))})
    return model


def locator():
    """Both its candidates are the box around whatever is red."""
    graph = f"""(float[N, 3, {SIDE}, {SIDE}] images) => (float[N, 5, 2] output0)
        <float half = {{0.5}}, int64[1] last = {{2}}> {{
        red, green, blue = Split<axis = 1>(images)  redness = Sub(red, green)
        is_red = Greater(redness, half)  mask = Cast<to = 1>(is_red)
        columns = ReduceMax<axes = [2], keepdims = 0>(mask)  rows = ReduceMax<axes = [3], keepdims = 0>(mask)
        sides = Concat<axis = 1>(columns, rows)  size = ReduceSum(sides, last)
        moment = MatMul(sides, centres)  centre = Div(moment, size)  score = ReduceMax<axes = [2]>(rows)
        one = Concat<axis = 1>(centre, size, score)  output0 = Concat<axis = 2>(one, one) }}"""
    return with_names(zoo.parse(graph, centres=np.arange(SIDE, dtype=np.float32)[:, None] + 0.5), ["red"])
