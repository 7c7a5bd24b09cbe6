"""Folders with a servable_config.py."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import onnx
import pytest
import zoo
from harness import assert_mentions, eventually
from harness.environments import interpreter
from harness.mindspore import InstancesGrpc, InstancesRest, b64, run_real_client
from harness.mindspore_messages import outputs_of
from harness.pictures import assert_within_2_levels, encode, photograph, stretched
from harness.program import Server, run

PREAMBLE = "import numpy as np\nfrom mindspore_serving.server import register\n"
PYTHON = f"--python={sys.executable}"

STAGES = """
from . import relative
import neighbour

def declare(name, **options):
    return register.declare_model(model_file=name + ".onnx", model_format="MindIR", **options)

add = declare("add", with_batch_dim=False, context=register.Context(thread_num=2))
free, four, pictures = declare("free"), declare("four", without_batch_dim_inputs=1), declare("pictures")
lookup = declare("lookup")
parts = register.declare_model(["first.onnx", "second.onnx"], "MindIR", with_batch_dim=False)

def method(function):
    return register.register_method(output_names="y")(function)

def stage(target, *inputs, **options):
    return register.add_stage(target, *inputs, outputs_count=1, **options)

@method
def predict(a, b):
    a, b = register.add_stage(relative.as_floats, a, b, outputs_count=2)
    return stage(neighbour.label, stage(add, a, b))

@method
def plain(a, b):
    return stage(add, a, b)

@method
def rows(x):
    return stage(free, x)

@register.register_method(output_names=["y", "batch"])
def padded(x, bias):
    return register.add_stage(four, x, bias, outputs_count=2)

@method
def look_up(index):
    return stage(lookup, index)

@method
def decode(file):
    return stage(pictures, file)

@method
def called(x):
    return stage(lambda x: parts.call(x) + parts.call(x, subgraph=1) + free.call(x), x)

def call_together(instances):
    return lookup.call([[index] for (index,) in instances])

@method
def called_together(index):
    return stage(call_together, index, batch_size=8)

def drop_negatives(instances):
    for (x,) in instances:
        x += 1
    return [x for (x,) in instances if x > 0]

@method
def filtered(x):
    return stage(drop_negatives, x, batch_size=8)

def refill(instances):
    total = np.zeros(1, np.int32)
    for (x,) in instances:
        total[0] = x
        yield total
        if x % 10 == 0:
            yield -total

@method
def refilled(x):
    return stage(refill, x, batch_size=8)

@register.register_method(output_names=list("abcdefgh"))
def wide(x):
    return [stage(np.negative, x) for _ in range(8)]

@method
def wrong(x):
    return stage(lambda x: [None, (x, x)][x], x)
"""
STAGE_GRAPHS = {
    "add": "(float[2, 2] a, float[2, 2] b) => (float[2, 2] y) { y = Add(a, b) }",
    "free": "(float[N, 2] x) => (float[N, 2] y) { y = Neg(x) }",
    # Each row of `batch` is the first column of the whole run.
    "four": """(float[4, 2] x, float[2] bias) => (float[4, 2] y, float[4, 4] batch)
        <int64[1] first = {0}, int64[2] square = {4, 4}> { y = Add(x, bias)
        column = Gather<axis = 1>(x, first)  row = Transpose(column)  batch = Expand(row, square) }""",
    "pictures": "(uint8[2, 8, 8, 3] x) => (uint8[2, 8, 8, 3] y) { y = Identity(x) }",
    "lookup": "(int64[4] index) => (float[4] y) <float[3] table = {10, 20, 30}> { y = Gather(table, index) }",
    "first": "(float[2] x) => (float[2] y) { y = Mul(x, x) }",
    "second": "(float[2] x) => (float[2] y) { y = Add(x, x) }",
}

OLDER = """
from mindspore_serving.worker import register

def split(x):
    return x.astype(np.float32), np.float32([1, 1])

def totals(instances):
    for total, difference in instances:
        yield total.sum(), str(difference.tolist())

register.declare_servable(servable_file="pair.onnx", model_format="MindIR", options=register.AclOptions())

@register.register_method(output_names=["total", "text"])
def classify(x):
    a, b = register.call_preprocess(split, x)
    total, difference = register.call_servable(a, b)
    total, text = register.call_postprocess_pipeline(totals, total, difference)
    return total, text
"""


def write_servable(folder, source, version=1, **graphs):
    folder.mkdir(exist_ok=True)
    (folder / "servable_config.py").write_text(PREAMBLE + source)
    for name, graph in graphs.items():
        (folder / str(version)).mkdir(exist_ok=True)
        onnx.save(zoo.parse(graph), folder / f"{version}/{name}.onnx")
    return folder


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("servables")
    stages = write_servable(folder / "stages", STAGES, **STAGE_GRAPHS)
    (stages / "relative.py").write_text("def as_floats(*arrays):\n    return [a.astype('float32') for a in arrays]")
    (stages / "neighbour.py").write_bytes(b"\xef\xbb\xbfdef label(x):\r\n    return f'largest {x.max()}'\r\n")
    write_servable(folder / "older", OLDER, pair=zoo.GRAPHS["sum_and_difference"])
    with Server(folder, PYTHON, "--threads=1") as server:
        yield server


@pytest.fixture
def ask(connect):
    """The outputs of each instance, or its error's text."""
    client = connect(InstancesGrpc)

    def ask(method, *instances):
        reply = client.predict("stages", method, instances)
        errors = [error.text for error in reply.errors]
        if not reply.instances:
            return errors
        return [row or errors[index] for index, row in enumerate(outputs_of(reply))]

    return ask


@pytest.fixture(scope="module")
def _real_client():
    interpreter("mindspore-serving")


@pytest.mark.usefixtures("_real_client")
def test_the_real_client_calls_methods_in_new_and_old_spellings(server):
    script = """
square = np.int64([[1, 2], [3, 4]])
assert connect("stages", "predict").infer({"a": square, "b": square}) == [{"y": "largest 8.0"}]
answer = connect("older", "classify", 1).infer({"x": np.int32([3, 5])})
assert answer == [{"total": 10, "text": "[2.0, 4.0]"}], answer
assert "'plain'" in connect("stages", "other").infer({"x": 1})["error"]
"""
    run_real_client(server.address, script)
    assert "  methods   'classify'\n" in server.summary
    assert "context and config_file of 'add.onnx' have no effect" in server.log


def test_other_protocols_call_predict(http):
    inputs = [{"name": name, "datatype": "INT32", "shape": [4], "data": [1, 2, 3, 4]} for name in "ab"]
    assert http.post("/v2/models/stages/infer", json.dumps({"inputs": inputs}).encode()).outputs["y"] == b"largest 8.0"


def test_a_model_takes_any_shape_with_the_right_count(ask):
    four = np.float32([1, 2, 3, 4])
    good, short, mistyped = ask("plain", *({"a": four, "b": b} for b in (four, four[:3], np.int32(four))))
    assert good["y"].tolist() == [[2, 4], [6, 8]]
    assert_mentions(short, "add.onnx", "input 'b' has shape [3], expected [2, 2]")
    assert_mentions(mistyped, "INT32", "FP32")
    assert [row["y"].tolist() for row in ask("rows", {"x": four[:2]}, {"x": four[None, 2:]})] == [[-1, -2], [-3, -4]]


def test_instances_share_a_fixed_batch_only_if_their_whole_inputs_agree(ask):
    instances = [{"x": np.float32([n, 0]), "bias": np.float32([0, n // 50])} for n in range(100)]
    answers = ask("padded", *instances)
    assert [row["y"].tolist() for row in answers] == [[n, n // 50] for n in range(100)]
    assert all((row["batch"] // 50 == n // 50).all() for n, row in enumerate(answers))
    assert any(len(set(row["batch"])) == 4 for row in answers)
    assert ask("padded", instances[7])[0]["batch"].tolist() == [7] * 4


@pytest.mark.concurrency
@pytest.mark.parametrize("method", ["look_up", "called_together"])
def test_one_that_fails_its_batch_fails_alone(server, method):
    indices = [0, 1, 2, 9, 2, 1, 0] * 10

    def check(_):
        with closing(InstancesGrpc(server)) as client:
            reply = client.predict("stages", method, [{"index": np.int64(index)} for index in indices])
        assert outputs_of(reply) == [{} if index == 9 else {"y": 10 * index + 10} for index in indices]

    with ThreadPoolExecutor() as pool:
        list(pool.map(check, range(3)))


def test_a_model_stage_decodes_pictures(ask):
    file = encode(photograph())
    good, bad = ask("decode", {"file": file}, {"file": b"no picture"})
    assert_within_2_levels(good["y"], stretched(file, 8, 8))
    assert "input 'x'" in bad


def test_a_function_calls_models(ask):
    good, bad = ask("called", {"x": np.float32([3, 4])}, {"x": np.float32([3])})
    assert good["y"].tolist() == [12, 20]
    assert_mentions(bad, "'first.onnx'", "has shape [1], expected [2]")


def test_a_batch_function_that_skips_an_instance_gives_no_other_its_result(ask):
    answers = ask("filtered", *({"x": np.int32(n)} for n in [-5, 1, 2] * 20))
    assert all("gave no result" in answer for answer in answers[::3])
    assert (answers[1::3], answers[2::3]) == ([{"y": 2}] * 20, [{"y": 3}] * 20)


def test_a_generator_that_refills_its_array_or_yields_twice_gives_each_its_own_result(ask):
    answers = ask("refilled", *({"x": np.int32(n)} for n in range(100)))
    assert [row["y"].tolist() for row in answers] == [[n] for n in range(100)]


def test_many_instances_of_many_stages_fit_through_the_queue(ask):
    answers = ask("wide", *({"x": np.int32(n)} for n in range(600)))
    assert answers == [dict.fromkeys("abcdefgh", -n) for n in range(600)]


def test_wrong_results_and_exceptions_are_explained(ask, server):
    nothing, two, raised = ask("wrong", *({"x": np.int32(n)} for n in range(3)))
    assert "cannot be made of this NoneType" in nothing
    assert "gave 2 values, but its outputs_count is 1" in two
    assert "IndexError" in raised
    eventually(lambda: "servable_config.py" in server.log)


DETECTING = """
net = register.declare_model("net.onnx", "MindIR")

@register.register_method(["own", "boxes"])
def find(x):
    return register.add_stage(net, x, outputs_count=6)[:2]
"""


@pytest.mark.parametrize("rows", ["N", 2])
def test_each_instance_gets_its_own_boxes(tmp_path, rows):
    graph = f"(float[{rows}, 5, 8] x) => (float[{rows}, 5, 8] y) {{ y = Identity(x) }}"
    folder = write_servable(tmp_path / "finder", DETECTING, net=graph)
    (folder / "portico.yaml").write_text("outputs: {y: {detect: yolov8}}")
    counts = [2, 0, 1, 1, 0, 2, 3] * 5
    candidates = [
        np.float32([[10 * box + 1, n + 1, 2, 2, (box < count) * (1 - box / 10)] for box in range(8)]).T
        for n, count in enumerate(counts)
    ]
    with Server(folder, PYTHON) as server, closing(InstancesGrpc(server)) as client:
        reply = client.predict("finder", "find", [{"x": x} for x in candidates])
    assert not reply.errors
    assert [row["own"].tolist() for row in outputs_of(reply)] == [x.tolist() for x in candidates]
    assert [row["boxes"].tolist() for row in outputs_of(reply)] == [
        [[10 * box, n, 10 * box + 2, n + 2] for box in range(count)] for n, count in enumerate(counts)
    ]


SWELLING = """
def complain(x):
    raise ValueError("bad " * 1000)

@register.register_method("y")
def fail(x):
    return register.add_stage(complain, x, outputs_count=1)

@register.register_method("y")
def echo(x):
    return x
"""


def test_errors_and_text_of_many_instances_count_against_the_budget(tmp_path):
    folder = write_servable(tmp_path / "swelling", SWELLING)
    with Server(folder, PYTHON, "--max-buffered-size=1MiB") as server, closing(InstancesRest(server)) as client:
        empty_rows = {"x": b64(b"", type="fp32", shape=[10_000, 0])}
        for method, x in [("echo", empty_rows), ("fail", {"x": 1})]:
            assert "--max-buffered-size" in client.predict("swelling", method, [x] * 600).get("error_msg", "")
        assert client.predict("swelling", "echo", [{"x": 1}] * 2) == {"instances": [{"y": 1}] * 2}


SCALED = """
import factor
model = register.declare_model("net.onnx", "MindIR")

@register.register_method("y")
def scale(x):
    y = register.add_stage(model, x, outputs_count=1)
    return register.add_stage(lambda y: y * factor.VALUE + 0, y, outputs_count=1)
"""


def test_changes_to_the_code_and_new_versions_roll_out(tmp_path):
    folder = write_servable(tmp_path / "scaled", SCALED, net="(float[N] x) => (float[N] y) { y = Neg(x) }")
    (folder / "factor.py").write_text("VALUE = 2")
    with Server(folder, PYTHON, "--poll-interval=50ms") as server, closing(InstancesRest(server)) as client:

        def answer():
            return client.predict("scaled", "scale", {"x": 3})["instances"][0]["y"]

        assert answer() == -6
        (folder / "factor.py").write_text("VALUE = 5")
        eventually(lambda: answer() == -15)
        write_servable(folder, SCALED.replace("+ 0", "+ 1"))
        eventually(lambda: answer() == -14)
        write_servable(folder, "broken(")
        eventually(lambda: "serves as it was" in server.log)
        assert answer() == -14
        write_servable(folder, SCALED, version=2, net="(float[N] x) => (float[N] y) { y = Abs(x) }")
        eventually(lambda: answer() == 15)


METHOD = "@register.register_method('y')\ndef f(x):\n    return "


@pytest.mark.parametrize(
    ("source", "phrases"),
    [
        ("", ["has no method"]),
        ("import no_such_package", ["servable_config.py', line 3", "no_such_package", "--python"]),
        (METHOD + "x, x", ["line 3", "returns 2 values"]),
        (METHOD + "register.add_stage(abs, 1, outputs_count=1)", ["line 5", "add_stage is given a int"]),
        (METHOD + "register.add_stage(lambda: 0, x, outputs_count=1)", ["cannot take the 1 arguments"]),
        ("register.declare_model('gone.mindir', 'MindIR')\n" + METHOD + "x", ["gone.mindir", "No such file"]),
        ("register.declare_model('net.onnx', 'MindIR')\n" + METHOD + "x", ["input 'b'", "not that of the batch"]),
        (
            "net = register.declare_model('net.onnx', 'MindIR', False)\n"
            + METHOD
            + "register.add_stage(net, x, outputs_count=1)",
            ["nothing feeds its input 'b'"],
        ),
        ("from mindspore_serving.server import distributed\ndistributed.declare_servable(8, 1)", ["distributed"]),
    ],
)
def test_a_mistake_is_told_as_it_loads(tmp_path, source, phrases):
    folder = write_servable(
        tmp_path / "bad", source, net="(float[4, 2] a, float[2] b) => (float[4, 2] y) { y = Add(a, b) }"
    )
    result = run("inspect", folder / "servable_config.py", PYTHON)
    assert result.returncode == 1
    assert_mentions(result.stdout + result.stderr, *phrases)


def test_a_function_calls_more_instances_than_the_queue_holds(tmp_path):
    script = """
free = register.declare_model(model_file="free.onnx", model_format="MindIR")

def sum_of_calls(x):
    return sum(y for (y,) in free.call([[x * n] for n in range(100)]))

@register.register_method(output_names="y")
def predict(x):
    return register.add_stage(sum_of_calls, x, outputs_count=1)
"""
    folder = write_servable(tmp_path / "many", script, free=STAGE_GRAPHS["free"])
    with Server(folder, PYTHON, "--threads=1", "--max-queue=1") as server, closing(InstancesGrpc(server)) as client:
        reply = client.predict("many", "predict", [{"x": np.float32([1, 2])}])
    assert [error.text for error in reply.errors] == []
    assert outputs_of(reply)[0]["y"].tolist() == [-4950, -9900]
