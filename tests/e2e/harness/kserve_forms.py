"""KServe's wire forms, for the suite that all protocols share."""

from harness.clients import CLIENTS
from harness.wire_form import WireForm


def _form_of(kind):
    class Form(WireForm):
        def __init__(self, server):
            self._client = kind(server)

        def close(self):
            self._client.close()

        def infer(self, model, inputs, outputs):
            return self._client.infer(model, inputs)

    return Form


FORMS = {f"kserve-{name}": _form_of(kind) for name, kind in CLIENTS.items()}
