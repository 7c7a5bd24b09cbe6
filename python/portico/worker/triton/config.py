"""A model's config: as model.py reads and completes it, and the signature that follows from it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ..errors import Failure
from ..runner import Signature, TensorSpec
from .tensor import CONFIG_TYPES

Config = dict[str, Any]


def get_input_config_by_name(model_config: Config, name: str) -> Config | None:
    return _entry(model_config, "input", name)


def get_output_config_by_name(model_config: Config, name: str) -> Config | None:
    return _entry(model_config, "output", name)


def using_decoupled_model_transaction_policy(model_config: Config) -> bool:
    return bool(model_config.get("model_transaction_policy", {}).get("decoupled"))


def _entry(config: Config, side: str, name: str) -> Config | None:
    return next((entry for entry in config.get(side, ()) if entry["name"] == name), None)


class ModelConfig:
    """What auto_complete_config is given. It may add to the written config, but not contradict it."""

    def __init__(self, model_config: str) -> None:
        self._config: Config = json.loads(model_config)

    def __str__(self) -> str:
        return json.dumps(self._config)

    def as_dict(self) -> Config:
        return self._config

    def set_max_batch_size(self, max_batch_size: int) -> None:
        written = self._config["max_batch_size"]
        if max_batch_size < written:
            raise ValueError(f"max_batch_size is {written} in the config, so it cannot be lowered to {max_batch_size}")
        self._config["max_batch_size"] = max_batch_size

    def set_dynamic_batching(self) -> None:
        self._config.setdefault("dynamic_batching", {})

    def set_model_transaction_policy(self, transaction_policy_dict: Mapping[str, bool]) -> None:
        _check_keys("the transaction policy", transaction_policy_dict, (), ("decoupled",))
        _merge(
            "the transaction policy", transaction_policy_dict, self._config.setdefault("model_transaction_policy", {})
        )

    def add_input(self, input: Config) -> None:
        self._add("input", input, ("optional",))

    def add_output(self, output: Config) -> None:
        self._add("output", output, ())

    def _add(self, side: str, given: Config, optional_keys: tuple[str, ...]) -> None:
        what = f"{side} {given.get('name', '')!r}"
        _check_keys(what, given, ("name", "data_type", "dims"), optional_keys)
        written = _entry(self._config, side, given["name"])
        if written is None:
            self._config[side].append(given)
        else:
            _merge(what, given | {"dims": list(given["dims"])}, written)


def _check_keys(what: str, given: Mapping[str, Any], needed: tuple[str, ...], optional: tuple[str, ...]) -> None:
    for key in given:
        if key not in needed + optional:
            raise ValueError(f"{what} has the key {key!r}, expected only {', '.join(needed + optional)}")
    for key in needed:
        if key not in given:
            raise ValueError(f"{what} lacks the key {key!r}")


def _merge(what: str, given: Mapping[str, Any], written: Config) -> None:
    for key, value in given.items():
        if written.get(key) not in (None, [], "TYPE_INVALID", value):
            raise ValueError(f"{what} has the {key} {written[key]} in the config, but {value} in auto_complete_config")
    written.update(given)


def default_config(name: str, device: str) -> Config:
    """For a model.py that has no config.pbtxt."""
    kind = "KIND_GPU" if device.startswith("cuda") else "KIND_CPU"
    return {
        "name": name,
        "platform": "",
        "backend": "python",
        "max_batch_size": 0,
        "input": [],
        "output": [],
        "instance_group": [{"name": name, "kind": kind, "count": 1, "gpus": []}],
        "parameters": {},
    }


def signature_of(config: Config) -> Signature:
    if not config["input"] and not config["output"]:
        raise Failure("it has no inputs or outputs; list them in config.pbtxt, or add them in auto_complete_config")
    rows = [-1] if config["max_batch_size"] > 0 else []
    return Signature(
        [_tensor_of("input", entry, rows) for entry in config["input"]],
        [_tensor_of("output", entry, rows) for entry in config["output"]],
        using_decoupled_model_transaction_policy(config),
    )


def _tensor_of(side: str, entry: Config, rows: list[int]) -> TensorSpec:
    name, data_type = entry["name"], entry["data_type"]
    if data_type not in CONFIG_TYPES:
        raise Failure(f"{side} {name!r} has the data_type {data_type!r}, expected one such as TYPE_FP32")
    if not entry["dims"]:
        raise Failure(f"{side} {name!r} has no dims; give them in config.pbtxt or in auto_complete_config")
    dims = entry["reshape"]["shape"] if "reshape" in entry else entry["dims"]
    return TensorSpec(name, CONFIG_TYPES[data_type], [*rows, *map(int, dims)], bool(entry.get("optional")))
