"""Models with a `text` section take strings, and give each the answer that it would get alone."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import zoo
from harness import assert_mentions, mindspore, tfserving
from harness.clients import GrpcRaw, Status, refused
from harness.http1 import Http1
from harness.messages import json_request
from harness.pictures import curl, files
from harness.program import Server, run
from harness.tensors import as_inputs
from harness.text_models import (
    MAX_LENGTH,
    SIZE,
    classifier,
    echo,
    embedder,
    encoder,
    original_tokens,
    reranker,
    strings,
    unbatched,
    write_model,
)

WORDS = ["the", "cat", "sat", "on", "a", "mat", "good", "film", "привет", "😀", "xyzzy"]
CHOOSE = random.Random(0)
TEXTS = ["", *(" ".join(CHOOSE.choices(WORDS, k=CHOOSE.randrange(1, 30))) for _ in range(299))]
POOLINGS = {
    "mean": lambda vectors: vectors.mean(0),
    "cls": lambda vectors: vectors[0],
    "max": lambda vectors: vectors.max(0),
    "last": lambda vectors: vectors[-1],
}
# These answer with the mean of a text's ids, which padding would change.
MEAN_OF_IDS = "x = Cast<to = 1>(input_ids)  y = ReduceMean<axes = [1]>(x)"
UNMASKED = {"no_mask": "int64[N, T] input_ids", "ignored_mask": "int32[N, T] input_ids, bool[N, T] attention_mask"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    embedder(folder / "embedder")
    embedder(folder / "on_openvino", engine="openvino")
    embedder(folder / "unbatched", batching="off")
    embedder(folder / "strict", text={"truncate": False})
    embedder(folder / "patient", batching={"max_batch_size": 4, "max_delay": "60s"})
    for pooling in POOLINGS:
        embedder(folder / pooling, pooling, normalize=False)
    classifier(folder / "classifier")
    reranker(folder / "reranker")
    echo(folder / "wide", width=256)
    for name, inputs in UNMASKED.items():
        write_model(folder / name, zoo.parse(f"({inputs}) => (float[N, 1] y) {{ {MEAN_OF_IDS} }}"))
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with Server(folder) as server:
        yield server


@pytest.fixture(scope="module")
def tokens():
    return original_tokens(TEXTS)


@pytest.fixture(scope="module")
def token_vectors(folder, tokens):
    return unbatched(folder / "embedder/model.onnx", tokens, "last_hidden_state")


@pytest.fixture(scope="module")
def embeddings(token_vectors):
    means = np.float32([vectors.mean(0) for vectors in token_vectors])
    return means / np.linalg.norm(means, axis=1, keepdims=True)


def assert_close(given, expected):
    assert np.shape(given) == np.shape(expected)
    np.testing.assert_allclose(given, expected, atol=2e-5, rtol=1e-5)


def post(http, model, texts, **parameters):
    body = json.loads(json_request({"text": strings(*texts)})) | {"parameters": parameters}
    return http.post(f"/v2/models/{model}/infer", json.dumps(body).encode())


def runs_of(http, model):
    (statistics,) = http.get(f"/v2/models/{model}/stats").json["model_stats"]
    return {int(runs["batch_size"]): int(runs["compute_infer"]["count"]) for runs in statistics["batch_stats"]}


def test_embeddings_come_back_in_order(client, embeddings):
    assert_close(client.infer("embedder", {"text": strings(*TEXTS)})["embedding"], embeddings)


@pytest.mark.parametrize("name", tfserving.FORMS | mindspore.FORMS)
def test_other_protocols(name, folder, embeddings):
    form = (tfserving.FORMS | mindspore.FORMS)[name]
    if "BYTES" not in form.datatypes:
        pytest.skip("this form has no strings")
    with form.start(folder / "embedder") as server, closing(form(server)) as client:
        given = client.infer("embedder", as_inputs({"text": strings(*TEXTS[1:4])}), {"embedding": np.float32})
    assert_close(given["embedding"], embeddings[1:4])


@pytest.mark.parametrize("pooling", POOLINGS)
def test_pooling(connect, token_vectors, pooling):
    given = connect(GrpcRaw).infer(pooling, {"text": strings(*TEXTS)})["embedding"]
    assert_close(given, [POOLINGS[pooling](vectors) for vectors in token_vectors])


@pytest.mark.concurrency
@pytest.mark.parametrize("model", ["embedder", "on_openvino"])
def test_neighbours_change_nothing(server, embeddings, model):
    def call(seed):
        choose = random.Random(seed)
        with closing(GrpcRaw(server)) as client:
            for _ in range(15):
                rows = choose.sample(range(len(TEXTS)), choose.choice([1, 1, 1, 3, 70]))
                given = client.infer(model, {"text": strings(*(TEXTS[row] for row in rows))})
                assert_close(given["embedding"], embeddings[rows])

    with ThreadPoolExecutor(16) as callers:
        list(callers.map(call, range(16)))


def test_requests_of_different_lengths_share_a_run(server, http):
    texts = ["cat " * count for count in (3, 4, 5, 6)]

    def call(text):
        with closing(GrpcRaw(server)) as client:
            return client.infer("patient", {"text": strings(text)})["embedding"][0]

    with ThreadPoolExecutor(4) as callers:
        assert_close(list(callers.map(call, texts)), post(http, "embedder", texts).outputs["embedding"])
    assert runs_of(http, "patient") == {4: 1}


def test_one_request_is_grouped_by_length_and_counted_once(http):
    assert post(http, "strict", ["cat", "cat " * 25, "cat cat", "cat " * 26, "cat"]).status == 200
    assert runs_of(http, "strict") == {2: 1, 3: 1}
    (statistics,) = http.get("/v2/models/strict/stats").json["model_stats"]
    assert (int(statistics["inference_stats"]["success"]["count"]), int(statistics["inference_count"])) == (1, 5)


def test_without_batching_each_text_runs_alone(http, embeddings):
    assert_close(post(http, "unbatched", TEXTS).outputs["embedding"], embeddings)
    assert runs_of(http, "unbatched") == {1: len(TEXTS)}


@pytest.mark.parametrize("model", UNMASKED)
def test_a_model_that_padding_affects_gets_none(server, http, tokens, model):
    assert_close(post(http, model, TEXTS).outputs["y"], [[np.mean(ids)] for ids, _ in tokens])
    assert f"'{model}': only texts of equal length share a batch" in server.log


def test_more_texts_than_the_queue_holds(folder, embeddings):
    with Server(folder / "unbatched", "--max-queue=1") as server, closing(GrpcRaw(server)) as client:
        assert_close(client.infer("unbatched", {"text": strings(*TEXTS)})["embedding"], embeddings)


@pytest.mark.concurrency
def test_a_full_queue_never_refuses_a_request_that_has_begun(folder):
    def call(_):
        with closing(Http1(server)) as http:
            return [post(http, "unbatched", TEXTS[:100]).status for _ in range(20)]

    with Server(folder / "unbatched", "--max-queue=1") as server, ThreadPoolExecutor(8) as callers:
        statuses = [status for own in callers.map(call, range(8)) for status in own]
        assert {200} <= set(statuses) <= {200, 503}
        with closing(Http1(server)) as http:
            assert runs_of(http, "unbatched") == {1: 100 * statuses.count(200)}


def test_a_fixed_width_counts_towards_the_size_of_a_batch(http):
    assert post(http, "wide", ["cat", "cat " * 200] * 4).status == 200
    assert runs_of(http, "wide") == {4: 2}


def test_texts_count_against_the_byte_budget(folder):
    with Server(folder / "embedder", "--max-buffered-size=4MiB") as server, closing(GrpcRaw(server)) as client:
        with refused(Status.TOO_LARGE, "--max-buffered-size"):
            client.infer("embedder", {"text": strings(*[""] * 100_000)})
        assert client.infer("embedder", {"text": strings("cat")})["embedding"].shape == (1, SIZE)


def test_the_reply_counts_tokens_after_truncation(http):
    assert post(http, "embedder", ["the cat", "cat " * 99]).json["parameters"] == {"token_count": 4 + MAX_LENGTH}


def test_truncation_can_be_an_error(http):
    fits, too_long = "cat " * (MAX_LENGTH - 2), "cat " * (MAX_LENGTH - 1)
    assert post(http, "embedder", [fits], truncate=False).status == 200
    for reply in post(http, "embedder", [fits, too_long], truncate=False), post(http, "strict", [fits, too_long]):
        assert reply.status == 400
        assert_mentions(reply.error, "text 1", f"{MAX_LENGTH} tokens", "'truncate'")
    assert post(http, "strict", [too_long], truncate=True).status == 200
    assert_mentions(post(http, "embedder", [fits], truncate="false").error, "'truncate' must be true or false")


@pytest.mark.parametrize("shape", [(), (1, 1)])
def test_a_scalar_or_a_column_is_a_list(client, embeddings, shape):
    assert_close(client.infer("embedder", {"text": strings(TEXTS[1]).reshape(shape)})["embedding"], embeddings[1:2])


@pytest.mark.parametrize(
    ("inputs", "phrases"),
    [
        ({"text": files(b"fine", b"caf\xe9")}, ["text 1 is not valid UTF-8"]),
        ({"text": files(b"a"), "text_pair": files(b"a" * 9999 + b"\xed\xa0\x80")}, ["text_pair 0 is not valid UTF-8"]),
        ({"text": files()}, ["'text' is empty"]),
        ({"text": np.int64([1])}, ["INT64, expected BYTES"]),
        ({"text": files(b"a", b"b").reshape(1, 2)}, ["shape [1, 2]"]),
        ({"text": files(b"a", b"b"), "text_pair": files(b"c")}, ["2 elements", "'text_pair' has 1"]),
        ({"text_pair": files(b"c")}, ["'text' is missing"]),
    ],
)
def test_bad_texts(client, inputs, phrases):
    with refused(Status.INVALID, *phrases):
        client.infer("reranker", inputs)


def test_pairs_are_scored(client, folder):
    expected = unbatched(folder / "reranker/model.onnx", original_tokens([["a cat", t] for t in TEXTS[:40]]), "logits")
    given = client.infer("reranker", {"text": strings("a cat"), "text_pair": strings(*TEXTS[:40])})
    assert_close(given["logits"], expected)


def test_a_classifier_names_its_best_classes(server, folder):
    (logits,) = unbatched(folder / "classifier/model.onnx", original_tokens(["a good film"]), "logits")
    scores = np.exp(logits) / np.exp(logits).sum()
    url = f"{server.url}/v2/models/classifier/infer?top=2"
    (best,) = curl(url, "-H", "Content-Type: text/plain", "-d", "a good film")[1]["predictions"]
    assert [each["label"] for each in best] == [("sad", "calm", "glad")[index] for index in np.argsort(-scores)[:2]]
    assert_close([each["score"] for each in best], np.sort(scores)[::-1][:2])


@pytest.mark.parametrize("instances", [["a good film"], [{"text": "a good film"}]])
def test_a_model_that_takes_pairs_also_takes_bare_instances(http, folder, instances):
    expected = unbatched(folder / "classifier/model.onnx", original_tokens(["a good film"]), "logits")
    reply = http.post("/v1/models/classifier:predict", json.dumps({"instances": instances}).encode())
    assert_close(reply.json["predictions"], expected)


def test_the_command_line_takes_text(folder):
    result = run("infer", folder / "classifier", "a good film")
    assert result.returncode == 0, result.stderr
    assert "glad" in result.stdout


def own_tensors(tokens):
    ids, types = np.int64(tokens)[:, np.newaxis]
    return {"token_type_ids": types, "input_ids": ids, "attention_mask": np.ones_like(ids)}


def test_the_models_own_tensors_still_work(client, tokens, token_vectors):
    assert_close(client.infer("embedder", own_tensors(tokens[1]))["last_hidden_state"], token_vectors[1:2])


def test_its_own_outputs_can_be_ranked(http, tokens):
    reply = http.post("/v2/models/embedder/infer?top=1&output=last_hidden_state", json_request(own_tensors(tokens[1])))
    assert reply.status == 200, reply.body


def predict_ids(http, lengths, ids):
    body = {"signature_name": "token_ids", "inputs": {"lengths": lengths, "ids": ids}}
    return http.post("/v1/models/embedder:predict", json.dumps(body).encode())


def test_token_ids_are_pooled_and_truncated_as_texts_are(http, embeddings):
    rows = [ids for ids, _ in original_tokens(TEXTS, max_length=999)]
    assert max(map(len, rows)) > MAX_LENGTH
    reply = predict_ids(http, list(map(len, rows)), [token for row in rows for token in row])
    assert_close(reply.json["outputs"], embeddings)


@pytest.mark.parametrize(
    ("lengths", "ids", "phrase"),
    [
        ([1, 1], [2, 99_999], "text 1: it has the token id 99999"),
        ([1], [-1], "token id -1"),
        ([0, 1], [2], "text 0: it has no tokens"),
        *((lengths, [2, 3], "does not add up") for lengths in ([1], [3], [-1, 3])),
    ],
)
def test_bad_token_ids(http, lengths, ids, phrase):
    reply = predict_ids(http, lengths, ids)
    assert reply.status == 400
    assert phrase in reply.error


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ({"tokenizer": None}, ["'tokenizer' is missing"]),
        ({"tokenizer": "absent.xml"}, ["a file in the model's folder"]),
        ({"tokenizer": "../other/tokenizer.xml"}, ["within the model's folder"]),
        ({"tokenizer": "tokenizer.json"}, ["OpenVINO Tokenizers"]),
        ({"max_length": None}, ["'max_length' is missing"]),
        ({"max_length": 3}, ["no room beside the 3 special tokens"]),
        ({"template": "[CLS] $A [SEP]"}, ["such as 101 $A 102"]),
        ({"pair_template": "2 $A 3"}, ["one $A and one $B"]),
        ({"embedding": {"pooling": "median"}}, ["'mean', 'cls', 'max', 'last'"]),
        ({"embedding": {"output": "pooled"}}, ["'pooled'", "'last_hidden_state'"]),
        ({"embedding": {}}, ["without 'pooling'"]),
        ({}, ["set 'embedding'"]),
    ],
)
def test_bad_settings(tmp_path, text, phrases):
    result = run("inspect", write_model(tmp_path / "model", encoder(), text))
    assert result.returncode == 1
    assert_mentions(result.stdout + result.stderr, *phrases)


@pytest.mark.parametrize(
    ("inputs", "phrase"),
    [
        ("int64[N, T] input_ids, float[N] pixels", "cannot fill input 'pixels'"),
        ("float[N, T] input_ids", "expected INT32 or INT64"),
        ("int64[N, 16] input_ids, int64[N, 16] attention_mask", "at most 16 tokens"),
        ("int64[N, 64] input_ids", "no input 'attention_mask'"),
    ],
)
def test_models_that_cannot_take_text(tmp_path, inputs, phrase):
    graph = zoo.parse(f"({inputs}) => (float[N, 1] y) {{ {MEAN_OF_IDS} }}")
    result = run("inspect", write_model(tmp_path / "model", graph))
    assert result.returncode == 1
    assert phrase in result.stdout + result.stderr


def test_a_damaged_tokenizer(tmp_path):
    weights = embedder(tmp_path / "model") / "tokenizer/tokenizer.bin"
    weights.write_bytes(weights.read_bytes()[:100])
    result = run("inspect", tmp_path / "model")
    assert result.returncode == 1
    assert_mentions(result.stdout + result.stderr, "cannot load the tokenizer", "tokenizer.xml")
