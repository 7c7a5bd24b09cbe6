"""Sends a picture's other lines to a second ensemble, as PP-OCR does with its crops."""

import json

import numpy as np
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def execute(self, requests):
        return list(map(self.answer, requests))

    def answer(self, request):
        scores, facts, pictures = (
            pb_utils.get_input_tensor_by_name(request, name).as_numpy() for name in ("scores", "facts", "picture")
        )
        facts[0] = json.loads(facts[0].decode().replace("'", '"'))
        others = label((np.float32(pictures[0, 1:]) - facts[0]["mean"]) / facts[0]["std"])
        result = np.array([json.dumps({"first": scores[0].tolist(), "others": others})], dtype=np.object_)
        boxes = np.int32([[[0, line, 2, line + 1] for line in range(facts[0]["lines"])]])
        return pb_utils.InferenceResponse([pb_utils.Tensor("result", result), pb_utils.Tensor("boxes", boxes)])


def label(lines):
    inputs = [pb_utils.Tensor("left", lines[:, 0]), pb_utils.Tensor("right", lines[:, 1])]
    reply = pb_utils.InferenceRequest(model_name="labeller", requested_output_names=["labels"], inputs=inputs).exec()
    if reply.has_error():
        raise pb_utils.TritonModelException(reply.error().message())
    return [json.loads(text) for text in pb_utils.get_output_tensor_by_name(reply, "labels").as_numpy()]
