"""What the server and a worker say to each other. The server's records.h describes the layout and each kind."""

from __future__ import annotations

import functools
import json
import struct
from collections.abc import Mapping
from typing import Any, Union

import numpy as np

from .arrays import DTYPES, Array, decode_strings, encode_strings, holds_text, type_name
from .errors import Failure

LOAD, DESCRIBE, CALL, ANSWER, FREE, STATE, READY, CONTROL, TAKEN, CANCEL = range(1, 11)

# The flags of an ANSWER, a CALL and a STATE.
HAS_RESPONSE, ENDS, FAILED = 1, 2, 4
TAKES_STREAM, BLOCKS = 1, 2
CANCELLED, HELD = 1, 2

Part = Union[bytes, memoryview]
Record = tuple[int, int, int, bytes, dict[str, Array]]  # Kind, flags, id, details and tensors.

_RECORD = struct.Struct("<BBxxIQQ")
_TENSOR = struct.Struct("<BBBxIQ")
_SHAPES = [struct.Struct(f"<{rank}q") for rank in range(65)]
_PADDING = [bytes(-size % 16) for size in range(16)]

_DTYPES = list(DTYPES.values())
_STRINGS = list(DTYPES).index("BYTES")
_NUMBER_CODES = {dtype: code for code, dtype in enumerate(_DTYPES) if code != _STRINGS}
_LARGEST_COPIED = 16 << 10
_LONGEST_MESSAGE = 2000  # It must fit in a gRPC trailer.


def to_details(value: Any) -> bytes:
    # The server takes only valid Unicode, and a file's name or an exception's text need not be.
    return json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="replace")


def failure_details(failure: Failure) -> bytes:
    return to_details({"code": failure.code, "message": failure.message[:_LONGEST_MESSAGE]})


def encode(kind: int, flags: int, id: int, details: bytes = b"", tensors: Mapping[str, Array] = {}) -> list[Part]:
    """Large arrays are not copied, so send the parts before those change."""
    head = _RECORD.pack(kind, flags, len(tensors), len(details), id) + details
    parts: list[Part] = [head, _PADDING[len(head) & 15]]
    for name, array in tensors.items():
        code, is_text, data = _encode_elements(array)
        parts += (_tensor_head(name, code, is_text, array.shape, len(data)), data, _PADDING[len(data) & 15])
    return parts


def _encode_elements(array: Array) -> tuple[int, bool, Part]:
    code = _NUMBER_CODES.get(array.dtype)
    if code is None:
        name = type_name(array.dtype)
        if name == "BYTES":
            return _STRINGS, holds_text(array), encode_strings(array)
        return _encode_elements(array.astype(DTYPES[name]))  # Its byte order was another.
    if array.nbytes <= _LARGEST_COPIED:
        return code, False, array.tobytes()
    return code, False, np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


@functools.lru_cache(256)
def _tensor_head(name: str, code: int, is_text: bool, shape: tuple[int, ...], size: int) -> bytes:
    encoded = name.encode()
    head = _TENSOR.pack(code, is_text, len(shape), len(encoded), size) + _SHAPES[len(shape)].pack(*shape) + encoded
    return head + _PADDING[len(head) & 15]


def decode(message: memoryview, tells_text_apart: bool = False) -> list[Record]:
    """Arrays of numbers are views of the message."""
    records = []
    at = 0
    while at < len(message):
        kind, flags, count, size, id = _RECORD.unpack_from(message, at)
        at += _RECORD.size
        details = bytes(message[at : at + size]) if size else b""
        at = (at + size + 15) & -16
        tensors = {}
        for _ in range(count):
            code, is_text, rank, name_size, size = _TENSOR.unpack_from(message, at)
            shape = _SHAPES[rank].unpack_from(message, at + _TENSOR.size)
            at += _TENSOR.size + 8 * rank
            name = str(message[at : at + name_size], "utf-8")
            at = (at + name_size + 15) & -16
            if code == _STRINGS:
                strings = decode_strings(bytes(message[at : at + size]), is_text and tells_text_apart)
                tensors[name] = strings.reshape(shape)
            else:
                tensors[name] = np.ndarray(shape, _DTYPES[code], message, at)
            at = (at + size + 15) & -16
        records.append((kind, flags, id, details, tensors))
    return records
