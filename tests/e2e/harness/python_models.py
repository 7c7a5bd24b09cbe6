"""Python models: the shared ones of tests/models/python, ones written on the spot, and real Triton to compare with."""

import os
import queue
import shutil
import subprocess
import sys
import textwrap
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import tritonclient.grpc

from harness import PATIENCE, ROOT, eventually
from harness.environments import interpreter
from harness.program import free_ports
from harness.scheduling import threads_of
from harness.tensors import datatype_of
from harness.triton import Client, add_model, start

IMPORTS = "import os, sys, time\nimport numpy as np\nimport triton_python_backend_utils as pb_utils\n"


def copy_shared_models(repository, *names):
    for folder in (ROOT / "tests/models/python").iterdir():
        if folder.name in names or not names:
            shutil.copytree(folder, repository / folder.name)
    return repository


def add_script(repository, name, config, source):
    folder = add_model(repository, name, f'backend: "python"\n{config}')
    (folder / "1/model.py").write_text(IMPORTS + textwrap.dedent(source))
    return folder


def start_portico(repository, *flags, python=sys.executable):
    return start(repository, f"--python={python}", *flags)


def text(*strings):
    return np.array([string.encode() for string in strings], object)


def workers_of(server):
    """The ids of its child processes, zombies included."""
    children = []
    for thread in threads_of(server.process.pid):
        with suppress(OSError):
            children += map(int, Path(f"/proc/{server.process.pid}/task/{thread}/children").read_text().split())
    return children


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


class Stream:
    """A ModelStreamInfer call."""

    def __init__(self, server):
        self._messages = queue.SimpleQueue()
        self._own = tritonclient.grpc.InferenceServerClient(f"{server.host}:{server.ports[1]}")
        self._own.start_stream(lambda result, error: self._messages.put(error or result))

    def send(self, model, arrays, **options):
        inputs = [
            tritonclient.grpc.InferInput(name, array.shape, datatype_of(array)).set_data_from_numpy(array)
            for name, array in arrays.items()
        ]
        self._own.async_stream_infer(model, inputs, **options)

    def receive(self):
        """An error's message, or else the request's id, its outputs and whether it is final."""
        message = self._messages.get(timeout=PATIENCE)
        if isinstance(message, Exception):
            return message.message()
        reply = message.get_response()
        outputs = {output.name: message.as_numpy(output.name).tolist() for output in reply.outputs}
        return reply.id, outputs, reply.parameters["triton_final_response"].bool_param

    def finish(self):
        """Whatever else comes."""
        self._own.stop_stream()
        return [self.receive() for _ in range(self._messages.qsize())]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._own.stop_stream(cancel_requests=True)
        self._own.close()


@contextmanager
def real_triton(repository, folder):
    """Its backend runs each model in a program that embeds Python, and that program must be led to this one."""
    prefix = interpreter("triton").parents[1]
    (triton,) = prefix.glob("lib/python3.12/site-packages/pytriton/tritonserver")
    backend = folder / "python"
    backend.mkdir()
    stub = triton / "python_backend_stubs/3.12/triton_python_backend_stub"
    for file in *(triton / "backends/python").glob("*.*"), stub, prefix / "lib/libpython3.12.so.1.0":
        (backend / file.name).symlink_to(file)

    *ports, metrics_port = free_ports(3)
    command = [
        *(triton / "bin/tritonserver", f"--model-repository={repository}", f"--backend-directory={folder}"),
        *("--http-address=127.0.0.1", "--grpc-address=127.0.0.1", f"--http-port={ports[0]}", f"--grpc-port={ports[1]}"),
        *("--metrics-address=127.0.0.1", f"--metrics-port={metrics_port}", "--exit-timeout-secs=0"),
        *("--allow-sagemaker=false", "--allow-vertex-ai=false"),
    ]
    environment = os.environ | {"LD_LIBRARY_PATH": str(backend), "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}"}
    log = folder / "triton.log"

    def is_ready():
        assert process.poll() is None, log.read_text()
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{ports[0]}/v2/health/ready"):
            return True

    with log.open("w") as output, subprocess.Popen(command, env=environment, stdout=output, stderr=output) as process:
        try:
            eventually(is_ready)
            yield SimpleNamespace(host="127.0.0.1", ports=ports, metrics_url=f"http://127.0.0.1:{metrics_port}/metrics")
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(PATIENCE)
            process.kill()


ACTOR_CONFIG = """
input { name: "code" data_type: TYPE_STRING dims: 1 }
input { name: "data" data_type: TYPE_UINT8 dims: -1 optional: true }
output { name: "value" data_type: TYPE_STRING dims: 1 }
"""

ACTOR = """
    import ctypes, signal, subprocess
    from pathlib import Path

    def tensor(name, string):
        return pb_utils.Tensor(name, np.array([string], object))

    def call(model, code):
        request = pb_utils.InferenceRequest(model_name=model, inputs=[tensor("code", code)], requested_output_names=[])
        response = request.exec()
        if response.has_error():
            raise pb_utils.TritonModelException(response.error().message())
        return response.output_tensors()[0].as_numpy()[0].decode()

    def meet(here, *others):
        Path(here).touch()
        while not all(map(os.path.exists, others)):
            time.sleep(0.002)

    def hang():
        "In C, and with the interpreter's lock."
        while True:
            ctypes.PyDLL(None).sleep(1000)

    class TritonPythonModel:
        def initialize(self, args):
            self.kept = []
            self.ready = "True"
            self.at_end = "None"
            if (script := Path(args["model_repository"], ".initialize")).exists():
                eval(script.read_text())

        def execute(self, requests):
            return [self.act(request) for request in requests]

        def act(self, request):
            code, *data = (each.as_numpy() for each in request.inputs())
            value = eval(code[0].decode(), globals(), {"self": self, "request": request, "data": data})
            return pb_utils.InferenceResponse([tensor("value", str(value))])

        def is_ready(self):
            return eval(self.ready)

        def finalize(self):
            eval(self.at_end)
"""


def add_actor(repository, name="actor", config=""):
    """A model that evaluates the expression that it is sent, and at its start the one in its file `.initialize`."""
    return add_script(repository, name, ACTOR_CONFIG + config, ACTOR)


def act(client, code, model="actor", data=None, **options):
    arrays = {"code": text(code)} | ({} if data is None else {"data": data})
    return client.run(model, arrays, **options)["value"][0].decode()


def act_alone(server, code, model="actor", **options):
    """With a client of its own, for another thread."""
    with Client(server) as client:
        return act(client, code, model, **options)
