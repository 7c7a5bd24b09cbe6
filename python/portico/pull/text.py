"""The `text` section: how the server is to turn strings into the tokens that Transformers would give the model."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import progress
from .classes import is_classifier
from .embedding import MODULES_FILE, TOKEN_VECTORS, embedding_settings, reading_settings, unsupported
from .errors import PullError, first_line
from .graph import TOKEN_INPUTS, Graph
from .snapshot import Settings, read_config

TOKENIZER_FILE = "tokenizer/tokenizer.xml"
TOKENIZER_SOURCES = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model")

# These count their positions from past the padding token's id.
OFFSET_POSITIONS = {"camembert", "mpnet", "roberta", "xlm-roberta"}


def prepare_text(snapshot: Path, folder: Path, graph: Graph, find_origin: Callable[[], Path | None] | None) -> Settings:
    """Converts the tokenizer into `folder`. The origin is asked for if an embedding model does not say how to pool."""
    config = read_config(snapshot)
    classifies = is_classifier(config, graph)
    vectors = next((name for name in ("sentence_embedding", *TOKEN_VECTORS) if name in graph.outputs), None)
    if obstacle := obstacle_to_text(snapshot, graph, has_answer=bool(classifies or vectors)):
        progress.say(f"It takes tensors, not text: {obstacle}")
        return {}

    home, embedding = snapshot, None
    if vectors and not classifies:
        if find_origin and not (snapshot / MODULES_FILE).is_file():
            home = find_origin() or snapshot
        embedding = embedding_settings(home, vectors)
    reading = reading_settings(home)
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
    return {"text": {key: value for key, value in text.items() if value is not None}}


def obstacle_to_text(snapshot: Path, graph: Graph, has_answer: bool) -> str | None:
    if not has_answer:
        return "it is neither an embedding model nor a classifier of texts"
    if others := sorted(set(graph.inputs) - TOKEN_INPUTS):
        return f"it also needs the input {others[0]!r}"
    if not any(any(snapshot.glob(pattern)) for pattern in TOKENIZER_SOURCES):
        return "it comes with no tokenizer"
    return None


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
