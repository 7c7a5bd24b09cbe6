"""Tensors as a stage's function sees them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import Array


def to_value(array: Array) -> Any:
    """Text is a `str`, and bytes are an array of uint8."""
    if array.dtype != object or array.size != 1:
        return array
    string = array.item()
    return string if isinstance(string, str) else np.frombuffer(bytearray(string), np.uint8)


def to_array(value: Any) -> Array:
    if isinstance(value, (str, bytes)):
        return np.array(value, object)  # NumPy's own string types drop the zeros at the end.
    array = np.asarray(value.asnumpy() if hasattr(value, "asnumpy") else value)
    if array.dtype == object and not all(isinstance(item, (str, bytes)) for item in array.flat):
        raise TypeError(f"a tensor cannot be made of this {type(value).__name__}; use an array, a number, str or bytes")
    return array


def to_tensors(values: Any) -> dict[str, Array]:
    """Named by position."""
    return {str(position): to_array(value) for position, value in enumerate(values)}
