"""Reads a snapshot: a folder with the small files that describe a hub's model."""

import json
from pathlib import Path
from typing import Any

from .errors import PullError

Settings = dict[str, Any]


def read_json(path: Path, kind: type = dict) -> Any:
    """An absent file sets nothing."""
    try:
        value = json.loads(path.read_bytes()) if path.is_file() else kind()
    except ValueError as error:
        raise PullError(f"its {path.name} is not valid JSON ({error})") from error
    if not isinstance(value, kind):
        raise PullError(f"its {path.name} is not a JSON {'object' if kind is dict else 'array'}")
    return value


def read_config(snapshot: Path) -> Settings:
    config: Settings = read_json(snapshot / "config.json")
    return config


def architecture_of(config: Settings) -> str:
    if "pretrained_cfg" in config:
        return "TimmWrapperForImageClassification"
    return str(next(iter(config.get("architectures") or []), ""))
