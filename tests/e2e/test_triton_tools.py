"""The calls that `perf_analyzer` and Triton's image client make, and the queue's parameters, with no config.pbtxt."""

import numpy as np
import pytest
from harness.clients import Status, refused
from harness.extension_client import TRANSPORTS, ExtensionClient
from harness.http2 import framed
from harness.messages import grpc_request
from harness.program import Server
from tritonclient.utils import triton_to_np_dtype

PHASES = ["success", "queue", "compute_input", "compute_infer", "compute_output"]
COLOURS = ["red", "green", "blue"]


@pytest.fixture(scope="module")
def server(tmp_path_factory, models):
    root = tmp_path_factory.mktemp("tools")
    for name in ["tiny", "fixed_shape", "free_sides", "planar_colours", "interleaved_colours"]:
        (root / name).mkdir()
        (root / name / "model.onnx").write_bytes(models[name].read_bytes())
        if name.endswith("colours"):
            (root / name / "labels.txt").write_text("\n".join(COLOURS))
    with Server(root) as server:
        yield server


@pytest.fixture(params=TRANSPORTS)
def triton(request, connect):
    return connect(ExtensionClient, transport=request.param)


@pytest.mark.parametrize(("name", "rows"), [("tiny", 4), ("fixed_shape", 1)])
def test_a_measurement_made_from_metadata_config_and_statistics(triton, name, rows):
    def totals():
        (entry,) = triton.get_inference_statistics(name)["model_stats"]
        tallies = entry["inference_stats"]
        assert (entry["name"], entry["version"]) == (name, "1")
        assert tallies["cache_hit"] == tallies["cache_miss"] == {"count": 0, "ns": 0}
        counts = [tallies[phase]["count"] for phase in PHASES]
        return np.array([entry["inference_count"], entry["execution_count"], *counts])

    assert "statistics" in triton.get_server_metadata()["extensions"]
    metadata, config = triton.get_model_metadata(name), triton.get_model_config(name)
    for side in ["input", "output"]:
        assert [entry["name"] for entry in config[side]] == [entry["name"] for entry in metadata[side + "s"]]
    # Their presence alone would choose another way to measure.
    assert not {"sequence_batching", "ensemble_scheduling", "model_transaction_policy"} & config.keys()

    (tensor,) = metadata["inputs"]
    shape = [rows, *tensor["shape"][1:]] if config["max_batch_size"] else tensor["shape"]
    inputs = triton.inputs(**{tensor["name"]: np.zeros(shape, triton_to_np_dtype(tensor["datatype"]))})
    outputs = [triton.module.InferRequestedOutput(entry["name"]) for entry in metadata["outputs"]]
    before = totals()
    for number in range(5):
        triton.infer(name, inputs, outputs=outputs, request_id=str(number))
    assert list(totals() - before) == [5 * rows, 5] + [5] * len(PHASES)


@pytest.mark.parametrize(("name", "form"), [("planar_colours", "FORMAT_NCHW"), ("interleaved_colours", "FORMAT_NHWC")])
def test_pictures_are_laid_out_by_the_config_and_classified(triton, name, form):
    metadata, config = triton.get_model_metadata(name), triton.get_model_config(name)
    (tensor,), (scores,) = metadata["inputs"], metadata["outputs"]
    assert (config["input"][0]["format"], len(tensor["shape"]), scores["datatype"]) == (form, 4, "FP32")
    assert config["max_batch_size"] >= 2

    pictures = np.empty((2, 4, 4, 3), np.float32)
    pictures[0], pictures[1] = (1, 3, 2), (5, 0, 4)
    if form == "FORMAT_NCHW":
        pictures = pictures.transpose(0, 3, 1, 2)
    wanted = triton.module.InferRequestedOutput(scores["name"], class_count=2)
    reply = triton.infer(name, triton.inputs(**{tensor["name"]: pictures}), outputs=[wanted])
    assert reply.as_numpy(scores["name"]).tolist() == [
        [b"3.000000:1:green", b"2.000000:2:blue"],
        [b"5.000000:0:red", b"4.000000:2:blue"],
    ]


@pytest.mark.parametrize("name", ["tiny", "free_sides"])
def test_other_inputs_have_no_format(triton, name):
    assert triton.get_model_config(name)["input"][0]["format"] == "FORMAT_NONE"


@pytest.mark.concurrency
class TestQueue:
    """A request of one row waits for a second, and a request of two fills a batch."""

    @pytest.fixture
    def server(self, models, tmp_path):
        (tmp_path / "patient").mkdir()
        (tmp_path / "patient/model.onnx").write_bytes(models["identity_FP32"].read_bytes())
        (tmp_path / "patient/portico.yaml").write_text("batching: {max_batch_size: 2, max_delay: 60s}")
        with Server(tmp_path, "--threads", 1) as server:
            yield server

    def test_a_timeout_looks_like_overload(self, triton):
        with refused(Status.UNAVAILABLE, "'patient'"):
            triton.infer("patient", triton.inputs(x=np.float32([[1]])), timeout=1000)

    @pytest.mark.parametrize(("priority", "rows_answered"), [(0, 3), (1, 2)])
    def test_a_priority_overtakes_what_waits(self, triton, http2, priority, rows_answered):
        http2.start_call("ModelInfer", framed(grpc_request("patient", {"x": np.float32([[1]])})))
        http2.call("ServerLive", framed(b""))
        triton.infer("patient", triton.inputs(x=np.float32([[2], [3]])), priority=priority)
        assert triton.get_inference_statistics("patient")["model_stats"][0]["inference_count"] == rows_answered
