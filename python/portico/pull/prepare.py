"""Turns a hub repository into a model folder: one model file, and the settings that make it answer as at home."""

import re
import shutil
from functools import partial
from pathlib import Path, PurePosixPath

import yaml

from . import extras, progress
from .classes import is_classifier, prepare_classes
from .destination import Destination, check_name
from .errors import PullError
from .export import choose_head, export
from .graph import Graph, read_graph
from .hub import Address, Repository
from .origin import find_origin
from .snapshot import Settings, architecture_of, read_config
from .text import prepare_text

USUAL_FILES = ("onnx/model.onnx", "model.onnx", "openvino/openvino_model.xml", "openvino_model.xml")
SAFETENSORS = re.compile(r"model(-\d+-of-\d+)?\.safetensors")

# What describes a model. None of it is code, and none is read as Portico's settings.
DESCRIPTIONS = ("*.json", "*.txt", "*.model", "README.md", "LICENSE*", "*/config.json")
# The server reads image settings from the first two, and rounds as the library that wrote them does.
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


def export_model(repository: Repository, snapshot: Path, folder: Path, config: Settings) -> Graph:
    """Completes `config` with the labels that Transformers finds for it."""
    choose_head(config)
    extras.require(extras.EXPORT, "it has only safetensors, and exporting them needs PyTorch")
    repository.gather(filter(SAFETENSORS.fullmatch, repository.sizes), snapshot)
    file = folder / "model.onnx"
    config["id2label"] = export(snapshot, config, file)
    return read_graph(file)


def batching_settings(config: Settings, graph: Graph) -> Settings:
    """Where none are given, the server batches if the graph proves that to be safe."""
    if graph.is_dynamically_quantized:
        return {"batching": "off"}
    if architecture_of(config) and graph.takes_rows and graph.takes_one_thing():
        return {"batching": {"max_batch_size": MAX_BATCH_SIZE}}  # Transformers' networks keep rows apart.
    return {}


def prepare(repository: Repository, name: str, scratch: Path) -> Path:
    home, folder = home_of(name), scratch / "model"
    snapshot = repository.gather(repository.small_files(DESCRIPTIONS, home), scratch / "snapshot", home)
    config = read_config(snapshot)
    folder.mkdir()
    if is_model_file(name, repository):
        graph = copy_model(repository, name, folder)
    else:
        graph = export_model(repository, snapshot, folder, config)
    for kept in (path for pattern in KEPT_FILES for path in snapshot.glob(pattern) if path.is_file()):
        shutil.copyfile(kept, folder / kept.name)

    settings = batching_settings(config, graph)
    if "input_ids" in graph.inputs:
        settings |= prepare_text(snapshot, folder, graph, partial(find_origin, repository, snapshot))
    if is_classifier(config, graph):
        settings["outputs"] = {"logits": prepare_classes(config, folder)}
    (folder / "portico.yaml").write_text(yaml.safe_dump(settings, sort_keys=False), "utf-8")
    return folder


def pull_model(destination: Destination) -> None:
    repository = Repository(Address.parse(destination.source))
    if destination.record.get("commit") == repository.commit:
        return
    name = choose_file(repository)
    progress.say(f"Pulling {destination.source} at commit {repository.commit[:12]}")
    folder = prepare(repository, name, destination.scratch)
    destination.write_record(folder, commit=repository.commit, file=name)
    destination.put(folder)
