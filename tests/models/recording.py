"""Inputs for the exporters, and the files in which they record a framework's own results. Needs only NumPy."""

import numpy as np

PICTURES = np.random.default_rng(0).random((2, 3, 8, 8), np.float32)

# One shape, and names against the alphabet, so that a mix-up shows only in the values.
PAIR = {"zebra": np.float32([[1, 2, 3], [4, 5, 6], [0, -1, 0]]), "apple": np.int32([[1, -1, 2], [-3, 0, 1], [2, 2, 2]])}


def record(stem, inputs, outputs):
    sides = {"in": inputs, "out": outputs}
    np.savez(stem, **{f"{side}:{name}": array for side, arrays in sides.items() for name, array in arrays.items()})


def recorded(stem):
    """The inputs and the outputs."""
    with np.load(f"{stem}.npz") as file:
        return [{key.partition(":")[2]: file[key] for key in file if key.startswith(side)} for side in ("in:", "out:")]
