"""A peer's port answers only its own protocol, so that an address keeps meaning who may call."""

from contextlib import closing

import pytest
import tritonclient.grpc
import tritonclient.http
from harness import triton
from harness.ovms import ovms
from tritonclient.utils import InferenceServerException


@pytest.fixture
def repository(tmp_path):
    triton.add_model(tmp_path, "m", graph=triton.times(2))
    return tmp_path


def metadata(server, module, port):
    with closing(module.InferenceServerClient(f"{server.host}:{port}")) as client:
        return client.get_model_metadata("m")


@pytest.mark.parametrize("start", [triton.start, lambda folder: ovms("--model_name=m", f"--model_path={folder}/m")])
def test_each_port_refuses_the_other_protocol(repository, start):
    with start(repository) as server:
        http_port, grpc_port = server.ports
        assert metadata(server, tritonclient.http, http_port)["name"] == "m"
        assert metadata(server, tritonclient.grpc, grpc_port).name == "m"
        with pytest.raises(InferenceServerException, match="call the server's HTTP port"):
            metadata(server, tritonclient.http, grpc_port)
        with pytest.raises(InferenceServerException, match="call the server's gRPC port"):
            metadata(server, tritonclient.grpc, http_port)


def test_with_http_off_nothing_answers_it(repository):
    with triton.start(repository, "--allow-http=false") as server:
        (port,) = server.ports
        assert metadata(server, tritonclient.grpc, port).name == "m"
        with pytest.raises(InferenceServerException, match="only gRPC"):
            metadata(server, tritonclient.http, port)
