"""Turns a hub repository into a model folder: one model file, and the settings that make it answer as at home."""

import json
import re
import shutil
import uuid
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from . import extras, progress
from .destination import Destination, check_name
from .errors import PullError
from .export import architecture_of, choose_head, export
from .graph import Graph, read_graph
from .hub import Address, NotOffered, Repository
from .text import has_tokenizer, prepare_text

USUAL_FILES = ("onnx/model.onnx", "model.onnx", "openvino/openvino_model.xml", "openvino_model.xml")
SAFETENSORS = re.compile(r"model(-\d+-of-\d+)?\.safetensors")

# The server reads image settings and labels from the first two.
KEPT_FILES = ("config.json", "preprocessor_config.json", "README.md", "LICENSE*")
MAX_BATCH_SIZE = 32


def is_model_file(name: str, repository: Repository) -> bool:
    return name.endswith(".onnx") or (name.endswith(".xml") and f"{name.removesuffix('.xml')}.bin" in repository.sizes)


def choose_file(repository: Repository) -> str:
    files = sorted(name for name in repository.sizes if is_model_file(name, repository))
    shards = sorted(filter(SAFETENSORS.fullmatch, repository.sizes))
    listed = ", ".join(map(repr, files[:8])) + (", ..." if files[8:] else "")
    if wanted := repository.address.file:
        if wanted in files or wanted in shards:
            return wanted
        raise PullError(f"{wanted!r} is not among its ONNX and OpenVINO files ({listed or 'it has none'})")
    # A lone file under another name is more likely a part or a quantised form, if there are also safetensors.
    if choices := [name for name in USUAL_FILES if name in files] + shards + (files if len(files) == 1 else []):
        return choices[0]
    if files:
        raise PullError(f"it has several model files ({listed}); add /FILE to choose one")
    raise PullError("it has no ONNX, OpenVINO or model.safetensors file; Portico opens no pickles, which can run code")


def home_of(file: str) -> str:
    """The folder of the files that describe it."""
    return re.sub(r"((?<![^/])(onnx|openvino)/)?[^/]+$", "", file, count=1)


def copy_model(repository: Repository, name: str, folder: Path) -> Graph:
    origin = PurePosixPath(name)
    cached = repository.fetch(name)
    file, graph = folder / f"model{origin.suffix}", read_graph(cached)
    shutil.copyfile(cached, file)
    for weights in sorted(graph.weights):
        relative = check_name(weights.removeprefix("./"))
        # The server takes these for settings, code, versions or other models.
        if "/" in relative or relative.lower().endswith((".yaml", ".pbtxt", ".py", ".pb", ".onnx", ".xml", ".json")):
            raise PullError(f"it keeps weights in {weights!r}, where the server would take them for something else")
        target = file.with_suffix(".bin") if origin.suffix == ".xml" else folder / relative
        shutil.copyfile(repository.fetch(str(origin.parent / relative)), target)
    return graph


def export_model(repository: Repository, snapshot: Path, folder: Path) -> Graph:
    config = read_config(snapshot)
    choose_head(config)
    extras.require(extras.EXPORT, "it has only safetensors, and exporting them needs PyTorch")
    repository.gather(filter(SAFETENSORS.fullmatch, repository.sizes), snapshot)
    file = folder / "model.onnx"
    export(snapshot, config, file)
    return read_graph(file)


def read_config(snapshot: Path) -> dict[str, Any]:
    file = snapshot / "config.json"
    try:
        return dict(json.loads(file.read_bytes())) if file.exists() else {}
    except (TypeError, ValueError) as error:
        raise PullError(f"its config.json is not a JSON object ({error})") from error


def describe_other(scratch: Path, name: str) -> Path | None:
    try:
        other = Repository(Address(name))
        return other.gather(other.descriptions(), scratch / uuid.uuid4().hex)
    except NotOffered:
        return None


def common_settings(config: dict[str, Any], graph: Graph) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    architecture = architecture_of(config)
    if graph.is_dynamically_quantized:
        settings["batching"] = "off"
    elif architecture and graph.takes_rows:  # Transformers' networks keep rows apart.
        settings["batching"] = {"max_batch_size": MAX_BATCH_SIZE}
    picks_one = config.get("problem_type") in (None, "single_label_classification") and config.get("num_classes") != 1
    if "ForImageClassification" in architecture and "logits" in graph.outputs and picks_one:
        settings["outputs"] = {"logits": {"softmax": len(config.get("id2label", ())) != 1}}
    return settings


def pull_model(destination: Destination) -> None:
    repository = Repository(Address.parse(destination.source))
    if destination.record.get("commit") == repository.commit:
        return
    name = choose_file(repository)
    progress.say(f"Pulling {destination.source} at commit {repository.commit[:12]}")
    home, folder = home_of(name), destination.scratch / "model"
    snapshot = repository.gather(repository.descriptions(home), destination.scratch / "snapshot", home)
    folder.mkdir()
    is_ready_made = is_model_file(name, repository)
    graph = copy_model(repository, name, folder) if is_ready_made else export_model(repository, snapshot, folder)

    for kept in (path for pattern in KEPT_FILES for path in snapshot.glob(pattern) if path.is_file()):
        shutil.copyfile(kept, folder / kept.name)
    settings = common_settings(read_config(snapshot), graph)
    if has_tokenizer(snapshot):
        # Only a conversion inherits its origin's settings. One with weights of its own may have been trained further.
        find_origin = partial(describe_other, destination.scratch) if is_ready_made else None
        settings |= prepare_text(snapshot, folder, graph, find_origin)
    (folder / "portico.yaml").write_text(yaml.safe_dump(settings, sort_keys=False, default_flow_style=None), "utf-8")
    destination.write_record(folder, commit=repository.commit, file=name)
    destination.put(folder)
