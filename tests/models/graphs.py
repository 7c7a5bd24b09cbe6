"""Graphs that test what Portico proves about a model. Run as a script, this writes them and `cases.tsv`."""

import re
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import zoo

# A graph may use these weights by name; see `weights_in`.
WEIGHT = re.compile(r"\b([wis])((?:_m?\d+)+)\b")


def weights_in(body):
    """w_3_4 is a random 3 x 4 matrix, i_0_m1 the integers [0, -1], and s_2 the scalar 2."""
    weights = {}
    for match in WEIGHT.finditer(body):
        numbers = [int(number.replace("m", "-")) for number in match[2].split("_")[1:]]
        weights[match[0]] = {"w": tuple(numbers), "i": np.int64(numbers), "s": np.int64(numbers[0])}[match[1]]
    return weights


def graph(body, inputs="float[N, 4] x", output="float", opset=17, **weights):
    built = zoo.parse(f"({inputs}) => ({output}[] y) {{ {body} }}", opset=opset, **weights_in(body), **weights)
    for node in built.graph.node:
        node.name = f"make_{node.output[0]}"
    return built


def with_function(body, function):
    built = graph(body)
    built.functions.append(onnx.parser.parse_function(f'<domain: "custom", opset_import: ["": 17]> {function}'))
    return built


IMAGES = "float[N, 2, 6, 6] x"
CUBES = "float[N, 4, 4] x"
ROW_COUNT = "shape = Shape(x)  n = Gather(shape, i_0)"
CONVOLUTION = "c = Conv(x, w_3_2_3_3, w_3)  r = Relu(c)  p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(r)"
POSITIVE = np.float32([1, 2])

KEEP_ROWS = {
    "dense": zoo.tiny(),
    "bias": graph("a = Add(x, w_4)  y = Mul(w_1_4, a)"),
    "two_inputs": graph("y = Add(x, z)", "float[N, 4] x, float[N, 1] z"),
    "computed_weights": graph("t = Transpose(w_3_4)  y = MatMul(x, t)"),
    "transposed_weights": graph("y = Gemm<transB = 1>(x, w_3_4, w_3)"),
    "vector_product": graph("y = MatMul(x, w_4)"),
    "attention": graph("t = Transpose<perm = [0, 2, 1]>(x)  s = MatMul(x, t)  a = Softmax(s)  y = MatMul(a, x)", CUBES),
    "weights_on_the_left": graph("y = MatMul(w_3_4, x)", CUBES),
    "transposed_twice": graph("t = Transpose(x)  p = MatMul(w_3_4, t)  y = Transpose(p)"),
    "old_softmax": graph("y = Softmax(x)", CUBES, opset=11),
    "flattened": graph(f"{CONVOLUTION}  f = Flatten(p)  y = Gemm(f, w_12_2)", IMAGES),
    "reshaped_to_known_width": graph(f"{CONVOLUTION}  y = Reshape(p, i_m1_12)", IMAGES),
    "reshaped_by_copy": graph("y = Reshape(x, i_0_m1)", IMAGES),
    "reshaped_by_shape": graph(f"{ROW_COUNT}  to = Concat<axis = 0>(n, i_m1)  y = Reshape(x, to)", IMAGES),
    "pooled": graph("p = GlobalAveragePool(x)  y = Squeeze(p, i_2_3)", IMAGES),
    "batch_norm": graph("y = BatchNormalization(x, w_2, w_2, w_2, variance)", IMAGES, variance=POSITIVE),
    "layer_norm": graph("y = LayerNormalization(x, w_4, w_4)"),
    "dropout": graph("y = Dropout(x)"),
    "row_maximum": graph("top = ReduceMax<axes = [-1]>(x)  y = Sub(x, top)"),
    "row_sum": graph("y = ReduceSum<keepdims = 0>(x, i_1)"),
    "arg_max": graph("y = ArgMax<axis = 1, keepdims = 0>(x)", output="int64"),
    "embedding": graph("y = Gather(w_5_3, x)", "int64[N, 4] x"),
    "columns": graph("a = Gather<axis = 1>(x, i_3_0)  b = Slice(x, i_1, i_3, i_1)  y = Concat<axis = -1>(a, b)"),
    "positions": graph(
        "shape = Shape(x)  length = Gather(shape, i_1)  at = Slice(w_1_9, i_0, length, i_1)  y = Add(x, at)",
        "float[N, M] x",
    ),
    "padded": graph("y = Pad(x, i_0_1_0_1)"),
    "split": graph("a, b = Split<axis = 1>(x)  y = Mul(a, b)"),
}

# Each with what the message must name.
MIX_ROWS = {
    "fixed_rows": ("input 'x'", graph("y = Relu(x)", "float[2, 4] x")),
    "scalar_input": ("input 'k'", graph("y = Mul(x, k)", "float[N, 4] x, float k")),
    "weight_for_each_row": ("Add", graph("y = Add(x, w_3_4)")),
    "vector_of_weights": ("Add", graph("y = Add(x, w_3)", "float[N] x")),
    "lower_rank_input": ("Add", graph("y = Add(x, z)", "float[N, 1] x, float[N] z")),
    "lower_rank_result": ("Sub", graph("m = ReduceMax<axes = [1], keepdims = 0>(x)  y = Sub(x, m)")),
    "higher_rank_weights": ("output 'y'", graph("y = Add(x, w_1_1_4)")),
    "where": ("Where", graph("c = Greater(x, w_4)  y = Where(c, x, w_3_1)")),
    "weights_first": ("MatMul", graph("y = MatMul(w_3_3, x)")),
    "stacked_weights": ("output 'y'", graph("y = MatMul(x, w_2_4_4)")),
    "weights_for_each_sample": ("MatMul", graph("y = MatMul(x, w_3_4_4)", CUBES)),
    "rows_as_a_vector": ("MatMul", graph("y = MatMul(x, w_3_3)", "float[N] x")),
    "similarity": ("Gemm", graph("y = Gemm<transB = 1>(x, x)")),
    "transposed_rows": ("Gemm", graph("y = Gemm<transA = 1>(x, w_3_4)")),
    "bias_for_each_row": ("Gemm", graph("y = Gemm(x, w_4_2, w_3_2)")),
    "softmax_of_rows": ("Softmax", graph("y = Softmax<axis = 0>(x)")),
    "softmax_of_negative_axis": ("Softmax", graph("y = Softmax<axis = -2>(x)")),
    "softmax_of_a_vector": ("Softmax", graph("y = Softmax(x)", "float[N] x")),
    "old_softmax_of_later_axes": (
        "Softmax",
        graph(
            "t = Transpose<perm = [1, 2, 0]>(x)  s = Softmax<axis = 1>(t)  y = Transpose<perm = [2, 0, 1]>(s)",
            CUBES,
            opset=11,
        ),
    ),
    "maximum_of_all": ("ReduceMax", graph("top = ReduceMax(x)  y = Div(x, top)")),
    "mean_of_rows": ("ReduceMean", graph("m = ReduceMean<axes = [-2]>(x)  y = Sub(x, m)")),
    "sum_of_rows": ("ReduceSum", graph("m = ReduceSum(x, i_1_0)  y = Sub(x, m)")),
    "arg_max_by_default": ("ArgMax", graph("y = ArgMax(x)", output="int64")),
    "top_rows": ("TopK", graph("y, at = TopK<axis = 0>(x, i_1)")),
    "running_sum": ("CumSum", graph("y = CumSum(x, s_0)")),
    "layer_norm_of_all": ("LayerNormalization", graph("y = LayerNormalization<axis = 0>(x, w_4)")),
    "transposed": ("output 'y'", graph("y = Transpose(x)")),
    "more_rows": ("Reshape", graph("y = Reshape(x, i_m1_2)")),
    "reshaped_and_back": ("Reshape", graph("r = Reshape(x, i_4_m1)  s = Softmax(r)  y = Reshape(s, i_m1_4)")),
    "reshaped_unknown_width": ("Reshape", graph("y = Reshape(x, i_m1_4)", "float[N, M] x")),
    "copied_unknown_width": ("Reshape", graph("y = Reshape(x, i_0_4)", "float[N, M] x")),
    "reshaped_after_transpose": ("Reshape", graph("t = Transpose(x)  y = Reshape(t, i_m1_4)")),
    "rows_placed_last": (
        "Reshape",
        graph(f"{ROW_COUNT}  to = Concat<axis = 0>(i_m1, n)  r = Reshape(x, to)  y = Transpose(r)"),
    ),
    "weights_cut_by_row_count": (
        "Reshape",
        graph(
            f"{ROW_COUNT}  to = Concat<axis = 0>(n, i_m1)  r = Reshape(w_12, to)"
            "  m = ReduceMean<axes = [1]>(r)  top = ReduceMax<axes = [0]>(m)  y = Add(x, top)"
        ),
    ),
    "divided_by_row_count": ("Cast", graph(f"{ROW_COUNT}  k = Cast<to = 1>(n)  y = Div(x, k)")),
    "row_count_added": ("Add", graph(f"{ROW_COUNT}  y = Add(x, n)", "int64[N, 4] x", "int64")),
    "row_count_as_index": ("Gather", graph(f"{ROW_COUNT}  y = Gather<axis = 1>(x, n)")),
    "row_count_as_bound": ("Slice", graph(f"{ROW_COUNT}  y = Slice(x, i_0, n, i_1)")),
    "flattened_whole": ("Flatten", graph("y = Flatten<axis = 0>(x)")),
    "flattened_late": ("Flatten", graph("y = Flatten<axis = 2>(x)", CUBES)),
    "squeezed_blindly": ("Squeeze", graph("y = Squeeze(x)", "float[N, 1, 4] x")),
    "squeezed_rows": ("Squeeze", graph("y = Squeeze(x, i_0)")),
    "unsqueezed_ahead": ("output 'y'", graph("y = Unsqueeze(x, i_0)")),
    "rows_joined": ("Concat", graph("y = Concat<axis = -2>(x, x)")),
    "joined_to_weights": ("Concat", graph("y = Concat<axis = 1>(x, w_1_2)")),
    "first_row": ("Gather", graph("first = Gather(x, i_0)  y = Sub(x, first)")),
    "rows_by_index": ("Gather", graph("y = Gather(x, at)", "float[N, 4] x, int64[N] at")),
    "columns_by_index": ("Gather", graph("y = Gather<axis = 1>(x, at)", "float[N, 4] x, int64[N] at")),
    "reversed": ("Slice", graph("y = Slice(x, i_m1, i_m1000, i_0, i_m1)")),
    "first_rows": ("Slice", graph("y = Slice(x, i_0, i_2)")),
    "shifted": ("Pad", graph("y = Pad(x, i_1_0_m1_0)")),
    "rows_split": ("Split", graph("a, b = Split(x)  y = Concat<axis = 0>(b, a)")),
    "pool_indices": ("MaxPool", graph("p, y = MaxPool<kernel_shape = [2, 2]>(x)", IMAGES, "int64")),
    "filters_from_the_input": ("Conv", graph("y = Conv(x, x)", IMAGES)),
    "training_batch_norm": (
        "BatchNormalization",
        graph("y, m, v = BatchNormalization<training_mode = 1>(x, w_2, w_2, w_2, k)", IMAGES, k=POSITIVE),
    ),
    "training_dropout": ("Dropout", graph("y = Dropout(x, ratio, on)", ratio=np.float32(0.5), on=True)),
    "noise": ("RandomNormalLike", graph("noise = RandomNormalLike(x)  y = Add(x, noise)")),
    "shared_noise": ("RandomUniform", graph("noise = RandomUniform<shape = [4]>()  y = Add(x, noise)")),
    "dynamic_quantization": ("DynamicQuantizeLinear", graph("y, k, z = DynamicQuantizeLinear(x)", output="uint8")),
    "scale_for_each_row": ("QuantizeLinear", graph("y = QuantizeLinear<axis = 0>(x, w_3)", output="uint8")),
    "constant_output": ("output 'y'", graph("y = Relu(w_1_4)")),
    "shape_output": ("output 'y'", graph("y = Shape(x)", output="int64")),
    "branch": (
        "If",
        graph(
            "y = If(on) <then_branch = a() => (float[] p) { p = Softmax<axis = 0>(x) },"
            " else_branch = b() => (float[] q) { q = Relu(x) }>",
            on=True,
        ),
    ),
    "borrowed_name": ("Relu", with_function("y = custom.Relu(x)", "Relu (a) => (b) { b = Softmax<axis = 0>(a) }")),
    "normalised_vector": ("Normalizer", graph('y = ai.onnx.ml.Normalizer<norm = "L1">(x)', "float[N] x")),
    "features_of_a_vector": (
        "ArrayFeatureExtractor",
        graph("y = ai.onnx.ml.ArrayFeatureExtractor(x, i_0)", "float[N] x"),
    ),
}

SIZES = "float[N, 4] x, int64[2] k"

PREDICTABLE = {
    "dense": zoo.tiny(),
    "mixing_rows": MIX_ROWS["maximum_of_all"][1],
    "sized_by_shapes": graph("shape = Shape(x)  e = Expand(w_1, shape)  y = Add(x, e)"),
    "tiled_by_weights": graph("y = Tile(x, i_2_2)"),
}

UNPREDICTABLE = {
    "expand": graph("y = Expand(x, k)", SIZES),
    "tile": graph("twice = Add(k, k)  y = Tile(x, twice)", SIZES),
    "fill": graph("y = ConstantOfShape(k)", SIZES),
    "reshape": graph("r = Reshape(x, k)  t = Transpose(r)  y = MatMul(r, t)", SIZES),
    "range": graph("y = Range(s_0, k, s_1)", "int64 k", "int64"),
    "pad": graph("y = Pad(x, k)", "float[N] x, int64[2] k"),
    "resize": graph('y = Resize(x, "", "", k)', "float[N, 2, 6, 6] x, int64[4] k"),
    "non_zero": graph("y = NonZero(x)", output="int64"),
    "strings": zoo.BUILDERS["identity_BYTES"](),
    "branch": MIX_ROWS["branch"][1],
}


def estimators():
    from sklearn import ensemble, linear_model, neural_network, pipeline, preprocessing, svm, tree

    scaled = pipeline.make_pipeline(
        preprocessing.StandardScaler(), preprocessing.Normalizer(), linear_model.LogisticRegression()
    )
    categories = preprocessing.OneHotEncoder(handle_unknown="ignore")
    encoded = pipeline.make_pipeline(preprocessing.Binarizer(threshold=3), categories, linear_model.Ridge())
    for estimator in [
        scaled,
        encoded,
        linear_model.LinearRegression(),
        tree.DecisionTreeRegressor(),
        ensemble.RandomForestClassifier(3),
        ensemble.GradientBoostingClassifier(n_estimators=3),
        svm.SVR(),
        neural_network.MLPClassifier([4], max_iter=5),
        neural_network.MLPRegressor(hidden_layer_sizes=[4], max_iter=5),
    ]:
        last_step = estimator[-1] if isinstance(estimator, pipeline.Pipeline) else estimator
        yield type(last_step).__name__, zoo.export_estimator(zoo.fit_iris(estimator))


def cases():
    """Yields (group, name, what the message names, model)."""
    groups = {"keeps_rows": KEEP_ROWS, "classical": dict(estimators())}
    for group, models in {**groups, "predictable": PREDICTABLE, "unpredictable": UNPREDICTABLE}.items():
        yield from ((group, name, "", built) for name, built in models.items())
    yield from (("mixes_rows", name, culprit, built) for name, (culprit, built) in MIX_ROWS.items())


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for group, name, culprit, built in cases():
        onnx.save(built, folder / f"{group}.{name}.onnx")
        lines.append(f"{group}.{name}\t{culprit}\n")
    (folder / "cases.tsv").write_text("".join(lines))
