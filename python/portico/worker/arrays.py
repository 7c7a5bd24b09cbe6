"""The server's data types as NumPy's, and its codec for strings."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    Array = np.ndarray[Any, Any]
else:
    Array = np.ndarray  # Older releases take no subscript.

# NumPy has no such type, so these are the bare bits.
BFLOAT16 = np.dtype([("bfloat16", "<u2")])

# In the order of the server's `DType`.
DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype(np.bool_),
    "UINT8": np.dtype(np.uint8),
    "UINT16": np.dtype(np.uint16),
    "UINT32": np.dtype(np.uint32),
    "UINT64": np.dtype(np.uint64),
    "INT8": np.dtype(np.int8),
    "INT16": np.dtype(np.int16),
    "INT32": np.dtype(np.int32),
    "INT64": np.dtype(np.int64),
    "FP16": np.dtype(np.float16),
    "BF16": BFLOAT16,
    "FP32": np.dtype(np.float32),
    "FP64": np.dtype(np.float64),
    "BYTES": np.dtype(object),
}

_NAMES = {dtype: name for name, dtype in DTYPES.items()}
_LENGTH = struct.Struct("<I")


def type_name(dtype: np.dtype[Any]) -> str:
    """Such as "FP32". Raises TypeError for a type that tensors cannot have."""
    name = _NAMES.get(dtype) or ("BYTES" if dtype.kind in "SU" else _NAMES.get(dtype.newbyteorder("=")))
    if name is None:
        raise TypeError(f"a tensor cannot hold {dtype}; convert the array to numbers, booleans or strings")
    return name


def holds_text(array: Array) -> bool:
    return array.dtype.kind == "U" or (array.size > 0 and all(isinstance(item, str) for item in array.flat))


def encode_strings(array: Array) -> bytes:
    """An element that is not `bytes` becomes its `str`, in UTF-8."""
    parts: list[bytes] = []
    for item in array.ravel().tolist():
        element = item if isinstance(item, bytes) else str(item).encode(errors="surrogateescape")
        parts += (_LENGTH.pack(len(element)), element)
    return b"".join(parts)


def decode_strings(encoded: bytes, as_text: bool = False) -> Array:
    """A flat array of objects."""
    elements = []
    end = 0
    while end < len(encoded):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(encoded, end)[0]
        elements.append(encoded[start:end])
    array = np.empty(len(elements), object)
    array[:] = [element.decode(errors="surrogateescape") for element in elements] if as_text else elements
    return array
