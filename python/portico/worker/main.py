"""A worker's life: load one model, execute batches until the server has no more, and close it."""

from __future__ import annotations

import atexit
import contextlib
import dataclasses
import importlib
import json
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

from . import records
from .call import Call
from .channel import Receiver, Sender, open_socket
from .errors import report, vital
from .runner import Runner, Settings
from .server import Server

# As the server's process.cpp numbers them.
_MAIN_CHANNEL, _SIDE_CHANNEL = 3, 4


@vital()
def main() -> NoReturn:
    connection = open_socket(_MAIN_CHANNEL)
    receiver = Receiver(connection)
    server = Server(Sender(connection), open_socket(_SIDE_CHANNEL))
    runner = _load(server, receiver.receive())
    if runner:
        _serve(runner, server, receiver)
        try:
            runner.close()
        except BaseException as error:
            report(error)
    _leave()


def _load(server: Server, message: memoryview | None) -> Runner | None:
    """Answers the server's first message."""
    if message is None:
        return None
    ((kind, _, id, details, _),) = records.decode(message)
    given = json.loads(details)
    server.sender.largest_message = max(given.pop("largest_message"), server.sender.largest_message)
    runner = None
    try:
        module = importlib.import_module(f".runners.{given.pop('runner')}", __package__)
        settings = Settings(path=Path(os.fsdecode(bytes.fromhex(given.pop("path")))), server=server, **given)
        if kind == records.DESCRIBE:
            answer = module.describe(settings)
        else:
            runner = module.load(settings)
            server.tells_text_apart = runner.tells_text_apart
            server.is_ready = runner.is_ready
            answer = _facts_of(runner)
        server.sender.send(records.encode(records.ANSWER, records.ENDS, id, records.to_details(answer)))
    except BaseException as error:
        failure = records.failure_details(report(error))
        server.sender.send(records.encode(records.ANSWER, records.FAILED | records.ENDS, id, failure))
        return None
    return runner


def _facts_of(runner: Runner) -> dict[str, Any]:
    signatures = {"": runner.signature, **runner.other_signatures}
    return {
        "signatures": {name: dataclasses.asdict(signature) for name, signature in signatures.items()},
        "why_not_batch": runner.why_not_batch,
        "takes_any_calls_together": runner.takes_any_calls_together,
        "max_rows": runner.max_rows,
        "checks_readiness": runner.is_ready is not None,
        "notes": list(runner.notes),
    }


def _serve(runner: Runner, server: Server, receiver: Receiver) -> None:
    free = records.encode(records.FREE, 0, 0)
    while _execute(runner, server, receiver.receive()):
        server.sender.send(free)


def _execute(runner: Runner, server: Server, batch: memoryview | None) -> bool:
    """A function of its own, so that the batch's memory is given back before the server sends the next."""
    if batch is None:
        return False
    decoded = records.decode(batch, runner.tells_text_apart)
    calls = [Call(server, id, details, inputs) for _, _, id, details, inputs in decoded]
    server.is_executing = True
    try:
        runner.execute(calls)
    except BaseException as error:
        failure = report(error)
        for call in calls:
            call.fail(failure)
    server.is_executing = False
    return True


def _leave() -> NoReturn:
    """Unlike Python's own exit, this does not wait for threads that the model has left running."""
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    os._exit(0)
