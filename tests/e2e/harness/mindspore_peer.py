"""The real MindSpore Serving, which runs function stages on a CPU."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from types import SimpleNamespace

from harness import PATIENCE, eventually
from harness.environments import interpreter
from harness.program import Server, free_ports

SCRIPT = """
import pathlib, sys
from mindspore_serving import server

folder, name, grpc_address, rest_address = sys.argv[1:]
server.start_servables(server.ServableStartConfig(folder, name))
server.start_grpc_server(grpc_address)
server.start_restful_server(rest_address)
pathlib.Path("started").touch()
"""


class _Port(SimpleNamespace):
    address, connect = Server.address, Server.connect


@contextmanager
def real_server(servable, scratch):
    """Gives its gRPC and REST ports. It writes logs and sockets into `scratch`, and bytecode nowhere."""
    ports = [_Port(host="127.0.0.1", port=port) for port in free_ports(2)]
    (scratch / "start.py").write_text(SCRIPT)
    command = [interpreter("mindspore-serving"), "start.py", servable.parent, servable.name]
    with (
        open(scratch / "log", "w") as log,
        subprocess.Popen(
            [*command, *(port.address for port in ports)],
            cwd=scratch,
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
            stdout=log,
            stderr=log,
            start_new_session=True,
        ) as process,
    ):
        try:
            eventually(lambda: (scratch / "started").exists() or process.poll() is not None)
            assert process.poll() is None, (scratch / "log").read_text()
            yield ports
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # With its workers.
            process.wait(PATIENCE)
