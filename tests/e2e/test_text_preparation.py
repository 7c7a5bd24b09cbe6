"""A pull reads sentence-transformers' and Transformers' settings, and refuses what it would answer otherwise."""

import json
import sys

import pytest
import yaml
from harness import ROOT
from harness.hub import pulled

sys.path.append(str(ROOT / "python"))
from portico.pull import classes, embedding, text
from portico.pull.errors import PullError
from portico.pull.graph import Graph

CONFIG = {"model_type": "bert", "hidden_size": 8, "vocab_size": 99}


def repository(folder, kinds=("Transformer", "Pooling"), pooling=None, **others):
    modules = [{"type": f"sentence_transformers.models.{kind}", "path": f"1_{kind}"} for kind in kinds]
    files = {"config": CONFIG, "modules": modules, "1_Pooling/config": pooling or {"pooling_mode": "mean"}} | others
    (folder / "1_Pooling").mkdir(parents=True)
    (folder / "vocab.txt").touch()
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


def prepare(folder, inputs=("input_ids",), output="last_hidden_state"):
    return text.prepare_text(folder, folder, Graph(list(inputs), [output], set(), True, False), None)


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, "cls"),
        ({"pooling_mode_max_tokens": True}, "max"),
        ({"pooling_mode_lasttoken": True}, "last"),
        ({"pooling_mode": ["cls"]}, "cls"),
    ],
)
def test_pooling(tmp_path, pooling, expected):
    settings = embedding.embedding_settings(repository(tmp_path, pooling=pooling), "last_hidden_state")
    assert settings == {"output": "last_hidden_state", "pooling": expected, "normalize": False}


@pytest.mark.parametrize(
    ("files", "phrase"),
    [
        ({"kinds": ["Transformer", "Pooling", "Dense", "Normalize"]}, "Transformer, Pooling, Dense, Normalize"),
        ({"pooling": {"pooling_mode": "weightedmean"}}, "pools by weightedmean"),
        ({"pooling": {"pooling_mode_cls_token": True, "pooling_mode_max_tokens": True}}, "cls_token and max_tokens"),
        ({"config_sentence_transformers": {"prompts": {"q": "query: "}, "default_prompt_name": "q"}}, "a prompt"),
        ({"sentence_bert_config": {"query_length": 32}}, "'query_length'"),
        ({"modules": {"0": "Transformer"}}, "modules.json is not a JSON array"),
    ],
)
def test_what_would_change_the_vectors_is_refused(tmp_path, files, phrase):
    with pytest.raises(PullError, match=phrase):
        prepare(repository(tmp_path, **files))


def test_other_models_get_no_text_settings(tmp_path):
    assert prepare(repository(tmp_path), output="start_logits") == {}
    assert prepare(tmp_path, inputs=["input_ids", "pixel_values"]) == {}


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"architectures": ["BertModel"]}, "mean"),
        ({"architectures": ["Qwen3ForCausalLM"]}, "last"),
        ({"architectures": ["Qwen3ForCausalLM"], "is_causal": False}, "mean"),
    ],
)
def test_the_default_pooling_is_that_of_sentence_transformers(tmp_path, config, expected):
    home = repository(tmp_path, kinds=(), config=config)
    assert embedding.embedding_settings(home, "last_hidden_state")["pooling"] == expected


def test_an_old_model_names_its_settings_after_its_network(tmp_path):
    home = repository(tmp_path, sentence_roberta_config={"max_seq_length": 75})
    assert embedding.reading_settings(home) == {"max_seq_length": 75}


def test_labels_keep_their_order_and_a_line_each(tmp_path):
    config = {"id2label": {"10": "très\nbien", **{str(index): "" for index in range(1, 10)}, "0": "no"}}
    assert classes.prepare_classes(config, tmp_path) == {"labels": "labels.txt", "softmax": True}
    lines = (tmp_path / "labels.txt").read_text("utf-8").splitlines()
    assert lines == ["no", *(f"LABEL_{index}" for index in range(1, 10)), "très bien"]


@pytest.mark.parametrize(
    "config",
    [{"id2label": {"0": "LABEL_0"}}, {"num_labels": 1}, {"problem_type": "multi_label_classification"}],
)
def test_only_rival_classes_get_a_softmax(tmp_path, config):
    assert classes.prepare_classes(config, tmp_path) == {"softmax": False}


@pytest.fixture
def minilm():
    return pulled("Xenova/all-MiniLM-L6-v2")


def test_minilm_gets_the_settings_of_its_origin(minilm):
    assert yaml.safe_load((minilm / "portico.yaml").read_text())["text"] == {
        "tokenizer": "tokenizer/tokenizer.xml",
        "max_length": 256,
        "template": "101 $A 102",
        "pad_id": 0,
        "vocabulary_size": 30522,
        "embedding": {"output": "last_hidden_state", "pooling": "mean", "normalize": True},
    }
