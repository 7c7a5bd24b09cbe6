"""Small models that take text, with tokenizers that are built here and converted as a pull converts them."""

import functools
import hashlib
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
import yaml
import zoo

from harness import ROOT
from harness.environments import interpreter
from harness.models import reference
from harness.program import environment

MAKER = ROOT / "tests/models/make_tokenizer.py"
MAX_LENGTH = 32
SIZE = 8
TOKEN_INPUTS = "int64[N, T] input_ids, int64[N, T] attention_mask, int64[N, T] token_type_ids"

# One layer of attention, so that every vector depends on all of its text's tokens, and on padding unless it is masked.
ENCODER = """w = Gather(words, input_ids)  k = Gather(kinds, token_type_ids)  x = Add(w, k)
    t = Transpose<perm = [0, 2, 1]>(x)  s = MatMul(x, t)  scaled = Mul(s, tenth)
    m = Cast<to = 1>(attention_mask)  off = Sub(m, one)  far = Mul(off, many)  bias = Unsqueeze(far, second_axis)
    masked = Add(scaled, bias)  a = Softmax(masked)  mixed = MatMul(a, x)  last_hidden_state = Add(mixed, x)"""

ENCODE = """import json, sys, tokenizers
texts, max_length = json.load(sys.stdin)
tokenizer = tokenizers.Tokenizer.from_file(sys.argv[1])
tokenizer.no_padding()
tokenizer.enable_truncation(max_length)
rows = [tokenizer.encode(text) if isinstance(text, str) else tokenizer.encode(*text) for text in texts]
json.dump([[row.ids, row.type_ids] for row in rows], sys.stdout)"""


def strings(*texts):
    return np.array([text.encode() for text in texts], object)


@functools.cache
def tokenizer_folder(kind="wordpiece"):
    """Kept between runs, until the code that makes it changes. Call it from a fixture."""
    code = [MAKER, ROOT / "requirements/environments/pull.txt", *sorted(ROOT.glob("python/portico/pull/t*.py"))]
    folder = ROOT / "build/tokenizers" / hashlib.sha256(b"".join(map(Path.read_bytes, code))).hexdigest()[:12] / kind
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        unfinished = tempfile.mkdtemp(dir=folder.parent)
        variables = environment(PYTHONPATH=str(ROOT / "python"))
        subprocess.run([interpreter("pull"), "-B", MAKER, kind, unfinished], env=variables, check=True)
        Path(unfinished).rename(folder)
    return folder


def original_tokens(texts, max_length=MAX_LENGTH, folder=None):
    """The ids and the types that Hugging Face's library gives each text, or each pair of texts."""
    command = [interpreter("pull"), "-c", ENCODE, (folder or tokenizer_folder()) / "tokenizer.json"]
    return json.loads(subprocess.check_output(command, input=json.dumps([texts, max_length]), text=True))


def unbatched(model_file, tokens, output):
    """The model's own output for each text's tokens, alone."""
    run = reference(model_file)
    rows = ({"input_ids": np.int64([ids]), "token_type_ids": np.int64([types])} for ids, types in tokens)
    return [run(row | {"attention_mask": np.ones_like(row["input_ids"])})[output][0] for row in rows]


def write_model(folder, graph, text=None, kind="wordpiece", **settings):
    """`text` amends the settings that the tokenizer came with, and None removes a key."""
    made = tokenizer_folder(kind)
    shutil.copytree(made / "tokenizer", folder / "tokenizer")
    onnx.save(graph, folder / "model.onnx")
    text = json.loads((made / "text.json").read_text()) | {"max_length": MAX_LENGTH} | (text or {})
    settings = {"batching": {"max_batch_size": 32}} | settings
    settings["text"] = {key: value for key, value in text.items() if value is not None}
    (folder / "portico.yaml").write_text(yaml.safe_dump(settings))
    return folder


def encoder(outputs=f"float[N, T, {SIZE}] last_hidden_state", head="", **weights):
    vocabulary = json.loads((tokenizer_folder() / "text.json").read_text())["vocabulary_size"]
    numbers = {"tenth": np.float32(0.1), "one": np.float32(1), "many": np.float32(1e9), "second_axis": np.int64([1])}
    graph = f"({TOKEN_INPUTS}) => ({outputs}) {{ {ENCODER} {head} }}"
    return zoo.parse(graph, words=(vocabulary, SIZE), kinds=(2, SIZE), **numbers, **weights)


def embedder(folder, pooling="mean", normalize=True, text=None, **settings):
    embedding = {"pooling": pooling, "normalize": normalize}
    return write_model(folder, encoder(), {"embedding": embedding, "pair_template": None} | (text or {}), **settings)


def classifier(folder, labels=("sad", "calm", "glad"), **settings):
    """It also takes pairs."""
    head = "cls = Gather<axis = 1>(last_hidden_state, zero)  logits = MatMul(cls, classes)"
    graph = encoder(f"float[N, {len(labels) or 1}] logits", head, zero=np.int64(0), classes=(SIZE, len(labels) or 1))
    outputs = {"logits": {"labels": list(labels), "softmax": True}} if labels else {}
    return write_model(folder, graph, outputs=outputs, **settings)


def reranker(folder, **settings):
    return classifier(folder, labels=(), **settings)


def echo(folder, kind="wordpiece", width=MAX_LENGTH):
    """It takes a fixed number of tokens, and gives back what the server made of a text."""
    inputs = TOKEN_INPUTS.replace("T", str(width))
    outputs = ", ".join(f"int64[N, {width}] {name}" for name in ("ids", "mask", "types"))
    body = "ids = Identity(input_ids)  mask = Identity(attention_mask)  types = Identity(token_type_ids)"
    return write_model(folder, zoo.parse(f"({inputs}) => ({outputs}) {{ {body} }}"), {"max_length": width}, kind)
