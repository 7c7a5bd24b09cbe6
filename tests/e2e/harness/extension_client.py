"""`tritonclient` on either transport, with the replies of both in the form that REST gives them."""

import grpc
import tritonclient.grpc
import tritonclient.http
from tritonclient.utils import InferenceServerException

from harness import PATIENCE
from harness.clients import RefusedError
from harness.tensors import datatype_of

TRANSPORTS = {"http": tritonclient.http, "grpc": tritonclient.grpc}
FORBIDDEN = (403, grpc.StatusCode.PERMISSION_DENIED)
UNSUPPORTED = (501, grpc.StatusCode.UNIMPLEMENTED)


def as_plain(message):
    """A message as Triton writes it in JSON: with its defaults, and with every integer a number."""

    def value_of(field, value):
        if field.message_type:
            return as_plain(value)
        return field.enum_type.values_by_number[value].name if field.enum_type else value

    plain = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            item_field = field.message_type.fields_by_name["value"]
            plain[field.name] = {str(key): value_of(item_field, item) for key, item in value.items()}
        elif field.is_repeated:
            plain[field.name] = [value_of(field, item) for item in value]
        elif not field.has_presence or message.HasField(field.name):
            plain[field.name] = value_of(field, value)
    return plain


def _only_value(setting):
    (value,) = setting.values()
    return value


FROM_GRPC = {
    "get_model_config": lambda reply: reply["config"],
    "get_model_repository_index": lambda reply: [
        {key: value for key, value in entry.items() if value} for entry in reply["models"]
    ],
    **dict.fromkeys(
        ["get_system_shared_memory_status", "get_cuda_shared_memory_status"],
        lambda reply: [region for _, region in sorted(reply["regions"].items())],
    ),
    **dict.fromkeys(
        ["get_log_settings", "update_log_settings"],
        lambda reply: {name: _only_value(setting) for name, setting in reply["settings"].items()},
    ),
    **dict.fromkeys(
        ["get_trace_settings", "update_trace_settings"],
        lambda reply: {
            name: setting["value"] if name == "trace_level" else setting["value"][0]
            for name, setting in reply["settings"].items()
        },
    ),
}


class ExtensionClient:
    """Has the methods of `InferenceServerClient`. A refusal is a `RefusedError`."""

    def __init__(self, server, transport, address=None):
        self.module = TRANSPORTS[transport]
        self.is_grpc = transport == "grpc"
        options = {} if self.is_grpc else {"network_timeout": PATIENCE}
        self.real = self.module.InferenceServerClient(address or server.address, **options)

    def __getattr__(self, name):
        def call(*arguments, **options):
            try:
                reply = getattr(self.real, name)(*arguments, **options)
            except InferenceServerException as error:
                status = error.status()
                code = grpc.StatusCode[status.removeprefix("StatusCode.")] if self.is_grpc else int(status)
                raise RefusedError(code, error.message()) from None
            if not hasattr(reply, "DESCRIPTOR"):
                return reply
            return FROM_GRPC.get(name, lambda plain: plain)(as_plain(reply))

        return call

    def status(self, codes):
        """Of `FORBIDDEN` or `UNSUPPORTED`, for `refused`."""
        return codes[self.is_grpc]

    def inputs(self, **arrays):
        return [
            self.module.InferInput(name, list(array.shape), datatype_of(array)).set_data_from_numpy(array)
            for name, array in arrays.items()
        ]
