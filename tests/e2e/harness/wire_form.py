"""What a protocol supplies, for each of its wire forms, to take the suite in test_every_protocol.py."""

from abc import ABC, abstractmethod

from harness.program import Server
from harness.tensors import DTYPES


class WireForm(ABC):
    # Those that it can carry both ways. Without BYTES it may still carry pictures.
    datatypes = frozenset(DTYPES)
    # Whether a row of an input can hold several strings.
    has_string_arrays = True
    has_pictures = True
    # Whether a tensor comes with a shape and a data type of its own, which may then be untrue.
    describes_tensors = True
    # Whether inputs and models go by name.
    has_names = True

    @staticmethod
    def start(model_file, *flags):
        """A server of that one model, named after the file. `flags` set limits."""
        return Server(model_file, *flags)

    @abstractmethod
    def __init__(self, server): ...

    @abstractmethod
    def close(self): ...

    @abstractmethod
    def infer(self, model, inputs, outputs):
        """Arrays by name, with their axis of rows.

        `inputs` is a list of `harness.tensors.Input` in the model's order, with at least one row. Pictures are BYTES
        of shape [N]. `outputs` maps the names of all outputs, in the model's order, to their NumPy types.
        A failure raises `harness.clients.RefusedError`, whose code is None if the form does not tell failures apart.
        """
