"""Makes a rare order of threads the usual one."""

import os
from contextlib import contextmanager, suppress
from pathlib import Path


def threads_of(pid):
    return [int(task.name) for task in Path(f"/proc/{pid}/task").iterdir()]


def confine(pid, cpus):
    for thread in threads_of(pid):
        with suppress(ProcessLookupError):
            os.sched_setaffinity(thread, cpus)


@contextmanager
def workers_last(server):
    """A worker that has handed over a reply goes no further until the client has sent its next request."""
    pid = server.process.pid
    for thread in threads_of(pid):
        with suppress(FileNotFoundError, ProcessLookupError):
            if Path(f"/proc/{pid}/task/{thread}/comm").read_text().strip() == "portico-worker":
                os.sched_setscheduler(thread, os.SCHED_IDLE, os.sched_param(0))
    cpus = os.sched_getaffinity(0)
    confine(pid, {min(cpus)})
    try:
        confine(os.getpid(), {min(cpus)})
        yield
    finally:
        confine(os.getpid(), cpus)
        confine(pid, cpus)
