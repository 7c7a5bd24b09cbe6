"""The settings with which a model of text gives the answers of sentence-transformers or Transformers."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import progress
from .errors import PullError, first_line
from .graph import Graph

Settings = dict[str, Any]
FindRepository = Callable[[str], Path | None]

TOKENIZER_FILE = "tokenizer/tokenizer.xml"
TOKENIZER_SOURCES = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model")
TOKEN_INPUTS = {"input_ids", "attention_mask", "token_type_ids", "position_ids"}
TOKEN_VECTORS = ("last_hidden_state", "token_embeddings")

# By sentence-transformers' names: those in `pooling_mode`, and the flags of its older files.
POOLINGS = {"mean": "mean", "cls": "cls", "max": "max", "lasttoken": "last"}
POOLINGS |= {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max"}

# What the settings of its Transformer module may hold without changing how a text is read.
PLAIN_KEYS = {"max_seq_length", "do_lower_case", "transformer_task", "modality_config", "module_output_name"}
PLAIN_KEYS |= {"unpad_inputs"}

# These count their positions from past the padding token's id.
OFFSET_POSITIONS = {"camembert", "mpnet", "roberta", "xlm-roberta"}


def has_tokenizer(snapshot: Path) -> bool:
    return any(any(snapshot.glob(pattern)) for pattern in TOKENIZER_SOURCES)


def prepare_text(snapshot: Path, folder: Path, graph: Graph, find: FindRepository | None) -> Settings:
    """Converts the tokenizer into `folder`. `find` fetches the small files of a repository by its name."""
    config = read_json(snapshot / "config.json")
    classifies = any(name.endswith("ForSequenceClassification") for name in config.get("architectures") or [])
    answers = ["logits"] if classifies else ["sentence_embedding", *TOKEN_VECTORS]
    output = next((name for name in answers if name in graph.outputs), None)
    if not output or "input_ids" not in graph.inputs or not TOKEN_INPUTS.issuperset(graph.inputs):
        progress.say("It takes tensors, not text: it is neither an embedding model nor a classifier of texts")
        return {}

    home = snapshot if classifies else find_modules(snapshot, config, find)
    reading = reading_settings(home)
    embedding = None if classifies else embedding_settings(home, output)
    tokenizer = load_tokenizer(snapshot, lower_case=bool(reading.get("do_lower_case")))
    text = {
        "tokenizer": TOKENIZER_FILE,
        "max_length": reading.get("max_seq_length") or max_length(tokenizer, config),
        "template": template(tokenizer, ["a"]),
        "pair_template": template(tokenizer, ["a"], ["b"]) if classifies else None,
        "pad_id": tokenizer.pad_token_id,
        "vocabulary_size": config.get("vocab_size"),
        "embedding": embedding,
    }

    from .tokenizer import convert_tokenizer

    progress.say("Converting the tokenizer")
    convert_tokenizer(tokenizer, folder / TOKENIZER_FILE)
    settings: Settings = {"text": {key: value for key, value in text.items() if value is not None}}
    if classifies and (scores := score_settings(config)):
        settings["outputs"] = {output: scores}
    return settings


def read_json(path: Path) -> Any:
    """An absent file sets nothing."""
    try:
        return json.loads(path.read_text("utf-8-sig")) if path.is_file() else {}
    except ValueError as error:
        raise PullError(f"its {path.name} is not valid JSON ({error})") from error


def unsupported(what: str) -> PullError:
    return PullError(f"{what}, so Portico would give other answers than sentence-transformers does")


def find_modules(snapshot: Path, config: Settings, find: FindRepository | None) -> Path:
    """Conversions to ONNX often leave out sentence-transformers' files, but name the repository that has them."""
    if (snapshot / "modules.json").is_file():
        return snapshot
    card = snapshot / "README.md"
    bases = re.findall(r"^base_model:[\s-]*(\S+)", card.read_text("utf-8", "replace"), re.M) if card.is_file() else []
    for name in dict.fromkeys([str(config.get("_name_or_path")), *bases[:1]]):
        origin = find(name) if find and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) else None
        if origin and (origin / "modules.json").is_file() and is_same_network(config, origin):
            progress.say(f"Taking pooling, normalisation and maximum length from {name}")
            return origin
    progress.say("It has no settings of sentence-transformers, whose default it gets: mean pooling, not normalised")
    return snapshot


def is_same_network(config: Settings, other: Path) -> bool:
    theirs = read_json(other / "config.json")
    return all(config.get(key) == theirs.get(key) for key in ("model_type", "hidden_size", "vocab_size"))


def reading_settings(home: Path) -> Settings:
    shared = read_json(home / "config_sentence_transformers.json")
    if (shared.get("prompts") or {}).get(shared.get("default_prompt_name")):
        raise unsupported("it puts a prompt before every text")
    if shared.get("truncate_dim"):
        raise unsupported("it shortens its vectors by 'truncate_dim'")
    reading: Settings = read_json(home / "sentence_bert_config.json")
    if others := sorted(key for key, value in reading.items() if value and key not in PLAIN_KEYS):
        raise unsupported(f"its sentence_bert_config.json sets {others[0]!r}")
    if "message" in reading.get("modality_config", {}):
        raise unsupported("it puts its texts in a chat template")
    return reading


def embedding_settings(home: Path, output: str) -> Settings:
    modules = read_json(home / "modules.json")
    kinds = [re.sub(r"^sentence_transformers\.(\w+\.)*", "", module["type"]) for module in modules]
    normalize = kinds[-1:] == ["Normalize"]
    if output not in TOKEN_VECTORS:
        return {"output": output, "normalize": normalize}  # The modules are part of the graph.
    if not modules:
        return {"output": output, "pooling": "mean", "normalize": False}
    if kinds[: -1 if normalize else None] != ["Transformer", "Pooling"]:
        raise unsupported(f"its modules are {', '.join(kinds)}, not just Transformer, Pooling and Normalize")
    return {"output": output, "pooling": pooling(home, modules[1]["path"]), "normalize": normalize}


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


def load_tokenizer(snapshot: Path, lower_case: bool) -> Any:
    import transformers
    from tokenizers import normalizers

    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(snapshot, trust_remote_code=False, local_files_only=True)
    except Exception as error:
        raise PullError(f"Transformers cannot load its tokenizer ({first_line(error)})") from error
    if not tokenizer.is_fast:
        raise PullError(f"its tokenizer, {type(tokenizer).__name__}, exists only in Python and cannot be converted")
    if tokenizer.truncation_side != "right":
        raise unsupported("its tokenizer keeps the end of a long text")
    if lower_case:
        backend = tokenizer.backend_tokenizer
        backend.normalizer = normalizers.Sequence([normalizers.Lowercase(), *filter(None, [backend.normalizer])])
    return tokenizer


def max_length(tokenizer: Any, config: Settings) -> int:
    positions = config.get("max_position_embeddings") or 0
    if config.get("model_type") in OFFSET_POSITIONS:
        positions -= config.get("pad_token_id", 1) + 1
    # Either may stand for "no limit" by a size that no text has.
    return int(min((size for size in (tokenizer.model_max_length, positions) if 0 < size <= 1 << 20), default=512))


def template(tokenizer: Any, *texts: list[str]) -> str:
    """Read off what the tokenizer makes of a sample."""
    encoded = tokenizer(*texts)
    ids = encoded["input_ids"][0]
    types = encoded.get("token_type_ids", [[0] * len(ids)])[0]
    pieces: list[str] = []
    for token, kind, text in zip(ids, types, encoded.sequence_ids(0), strict=True):
        piece = (str(token) if text is None else f"${'AB'[text]}") + (f":{kind}" if kind else "")
        if text is None or piece not in pieces:
            pieces.append(piece)
    return " ".join(pieces)


def score_settings(config: Settings) -> Settings:
    """As Transformers' pipeline ranks them. It calls a class with no name LABEL_0, LABEL_1 and so on."""
    names = {int(index): str(name) for index, name in (config.get("id2label") or {}).items()}
    count = len(names) or config.get("num_labels", 2)
    settings: Settings = {}
    if any(name != f"LABEL_{index}" for index, name in names.items()):
        settings["labels"] = [names.get(index, "") for index in range(count)]
    if count > 1 and config.get("problem_type") in (None, "single_label_classification"):
        settings["softmax"] = True
    return settings
