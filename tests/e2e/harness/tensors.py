"""NumPy arrays as the protocol's tensors."""

import struct
from dataclasses import dataclass

import ml_dtypes
import numpy as np

DTYPES = {
    "BOOL": np.bool_,
    "UINT8": np.uint8,
    "UINT16": np.uint16,
    "UINT32": np.uint32,
    "UINT64": np.uint64,
    "INT8": np.int8,
    "INT16": np.int16,
    "INT32": np.int32,
    "INT64": np.int64,
    "FP16": np.float16,
    "BF16": ml_dtypes.bfloat16,
    "FP32": np.float32,
    "FP64": np.float64,
    "BYTES": np.object_,
}
FLOATS = ["FP16", "BF16", "FP32", "FP64"]
INTEGERS = [name for name in DTYPES if "INT" in name]


@dataclass
class Input:
    """What a request says of a tensor, which need not be true of its values."""

    name: str
    values: np.ndarray
    shape: list | None = None
    datatype: str | None = None

    def __post_init__(self):
        self.values = np.asarray(self.values)
        self.shape = list(self.values.shape) if self.shape is None else self.shape
        self.datatype = datatype_of(self.values) if self.datatype is None else self.datatype

    @property
    def header(self):
        return {"name": self.name, "datatype": self.datatype, "shape": self.shape}


def as_inputs(inputs):
    """From arrays by name, or a list of `Input`."""
    return [Input(*item) for item in inputs.items()] if isinstance(inputs, dict) else inputs


def datatype_of(array):
    return next(name for name, dtype in DTYPES.items() if array.dtype == dtype)


def to_bytes(array):
    if array.dtype != object:
        return array.tobytes()
    return b"".join(struct.pack("<I", len(item)) + item for item in array.flat)


def from_bytes(data, datatype, shape):
    if datatype != "BYTES":
        return np.frombuffer(data, DTYPES[datatype]).reshape(shape)
    items, at = [], 0
    while at < len(data):
        start = at + 4
        at = start + struct.unpack_from("<I", data, at)[0]
        items.append(data[start:at])
    assert at == len(data)
    return np.array(items, object).reshape(shape)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def assert_same(got, expected):
    """The same names, types, shapes and bits."""
    assert got.keys() == expected.keys()
    for name, values in expected.items():
        values = np.asarray(values)
        assert (got[name].dtype, got[name].shape) == (values.dtype, values.shape), name
        is_same = to_bytes(got[name]) == to_bytes(values)
        assert is_same, f"{name} is {got[name]!r}, expected {values!r}"


def assert_close(got, expected, tolerance=1e-5):
    assert got.keys() == expected.keys()
    for name, values in expected.items():
        if datatype_of(values) in FLOATS:
            np.testing.assert_allclose(got[name], values, rtol=tolerance, atol=tolerance, err_msg=name, strict=True)
        else:
            assert_same({name: got[name]}, {name: values})
