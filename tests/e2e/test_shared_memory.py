"""Tensors in system shared memory, through `tritonclient`."""

import json
import os
import queue
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from harness import MIB, PATIENCE, eventually
from harness.clients import RefusedError, Status, refused
from harness.extension_client import FORBIDDEN, TRANSPORTS, UNSUPPORTED, ExtensionClient
from harness.models import A_WHILE
from harness.program import Server
from harness.tensors import assert_same, datatype_of, to_bytes
from tritonclient.grpc import service_pb2
from tritonclient.utils import shared_memory

BUDGET = 64 * MIB
MOST_REGIONS = 2048
PAIR = np.float32([[1, 2], [3, 4]])


class Memory:
    """A shared memory object, as a file, so that a test can also cut it short."""

    def __init__(self, size):
        self.key = f"/portico-test-{uuid.uuid4().hex}"
        self.path = Path(f"/dev/shm{self.key}")
        self.descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        self.resize(size)

    def close(self):
        os.close(self.descriptor)
        self.path.unlink(missing_ok=True)

    def resize(self, size):
        os.ftruncate(self.descriptor, size)

    def write(self, data, offset=0):
        os.pwrite(self.descriptor, data, offset)

    def read(self, size, offset=0):
        return os.pread(self.descriptor, size, offset)


@pytest.fixture(scope="module")
def server(models):
    names = ["count", "sum_and_difference", *(f"identity_{name}" for name in ["BOOL", "BYTES", "FP32", "FP64"])]
    with Server(*models.paths(*names), "--allow-client-shm", f"--max-buffered-size={BUDGET}") as server:
        yield server


@pytest.fixture(params=TRANSPORTS)
def triton(request, connect):
    client = connect(ExtensionClient, transport=request.param)
    yield client
    client.unregister_system_shared_memory()


@pytest.fixture
def memory():
    with closing(Memory(4096)) as memory:
        yield memory


@pytest.fixture
def region(triton, memory):
    """All of `memory`, registered as "r"."""
    triton.register_system_shared_memory("r", memory.key, 4096)
    return memory


def shared_input(triton, name, array, offset=0, size=None, region="r"):
    entry = triton.module.InferInput(name, list(array.shape), datatype_of(array))
    entry.set_shared_memory(region, len(to_bytes(array)) if size is None else size, offset)
    return entry


def shared_output(triton, name, size, offset=0, region="r"):
    entry = triton.module.InferRequestedOutput(name)
    entry.set_shared_memory(region, size, offset)
    return entry


def test_the_client_librarys_own_regions(triton):
    triton.unregister_system_shared_memory()
    triton.unregister_cuda_shared_memory()
    key = f"/portico-test-{uuid.uuid4().hex}"
    handle = shared_memory.create_shared_memory_region("r", key, 64)
    try:
        shared_memory.set_shared_memory_region(handle, [PAIR, 10 * PAIR])
        triton.register_system_shared_memory("r", key, 64)
        result = triton.infer(
            "sum_and_difference",
            [shared_input(triton, "a", PAIR), shared_input(triton, "b", PAIR, 16)],
            outputs=[shared_output(triton, "sum", 16, 32), shared_output(triton, "difference", 16, 48)],
        )
        output = result.get_output("sum")
        if triton.is_grpc:
            assert (output.datatype, output.shape) == ("FP32", [2, 2])
            assert result.get_response().raw_output_contents == [b"", b""]
        else:
            assert output == {"name": "sum", "datatype": "FP32", "shape": [2, 2]}
        both = shared_memory.get_contents_as_numpy(handle, np.float32, [2, 2, 2], 32).copy()
    finally:
        shared_memory.destroy_shared_memory_region(handle)
    assert (both == [11 * PAIR, -9 * PAIR]).all()


def test_status_and_unregistering(triton, memory):
    first, second = (
        {"name": name, "key": memory.key, "offset": offset, "byte_size": 96}
        for name, offset in [("a", 0), ("b \u263a", 7)]
    )
    for entry in [second, first]:
        triton.register_system_shared_memory(**entry)
    assert triton.get_system_shared_memory_status() == [first, second]
    assert triton.get_system_shared_memory_status(second["name"]) == [second]
    with refused(Status.INVALID, "'a'", "already registered"):
        triton.register_system_shared_memory("a", memory.key, 1)

    for _ in range(2):
        triton.unregister_system_shared_memory("a")
    assert triton.get_system_shared_memory_status() == [second]
    with refused(Status.NOT_FOUND, "'a'"):
        triton.get_system_shared_memory_status("a")
    with refused(Status.NOT_FOUND, "input 'x'", "region 'a'"):
        triton.infer("identity_FP32", [shared_input(triton, "x", PAIR, region="a")])
    triton.unregister_system_shared_memory()
    assert triton.get_system_shared_memory_status() == []
    assert "system_shared_memory" in triton.get_server_metadata()["extensions"]


@pytest.mark.parametrize(
    "x",
    [
        np.float64([[1.5, -2, 3]]),
        np.array([[True, False]]),
        np.array([[b"text", b"", b"\xff\0"]], object),
        np.zeros((1, 0), np.float32),
        np.arange(2 * MIB, dtype=np.float32).reshape(2, -1),
    ],
    ids=["FP64", "BOOL", "BYTES", "empty", "large"],
)
def test_both_offsets_apply_and_nothing_else_is_written(triton, x):
    data = to_bytes(x)
    before = b"<<<" + b"|" + data + b"|" + b"?" * len(data) + b"??" + b">>>"
    with closing(Memory(0)) as memory:
        memory.write(before)
        triton.register_system_shared_memory("r", memory.key, len(before) - 6, 3)
        wanted = shared_output(triton, "y", len(data) + 2, len(data) + 2)
        triton.infer(f"identity_{datatype_of(x)}", [shared_input(triton, "x", x, 1)], outputs=[wanted])
        assert memory.path.read_bytes() == b"<<<|" + data + b"|" + data + b"??>>>"


@pytest.mark.parametrize("shared_first", [True, False])
def test_shared_and_sent_tensors_in_one_request(triton, region, shared_first):
    region.write(PAIR.tobytes())
    order = 1 if shared_first else -1
    inputs = [shared_input(triton, "a", PAIR), *triton.inputs(b=10 * PAIR)][::order]
    outputs = [shared_output(triton, "sum", 16, 100), triton.module.InferRequestedOutput("difference")][::order]
    assert (triton.infer("sum_and_difference", inputs, outputs=outputs).as_numpy("difference") == -9 * PAIR).all()
    assert region.read(16, 100) == (11 * PAIR).tobytes()


@pytest.mark.concurrency
def test_a_stream_keeps_its_order(connect):
    triton, results = connect(ExtensionClient, transport="grpc"), queue.SimpleQueue()
    arrays = [np.full((1, size), size, np.float32) for size in (MIB // 4, 3, MIB // 8, 1)]
    with closing(Memory(len(arrays) * MIB)) as memory:
        triton.register_system_shared_memory("r", memory.key, len(arrays) * MIB)
        triton.start_stream(lambda result, error: results.put(error or result))
        for index, x in enumerate(arrays):
            memory.write(x.tobytes(), index * MIB)
            triton.async_stream_infer("identity_FP32", [shared_input(triton, "x", x, index * MIB)])
        for x in arrays:
            assert_same({"y": results.get(timeout=PATIENCE).as_numpy("y")}, {"y": x})
        triton.unregister_system_shared_memory()


@pytest.mark.parametrize(
    ("size", "offset"), [(4097, 0), (1, 4096), (2**64 - 1, 0), (2**64 - 1, 2), (2, 2**64 - 1), (2**63, 2**63)]
)
def test_a_region_must_fit_its_object(triton, memory, size, offset):
    with refused(Status.INVALID, "region 'r'", f"{size} bytes at offset {offset}", "4096"):
        triton.register_system_shared_memory("r", memory.key, size, offset)
    assert triton.get_system_shared_memory_status() == []


def test_a_key_names_only_a_shared_memory_object(triton, memory, tmp_path):
    file = tmp_path / "file"
    file.write_bytes(bytes(16))
    for key in [str(file), f"../..{file}", f"/../shm{memory.key}"]:
        with refused(Status.INVALID, "is the path"):
            triton.register_system_shared_memory("r", key, 1)
    for key in ["", memory.key + "\0", "k" * 256]:
        with refused(Status.INVALID, "its key"):
            triton.register_system_shared_memory("r", key, 1)
    with refused(Status.INVALID, "byte_size"):
        triton.register_system_shared_memory("r", memory.key, 0)

    memory.path.unlink()
    with refused(Status.INVALID, memory.key, "No such file"):
        triton.register_system_shared_memory("r", memory.key, 1)
    memory.path.symlink_to(file)
    with refused(Status.INVALID, "cannot open"):
        triton.register_system_shared_memory("r", memory.key, 1)
    memory.path.unlink()
    os.mkfifo(memory.path)
    with refused(Status.INVALID, "not a shared memory object"):
        triton.register_system_shared_memory("r", memory.key, 1)


def test_bad_registrations_in_json(http, memory):
    for name, fields, phrase in [
        ("r", {"byte_size": -1}, "'byte_size' is '-1', expected an integer of 0 or more"),
        ("r", {"offset": 1.5}, "'offset'"),
        ("r", {"offset": 2**64}, "'offset'"),
        ("r", {"key": 5}, "'key' is '5', expected a string"),
        ("%FF", {}, "its name"),
    ]:
        body = json.dumps({"key": memory.key, "byte_size": 1} | fields).encode()
        reply = http.post(f"/v2/systemsharedmemory/region/{name}/register", body)
        assert reply.status == 400
        assert phrase in reply.error


@pytest.mark.parametrize(("size", "offset"), [(16, 4081), (16, 2**63 - 1), (2**63 - 1, 1), (2**63 - 1, 2**63 - 1)])
def test_a_tensor_must_fit_its_region(triton, region, size, offset):
    region.resize(8192)
    with refused(Status.INVALID, "input 'x'", f"{size} bytes at offset {offset}", "4096"):
        triton.infer("identity_FP32", [shared_input(triton, "x", PAIR, offset, size)])
    with refused(Status.INVALID, "output 'y'", f"{size} bytes at offset {offset}", "4096"):
        triton.infer("identity_FP32", triton.inputs(x=PAIR), outputs=[shared_output(triton, "y", size, offset)])


def test_sizes_and_contents_are_checked(triton, region):
    for size in (15, 20):
        with refused(Status.INVALID, "input 'x'", f"shared_memory_byte_size is {size}, expected 16"):
            triton.infer("identity_FP32", [shared_input(triton, "x", PAIR, size=size)])
    with refused(Status.INVALID, "'shared_memory_offset'", "0 or more"):
        triton.infer("identity_FP32", [shared_input(triton, "x", PAIR, -16)])
    with refused(Status.INVALID, "output 'y'", "takes 16 bytes", "is 15"):
        triton.infer("identity_FP32", triton.inputs(x=PAIR), outputs=[shared_output(triton, "y", 15)])
    assert region.read(4096) == bytes(4096)

    region.write(b"\xff" * 8)
    for x in [np.array([[b"text"]], object), np.array([[True]])]:
        with refused(Status.INVALID, "input 'x'"):
            triton.infer(f"identity_{datatype_of(x)}", [shared_input(triton, "x", x)])


IN_REGION = {"shared_memory_region": "r", "shared_memory_byte_size": 4}


@pytest.mark.parametrize(
    ("given", "wanted", "phrase"),
    [
        ({"parameters": IN_REGION, "data": [1]}, {}, 'both "data" and shared memory'),
        ({"parameters": IN_REGION | {"binary_data_size": 4}}, {}, "both binary_data_size and shared memory"),
        ({"parameters": {"shared_memory_region": "r"}}, {}, "'shared_memory_byte_size' is missing"),
        ({"parameters": {"shared_memory_byte_size": 4}}, {}, "'shared_memory_region' is missing"),
        ({"parameters": IN_REGION | {"shared_memory_region": 1}}, {}, "the name of a registered region"),
        ({"data": [1]}, IN_REGION | {"binary_data": True}, "both binary_data and shared memory"),
        ({"data": [1]}, IN_REGION | {"classification": 1}, "both classification and shared memory"),
    ],
)
def test_parameters_that_do_not_go_together(http, given, wanted, phrase):
    request = {
        "inputs": [{"name": "x", "datatype": "FP32", "shape": [1, 1]} | given],
        "outputs": [{"name": "y", "parameters": wanted}],
    }
    reply = http.post("/v2/models/identity_FP32/infer", json.dumps(request).encode())
    assert reply.status == 400
    assert phrase in reply.error


def test_a_shared_input_has_no_contents_in_the_message(stub):
    request = service_pb2.ModelInferRequest(model_name="identity_FP32", raw_input_contents=[bytes(4)])
    parameters = {"shared_memory_region": {"string_param": "r"}, "shared_memory_byte_size": {"int64_param": 4}}
    entry = request.inputs.add(name="x", datatype="FP32", shape=[1, 1], parameters=parameters)
    with refused(Status.INVALID, "0 inputs that are not in shared memory"):
        stub.ModelInfer(request)
    request.ClearField("raw_input_contents")
    entry.contents.fp32_contents.append(1)
    with refused(Status.INVALID, "both contents and shared memory"):
        stub.ModelInfer(request)


def test_inputs_count_towards_the_buffer_limit(triton, memory):
    memory.resize(2**40)
    triton.register_system_shared_memory("r", memory.key, 2**40)

    def infer(size):
        entry = triton.module.InferInput("x", [1, size // 4], "FP32")
        entry.set_shared_memory("r", size)
        triton.infer("identity_FP32", [entry], outputs=[shared_output(triton, "y", size)])

    for size in (BUDGET + 4, 2**40):
        with refused(Status.TOO_LARGE, "--max-buffered-size"):
            infer(size)
    for _ in range(5):
        infer(BUDGET // 4)


@pytest.mark.parametrize("query", ["output=y", "top=1"])
def test_a_query_does_not_go_with_an_output_in_shared_memory(http, region, query):
    place = {"shared_memory_region": "r", "shared_memory_byte_size": 8}
    request = {
        "inputs": [{"name": "x", "datatype": "FP32", "shape": [1, 2], "data": [1, 2]}],
        "outputs": [{"name": "y", "parameters": place}],
    }
    reply = http.post(f"/v2/models/identity_FP32/infer?{query}", json.dumps(request).encode())
    assert reply.status == 400
    assert "an output in shared memory" in reply.error


def test_the_number_of_regions_is_limited(server, http, memory):
    def descriptors():
        return len(os.listdir(f"/proc/{server.process.pid}/fd"))

    def register(name):
        body = json.dumps({"key": memory.key, "byte_size": 1}).encode()
        return http.post(f"/v2/systemsharedmemory/region/{name}/register", body)

    assert {register(number).status for number in range(MOST_REGIONS)} == {200}
    refusal = register("more")
    assert refusal.status == 413
    assert str(MOST_REGIONS) in refusal.error
    assert http.post("/v2/systemsharedmemory/unregister", b"").status == 200
    eventually(lambda: descriptors() < 100)


def test_a_region_that_has_shrunk(triton, region):
    region.resize(8)
    with refused(Status.INVALID, "input 'x'", "has shrunk"):
        triton.infer("identity_FP32", [shared_input(triton, "x", PAIR)])
    with refused(Status.INVALID, "output 'y'", "has shrunk"):
        triton.infer("identity_FP32", triton.inputs(x=PAIR), outputs=[shared_output(triton, "y", 16)])
    assert region.path.read_bytes() == bytes(8)


def test_a_region_stays_with_its_object_after_that_is_unlinked(triton, region):
    region.write(PAIR.tobytes())
    region.path.unlink()
    region.path.write_bytes(bytes(32))
    triton.infer("identity_FP32", [shared_input(triton, "x", PAIR)], outputs=[shared_output(triton, "y", 16, 16)])
    assert region.read(32) == 2 * PAIR.tobytes()
    assert region.path.read_bytes() == bytes(32)


def test_a_request_outlasts_the_registration(connect, memory):
    triton, results = connect(ExtensionClient, transport="grpc"), queue.SimpleQueue()
    triton.register_system_shared_memory("r", memory.key, 8)
    triton.start_stream(lambda result, error: results.put(error or result))
    turns = triton.inputs(turns=np.asarray(A_WHILE["turns"]))
    triton.async_stream_infer("count", turns, outputs=[shared_output(triton, "total", 8)])
    # Requests on a stream are taken in order, so once this one has run, the first holds its region.
    before = triton.get_inference_statistics("identity_BOOL")
    triton.async_stream_infer("identity_BOOL", triton.inputs(x=np.array([[True]])))
    eventually(lambda: triton.get_inference_statistics("identity_BOOL") != before)

    triton.unregister_system_shared_memory("r")
    assert results.get(timeout=PATIENCE).get_output("total").datatype == "INT64"
    assert memory.read(8) == A_WHILE["turns"].tobytes()


def test_nothing_is_written_for_a_client_that_has_given_up(connect, memory):
    triton = connect(ExtensionClient, transport="grpc")
    triton.register_system_shared_memory("r", memory.key, 8)

    def finished():
        (entry,) = triton.get_inference_statistics("count")["model_stats"]
        return sum(entry["inference_stats"][outcome]["count"] for outcome in ["success", "fail"])

    before, probed = finished(), triton.get_inference_statistics("identity_BOOL")
    triton.start_stream(lambda result, error: None)
    turns = triton.inputs(turns=np.asarray(10 * A_WHILE["turns"]))
    triton.async_stream_infer("count", turns, outputs=[shared_output(triton, "total", 8)])
    triton.async_stream_infer("identity_BOOL", triton.inputs(x=np.array([[True]])))
    eventually(lambda: triton.get_inference_statistics("identity_BOOL") != probed)
    triton.stop_stream(cancel_requests=True)
    eventually(lambda: finished() > before)
    triton.unregister_system_shared_memory()
    assert memory.read(8) == bytes(8)


@pytest.mark.concurrency
def test_a_region_that_keeps_changing_harms_no_other_request(server, triton):
    x = np.array([[b"a" * 100_000, b"b" * 200_000]], object)
    data, done = to_bytes(x), threading.Event()

    def keep_changing(memory):
        with closing(ExtensionClient(server, "grpc")) as other:
            while not done.is_set():
                memory.write(data)
                other.register_system_shared_memory("changing", memory.key, len(data))
                memory.write(b"\xff" * 4)
                memory.write(data[:4])
                other.is_server_live()
                memory.resize(0)
                other.unregister_system_shared_memory("changing")

    with closing(Memory(0)) as changing, closing(Memory(0)) as steady, ThreadPoolExecutor(1) as pool:
        steady.write(data + bytes(len(data)))
        triton.register_system_shared_memory("r", steady.key, 2 * len(data))
        changer = pool.submit(keep_changing, changing)
        try:
            for _ in range(100):
                try:
                    reply = triton.infer("identity_BYTES", [shared_input(triton, "x", x, region="changing")])
                    assert reply.as_numpy("y").shape == x.shape
                except RefusedError as refusal:
                    assert refusal.status in {Status.INVALID, Status.NOT_FOUND}  # noqa: PT017
                steady.write(bytes(len(data)), len(data))
                wanted = shared_output(triton, "y", len(data), len(data))
                triton.infer("identity_BYTES", [shared_input(triton, "x", x)], outputs=[wanted])
                assert steady.read(len(data), len(data)) == data
        finally:
            done.set()
        changer.result()


def test_cuda_regions_cannot_exist(triton):
    assert triton.get_cuda_shared_memory_status() == []
    with refused(triton.status(UNSUPPORTED), "'gpu'", "CUDA shared memory is not supported"):
        triton.register_cuda_shared_memory("gpu", b"AAAA" if triton.is_grpc else "AAAA", 0, 16)
    with refused(Status.NOT_FOUND, "'gpu'"):
        triton.get_cuda_shared_memory_status("gpu")
    triton.unregister_cuda_shared_memory("gpu")


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_it_is_off_unless_asked_for(shared_server, transport, memory):
    with closing(ExtensionClient(shared_server, transport)) as triton:
        for call in [
            lambda: triton.register_system_shared_memory("r", memory.key, 16),
            lambda: triton.register_system_shared_memory("r", memory.key + "-absent", 16),
            triton.unregister_system_shared_memory,
            lambda: triton.infer("identity_FP32", [shared_input(triton, "x", PAIR)]),
            lambda: triton.infer("identity_FP32", triton.inputs(x=PAIR), outputs=[shared_output(triton, "y", 16)]),
        ]:
            with refused(triton.status(FORBIDDEN), "--allow-client-shm"):
                call()
        assert triton.get_system_shared_memory_status() == []
        assert "system_shared_memory" not in triton.get_server_metadata()["extensions"]
