"""Real models from the hub, against references that use nothing that was pulled."""

import json
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import huggingface_hub
import numpy as np
import openai
import pytest
from harness import PATIENCE
from harness.environments import interpreter
from harness.http1 import Http1
from harness.hub import pulled
from harness.models import reference
from harness.program import Server
from harness.text_models import original_tokens

EMBEDDER = "Xenova/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
LEAST_COSINE = 0.9999
MAX_LENGTH = 256  # As sentence-transformers has it.

PROSE = """the ferry left before dawn and by noon its passengers had seen whales gulls a lighthouse and very little
else while prices in Oslo rose 3.5% although nobody at the bank could say why so they baked bread instead"""
ODD = [
    "",
    " ",
    "\U0001f600\U0001f389",
    "na\u00efve caf\u00e9 \u732b\u304c\u5bdd\u308b \u0645\u0631\u062d\u0628\u0627 hi",
]

# What sentence-transformers does with the original weights, and what a cross-encoder's card does.
TRANSFORMERS = """import json, sys, torch, transformers
texts, query, documents = json.load(sys.stdin)
def run(kind, name, *given, **options):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    inputs = tokenizer(*given, padding=True, truncation=True, return_tensors="pt", **options)
    return kind.from_pretrained(name).eval()(**inputs), inputs["attention_mask"][..., None]
with torch.no_grad():
    states, mask = run(transformers.AutoModel, "sentence-transformers/all-MiniLM-L6-v2", texts, max_length=256)
    vectors = torch.nn.functional.normalize((states[0] * mask).sum(1) / mask.sum(1))
    scores, _ = run(transformers.AutoModelForSequenceClassification, sys.argv[1], [query] * len(documents), documents)
print(json.dumps([vectors.tolist(), scores.logits[:, 0].tolist()]))"""


def sentences():
    draw = random.Random(0)
    return ODD + [" ".join(draw.choices(PROSE.split(), k=draw.choice([1, 4, 9, 20, 45, 90]))) for _ in range(28)]


TEXTS = [*sentences(), PROSE * 10]


@pytest.fixture(scope="module")
def server():
    with Server(pulled(EMBEDDER)) as server:
        yield server


@pytest.fixture(scope="module")
def api(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0, timeout=PATIENCE) as client:
        yield client


@pytest.fixture(scope="module")
def ids(server):
    folder = Path(huggingface_hub.hf_hub_download(EMBEDDER, "tokenizer.json")).parent
    return [ids for ids, _ in original_tokens(TEXTS, MAX_LENGTH, folder)]


@pytest.fixture(scope="module")
def expected(ids):
    """Each text alone and unpadded, through ONNX Runtime in this process."""
    run = reference(huggingface_hub.hf_hub_download(EMBEDDER, "onnx/model.onnx"))

    def embed(row):
        row = np.int64([row])
        inputs = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        mean = run(inputs)["last_hidden_state"][0].mean(0)
        return mean / np.linalg.norm(mean)

    return np.array([embed(row) for row in ids])


def assert_alike(reply, expected):
    vectors = np.array([item.embedding for item in reply.data])
    assert vectors.shape == np.shape(expected)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert (vectors * expected).sum(1).min() >= LEAST_COSINE


def test_each_text_alone(api, ids, expected):
    for text, row, vector in zip(TEXTS, ids, expected, strict=True):
        reply = api.embeddings.create(model=EMBEDDER, input=text)
        assert_alike(reply, [vector])
        assert reply.usage.prompt_tokens == len(row)


def test_token_ids(api, ids, expected):
    assert_alike(api.embeddings.create(model=EMBEDDER, input=ids[:8], encoding_format="float"), expected[:8])
    with pytest.raises(openai.BadRequestError, match="check_embedding_ctx_length"):
        api.embeddings.create(model=EMBEDDER, input=[[15339, 1917]])  # "hello world" to OpenAI's own tokenizer.


def test_concurrent_callers_with_texts_of_mixed_length(api, expected):
    def call(seed):
        draw = random.Random(seed)
        picks = draw.sample(range(len(TEXTS)), draw.choice([1, 1, 2, 5]))
        assert_alike(api.embeddings.create(model=EMBEDDER, input=[TEXTS[pick] for pick in picks]), expected[picks])

    with ThreadPoolExecutor(32) as pool:
        list(pool.map(call, range(96)))


@pytest.mark.full
class TestAgainstTransformers:
    QUERY = "How much did prices rise in Oslo?"
    DOCUMENTS = ("They baked bread.", "Prices in Oslo rose by 3.5% last year.", "", PROSE * 20, *ODD[2:])
    SOME_TEXTS = (*TEXTS[:8], TEXTS[-1])

    @pytest.fixture(scope="class")
    @classmethod
    def reranker(cls):
        with Server(pulled(RERANKER, export=True)) as server:
            yield server

    @pytest.fixture(scope="class")
    @classmethod
    def originals(cls, reranker):
        given = json.dumps([cls.SOME_TEXTS, cls.QUERY, cls.DOCUMENTS])
        command = [interpreter("pull-export"), "-c", TRANSFORMERS, RERANKER]
        return json.loads(subprocess.check_output(command, input=given, text=True))

    def test_embeddings(self, api, originals):
        assert_alike(api.embeddings.create(model=EMBEDDER, input=self.SOME_TEXTS), originals[0])

    def test_rerank(self, reranker, originals):
        body = json.dumps({"model": RERANKER, "query": self.QUERY, "documents": self.DOCUMENTS})
        with closing(Http1(reranker)) as http:
            results = http.post("/v1/rerank", body.encode()).json["results"]
        order = np.argsort(originals[1])[::-1]
        assert [result["index"] for result in results] == order.tolist()
        expected = 1 / (1 + np.exp(-np.array(originals[1])[order]))
        np.testing.assert_allclose([result["relevance_score"] for result in results], expected, rtol=1e-3)
