"""Tensors and data types as model.py knows them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import DTYPES, Array, decode_strings, encode_strings, type_name
from .errors import TritonModelException

# A type's number is its place here, counted from 1.
_TYPES = (
    *("BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64"),
    *("FP16", "FP32", "FP64", "BYTES", "BF16"),
)

# The server's name for each of a config's types.
CONFIG_TYPES = {"TYPE_STRING" if name == "BYTES" else f"TYPE_{name}": name for name in _TYPES}

TRITON_STRING_TO_NUMPY: dict[str, type] = {
    config_name: bool if name == "BOOL" else DTYPES[name].type
    for config_name, name in CONFIG_TYPES.items()
    if name != "BF16"
}

_DLPACK_CPU = (1, 0)


def triton_string_to_numpy(triton_type_string: str) -> type:
    return TRITON_STRING_TO_NUMPY[triton_type_string]


def triton_to_numpy_type(data_type: int) -> type | None:
    return dict(enumerate(TRITON_STRING_TO_NUMPY.values(), 1)).get(data_type)


def numpy_to_triton_type(data_type: Any) -> int:
    return _TYPES.index(type_name(np.dtype(data_type))) + 1


def serialize_byte_tensor(input_tensor: Array) -> bytes | None:
    return encode_strings(input_tensor) if input_tensor.dtype.kind in "OS" else None


def deserialize_bytes_tensor(encoded_tensor: Any) -> Array:
    return decode_strings(bytes(encoded_tensor))


class Tensor:
    __slots__ = ("_array", "_name")

    def __init__(self, name: str, array: Array) -> None:
        if not name or not isinstance(name, str):
            raise TritonModelException(f"a tensor's name must be a string that is not empty, got {name!r}")
        self._name = name
        self._array = np.asarray(array)

    @staticmethod
    def from_dlpack(name: str, source: Any) -> Tensor:
        """Copies, since some libraries' capsules do not keep their memory alive."""
        if not hasattr(np, "from_dlpack"):
            raise TritonModelException(f"DLPack needs NumPy 1.23 or later, but this is {np.__version__}")
        try:
            return Tensor(name, np.from_dlpack(source if hasattr(source, "__dlpack__") else _Capsule(source)).copy())
        except (BufferError, RuntimeError, ValueError) as error:
            raise TritonModelException(f"tensor {name!r} needs unused DLPack data on the CPU: {error}") from error

    def name(self) -> str:
        return self._name

    def as_numpy(self) -> Array:
        return self._array

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def triton_dtype(self) -> int:
        return numpy_to_triton_type(self._array.dtype)

    def is_cpu(self) -> bool:
        return True

    def to_dlpack(self) -> Any:
        return self.__dlpack__()

    def __dlpack__(self, stream: Any = None, **options: Any) -> Any:
        if self._array.dtype.kind in "OSUV":
            raise TritonModelException(f"tensor {self._name!r} holds {type_name(self._array.dtype)}; use as_numpy()")
        return np.require(self._array, requirements=("C", "W")).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU


class _Capsule:
    """NumPy takes only the object that would give a capsule."""

    def __init__(self, capsule: Any) -> None:
        self._capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU
