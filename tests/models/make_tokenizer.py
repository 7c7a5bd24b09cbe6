"""Takes a kind of tokenizer to train, or a hub's name, and a folder for it and for what a pull makes of it."""

import json
import sys
from pathlib import Path

sys.modules["openvino_telemetry"] = None

from portico.pull.graph import Graph  # noqa: E402
from portico.pull.text import prepare_text  # noqa: E402
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers  # noqa: E402
from transformers import AutoTokenizer, PreTrainedTokenizerFast  # noqa: E402

WORDS = (
    "the a cat dog sat on mat ran good bad film food is was not very hello world word query paris capital of france "
    "straße οδυσσευς привет мир 東 京 々 ภาษาไทย 😀"
)
LETTERS = "".join(map(chr, [*range(33, 127), *range(0x3B1, 0x3CA), *range(0x430, 0x450), *range(0xE01, 0xE45)]))
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]


def pieces():
    letters = sorted(set(LETTERS + WORDS) - {" "})
    return list(dict.fromkeys([*WORDS.split(), *letters])), letters


def wordpiece():
    words, letters = pieces()
    vocabulary = {token: index for index, token in enumerate([*SPECIAL, *words, *(f"##{each}" for each in letters)])}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer, "[CLS] $A [SEP] $B:1 [SEP]:1"


def unigram():
    words, _ = pieces()
    tokens = [*SPECIAL, "▁", *words, *(f"▁{word}" for word in words)]
    tokenizer = Tokenizer(models.Unigram([(token, -3 - index**0.5 / 7) for index, token in enumerate(tokens)], 1))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    return tokenizer, "[CLS] $A [SEP] [SEP] $B [SEP]"


def bpe():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=400, special_tokens=SPECIAL, initial_alphabet=alphabet)
    tokenizer.train_from_iterator([WORDS], trainer)
    return tokenizer, "[CLS] $A [SEP] [SEP] $B [SEP]"


def build(kind):
    tokenizer, pair = {"wordpiece": wordpiece, "unigram": unigram, "bpe": bpe}[kind]()
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", pair, [("[CLS]", 2), ("[SEP]", 3)])
    inputs = ["input_ids", "token_type_ids", "attention_mask"]
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]", model_input_names=inputs)


def make(name, folder):
    tokenizer = AutoTokenizer.from_pretrained(name) if "/" in name else build(name)
    tokenizer.save_pretrained(folder)
    config = {"architectures": ["BertForSequenceClassification"], "vocab_size": len(tokenizer)}
    (folder / "config.json").write_text(json.dumps(config))
    graph = Graph(["input_ids"], ["logits"], set(), takes_rows=True, is_dynamically_quantized=False)
    (folder / "text.json").write_text(json.dumps(prepare_text(folder, folder, graph, None)["text"]))


if __name__ == "__main__":
    make(sys.argv[1], Path(sys.argv[2]))
