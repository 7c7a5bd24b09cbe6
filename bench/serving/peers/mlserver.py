"""MLServer at its quickest on one core: no worker processes, access log, metrics or compression."""

import json
import sysconfig
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from bench.machine import ROOT
from bench.serving.calls import HOST
from bench.serving.models import Model
from bench.serving.servers import Launch, Ports, Server
from bench.serving.workloads import Transport


def mlserver() -> Server:
    transports = frozenset({Transport.JSON, Transport.GRPC})
    return Server(f"MLServer {version('mlserver')}", _configure, transports, is_peer=True)


def _configure(models: Sequence[Model], ports: Ports, folder: Path) -> Launch:
    settings = {
        "host": HOST,
        "http_port": ports.rest,
        "grpc_port": ports.grpc,
        "parallel_workers": 0,
        "debug": False,
        "metrics_endpoint": None,
        "gzip_enabled": False,
    }
    (folder / "settings.json").write_text(json.dumps(settings))
    for model in models:
        model_settings = {
            "name": model.name,
            "implementation": "bench.serving.peers.mlserver_model.OnnxModel",
            "parameters": {"uri": str(model.path)},
        }
        (folder / model.name).mkdir()
        (folder / model.name / "model-settings.json").write_text(json.dumps(model_settings))
    program = Path(sysconfig.get_path("scripts")) / "mlserver"
    return Launch([program, "start", folder], ports, {"PYTHONPATH": str(ROOT)})
