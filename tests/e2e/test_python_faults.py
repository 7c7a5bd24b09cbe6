"""Workers that raise, crash, hang or are killed, and servers that are."""

import os
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from harness import MIB, PATIENCE, ROOT, assert_mentions, eventually
from harness.clients import RefusedError, Status, refused
from harness.program import BINARY, Server, environment
from harness.python_models import Stream, act, act_alone, add_actor, is_running, start_portico, text, workers_of
from harness.triton import Client, add_model

pytestmark = pytest.mark.concurrency

IMPATIENT = "--backend-config=python,stub-timeout-seconds=0.2"
PID = "os.getpid()"
CHAIN = """
platform: "ensemble"
input { name: "code" data_type: TYPE_STRING dims: 1 }
output { name: "value" data_type: TYPE_STRING dims: 1 }
ensemble_scheduling {
  step { model_name: "actor" input_map { key: "code" value: "code" } output_map { key: "value" value: "value" } }
}
"""
SERVABLE = """
from mindspore_serving.server import register
part = register.declare_model("model.py", "MindIR")

@register.register_method("y")
def predict(x):
    return register.add_stage(lambda x: part.call(x)[0], x, outputs_count=1)
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    root = tmp_path_factory.mktemp("repository")
    add_actor(root)
    add_actor(root, "other")
    add_actor(root, "pair", "instance_group { count: 2 }")
    add_model(root, "chain", CHAIN)
    return root


@pytest.fixture(scope="module")
def server(repository):
    with start_portico(repository, "--threads=1", "--max-queue=2", IMPATIENT) as server:
        yield server
        assert len(eventually(lambda: all(map(is_running, found := workers_of(server))) and found)) == 4


@pytest.fixture
def triton(server):
    with Client(server) as client:
        yield client


@pytest.fixture
def pool():
    with ThreadPoolExecutor(8) as pool:
        yield pool


def meeting(*places):
    return f"meet{tuple(map(str, places))!r}"


@pytest.mark.parametrize(("code", "message"), [("1 / 0", "ZeroDivisionError"), ("sys.exit(3)", "SystemExit: 3")])
def test_an_exception_fails_its_request_and_is_logged(server, triton, code, message):
    worker = act(triton, PID)
    with refused(Status.INTERNAL, message):
        act(triton, code)
    assert act(triton, PID) == worker
    eventually(lambda: f"error: model 'actor': {message}" in server.log)
    assert_mentions(server.log, 'model.py", line')


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("ctypes.string_at(0)", "was ended by SIGSEGV"),
        ("os._exit(7)", "exited with status 7"),
        ("os.kill(os.getpid(), 9)", "was killed"),
        ("os.write(3, b'not a record')", "longer than its message"),
        ("os.write(3, bytes([0, 1, 0, 0, 0, 0, 0, 0, 99, 0, 0, 0, 0, 0, 0, 0]))", "not within its region"),
    ],
)
def test_a_crash_fails_only_its_own_request(server, triton, pool, tmp_path, code, message):
    worker = act(triton, PID)
    crashing = pool.submit(act_alone, server, f"{meeting(tmp_path / 'in', tmp_path / 'go')}, {code}")
    eventually((tmp_path / "in").exists)
    waiting = pool.submit(act_alone, server, PID)
    assert act(triton, "1 + 1", "other") == "2"
    (tmp_path / "go").touch()
    with refused(Status.INTERNAL, message):
        crashing.result()
    assert waiting.result() != worker


def test_a_worker_that_is_killed_before_it_reads_costs_no_request(server, triton, pool):
    for _ in range(2):
        worker = act(triton, PID)
        os.kill(int(worker), signal.SIGSTOP)  # Or it might still take the request as it dies.
        status = Path(f"/proc/{worker}/status")
        eventually(lambda status=status: "T (stopped)" in status.read_text())
        unread = pool.submit(act_alone, server, PID)
        act_alone(server, "1", "other")
        os.kill(int(worker), signal.SIGKILL)
        assert unread.result() != worker


def test_a_worker_whose_loop_fails_is_replaced_though_its_model_has_threads(triton):
    worker = act(triton, f"__import__('threading').Thread(target=time.sleep, args=[1000]).start() or {PID}")
    os.kill(int(worker), signal.SIGINT)
    eventually(lambda: not is_running(worker))
    assert act(triton, PID) != worker


def test_a_hang_past_the_deadline_ends_the_worker(triton):
    worker = act(triton, PID)
    with refused(Status.UNAVAILABLE, "far past its deadline"):
        act(triton, "hang()", timeout=200_000)
    assert act(triton, PID) != worker


def test_a_hang_whose_caller_has_left_ends_the_worker(triton):
    worker = act(triton, PID)
    with pytest.raises(RefusedError, match=r"(?i)deadline"):
        act(triton, "hang()", client_timeout=0.2)
    assert act(triton, PID) != worker


def test_a_model_sees_that_its_caller_has_left(server, triton):
    worker = act(triton, PID)
    with pytest.raises(RefusedError, match=r"(?i)deadline"):
        act(triton, "[time.sleep(0.001) for _ in iter(request.is_cancelled, True)]", client_timeout=0.2)
    assert act(triton, PID) == worker


def test_a_full_queue_refuses(server, pool, tmp_path):
    running = pool.submit(act_alone, server, meeting(tmp_path / "in", tmp_path / "go"))
    eventually((tmp_path / "in").exists)
    others = [pool.submit(act_alone, server, "1") for _ in range(3)]
    with refused(Status.UNAVAILABLE, "--max-queue"):
        eventually(lambda: next((other for other in others if other.done()), None)).result()
    (tmp_path / "go").touch()
    assert running.result() == "None"
    assert sorted(other.exception() is None for other in others) == [False, True, True]


def test_a_worker_that_cannot_start_again_is_tried_until_it_can(repository, server, triton):
    script = repository / "other/.initialize"
    script.write_text("open('/no/weights')")
    with refused(Status.INTERNAL):
        act(triton, "os._exit(1)", "other")
    with refused(Status.UNAVAILABLE, "cannot start again", "/no/weights"):
        act(triton, "1", "other")
    assert not triton.is_model_ready("other")
    script.unlink()
    eventually(lambda: triton.is_model_ready("other"))
    assert act(triton, "1", "other") == "1"


@pytest.mark.parametrize("route", ["actor", "chain"])
def test_a_call_to_itself_with_no_instance_left_is_an_error(triton, route):
    with refused(Status.INTERNAL, "would wait for ever"):
        act(triton, f"call({route!r}, '1')")
    assert act(triton, f"call({route!r}, '1')", "other") == "1"


def test_a_model_may_call_itself_while_it_has_an_instance_left(triton):
    assert len(set(act(triton, f"{PID}, int(call('pair', {PID!r}))", "pair")[1:-1].split(", "))) == 2
    with refused(Status.INTERNAL, "would wait for ever"):
        act(triton, """call("pair", "call('pair', '1')")""", "pair")


@pytest.mark.parametrize(("first", "second"), [("actor", "other"), ("pair", "pair")])
def test_of_two_requests_that_wait_for_each_other_one_fails(server, pool, tmp_path, first, second):
    here, there = tmp_path / "here", tmp_path / "there"
    both = [
        pool.submit(act_alone, server, f"{meeting(here, there)} or call({second!r}, '1')", first),
        pool.submit(act_alone, server, f"{meeting(there, here)} or call({first!r}, '1')", second),
    ]
    (error,) = filter(None, (each.exception() for each in both))
    assert "would wait for ever" in error.message


def test_large_regions_are_given_back(server, triton):
    assert act(triton, "len(data[0])", data=np.ones(40 * MIB, np.uint8)) == str(40 * MIB)
    assert len(act(triton, f"'x' * {40 * MIB}")) == 40 * MIB

    def shared_bytes(pid):
        lines = [line for line in Path(f"/proc/{pid}/maps").read_text().splitlines() if "memfd:portico" in line]
        return sum(int(end, 16) - int(start, 16) for start, end in (line.split()[0].split("-") for line in lines))

    assert max(map(shared_bytes, [server.process.pid, act(triton, PID)])) < 40 * MIB


def test_inputs_that_a_model_keeps_do_not_change(triton):
    for value in range(7):
        act(triton, "self.kept.append(data[0][5:])", data=np.full(100_000, value, np.uint8))
    assert act(triton, "[set(self.kept.pop().tolist()) for _ in range(7)]") == str([{n} for n in reversed(range(7))])


def test_inputs_that_a_model_keeps_hold_few_files_open(triton):
    keep = "self.kept.append(data) or len(os.listdir('/proc/self/fd'))"
    counts = [act(triton, keep, data=np.ones(100_000, np.uint8)) for _ in range(12)]
    act(triton, "self.kept.clear()")
    assert counts[5] == counts[-1]


@pytest.mark.parametrize("action", ["load", "unload"])
def test_reloading_under_load_ends_every_request_and_worker(tmp_path, pool, action):
    add_actor(tmp_path)
    add_actor(tmp_path, "other")
    with start_portico(tmp_path, "--model-control-mode=explicit", "--load-model=*") as server, Client(server) as triton:

        def keep_asking(code):
            with Client(server) as client:
                while not done:
                    try:
                        assert act(client, code) == "1"
                    except RefusedError as error:
                        if action == "load" or not re.search("not loaded|still loading", error.message):
                            raise

        done = False
        askers = [pool.submit(keep_asking, code) for code in ("1", "call('other', '1')")]
        try:
            for name in "actor", "other", "actor":
                with (tmp_path / name / "1/model.py").open("a") as source:
                    source.write("\n")
                getattr(triton, f"{action}_model")(name)
                triton.load_model(name)
        finally:
            done = True
        for asker in askers:
            asker.result(PATIENCE)
        eventually(lambda: len(workers_of(server)) == 2)


def test_a_replaced_servable_takes_the_workers_of_its_parts_along(tmp_path):
    (tmp_path / "outer/1").mkdir(parents=True)
    shutil.copy(ROOT / "tests/models/python/completed/1/model.py", tmp_path / "outer/1")
    config = tmp_path / "outer/servable_config.py"
    config.write_text(SERVABLE)
    with Server(config.parent, f"--python={sys.executable}", "--poll-interval=50ms") as server:
        old = workers_of(server)
        assert len(old) == 2
        config.write_text(SERVABLE + "\n")
        eventually(lambda: not any(map(is_running, old)))


def test_nothing_outlives_a_server_that_is_killed(tmp_path, pool):
    add_actor(tmp_path / "models")
    with start_portico(tmp_path / "models") as server:
        helper = int(act_alone(server, "subprocess.Popen(['sleep', '1000']).pid"))
        stuck = pool.submit(act_alone, server, f"{meeting(tmp_path / 'in')}, hang()")
        eventually((tmp_path / "in").exists)
        processes = [helper, *workers_of(server)]
        assert all(map(is_running, processes))
        server.kill()
    eventually(lambda: not any(map(is_running, processes)))
    assert stuck.exception()


def test_a_stop_lets_requests_finish_and_models_close(tmp_path, pool):
    add_actor(tmp_path / "models")
    with start_portico(tmp_path / "models") as server:
        act_alone(server, f"setattr(self, 'at_end', {meeting(tmp_path / 'closed')!r})")
        running = pool.submit(act_alone, server, meeting(tmp_path / "in", tmp_path / "go"))
        eventually((tmp_path / "in").exists)
        (worker,) = workers_of(server)
        assert os.getsid(worker) == worker  # So a terminal's Ctrl-C does not reach it.
        server.ask_to_stop(signal.SIGINT)
        eventually(lambda: "then stopping" in server.log)
        (tmp_path / "go").touch()
        assert running.result() == "None"
    assert (tmp_path / "closed").exists()
    assert not is_running(worker)


def test_a_stop_ends_workers_that_hang_anywhere(tmp_path, pool):
    for name in "closing", "executing":
        add_actor(tmp_path / "models", name)
    (add_actor(tmp_path / "models", "loading") / ".initialize").write_text(f"{meeting(tmp_path / 'loading')}, hang()")
    flags = "--model-control-mode=explicit", "--load-model=closing", "--load-model=executing", "--exit-timeout-secs=0"
    with start_portico(tmp_path / "models", *flags, IMPATIENT) as server, Client(server) as triton:
        act(triton, "setattr(self, 'at_end', 'hang()')", "closing")
        executing = pool.submit(act_alone, server, f"{meeting(tmp_path / 'executing')}, hang()", "executing")
        loading = pool.submit(triton.load_model, "loading")
        eventually(lambda: (tmp_path / "loading").exists() and (tmp_path / "executing").exists())
        workers = workers_of(server)
        server.ask_to_stop()
        assert executing.exception()
        assert loading.exception()
    assert len(workers) == 3
    assert not any(map(is_running, workers))


def test_a_stop_ends_open_streams_and_the_calls_that_they_wait_for(tmp_path):
    add_actor(tmp_path / "models", "outer", "model_transaction_policy { decoupled: true }")
    add_actor(tmp_path / "models", "inner")
    inner = f"{meeting(tmp_path / 'in')}, hang()"
    with start_portico(tmp_path / "models", "--exit-timeout-secs=0", IMPATIENT) as server, Stream(server) as stream:
        for _ in range(3):
            stream.send("outer", {"code": text(f"call('inner', {inner!r})")})
        eventually((tmp_path / "in").exists)
        workers = workers_of(server)
        server.ask_to_stop()
        assert isinstance(stream.receive(), str)
    assert not any(map(is_running, workers))


def test_a_stop_ends_a_start_that_hangs(tmp_path):
    model = add_actor(tmp_path / "models")
    (model / ".initialize").write_text(f"{meeting(tmp_path / 'loading')}, hang()")
    command = [BINARY, "serve", model, "--host=127.0.0.1", "--port=0", f"--python={sys.executable}"]
    with subprocess.Popen(command, env=environment()) as process:
        try:
            eventually((tmp_path / "loading").exists)
            process.terminate()
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
