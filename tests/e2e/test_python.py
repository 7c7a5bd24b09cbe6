"""Loading Python models, and what they are served with."""

import re
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from harness import MIB, ROOT, assert_mentions, eventually
from harness.clients import Status, refused
from harness.extension_client import ExtensionClient
from harness.http2 import Http2, framed
from harness.program import Server, environment, run
from harness.python_models import (
    Stream,
    act,
    act_alone,
    add_actor,
    add_script,
    copy_shared_models,
    start_portico,
    text,
    workers_of,
)
from harness.triton import Client, add_model, times
from tritonclient.grpc.service_pb2 import ModelInferRequest

BARE = ROOT / "tests/models/python/completed/1/model.py"

WARM_UP = """
instance_group { count: 2 }
model_warmup { name: "first" batch_size: 1 count: 3
               inputs { key: "code" value { data_type: TYPE_STRING dims: 1 input_data_file: "code" } } }
"""

FOUNTAIN_CONFIG = """
model_transaction_policy { decoupled: true }
input { name: "size" data_type: TYPE_INT32 dims: 1 }
output { name: "water" data_type: TYPE_UINT8 dims: -1 }
"""

FOUNTAIN = """
    import asyncio, threading

    class TritonPythonModel:
        async def execute(self, requests):
            (size,) = requests[0].inputs()[0].as_numpy()
            await asyncio.sleep(0)
            if size < 0:
                raise ValueError("no luck")
            if size > 0:
                threading.Thread(target=self.flow, args=(requests[0].get_response_sender(), size)).start()

        def flow(self, sender, size):
            sent = 0
            threading.Thread(target=self.watch, args=(sender, size, threading.get_ident())).start()
            while not sender.is_cancelled():
                sender.send(pb_utils.InferenceResponse([pb_utils.Tensor("water", np.zeros(size, np.uint8))]))
                sent += int(size)
            print("stopped after", sent, "bytes of", size)

        def watch(self, sender, size, thread):
            while not sender.is_cancelled() and sys._current_frames()[thread].f_code.co_name != "wait":
                time.sleep(0.01)
            print("waiting with", size)
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = copy_shared_models(tmp_path_factory.mktemp("repository"), "completed", "counter")
    (root / "completed/config.pbtxt").write_text("""
        backend: "python" max_batch_size: 3 dynamic_batching { max_queue_delay_microseconds: 3600000000 }
        input { name: "x" data_type: TYPE_FP32 dims: 2 }""")
    add_actor(root)
    code = b"self.kept.append(1)"
    (add_actor(root, "warm", WARM_UP) / "warmup").mkdir()
    (root / "warm/warmup/code").write_bytes(len(code).to_bytes(4, "little") + code)
    add_script(root, "fountain", FOUNTAIN_CONFIG, FOUNTAIN)
    add_model(root, "triple", None, times(3))
    with start_portico(root, "--threads=1", "--model-control-mode=explicit", "--load-model=*") as server:
        yield server


@pytest.fixture
def triton(server):
    with Client(server) as client:
        yield client


def test_a_bare_file_serves_from_any_folder(tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit('the working folder is not for imports')")
    with Server(f"double={BARE}", f"--python={sys.executable}", cwd=tmp_path) as server:
        assert_mentions(server.summary, "python", "FP32 [-1, 2]")
        client = ExtensionClient(server, "http")
        assert client.infer("double", client.inputs(x=np.float32([[1, 2]]))).as_numpy("y").tolist() == [[2, 4]]
        assert client.get_model_config("double")["max_batch_size"] == 4


@pytest.mark.parametrize(
    ("file", "setting"),
    [
        ("portico.yaml", "python: .env/bin/python"),
        ("portico.yaml", "python: .env"),
        (
            "config.pbtxt",
            'parameters { key: "EXECUTION_ENV_PATH" value { string_value: "$$TRITON_MODEL_DIRECTORY/.env" } }',
        ),
    ],
)
def test_a_model_chooses_its_interpreter(tmp_path, file, setting):
    folder = copy_shared_models(tmp_path, "completed") / "completed"
    (folder / file).write_text(setting)
    (folder / ".env").symlink_to(sys.prefix)
    result = run("inspect", folder, env=environment(PATH=str(tmp_path)))
    assert result.returncode == 0, result.stdout + result.stderr


def test_an_unfit_interpreter_gives_the_remedy(tmp_path):
    def problem(*flags, **variables):
        result = run("inspect", BARE, *flags, env=environment(**variables))
        assert result.returncode == 1
        return result.stdout + result.stderr

    assert_mentions(problem(PATH=str(tmp_path)), "no python3", "--python")
    assert_mentions(problem("--python=/no/python"), "'/no/python'", "No such file", "--python")
    bare = tmp_path / "python"
    bare.write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"')
    bare.chmod(0o755)
    assert_mentions(problem(f"--python={bare}"), "no usable NumPy", "pip install numpy")


@pytest.mark.parametrize(
    ("source", "phrases"),
    [
        ("import absent", ["ModuleNotFoundError", "absent"]),
        ("x = 1", ["needs a class TritonPythonModel"]),
        ("class TritonPythonModel: execute = None", ["no inputs or outputs", "auto_complete_config"]),
        ("print('last words'); os.abort()", ["SIGABRT", "as it loaded"]),
    ],
)
def test_a_model_that_cannot_load_says_why(tmp_path, source, phrases):
    result = run("inspect", add_script(tmp_path, "broken", "", source), f"--python={sys.executable}")
    assert result.returncode == 1
    assert_mentions(result.stdout + result.stderr, *phrases)


def test_a_worker_inherits_nothing_but_the_environment(triton):
    assert act(triton, "signal.pthread_sigmask(signal.SIG_BLOCK, [])") == "set()"
    assert act(triton, "os.environ['ORT_DISABLE_TELEMETRY'], sys.stdin.read()") == "('1', '')"
    assert act(triton, "max(map(int, os.listdir('/proc/self/fd')))") == "7"  # That of the listing.


def test_what_a_model_prints_is_logged_as_text(server, triton):
    act(triton, r"print('a\x1b[0m \"b\"'), os.write(2, b'\xff\n'), pb_utils.Logger.log_warn('two\nlines')")
    eventually(lambda: "warning: model 'actor': lines" in server.log)
    assert_mentions(server.log, "info: model 'actor': a\\x1b[0m \"b\"\n", "x{ff}", "warning: model 'actor': two")


def test_a_batch_is_a_list_whose_requests_fail_alone(server, triton):
    def double(value):
        with Client(server) as client:
            return client.run("completed", {"x": np.float32([[value, 1]])})

    with ThreadPoolExecutor(4) as pool:
        bad, *good = (pool.submit(double, value) for value in (-1, 1, 2, 3))
    with refused(Status.INVALID, "negative"):
        bad.result()
    assert [each.result()["y"].tolist() for each in good] == [[[2, 2]], [[4, 2]], [[6, 2]]]
    assert good[0].result()["together"].tolist() == [[4]]

    (statistics,) = triton.get_inference_statistics("completed")["model_stats"]
    counts = [statistics["inference_stats"][key]["count"] for key in ("success", "fail")]
    assert (*counts, statistics["execution_count"]) == (3, 1, 1)


def test_every_instance_is_warmed_up(triton):
    assert act(triton, "len(self.kept), call('warm', 'len(self.kept)')", "warm") == "(3, '3')"


@pytest.mark.parametrize("transport", ["http", "grpc"])
def test_readiness_is_the_models_to_say(server, transport):
    with Client(server, transport) as client:
        for answer, is_ready in ("False", False), ("1 / 0", False), ("True", True):
            act(client, f"setattr(self, 'ready', {answer!r})")
            assert client.is_model_ready("actor") == is_ready


def test_a_model_loads_calls_and_unloads_a_native_one(server, triton):
    inputs = "[pb_utils.Tensor('x', np.float32([[1, 2]]))]"
    ask = f"pb_utils.InferenceRequest(model_name='triple', inputs={inputs}, requested_output_names=['y']).exec()"
    assert act(triton, f"pb_utils.unload_model('triple') or {ask}.has_error()") == "True"
    assert act(triton, f"pb_utils.load_model('triple') or {ask}.output_tensors()[0].as_numpy()") == "[[3. 6.]]"
    with refused(Status.INTERNAL, "no source has a model 'absent'"):
        act(triton, "pb_utils.load_model('absent')")


def test_unloading_ends_the_workers(server, triton):
    before = len(workers_of(server))
    triton.unload_model("warm")
    eventually(lambda: len(workers_of(server)) == before - 2)
    triton.load_model("warm")
    assert act_alone(server, "1", "warm") == "1"


@pytest.mark.parametrize(
    ("value", "message"),
    [("np.ones(1, complex)", "cannot hold complex128"), ("np.uint8([2]).view(bool)", "expected 0 or 1 for BOOL")],
)
def test_an_unusable_output_fails_only_its_request(triton, value, message):
    worker = act(triton, "os.getpid()")
    response = f"pb_utils.InferenceResponse([pb_utils.Tensor('value', {value})])"
    with refused(Status.INTERNAL, message):
        act(triton, f"request.get_response_sender().send({response}, 1)")
    assert act(triton, "os.getpid()") == worker


# The Triton that test_python_like_triton.py compares with crashes or hangs on the next three, or is too old for them.


def test_dlpack_takes_bare_capsules_and_arrays(triton):
    for source in "np.float32([1, 2]).__dlpack__()", "np.float32([[1, 0], [2, 0]])[:, 0]":
        assert act(triton, f"pb_utils.Tensor.from_dlpack('x', {source}).as_numpy()") == "[1. 2.]"


@pytest.mark.parametrize("transport", ["http", "grpc"])
def test_a_response_has_parameters(server, transport):
    parameters = {"flag": True, "count": -3, "share": 0.5, "word": "é"}
    code = f"request.get_response_sender().send(pb_utils.InferenceResponse(parameters={parameters}), 1)"
    with Client(server, transport) as client:
        reply = client.infer("actor", client.inputs(code=text(code))).get_response()
    if transport == "http":
        assert reply["parameters"] == parameters
    else:
        assert {name: value.ListFields()[0][1] for name, value in reply.parameters.items()} == parameters


def test_a_model_reads_a_stream_up_to_its_error_or_as_far_as_it_likes(server, triton):
    def stream(model, inputs):
        return f"pb_utils.InferenceRequest(model_name={model!r}, inputs=[{inputs}]).exec(decoupled=True)"

    failing = stream("counter", "pb_utils.Tensor('count', np.int32([2])), tensor('ending', 'error')")
    assert act(triton, f"[response.has_error() for response in {failing}]") == "[False, False, True]"
    endless = stream("fountain", "pb_utils.Tensor('size', np.int32([100_000]))")
    assert act(triton, f"sum(1 for _ in zip(range(200), {endless}))") == "200"
    eventually(lambda: "bytes of 100000\n" in server.log)


@pytest.mark.concurrency
def test_a_stream_holds_up_no_other_request_of_its_call(server):
    with Stream(server) as stream:
        stream.send("fountain", {"size": np.int32([3])}, request_id="endless")
        stream.send("triple", {"x": np.float32([[1, 2]])}, request_id="plain")
        assert eventually(lambda: (message := stream.receive())[0] == "plain" and message)[1] == {"y": [[3, 6]]}
    eventually(lambda: "bytes of 3\n" in server.log)


@pytest.mark.concurrency
def test_many_streams_share_a_call(server):
    with Stream(server) as stream:
        for index in range(200):
            stream.send("counter", {"count": np.int32([index % 3]), "ending": text("apart")}, request_id=str(index))
        messages = sorted((int(name), outputs["n"][0]) for name, outputs, _ in stream.finish())
    assert messages == [(index, n) for index in range(200) for n in range(index % 3)]


@pytest.mark.parametrize(("size", "message"), [(-1, "no luck"), (0, "without ending it")])
def test_a_coroutine_that_does_not_end_its_stream_fails_it(server, size, message):
    with Stream(server) as stream:
        stream.send("fountain", {"size": np.int32([size])})
        assert message in stream.receive()


@pytest.mark.concurrency
@pytest.mark.parametrize("size", [1000, MIB])
def test_a_slow_reader_holds_a_stream_back(server, size):
    connection = Http2(SimpleNamespace(connect=lambda: socket.create_connection((server.host, server.ports[1]))))
    inputs = [{"name": "size", "datatype": "INT32", "shape": [1], "contents": {"int_contents": [size]}}]
    request = ModelInferRequest(model_name="fountain", inputs=inputs).SerializeToString()
    with closing(connection):
        connection.start_call("ModelStreamInfer", framed(request))
        eventually(lambda: f"waiting with {size}\n" in server.log)
    sent = eventually(lambda: re.search(rf"stopped after (\d+) bytes of {size}\n", server.log))
    assert int(sent[1]) < 32 * MIB
