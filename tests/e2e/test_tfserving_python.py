"""Python models, whose answers need not be what they declare, over TensorFlow Serving's calls."""

import sys

import grpc
import numpy as np
import pytest
from harness.clients import refused
from harness.program import Server
from harness.tensors import assert_same
from harness.tfserving import Grpc, RestColumns

MODEL = """
import numpy as np
import triton_python_backend_utils as pb_utils

class TritonPythonModel:
    @staticmethod
    def auto_complete_config(config):
        config.add_input({"name": "x", "data_type": "TYPE_FP32", "dims": [-1]})
        for name in ("first", "second"):
            config.add_output({"name": name, "data_type": "TYPE_FP32", "dims": [-1]})
        config.set_model_transaction_policy({"decoupled": STREAMS})
        return config

    def execute(self, requests):
        return [pb_utils.InferenceResponse([pb_utils.Tensor("second", np.int8([[1, 2]]))]) for _ in requests]
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python")
    for name, streams in {"loose": False, "streaming": True}.items():
        (folder / name).mkdir()
        (folder / name / "model.py").write_text(MODEL.replace("STREAMS", str(streams)))
    with Server(folder, "--python", sys.executable) as server:
        yield server


def test_an_output_keeps_its_own_name_type_and_shape(connect):
    assert_same(connect(Grpc).infer("loose", {"x": np.float32([1])}), {"second": np.int8([[1, 2]])})
    assert connect(RestColumns).predict("loose", instances=[1]) == {"predictions": [{"second": [1, 2]}]}
    assert connect(RestColumns).predict("loose", inputs=[1]) == {"outputs": {"second": [[1, 2]]}}


def test_a_model_that_streams_is_refused(connect):
    with refused(grpc.StatusCode.UNIMPLEMENTED, "ModelStreamInfer"):
        connect(Grpc).infer("streaming", {"x": np.float32([1])})
    with refused(501, "ModelStreamInfer"):
        connect(RestColumns).predict("streaming", instances=[1])
