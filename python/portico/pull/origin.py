"""A conversion to ONNX often leaves out sentence-transformers' files, but names the repository that has them."""

import re
import tempfile
from pathlib import Path

from . import progress
from .embedding import MODULES_FILE
from .errors import PullError
from .hub import Address, NoSuchModel, Repository
from .snapshot import read_config

SETTINGS_FILES = ("config.json", MODULES_FILE, "*sentence_*.json", "*/config.json")
OWN_WEIGHTS = re.compile(r"model.*\.safetensors|pytorch_model.*\.bin")


def find_origin(repository: Repository, snapshot: Path) -> Path | None:
    """For an embedding model without those files: a snapshot of the one that it was converted from, beside its own."""
    if not repository.is_fully_listed:
        raise PullError(f"the hub's cache lacks {MODULES_FILE}, which says how to pool; pull it without HF_HUB_OFFLINE")
    if any(map(OWN_WEIGHTS.fullmatch, repository.sizes)):
        return None  # It may have been trained further, and with another pooling.
    for name in names_of_origins(snapshot):
        origin = gather_settings(name, Path(tempfile.mkdtemp(dir=snapshot.parent)))
        if origin and (origin / MODULES_FILE).is_file() and is_same_network(snapshot, origin):
            progress.say(f"Taking pooling, normalisation and maximum length from {name}")
            return origin
    return None


def names_of_origins(snapshot: Path) -> list[str]:
    card = snapshot / "README.md"
    text = card.read_text("utf-8", "replace") if card.is_file() else ""
    names = [str(read_config(snapshot).get("_name_or_path")), *re.findall(r"(?m)^base_model:[\s-]*(\S+)", text)[:1]]
    unquoted = dict.fromkeys(name.strip("\"'[],") for name in names)
    return [name for name in unquoted if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)]


def gather_settings(name: str, folder: Path) -> Path | None:
    try:
        other = Repository(Address(name))
        if not other.is_fully_listed:
            raise PullError("the hub's cache may lack some of its files; pull without HF_HUB_OFFLINE")
        return other.gather(other.small_files(SETTINGS_FILES), folder)
    except NoSuchModel:  # It may be a folder of whoever converted the model.
        return None
    except PullError as error:
        raise PullError(f"it pools as {name} does, which cannot be read: {error}") from error


def is_same_network(snapshot: Path, other: Path) -> bool:
    ours, theirs = read_config(snapshot), read_config(other)
    return all(ours.get(key) == theirs.get(key) for key in ("model_type", "hidden_size", "vocab_size"))
