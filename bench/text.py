"""Sentences of mixed lengths to embeddings, beside ONNX Runtime on padded batches of the same file."""

import argparse
import base64
import http.client
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

from bench.machine import CACHE, PROGRAMS, ROOT, Cores
from bench.markdown import number, table
from bench.process import PATIENCE_SECONDS
from bench.rounds import CannotRunError, take_turns
from bench.serving.calls import HOST, JSON_HEADERS
from bench.serving.models import Model
from bench.serving.servers import PORTICO, start

type Vectors = NDArray[np.float32]

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
NAME = "minilm"
SENTENCES = 1024
FEWEST_TOKENS, MOST_TOKENS = 8, 128
CALLERS = BATCH = 32
LEAST_SIMILARITY = 0.9999

ARRIVAL = "ONNX Runtime, in arrival order"
SORTED = "ONNX Runtime, sorted by length"
TARGETS = {ARRIVAL: 1.3, SORTED: 0.9}


@dataclass(frozen=True)
class Sentence:
    text: str
    ids: list[int]


def pull() -> Path:
    python = subprocess.check_output([ROOT / "dev", "environment", "pull"], text=True).strip()
    command = [f"{PROGRAMS}/portico", "pull", f"hf:{REPOSITORY}", f"--pull-python={python}"]
    done = subprocess.run(command, env=os.environ | {"PORTICO_CACHE": str(CACHE)}, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise CannotRunError(f"cannot pull {REPOSITORY}")
    return Path(done.stdout.strip())


def make_corpus(count: int) -> list[Sentence]:
    """Of words that are one token each, so that their ids are known without a tokenizer."""
    vocabulary = Path(hf_hub_download(REPOSITORY, "vocab.txt")).read_text("utf-8").split("\n")
    words = [index for index, word in enumerate(vocabulary) if word.isascii() and word.isalpha()]
    first, last = vocabulary.index("[CLS]"), vocabulary.index("[SEP]")
    random = np.random.default_rng(0)
    chosen = [
        random.choice(words, size - 2).tolist() for size in random.integers(FEWEST_TOKENS, MOST_TOKENS + 1, count)
    ]
    return [Sentence(" ".join(vocabulary[word] for word in ids), [first, *ids, last]) for ids in chosen]


def embed_padded(session: onnxruntime.InferenceSession, batch: Sequence[Sentence]) -> Vectors:
    ids = np.zeros((len(batch), max(len(sentence.ids) for sentence in batch)), np.int64)
    for row, sentence in zip(ids, batch, strict=True):
        row[: len(sentence.ids)] = sentence.ids
    mask = (ids != 0).astype(np.int64)
    (tokens,) = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})
    sums = (mask[:, np.newaxis].astype(np.float32) @ tokens)[:, 0]
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def time_engine(
    session: onnxruntime.InferenceSession, corpus: Sequence[Sentence], vectors: dict[str, Vectors], core: int
) -> float:
    """Sentences a second. It leaves their embeddings in `vectors`."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        started = time.perf_counter()
        for first in range(0, len(corpus), BATCH):
            batch = corpus[first : first + BATCH]
            vectors.update(zip((sentence.text for sentence in batch), embed_padded(session, batch), strict=True))
        return len(corpus) / (time.perf_counter() - started)
    finally:
        os.sched_setaffinity(0, before)


def call(port: int, waiting: Iterator[Sentence]) -> dict[str, bytes]:
    """One sentence a request, until none is left."""
    replies = {}
    with closing(http.client.HTTPConnection(HOST, port, timeout=PATIENCE_SECONDS)) as connection:
        for sentence in waiting:
            body = json.dumps({"model": NAME, "input": sentence.text, "encoding_format": "base64"})
            connection.request("POST", "/v1/embeddings", body.encode(), JSON_HEADERS)
            reply = connection.getresponse()
            replies[sentence.text] = reply.read()
            if reply.status != 200:
                raise CannotRunError(f"a request failed: {replies[sentence.text]!r}")
    return replies


def time_portico(port: int, corpus: Sequence[Sentence], vectors: dict[str, Vectors]) -> float:
    with ThreadPoolExecutor(CALLERS) as callers:
        started = time.perf_counter()
        replies = list(callers.map(partial(call, port), [iter(corpus)] * CALLERS))
        rate = len(corpus) / (time.perf_counter() - started)
    for text, reply in (item for own in replies for item in own.items()):
        given = np.frombuffer(base64.b64decode(json.loads(reply)["data"][0]["embedding"]), np.float32)
        if not (similarity := given @ vectors[text]) >= LEAST_SIMILARITY:
            raise CannotRunError(f"wrong answer: a cosine similarity of {similarity:.6f}")
    return rate


def add_arguments(group: argparse._ArgumentGroup) -> None:
    """This suite has no options of its own."""


def run(arguments: argparse.Namespace, cores: Cores) -> str:
    try:
        folder = pull()
    except CannotRunError as error:
        return f"## Text\n\nNot measured: {error}."
    corpus = make_corpus(max(BATCH, round(SENTENCES * arguments.scale)))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    by_length = sorted(corpus, key=lambda sentence: -len(sentence.ids))
    embed_padded(session, by_length[:BATCH])  # Its arena grows only once.

    vectors: dict[str, Vectors] = {}
    with (
        tempfile.TemporaryDirectory() as scratch,
        start(PORTICO, [Model(NAME, folder, {}, {})], cores.contender, Path(scratch)) as server,
    ):
        turns = {
            ARRIVAL: partial(time_engine, session, corpus, vectors, cores.contender),
            SORTED: partial(time_engine, session, by_length, vectors, cores.contender),
            "Portico": partial(time_portico, server.ports.rest, corpus, vectors),
        }
        results = take_turns("Text", turns, arguments.rounds)
    for contender, reason in results.reasons.items():
        raise CannotRunError(f"{contender} failed on text: {reason}")

    rows = [["Portico", number(results.median("Portico", float)), "", ""]]
    for contender, target in TARGETS.items():
        ratio = results.ratio("Portico", [contender], float) or 0
        verdict = f"{target:g}x, {'met' if ratio >= target else '**missed**'}"
        rows.append([contender, number(results.median(contender, float)), number(ratio, "x"), verdict])
    return "\n\n".join(
        [
            "## Text",
            f"`{REPOSITORY}` on {len(corpus):,} seeded sentences of {FEWEST_TOKENS} to {MOST_TOKENS} tokens. Portico "
            f"gets one string a request from {CALLERS} callers at `/v1/embeddings`. ONNX Runtime "
            f"{onnxruntime.__version__} is called in-process, with ready-made token ids in padded batches of {BATCH}.",
            table(["Contender", "Sentences a second", "Portico's ratio to it", "Target"], rows),
        ]
    )
