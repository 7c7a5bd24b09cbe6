"""OpenAI's and Cohere's calls on small models, with their real clients."""

import base64
import json
import subprocess

import numpy as np
import openai
import pytest
from harness import PATIENCE, assert_mentions, text_models
from harness.environments import interpreter
from harness.program import Server, environment
from harness.scheduling import workers_last
from harness.text_models import MAX_LENGTH, SIZE, original_tokens, unbatched

TEXTS = ["the cat sleeps", "", "a dog " * 100, 'caf\u00e9 \U0001f600 \u732b "quoted"\n', "hello world"]
QUERY = "where is the cat"
DOCUMENTS = ["the dog runs", "the cat sleeps", "", "a cat " * 100, 'caf\u00e9 "x"\n', "the dog runs"]

COHERE = """import json, sys, cohere
url, model, query, documents = json.load(sys.stdin)
call = {"model": model, "query": query, "documents": documents}
first, second = (kind(api_key="unused", base_url=url) for kind in (cohere.Client, cohere.ClientV2))
replies = [first.rerank(**call, return_documents=True), second.rerank(**call, top_n=2, max_tokens_per_doc=4000)]
try:
    second.rerank(**call | {"model": "absent"})
except cohere.NotFoundError as error:
    print(json.dumps([*(reply.dict()["results"] for reply in replies), error.body]))"""

LANGCHAIN = """import json, sys, langchain_openai
url, texts = json.load(sys.stdin)
options = {"base_url": url, "api_key": "unused", "check_embedding_ctx_length": False}
print(json.dumps(langchain_openai.OpenAIEmbeddings(model="unit", **options).embed_documents(texts)))"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("openai")
    text_models.embedder(root / "unit")
    text_models.embedder(root / "plain", normalize=False)
    text_models.reranker(root / "judge")
    text_models.classifier(root / "mood", labels=("sad", "glad"))
    (root / "broken").mkdir()
    (root / "broken/model.onnx").write_text("not a model")
    return root


@pytest.fixture(scope="module")
def server(root, models):
    with Server(root, models["tiny"]) as server:
        yield server


@pytest.fixture
def api(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0, timeout=PATIENCE) as client:
        yield client


@pytest.fixture(scope="module")
def tokens():
    return original_tokens(TEXTS)


@pytest.fixture(scope="module")
def means(root, tokens):
    return np.array([row.mean(0) for row in unbatched(root / "unit/model.onnx", tokens, "last_hidden_state")])


@pytest.fixture(scope="module")
def relevance(root):
    pairs = original_tokens([[QUERY, document] for document in DOCUMENTS])
    logits = np.concatenate(unbatched(root / "judge/model.onnx", pairs, "logits"))
    return 1 / (1 + np.exp(-np.float64(logits))), sum(len(ids) for ids, _ in pairs)


@pytest.fixture(scope="module")
def run_client():
    python = interpreter("api-clients")
    return lambda script, *given: json.loads(
        subprocess.check_output([python, "-c", script], input=json.dumps(given), text=True, env=environment())
    )


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def assert_vectors(reply, expected):
    assert [item.index for item in reply.data] == list(range(len(expected)))
    np.testing.assert_allclose([item.embedding for item in reply.data], expected, atol=1e-5)


def assert_ranked(results, expected):
    scores = [result["relevance_score"] for result in results]
    np.testing.assert_allclose(scores, sorted(expected, reverse=True)[: len(results)], rtol=1e-3)
    np.testing.assert_allclose(scores, expected[[result["index"] for result in results]], rtol=1e-3)
    assert len({result["index"] for result in results}) == len(results)


def post(http, path, body):
    return http.post(path, body if isinstance(body, bytes) else json.dumps(body).encode())


class TestEmbeddings:
    @pytest.mark.parametrize("form", [openai.omit, "float"])
    def test_a_list_of_strings(self, api, means, tokens, form):
        reply = api.embeddings.create(model="unit", input=TEXTS, encoding_format=form, user="someone")
        assert_vectors(reply, unit(means))
        count = sum(len(ids) for ids, _ in tokens)
        assert (reply.model, reply.usage.prompt_tokens, reply.usage.total_tokens) == ("unit", count, count)

    def test_one_string(self, api, means):
        assert_vectors(api.embeddings.create(model="plain", input=TEXTS[0]), means[:1])

    def test_base64_holds_the_same_bits(self, api):
        numbers, encoded = (
            api.embeddings.create(model="unit", input="cat", encoding_format=form).data[0].embedding
            for form in ("float", "base64")
        )
        assert base64.b64decode(encoded) == np.array(numbers, "<f4").tobytes()

    def test_token_ids(self, api, means, tokens):
        ids = [ids for ids, _ in tokens]
        assert_vectors(api.embeddings.create(model="plain", input=ids), means)
        reply = api.embeddings.create(model="plain", input=ids[0])
        assert_vectors(reply, means[:1])
        assert reply.usage.total_tokens == len(ids[0])

    def test_ids_of_another_tokenizer_are_refused(self, api, tokens):
        first, *inner, last = own = tokens[0][0]
        for ids, evidence in (inner, "begin"), ([first, *inner], "end"), ([first, 99_999, last], "99999"):
            with pytest.raises(openai.BadRequestError, match=f"input 1 .*{evidence}.*check_embedding_ctx_length"):
                api.embeddings.create(model="unit", input=[own, ids])

    @pytest.mark.parametrize("count", [1, 3, SIZE])
    def test_fewer_dimensions_are_normalised_only_if_the_model_normalises(self, api, means, count):
        assert_vectors(api.embeddings.create(model="unit", input=TEXTS, dimensions=count), unit(means[:, :count]))
        assert_vectors(api.embeddings.create(model="plain", input=TEXTS, dimensions=count), means[:, :count])

    def test_as_many_as_the_limit(self, api, means):
        picks = np.arange(2048) % len(TEXTS)
        assert_vectors(api.embeddings.create(model="plain", input=[TEXTS[pick] for pick in picks]), means[picks])
        with pytest.raises(openai.BadRequestError, match="limit of 2048"):
            api.embeddings.create(model="plain", input=[""] * 2049)

    def test_truncation_can_be_refused(self, api):
        with pytest.raises(openai.BadRequestError, match=str(MAX_LENGTH)):
            api.embeddings.create(model="unit", input=TEXTS, extra_body={"truncate": False})

    def test_a_hub_name_under_v3(self, api, server, means):
        reply = api.with_options(base_url=f"{server.url}/v3").embeddings.create(model="Some-Org/plain", input=TEXTS)
        assert_vectors(reply, means)
        assert reply.model == "plain"

    @pytest.mark.full
    def test_langchain(self, server, run_client, means):
        np.testing.assert_allclose(run_client(LANGCHAIN, f"{server.url}/v1", TEXTS), unit(means), atol=1e-5)

    def test_the_client_raises_the_right_exception(self, api):
        with pytest.raises(openai.NotFoundError, match="no model 'ada'") as raised:
            api.embeddings.create(model="ada", input="x")
        assert (raised.value.type, raised.value.code) == ("invalid_request_error", "model_not_found")
        with pytest.raises(openai.InternalServerError, match="failed to load") as raised:
            api.embeddings.create(model="broken", input="x")
        assert (raised.value.status_code, raised.value.type) == (503, "server_error")
        assert raised.value.response.headers["Retry-After"] == "1"


class TestRerank:
    @pytest.mark.parametrize("path", ["/v1/rerank", "/v2/rerank", "/v3/rerank", "/v3/v1/rerank", "/v3/v2/rerank"])
    def test_scores_and_order(self, http, relevance, path):
        scores, count = relevance
        reply = post(http, path, {"documents": DOCUMENTS, "query": QUERY, "model": "org/judge", "top_n": 99}).json
        assert len(reply["results"]) == len(DOCUMENTS)
        assert_ranked(reply["results"], scores)
        assert all(set(result) == {"index", "relevance_score"} for result in reply["results"])
        assert (reply["model"], reply["usage"]["total_tokens"]) == ("judge", count)

    def test_documents_as_objects(self, http, relevance):
        documents = [{"title": {"ignored": [1]}, "text": text} for text in DOCUMENTS]
        body = {"model": "judge", "query": QUERY, "documents": documents, "rank_fields": ["text"], "top_n": None}
        assert_ranked(post(http, "/v1/rerank", body).json["results"], relevance[0])

    def test_coheres_clients(self, server, run_client, relevance):
        first, second, refusal = run_client(COHERE, server.url, "judge", QUERY, DOCUMENTS)
        assert (len(first), len(second)) == (len(DOCUMENTS), 2)
        assert_ranked(first, relevance[0])
        assert_ranked(second, relevance[0])
        assert all(result["document"]["text"] == DOCUMENTS[result["index"]] for result in first)
        assert "no model 'absent'" in refusal["error"]["message"]


class TestModels:
    @pytest.mark.parametrize("prefix", ["/v1", "/v3"])
    def test_the_list_serves_both_kinds_of_client(self, api, http, server, prefix):
        serving = ["judge", "mood", "plain", "tiny", "unit"]
        assert [model.id for model in api.with_options(base_url=server.url + prefix).models.list()] == serving
        assert http.get(f"{prefix}/models").json["models"] == ["broken", *serving]

    def test_one(self, api, http, server):
        models = api.with_options(base_url=f"{server.url}/v3").models
        assert models.retrieve("unit").id == models.retrieve("org/unit").id == "unit"
        assert http.get("/v3/models/org/unit").json["id"] == "unit"
        with pytest.raises(openai.NotFoundError):
            models.retrieve("ada")


EMBED = {"model": "unit", "input": "x"}
RANK = {"model": "judge", "query": "x", "documents": ["y"]}


@pytest.mark.parametrize(
    ("route", "body", "phrases"),
    [
        ("embeddings", b"", ["not valid JSON"]),
        ("embeddings", b'{"model": "unit", "input": ["a",', ["not valid JSON"]),
        ("embeddings", b'{"model": "unit", "input": "\\ud800"}', ["not valid JSON"]),
        ("embeddings", b'{"model": "unit", "input": "a", "input": "b"}', ["twice"]),
        ("embeddings", {"input": "x"}, ['no "model"', "'plain', 'unit'"]),
        ("embeddings", {"model": "unit"}, ['no "input"']),
        ("embeddings", EMBED | {"model": 1}, ['"model"', "a string"]),
        ("embeddings", EMBED | {"model": "tiny"}, ["'tiny' cannot make embeddings", "'plain', 'unit'"]),
        ("embeddings", EMBED | {"input": 1}, ['"input"', "a string"]),
        ("embeddings", EMBED | {"input": []}, ["empty"]),
        ("embeddings", EMBED | {"input": [[]]}, ["input 0", "no token ids"]),
        ("embeddings", EMBED | {"input": [None]}, ["input 0", "a string"]),
        ("embeddings", EMBED | {"input": ["a", 1]}, ["input 1", "a string"]),
        ("embeddings", EMBED | {"input": [1, "a"]}, ["token id", "'a'"]),
        ("embeddings", EMBED | {"input": [[1], 2]}, ["input 1", "an array"]),
        ("embeddings", EMBED | {"input": [[[1]]]}, ["input 0", "token id"]),
        ("embeddings", EMBED | {"input": [1.5]}, ["1.5", "integer"]),
        ("embeddings", EMBED | {"dimensions": 0}, ["1 or more"]),
        ("embeddings", EMBED | {"dimensions": -1}, ["'-1'", "1 or more"]),
        ("embeddings", EMBED | {"dimensions": SIZE + 1}, [f"only {SIZE}"]),
        ("embeddings", EMBED | {"encoding_format": "int8"}, ["'int8'", "'base64'"]),
        ("embeddings", EMBED | {"truncate": "END"}, ["'END'", "true or false"]),
        ("rerank", RANK | {"model": "mood"}, ["'mood' cannot rerank", "'judge'"]),
        ("rerank", RANK | {"model": "unit"}, ["'unit' cannot rerank"]),
        ("rerank", RANK | {"query": None}, ['no "query"']),
        ("rerank", RANK | {"documents": None}, ['no "documents"']),
        ("rerank", RANK | {"documents": []}, ["empty"]),
        ("rerank", RANK | {"documents": "y"}, ['"documents"', "an array"]),
        ("rerank", RANK | {"documents": ["y", {"title": "z"}]}, ["document 1", 'no "text"']),
        ("rerank", RANK | {"documents": [""] * 10_001}, ["limit of 10000"]),
        ("rerank", RANK | {"documents": DOCUMENTS, "truncate": False}, [str(MAX_LENGTH)]),
        ("rerank", RANK | {"rank_fields": ["title"]}, ["'title'"]),
        ("rerank", RANK | {"max_tokens_per_doc": 4}, ["max_tokens_per_doc", str(MAX_LENGTH)]),
        ("rerank", RANK | {"top_n": 0}, ["1 or more"]),
    ],
)
def test_bad_input_is_told_its_cause(http, route, body, phrases):
    reply = post(http, f"/v1/{route}", body)
    assert (reply.status, reply.error["type"]) == (400, "invalid_request_error")
    assert_mentions(reply.error["message"], *phrases)


def test_a_key_reaches_only_its_own_models(root, tmp_path):
    (tmp_path / "keys").write_text("a-key-for-the-unit-model inference model:unit\n")
    with (
        Server(root / "unit", root / "plain", f"--api-keys-file={tmp_path}/keys") as server,
        openai.OpenAI(base_url=f"{server.url}/v1", api_key="a-key-for-the-unit-model", max_retries=0) as api,
    ):
        assert [model.id for model in api.models.list()] == ["unit"]
        assert api.embeddings.create(model="org/unit", input="x").model == "unit"
        for name in "plain", "org/plain":
            with pytest.raises(openai.PermissionDeniedError):
                api.embeddings.create(model=name, input="x")
        with pytest.raises(openai.BadRequestError, match=r"are 'unit'$"):
            api.embeddings.create(model=None, input="x")
        with pytest.raises(openai.AuthenticationError):
            api.with_options(api_key="another").embeddings.create(model="unit", input="x")


def test_a_request_gives_back_its_room_before_its_reply_leaves(root):
    with (
        Server(root / "unit", "--max-buffered-size=256KiB") as server,
        openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0, timeout=PATIENCE) as api,
        workers_last(server),
    ):
        for _ in range(3):
            with pytest.raises(openai.BadRequestError, match="dimensions"):
                api.embeddings.create(model="unit", input="cat", dimensions=0, user="u" * 200_000)
            assert len(api.embeddings.create(model="unit", input="cat" + " " * 100_000).data) == 1
