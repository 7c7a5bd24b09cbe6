"""With `max_delay` in portico.yaml, requests wait for their batch to fill, but no longer than they must."""

import grpc
import numpy as np
import pytest
from harness.http2 import framed
from harness.messages import grpc_outputs, grpc_request
from harness.program import Server
from harness.tensors import assert_same
from tritonclient.grpc import service_pb2

pytestmark = pytest.mark.concurrency


@pytest.fixture
def server(models, tmp_path):
    for name, delay in {"patient": "60s", "hasty": "1ms"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.onnx").write_bytes(models["identity_FP32"].read_bytes())
        (tmp_path / name / "portico.yaml").write_text(f"batching: {{max_batch_size: 3, max_delay: {delay}}}")
    with Server(tmp_path, "--threads", 1) as server:
        yield server


def test_a_batch_goes_when_it_is_full_or_its_delay_is_spent_or_the_server_stops(server, http2):
    def send(model, value, headers=None):
        return http2.start_call("ModelInfer", framed(grpc_request(model, {"x": np.float32([[value]])})), headers)

    def assert_answered(call, value):
        ((_, message),) = http2.finish(call).messages
        assert_same(grpc_outputs(service_pb2.ModelInferResponse.FromString(message)), {"y": np.float32([[value]])})

    assert http2.finish(send("patient", 9, {"grpc-timeout": "1m"})).status == grpc.StatusCode.DEADLINE_EXCEEDED

    calls = [send("patient", 0), send("patient", 1)]
    assert_answered(send("hasty", 7), 7)  # So the only worker was free.
    assert not any(call.is_over for call in calls)
    for value, call in enumerate([*calls, send("patient", 2)]):
        assert_answered(call, value)

    last = send("patient", 3)
    http2.sync()
    server.ask_to_stop()
    assert_answered(last, 3)
