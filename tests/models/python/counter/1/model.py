"""Streams numbers from a thread, after execute has returned."""

import threading

import numpy as np
import triton_python_backend_utils as pb_utils

FINAL = pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL


class TritonPythonModel:
    def execute(self, requests):
        for request in requests:
            values = [pb_utils.get_input_tensor_by_name(request, name).as_numpy()[0] for name in ("count", "ending")]
            threading.Thread(target=self.count, args=(request.get_response_sender(), *values)).start()

    def count(self, sender, count, ending):
        for n in range(count):
            flags = FINAL if ending == b"with the last" and n == count - 1 else 0
            sender.send(pb_utils.InferenceResponse([pb_utils.Tensor("n", np.int32([n]))]), flags)
        if ending == b"apart":
            sender.send(flags=FINAL)
        elif ending == b"error":
            sender.send(pb_utils.InferenceResponse(error=pb_utils.TritonError("no luck")), FINAL)
