"""MindSpore Serving's later protocol, on ordinary models."""

import itertools
import json
import shutil
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import pytest
import zoo
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from harness import PATIENCE, assert_mentions
from harness.environments import interpreter
from harness.mindspore import InstancesGrpc, InstancesRest, PositionalGrpc, b64, run_real_client
from harness.mindspore_messages import MS_STRING, outputs_of, predict_request, tensor
from harness.models import reference
from harness.pictures import assert_within_2_levels, encode, photograph, stretched
from harness.program import BINARY, Server, environment, run
from harness.tensors import assert_close, assert_same, noise

GRAPHS = {
    "four_rows": "(float[4, 2] x, float[2] bias) => (float[4, 2] y) { y = Add(x, bias) }",
    "three_pictures": "(uint8[3, 8, 8, 3] x) => (uint8[3, 8, 8, 3] y) { y = Identity(x) }",
    "one_number": "(int64[N, 1] x) => (int64[N, 1] y) { y = Neg(x) }",
    "found": """(float[1, 3] x) => (int64[K, 2] places) { at = NonZero(x)  places = Transpose(at) }""",
}
SHARED = ["tiny", "scalar", "lookup", "fixed_shape", "optional", "byte_picture", "iris_named", "sum_and_difference"]
SHARED += ["identity_BYTES", "identity_FP16"]
PAIR = {"a": np.float32([1, 2]), "b": np.float32([10, 20])}


@pytest.fixture(scope="module")
def server(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mindspore")
    for name, graph in GRAPHS.items():
        onnx.save(zoo.parse(graph), folder / f"{name}.onnx")
    for version, name in enumerate(["scalar", "fixed_shape"], 1):
        (folder / f"versioned/{version}").mkdir(parents=True)
        shutil.copy(models[name], folder / f"versioned/{version}")
    (folder / "versioned/portico.yaml").write_text("versions: {serve: all, aliases: {old: 1}}")
    with Server(*models.paths(*SHARED), *folder.iterdir(), "--max-queue=16") as server:
        yield server


@pytest.fixture
def rpc(connect):
    return connect(InstancesGrpc)


@pytest.fixture
def rest(connect):
    return connect(InstancesRest)


@pytest.fixture(scope="module")
def _real_client():
    interpreter("mindspore-serving")


@pytest.fixture
def socket_path():
    with tempfile.TemporaryDirectory() as folder:  # Those of pytest may be too long.
        yield Path(folder) / "portico.sock"


def assert_refused(reply, code, *phrases):
    assert (len(reply.instances), [error.code for error in reply.errors]) == (0, [code])
    assert_mentions(reply.errors[0].text, *phrases)


@pytest.mark.usefixtures("_real_client")
def test_the_real_client_works_on_a_port_and_on_a_unix_socket(models, socket_path):
    script = """
pair = {"a": np.float32([1, 2]), "b": np.float32([10, 20])}
client = connect("sum_and_difference", "predict")
(answer,) = client.infer(pair)
assert answer["sum"].dtype == np.float32 and answer["sum"].tolist() == [11, 22], answer
good, bad = client.infer_async([pair, dict(pair, b=np.float32([1]))]).result()
assert good["difference"].tolist() == [-9, -18] and "input 'b' has shape [1]" in bad["error"], bad
assert "input 'b' is missing" in client.infer({"a": pair["a"]})["error"]
assert "no version '7'" in connect("sum_and_difference", "predict", 7).infer(pair)["error"]

echoed = connect("identity_BYTES", "predict").infer([{"x": "h\\xe9"}, {"x": b"abc"}, {"x": b"\\xff"}])
assert echoed == [{"y": "h\\xe9"}, {"y": b"abc"}, {"y": b"\\xff"}], echoed
assert connect("identity_INT64", "predict").infer({"x": 5})[0]["y"].tolist() == [5]
"""
    served = models.paths("sum_and_difference", "identity_BYTES", "identity_INT64")
    with Server(*served, "--unix-socket", socket_path) as server:
        run_real_client(server.address, script)
        run_real_client(f"unix:{socket_path}", script)


@pytest.mark.parametrize("field", ["instances", "old_instances"])
def test_instances_are_rows_under_either_field_number(rpc, models, field):
    rows = noise(3, 16)
    reply = rpc.predict("tiny", "predict", [{"x": row, "unused": "text"} for row in rows], field=field)
    assert (reply.spec.name, reply.spec.method_name, reply.spec.version_number) == ("tiny", "predict", 0)
    assert not reply.errors
    assert_close({"y": np.stack([row["y"] for row in outputs_of(reply)])}, reference(models["tiny"])({"x": rows}))


@pytest.mark.concurrency
def test_far_more_instances_than_the_queue_holds_keep_their_order(server):
    def ask(start):
        with closing(InstancesGrpc(server)) as client:
            reply = client.predict("one_number", "predict", [{"x": np.int64([start + n])} for n in range(3000)])
        assert not reply.errors
        assert [row["y"].tolist() for row in outputs_of(reply)] == [[-start - n] for n in range(3000)]

    with ThreadPoolExecutor() as pool:
        list(pool.map(ask, [0, 10_000, 20_000]))


def test_instances_that_would_take_too_much_memory_are_refused(models):
    with Server(models["scalar"], "--max-buffered-size=1MiB") as server, closing(InstancesRest(server)) as client:
        assert "--max-buffered-size" in client.predict("scalar", "predict", [{"x": 1}] * 10_000)["error_msg"]
        assert client.predict("scalar", "predict", {"x": 1}) == {"instances": [{"y": -1.0}]}


def test_a_bad_instance_fails_alone(rpc, rest):
    reply = rpc.predict("lookup", "predict", [{"index": index} for index in (np.int64(2), np.int64(9), 0.5)])
    assert [error.code for error in reply.errors] == [0, 2, 2]
    assert_mentions(reply.errors[2].text, "model 'lookup'", "FP64", "INT64")
    assert outputs_of(reply) == [{"value": 30}, {}, {}]

    good, bad = rest.predict("sum_and_difference", "predict", [{"a": [1, 2], "b": b} for b in ([1, 1], [1])])[
        "instances"
    ]
    assert good == {"sum": [2, 3], "difference": [0, 1]}
    assert_mentions(bad.pop("error_msg"), "input 'b' has shape [1]", "[-1, 2]")
    assert not bad


def test_instances_that_fail_alike_give_one_error(rpc, rest):
    assert_refused(rpc.predict("tiny", "predict", [{"x": noise(1, 16)}] * 2), 2, "[1, 16]", "without the first axis")
    assert list(rest.predict("tiny", "predict", [{"x": [1]}] * 2)) == ["error_msg"]


@pytest.mark.parametrize(
    ("value", "phrase"),
    [
        (tensor(PAIR["b"], data=b"123"), "got 3 bytes, expected 8"),
        (tensor(PAIR["b"], dtype=77), "data type is 77"),
        (tensor(PAIR["b"], shape={"dims": [-2]}), "negative"),
        (tensor(PAIR["b"], shape={"dims": [1] * 33}), "limit of 32"),
        (tensor(PAIR["b"], shm_data={}), "shm_data is not supported"),
        (tensor(b"\xff", dtype=MS_STRING), "not UTF-8"),
        (tensor(b"a", bytes_val=[]), "bytes_val has 0 elements"),
    ],
)
def test_a_malformed_tensor_refuses_the_request(rpc, value, phrase):
    reply = rpc.predict("sum_and_difference", "predict", [PAIR, PAIR | {"b": value}])
    assert_refused(reply, 2, "instance 1: input 'b'", phrase)


def test_what_does_not_exist_is_named(rpc):
    assert_refused(rpc.predict("nothing", "predict", [PAIR]), 2, "no model 'nothing'")
    assert_refused(rpc.predict("tiny", "classify", [PAIR]), 2, "no method 'classify'", "'predict'")
    assert_refused(rpc.predict("tiny", "predict", []), 2, "no instances")


def test_a_message_cut_short_anywhere_is_refused(rpc):
    message = predict_request("sum_and_difference", "predict", [PAIR]).SerializeToString()
    for size in range(len(message)):
        assert_refused(rpc.send(message[:size]), 2)


def test_pieces_of_a_message_add_up_and_unknown_fields_are_passed_over(rpc):
    def field(number, contents):
        return bytes([number << 3 | 2, len(contents)]) + contents

    unknown = b"\x48\x01" + b"\x49" + bytes(8) + b"\x4d" + bytes(4) + b"\x4b\x08\x01\x4c" + field(9, b"?")
    shape = field(1, b"\x08\x02" + unknown) + field(1, field(1, b"\x02"))  # Unpacked, and then packed.
    value = shape + field(3, np.float32([1, 2, 3, 4]).tobytes()) + b"\x10\x0b" + unknown
    instance = field(2, field(1, field(2, value) + field(1, b"x")))
    for shift in range(4):  # Of the numbers, from their alignment.
        reply = rpc.send(
            field(1, field(1, b"versioned") + unknown)
            + instance
            + field(1, field(2, b"predict") + b"\x18\x02")
            + field(9, bytes(shift))
        )
        assert (reply.spec.name, reply.spec.method_name, reply.spec.version_number) == ("versioned", "predict", 2)
        assert outputs_of(reply)[0]["y"].tolist() == [[-1, -2], [-3, -4]]


def test_a_million_empty_instances_are_refused_at_the_first(rpc):
    message = predict_request("tiny", "predict", []).SerializeToString() + b"\x12\x00" * 1_000_000
    assert_refused(rpc.send(message), 2, "instance 0: input 'x' is missing")


def test_a_fixed_batch_is_padded_and_other_inputs_stay_whole(rpc):
    reply = rpc.predict("four_rows", "predict", [{"x": np.float32([n, 1]), "bias": PAIR["b"] * n} for n in range(5)])
    assert [row["y"].tolist() for row in outputs_of(reply)] == [[11 * n, 1 + 20 * n] for n in range(5)]


@pytest.mark.parametrize(
    ("model", "inputs", "outputs"),
    [
        ("fixed_shape", {"x": np.float32([[1, 2], [3, 4]])}, {"y": np.float32([[-1, -2], [-3, -4]])}),
        ("scalar", {"x": np.float32([2])}, {"y": np.float32(-2)}),
        ("lookup", {"index": np.int64([2, 0])}, {"value": np.float32([30, 10])}),
        ("optional", {"x": np.float32([2, 3])}, {"y": np.float32([2, 3])}),
        ("one_number", {"x": np.int64(2)}, {"y": np.int64([-2])}),
        ("found", {"x": np.float32([0, 0, 5])}, {"places": np.int64([[0, 2]])}),
    ],
)
def test_an_axis_comes_off_only_where_it_counts_rows(rpc, model, inputs, outputs):
    assert_same(outputs_of(rpc.predict(model, "predict", [inputs]))[0], outputs)


@pytest.mark.parametrize(("model", "size"), [("byte_picture", (16, 24)), ("three_pictures", (8, 8))])
def test_bytes_are_pictures(rpc, rest, model, size):
    file = encode(photograph())
    reply = rpc.predict(model, "predict", [{"x": file}, {"x": b"no picture"}])
    assert [error.code for error in reply.errors] == [0, 2]
    assert_within_2_levels(outputs_of(reply)[0]["y"], stretched(file, *size))
    (answer,) = rest.predict(model, "predict", {"x": b64(file)})["instances"]
    assert_within_2_levels(np.array(answer["y"]), stretched(file, *size))


@pytest.mark.parametrize("rows", ["N", 1, 2])
def test_a_detectors_one_box_is_still_a_list(tmp_path, rows):
    graph = f"""(uint8[{rows}, 8, 8, 3] x) => (float[{rows}, 5, 2] y)
        <float[5, 2] box = {{4, 4, 4, 4, 2, 2, 2, 2, 1, 1}}> {{
        real = Cast<to = 1>(x)  top = ReduceMax<axes = [1, 2], keepdims = 0>(real)
        most = ReduceMax<axes = [1]>(top)
        axis = Constant<value = int64[1] {{2}}>()  deep = Unsqueeze(most, axis)
        one = Sign(deep)  y = Mul(one, box) }}"""
    onnx.save(zoo.parse(graph), tmp_path / "model.onnx")
    (tmp_path / "portico.yaml").write_text("outputs: {y: {detect: yolov8, labels: [cat]}}")
    file = encode(photograph().resize((8, 8)))
    with Server(f"finder={tmp_path}") as server, closing(InstancesGrpc(server)) as client:
        (found,) = outputs_of(client.predict("finder", "predict", [{"x": file}]))
        with closing(PositionalGrpc(server)) as positional:
            own, boxes, *_ = positional.predict(images=[{"images": [file] * (2 if rows == 2 else 1)}])
    assert (found["boxes"].tolist(), found["labels"].tolist()) == ([[3, 3, 5, 5]], ["cat"])
    assert (own.shape[1:], boxes[0].tolist()) == ((5, 2), [3, 3, 5, 5])


def test_labels_come_as_text(rpc, rest):
    flower = np.float32([5.1, 3.5, 1.4, 0.2])
    assert outputs_of(rpc.predict("iris_named", "predict", [{"X": flower}]))[0]["output_label"] == "setosa"
    assert rest.predict("iris_named", "predict", {"X": flower.tolist()})["instances"][0]["output_label"] == "setosa"


def test_an_output_with_no_type_in_grpc_is_refused_by_name(tmp_path):
    onnx.save(zoo.parse("(float[N, 1] x) => (bfloat16[N, 1] y) { y = Cast<to = 16>(x) }"), tmp_path / "narrow.onnx")
    with Server(tmp_path / "narrow.onnx") as server, closing(InstancesGrpc(server)) as client:
        assert_refused(client.predict("narrow", "predict", [{"x": np.float32(1)}]), 1, "output 'y' is BF16", "REST")


def test_versions(rpc, rest):
    reply = rpc.predict("versioned", "predict", [{"x": np.float32(3)}], version=1)
    assert (reply.spec.version_number, outputs_of(reply)) == (1, [{"y": -3}])
    for version in ("1", "old"):
        reply = rest.post(f"/model/versioned/version/{version}:predict", {"instances": {"x": 3}})
        assert reply == {"instances": [{"y": -3}]}
    reply = rest.post("/model/versioned/version/0:predict", {"instances": {"x": [[1, 2], [3, 4]]}})
    assert reply == {"instances": [{"y": [[-1, -2], [-3, -4]]}]}


def test_rest_takes_raw_values(rest):
    halves = b64(np.float16([1.5, -2]).tobytes(), type="fp16", shape=[2])
    assert rest.predict("identity_FP16", "predict", {"x": halves}) == {"instances": [{"y": [1.5, -2]}]}
    strings = [{"x": value} for value in ("é", b64(b"abc"), b64(b"abc", type="str"))]
    assert rest.predict("identity_BYTES", "predict", strings)["instances"] == [
        {"y": [value]} for value in ("é", b64(b"abc"), "abc")
    ]


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        (b"", "not valid JSON"),
        (b'{"instances": [{"x": [1, 2}]}', "JSON"),
        ({}, 'no "instances"'),
        ({"instances": []}, 'no "instances"'),
        ({"instances": [[1]]}, "instance 0: it is an array"),
        ({"instances": {"x": None}}, "input 'x' is missing"),
        ({"instances": {"x": [[1], [1, 2]]}}, "input 'x'"),
        ({"instances": {"x": {"b64": "!"}}}, "expected base64"),
        ({"instances": {"x": {"type": "fp32"}}}, 'no "b64"'),
        ({"instances": {"x": b64(b"", size=1)}}, "the key 'size'"),
        ({"instances": {"x": b64(b"", type="float")}}, "'float32'"),
        ({"instances": {"x": b64(b"", shape=[2])}}, "expected [] or [1]"),
        ({"instances": {"x": b64(b"1234", type="fp32", shape=[16])}}, "got 4 bytes, expected 64"),
    ],
)
def test_rest_errors_have_status_200(rest, body, phrase):
    assert phrase in rest.post("/model/tiny:predict", body)["error_msg"]


def test_a_wrong_route_says_what_is_right(http):
    for reply in (http.get("/model/tiny:predict"), http.post("/model/tiny", b"{}")):
        assert reply.status == 200
        assert "POST /model/NAME:METHOD" in reply.json["error_msg"]


def test_reflection_describes_both_protocols(channel):
    pool = DescriptorPool(ProtoReflectionDescriptorDatabase(channel))
    for package, field in [("mindspore.serving.proto", "instances"), ("ms_serving", "images")]:
        request = pool.FindServiceByName(f"{package}.MSService").methods_by_name["Predict"].input_type
        assert request.fields_by_name[field].number == 2


class TestUnixSocket:
    def test_alone_it_opens_no_port_and_its_example_works(self, models, socket_path):
        command = [BINARY, "serve", models["scalar"], "--unix-socket", socket_path]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment()) as process:
            try:
                summary = list(itertools.takewhile(lambda line: line != "Try it:\n", process.stdout))
                example = process.stdout.readline()
                answer = subprocess.run(example, shell=True, capture_output=True, check=True, timeout=PATIENCE)
            finally:
                process.terminate()
        assert [line for line in summary if "Serving" in line] == [f"Serving HTTP and gRPC on unix:{socket_path}\n"]
        assert json.loads(answer.stdout)["model_name"] == "scalar"
        assert not socket_path.exists()

    def test_a_stale_one_is_replaced_but_one_in_use_is_not(self, models, socket_path):
        with socket.socket(socket.AF_UNIX) as stale:
            stale.bind(str(socket_path))
        with Server(models["scalar"], "--unix-socket", socket_path):
            second = run("serve", models["scalar"], "--unix-socket", socket_path)
            assert (second.returncode, "is in use" in second.stderr) == (1, True)
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(str(socket_path))

    def test_another_file_is_never_removed(self, models, socket_path):
        with Server(models["scalar"], "--unix-socket", socket_path):
            socket_path.rename(socket_path.with_name("moved"))
            socket_path.write_text("mine")
        assert "is not a socket" in run("serve", models["scalar"], "--unix-socket", socket_path).stderr
        assert socket_path.read_text() == "mine"

    def test_a_bad_path_is_explained(self, models, socket_path):
        for path, phrase in [(socket_path / "inner", "No such file"), (f"{socket_path}{'x' * 108}", "limit of 107")]:
            assert phrase in run("serve", models["scalar"], "--unix-socket", path).stderr
