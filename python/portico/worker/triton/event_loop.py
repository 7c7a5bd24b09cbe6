"""Where the coroutines of a model.py run: on a thread of their own, so that their tasks go on between batches."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any


class EventLoop:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._tasks: set[asyncio.Task[None]] = set()  # The loop itself holds them only weakly.
        self._thread = threading.Thread(target=self._loop.run_forever, name="event loop", daemon=True)
        asyncio.set_event_loop(self._loop)  # In Python 3.9, a lock or a queue belongs to the loop of its maker.

    def run(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        outcome: Future[Any] = Future()
        self.start(coroutine, outcome.set_result, outcome.set_exception)
        return outcome.result()

    def start(
        self,
        coroutine: Coroutine[Any, Any, Any],
        on_result: Callable[[Any], None],
        on_error: Callable[[BaseException], None],
    ) -> None:
        """Returns once it has reached its first wait, so a loop that is stuck or behind is given no more."""
        has_begun = threading.Event()

        async def run() -> None:
            self._loop.call_soon(has_begun.set)
            try:
                on_result(await coroutine)
            except BaseException as error:
                on_error(error)

        def begin() -> None:
            task = self._loop.create_task(run())
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

        if self._thread.ident is None:
            self._thread.start()
        self._loop.call_soon_threadsafe(begin)
        has_begun.wait()
