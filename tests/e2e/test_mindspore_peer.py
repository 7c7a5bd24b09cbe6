"""The same servable and the same requests, on Portico and on the real MindSpore Serving 2.0.2."""

import json
from contextlib import closing

import numpy as np
import pytest
from harness import ROOT
from harness.environments import interpreter
from harness.http1 import Http1, head, post
from harness.mindspore import InstancesGrpc, b64
from harness.mindspore_messages import NUMBERED_TYPES, predict_request, tensor
from harness.mindspore_peer import real_server
from harness.program import Server
from harness.tensors import DTYPES

SERVABLE = ROOT / "tests/models/servables/values"
GOOD, BAD = {"x": np.float32([1, 2])}, {"x": np.float32([1, -2])}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """The gRPC and REST ports of each. Portico's worker runs where the real package is installed."""
    with (
        Server(SERVABLE, "--python", interpreter("mindspore-serving")) as ours,
        real_server(SERVABLE, tmp_path_factory.mktemp("peer")) as theirs,
    ):
        yield (ours, ours), theirs


def grpc_replies(servers, request):
    """All but the wording of errors."""
    for port, _ in servers:
        with closing(InstancesGrpc(port)) as client:
            reply = client.send(request)
        instances = [{item.key: describe(item.value) for item in instance.items} for instance in reply.instances]
        yield {"spec": reply.spec, "instances": instances, "errors": [(e.code, bool(e.text)) for e in reply.errors]}


def describe(message):
    return message.dtype, list(message.shape.dims), message.data, list(message.bytes_val)


def rest_replies(servers, request):
    """Likewise. Decimals are told from integers, and compared as FP32."""
    for _, port in servers:
        with closing(Http1(port)) as client:
            reply = client.exchange(request)
        document = json.loads(
            reply.body,
            parse_float=lambda text: ("decimal", np.float32(text)),
            object_hook=lambda fields: {key: key in ("error", "error_msg") or value for key, value in fields.items()},
        )
        yield reply.status, reply.headers["Content-Type"], document


def call(method, *instances, **options):
    return predict_request("values", method, instances, **options)


def rest(method, instances, path="/model/values"):
    return post(f"{path}:{method}", json.dumps({"instances": instances}).encode())


GRPC_CASES = {
    **{name: call("look", {"x": np.array([[1, 0], [0, 1]], DTYPES[name])}) for name in NUMBERED_TYPES[1:]},
    "text and bytes": call("look", {"x": "é\0"}, {"x": b"ab\0"}, {"x": b""}, {"x": tensor("a", shape={})}),
    "scalar and empty": call("look", {"x": np.int64(3)}, {"x": np.zeros((2, 0), np.float32)}),
    "two stages": call("total", *({"a": np.int32([n]), "b": np.int32([2]), "c": np.int32([30])} for n in range(300))),
    "python values": call("kinds", GOOD),
    "built-in stage": call("best", {"x": np.float32([[1, 9], [9, 2]])}),
    "extra input": call("checked", GOOD | {"other": "ignored"}),
    "version": call("checked", GOOD, version=1),
    "one fails": call("checked", GOOD, BAD, GOOD),
    "all fail alike": call("checked", BAD, BAD),
    "all fail, differently": call("checked", BAD, {"x": "text"}),
    "batches": call("batched", GOOD, GOOD, BAD, GOOD, GOOD),
    "missing input": call("checked", GOOD, {"z": GOOD["x"]}),
    "too few bytes": call("checked", GOOD, {"x": tensor(GOOD["x"], data=b"1")}),
    "negative size": call("checked", {"x": tensor(GOOD["x"], shape={"dims": [-2]})}),
    "no type": call("checked", {"x": tensor(GOOD["x"], dtype=0)}),
    "unknown servable": predict_request("other", "checked", [GOOD]),
    "unknown method": call("other", GOOD),
    "unknown version": call("checked", GOOD, version=2),
}

REST_CASES = {
    "plain values": rest("look", [{"x": x} for x in (1, 2.5, True, "é", [[1, 2], [3, 4]], [0.5], [False], ["a"])]),
    "raw values": rest("look", [{"x": b64(b"\xff\0")}, {"x": b64(b"a", type="str")}, {"x": [b64(b"a")]}]),
    **{
        name: rest("look", {"x": b64(np.array([1, 0], name.replace("fp", "float")).tobytes(), type=name, shape=[2])})
        for name in ("bool", "int8", "uint16", "int64", "uint64", "fp16", "float32", "fp64")
    },
    "python values": rest("kinds", {"x": 0}),
    "version": rest("total", {"a": 1, "b": 2, "c": [3, 4], "extra": 0}, "/model/values/version/1"),
    "one fails": rest("checked", [{"x": 1}, {"x": -1}]),
    "all fail alike": rest("checked", [{"x": -1}, {"x": -1}]),
    "missing input": rest("checked", [{"x": 1}, {"z": 1}]),
    "no instances": rest("checked", []),
    "no names": rest("checked", [1, 2]),
    "null": rest("look", {"x": None}),
    "ragged": rest("look", {"x": [[1, 2], [3]]}),
    "integer then decimal": rest("look", {"x": [1, 2.5]}),
    "too few bytes": rest("look", {"x": b64(b"1", type="int32")}),
    "unknown type": rest("look", {"x": b64(b"1", type="char")}),
    "unknown key": rest("look", {"x": b64(b"1", size=1)}),
    "unknown servable": rest("look", {"x": 1}, "/model/other"),
    "unknown method": rest("other", {"x": 1}),
    "unknown version": rest("look", {"x": 1}, "/model/values/version/2"),
    "no method": post("/model/values", b'{"instances": {"x": 1}}'),
    "bad JSON": post("/model/values:look", b"{"),
    "GET": head("GET", "/model/values:look"),
}


@pytest.mark.parametrize("case", GRPC_CASES)
def test_grpc_replies_are_the_same(servers, case):
    ours, theirs = grpc_replies(servers, GRPC_CASES[case])
    assert ours == theirs


@pytest.mark.parametrize("case", REST_CASES)
def test_rest_replies_are_the_same(servers, case):
    ours, theirs = rest_replies(servers, REST_CASES[case])
    assert ours == theirs


# The differences that docs/migrating.md lists.


@pytest.mark.parametrize(
    "message",
    [
        call("look", {"x": np.array([b"a", b"b"], object)}),
        call("look", {"x": np.zeros((0, 2), np.float32)}),
    ],
    ids=["several strings", "no rows"],
)
def test_only_portico_answers_on_grpc(servers, message):
    ours, theirs = grpc_replies(servers, message)
    assert (len(ours["instances"]), len(theirs["instances"])) == (1, 0)


@pytest.mark.parametrize("value", [[2.5, 1], [], ["a", "b"]], ids=str)
def test_only_portico_answers_on_rest(servers, value):
    ours, theirs = rest_replies(servers, rest("look", {"x": value}))
    assert (list(ours[2]), list(theirs[2])) == (["instances"], ["error_msg"])


@pytest.mark.parametrize(
    "message",
    [
        rest("look", {"x": 2**40}),
        rest("look", {"x": [b64(b"a", type="bytes")]}),
        rest("look", {"x": 1}, "/prefix/model/values"),
    ],
    ids=["an integer that it wraps round", "a typed object in a list", "a prefix"],
)
def test_only_the_real_server_answers_on_rest(servers, message):
    ours, theirs = rest_replies(servers, message)
    assert ("instances" in ours[2], "instances" in theirs[2]) == (False, True)
