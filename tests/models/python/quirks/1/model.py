"""Answers with the method that its input names."""

import json
import os

import neighbour
import numpy as np
import triton_python_backend_utils as pb_utils

from . import neighbour as relative


def respond(**arrays):
    return [pb_utils.InferenceResponse([pb_utils.Tensor(name, array) for name, array in arrays.items()])]


def tell(*values):
    return respond(text=np.array([json.dumps(value, sort_keys=True) for value in values], object))


class TritonPythonModel:
    def initialize(self, args):
        self.args = args
        self.family = pb_utils.MetricFamily(name="visits", description="Visits", kind=pb_utils.MetricFamily.COUNTER)
        self.counter = self.family.Metric(labels={"door": "front"})

    def execute(self, requests):
        (request,) = requests
        case, *arguments = pb_utils.get_input_tensor_by_name(request, "case").as_numpy()[0].decode().split()
        return getattr(self, case)(request, *arguments)

    def arguments(self, _):
        config = json.loads(self.args["model_config"])
        kept = {key: config[key] for key in ("name", "backend", "max_batch_size", "input", "output", "parameters")}
        folders = [os.path.basename(path) for path in (self.args["model_repository"], pb_utils.get_model_dir())]
        others = {key: value for key, value in self.args.items() if key not in ("model_config", "model_repository")}
        return tell(kept, folders, others, neighbour.ANSWER, relative.ANSWER)

    def request(self, request):
        fields = request.request_id(), request.correlation_id(), request.flags(), json.loads(request.parameters())
        tensor = request.inputs()[0]
        described = tensor.name(), list(tensor.shape()), tensor.is_cpu(), bool(tensor)
        tensor.as_numpy()[0] = b"writable"
        return tell(fields, sorted(request.requested_output_names()), described, request.is_cancelled())

    def utilities(self, request):
        names = [f"TYPE_{name}" for name in ("UINT8", "UINT16", "INT64", "FP16", "FP64", "STRING")]
        types = [pb_utils.triton_string_to_numpy(name) for name in names]
        codes = [pb_utils.numpy_to_triton_type(each) for each in types]
        encoded = pb_utils.serialize_byte_tensor(np.array([b"a", "é", 3], object))
        return tell(
            [np.dtype(each).str for each in types],
            codes,
            [np.dtype(pb_utils.triton_to_numpy_type(code)).str for code in codes],
            [item.decode() for item in pb_utils.deserialize_bytes_tensor(encoded)],
            pb_utils.get_input_tensor_by_name(request, "absent"),
            [pb_utils.is_model_ready(name) for name in ("echo", "absent")],
        )

    def metrics(self, _):
        self.counter.increment(2)
        self.counter.increment(0.5)
        return tell(self.counter.value())

    def dlpack(self, _):
        source = pb_utils.Tensor("x", np.arange(3, dtype=np.float32))
        from_capsule = pb_utils.Tensor.from_dlpack("x", source.to_dlpack())
        return respond(y=np.from_dlpack(pb_utils.Tensor.from_dlpack("x", from_capsule)) * 2)

    def strided(self, _):
        return respond(y=np.arange(60_000, dtype=np.float32)[::-3])

    def objects(self, _):
        return respond(text=np.array([{"box": [1, 2]}, 1.5, "é", b"\xff\0"], object))

    def fixed_width(self, _):
        return respond(text=np.array([b"a", b"three"]))

    def other_rank(self, _):
        return respond(y=np.ones((2, 2), np.float32))

    def other_type(self, _):
        return respond(y=np.arange(3, dtype=np.int32))

    def undeclared(self, _):
        return respond(y=np.ones(1, np.float32), z=np.ones(1, np.float32))

    def nothing(self, _):
        return respond()

    def sender(self, request):
        (response,) = respond(y=np.float32([7]))
        request.get_response_sender().send(response, flags=pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)

    def error(self, _, code):
        error = pb_utils.TritonError("no luck", getattr(pb_utils.TritonError, code))
        return [pb_utils.InferenceResponse(error=error)]

    def exception(self, _):
        raise ValueError("no luck")

    def not_a_list(self, _):
        return tuple(respond())

    def too_many(self, _):
        return respond() * 2
