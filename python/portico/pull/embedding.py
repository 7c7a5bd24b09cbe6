"""The settings with which an embedding model gives the vectors of sentence-transformers."""

import re
from pathlib import Path

from . import progress
from .errors import PullError
from .snapshot import Settings, architecture_of, read_config, read_json

MODULES_FILE = "modules.json"
TOKEN_VECTORS = ("last_hidden_state", "token_embeddings")

# By sentence-transformers' names: those in `pooling_mode`, and the flags of its older files.
POOLINGS = {"mean": "mean", "cls": "cls", "max": "max", "lasttoken": "last"}
POOLINGS |= {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max"}

# What the settings of its Transformer module may hold without changing how a text is read.
PLAIN_KEYS = {"max_seq_length", "do_lower_case", "transformer_task", "modality_config", "module_output_name"}
PLAIN_KEYS |= {"unpad_inputs"}


def unsupported(what: str) -> PullError:
    return PullError(f"{what}, so Portico would give other answers than sentence-transformers; choose another model")


def reading_settings(home: Path) -> Settings:
    """Those of the Transformer module, whose file older models name after their network."""
    shared = read_json(home / "config_sentence_transformers.json")
    if (shared.get("prompts") or {}).get(shared.get("default_prompt_name")):
        raise unsupported("it puts a prompt before every text")
    if shared.get("truncate_dim"):
        raise unsupported("it shortens its vectors by 'truncate_dim'")
    file = min(home.glob("sentence_*_config.json"), key=lambda file: "_bert_" not in file.name, default=None)
    if not file:
        return {}
    reading: Settings = read_json(file)
    if others := sorted(key for key, value in reading.items() if value and key not in PLAIN_KEYS):
        raise unsupported(f"its {file.name} sets {others[0]!r}")
    if "message" in reading.get("modality_config", {}):
        raise unsupported("it puts its texts in a chat template")
    return reading


def embedding_settings(home: Path, output: str) -> Settings:
    modules = read_json(home / MODULES_FILE, list)
    kinds = [re.sub(r"^sentence_transformers\.(\w+\.)*", "", module["type"]) for module in modules]
    normalize = kinds[-1:] == ["Normalize"]
    if output not in TOKEN_VECTORS:
        return {"output": output, "normalize": normalize}  # The modules are part of the graph.
    if not modules:
        mode = default_pooling(read_config(home))
        progress.say(f"It has no {MODULES_FILE}, so it gets the default: {mode} pooling, not normalised")
        return {"output": output, "pooling": mode, "normalize": False}
    if kinds[: -1 if normalize else None] != ["Transformer", "Pooling"]:
        raise unsupported(f"its modules are {', '.join(kinds)}, not just Transformer, Pooling and Normalize")
    return {"output": output, "pooling": pooling(home, modules[1]["path"]), "normalize": normalize}


def default_pooling(config: Settings) -> str:
    """In a causal model, only the last token has seen the whole text."""
    return "last" if architecture_of(config).endswith("ForCausalLM") and config.get("is_causal", True) else "mean"


def pooling(home: Path, folder: str) -> str:
    settings = read_json(home / Path(folder).name / "config.json")
    if not settings:
        raise PullError(f"it lacks {folder}/config.json, which says how to pool")
    flags = [
        key.removeprefix("pooling_mode_") for key, on in settings.items() if key.startswith("pooling_mode_") and on
    ]
    modes = settings.get("pooling_mode") or flags or "mean"
    mode = modes if isinstance(modes, str) else " and ".join(modes)
    if mode not in POOLINGS:
        raise unsupported(f"it pools by {mode}")
    return POOLINGS[mode]
