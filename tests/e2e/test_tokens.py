"""The server makes the same tokens of a text as Hugging Face's library does."""

import random

import numpy as np
import pytest
from harness import MIB
from harness.clients import GrpcRaw, Status, refused
from harness.hub import need_hub
from harness.program import Server
from harness.text_models import MAX_LENGTH, echo, original_tokens, strings, tokenizer_folder

KINDS = [
    *("wordpiece", "unigram", "bpe"),
    *(
        pytest.param(name, marks=pytest.mark.full)
        for name in ("Xenova/all-MiniLM-L6-v2", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base")
    ),
]
PIECES = [
    *"     abST'.,-1\n\t\0\u00a0\u200b\ufffd\u3000▁éßςΣµ々東😀ﬁ™…가",
    *("\r\n", "hello", "world", "'s", "[SEP]", "<s>", "<mask>", "👨‍👩‍👧", "привет", "ภาษาไทย"),
]
AWKWARD = ["", " ", "\0", "e\u0301", "ΟΔΥΣΣΕΥΣ", "ภาษาไทย" * 8, "я" * 100, "я" * 101, "a" * 101 + ",b"]


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    if "/" in request.param:
        need_hub(request.param)
    return request.param


@pytest.fixture(scope="module")
def server(kind, tmp_path_factory):
    with Server(echo(tmp_path_factory.mktemp("models") / "echo", kind)) as server:
        yield server


@pytest.fixture
def check(kind, connect):
    client = connect(GrpcRaw)

    def check(texts, pairs=None):
        inputs = {"text": strings(*texts)} | ({"text_pair": strings(*pairs)} if pairs else {})
        given = client.infer("echo", inputs)
        cases = list(zip(texts * (len(pairs) // len(texts)), pairs, strict=True)) if pairs else texts
        expected = original_tokens(cases, folder=tokenizer_folder(kind))
        for case, (ids, types), *row in zip(cases, expected, given["ids"], given["types"], given["mask"], strict=True):
            assert row[2].tolist() == [1] * len(ids) + [0] * (MAX_LENGTH - len(ids)), repr(case)[:200]
            assert [row[0][: len(ids)].tolist(), row[1][: len(ids)].tolist()] == [ids, types], repr(case)[:200]

    return check


def test_awkward_texts(check):
    choose = random.Random(0)
    check(AWKWARD + ["".join(choose.choices(PIECES, k=choose.randrange(12))) for _ in range(1000)])


@pytest.mark.parametrize("texts", [[""], ["", ""], [" ", "\u200b", ""]])
def test_texts_with_no_tokens(check, texts):
    check(texts)


def test_long_texts_keep_their_start(check):
    around_the_limit = ["cat " * count + "dog" for count in range(MAX_LENGTH - 5, MAX_LENGTH)]
    # The server first reads 1,280 bytes, and these put a word, or a character, across that line.
    across_a_cut = [" " * gap + word + " cat" * 200 for gap in range(1150, 1290, 7) for word in ("a" * 120, "東京" * 9)]
    check([*around_the_limit, *across_a_cut, "a" * 50_000, " " * 50_000 + "cat", "東京" * 9000, "word " * 50_000])


def test_pairs_lose_tokens_from_the_longer_text(check):
    # The last three take the server more than one reading. The original's time grows with the product of the two.
    counts = [0, 1, 13, 14, 15, 16, 28, 29, 30, 40, 330, 331, 1300]
    check(["cat " * first for first in counts for _ in counts], ["dog " * second for _ in counts for second in counts])


def test_one_text_goes_with_every_second_one(check):
    check(["capital of france"], ["paris", "", "cat " * 50] * 100)


def test_only_the_start_of_a_huge_text_is_read(connect):
    client = connect(GrpcRaw)
    short, huge = (client.infer("echo", {"text": strings("! " * count)})["ids"] for count in (100, 16 * MIB))
    assert np.array_equal(short, huge)


@pytest.mark.parametrize("kind", ["wordpiece"], indirect=True)
def test_the_search_for_tokens_has_a_limit(connect):
    with refused(Status.TOO_LARGE, "text 1", "4 MiB"):
        connect(GrpcRaw).infer("echo", {"text": strings("cat", " " * 5 * MIB + "cat")})
