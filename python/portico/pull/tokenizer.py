"""Converts a tokenizer for OpenVINO Tokenizers, into one that adds no special tokens and never truncates.

The stock conversion only approximates some steps: it folds case where Hugging Face lowers it, limits a word's bytes
rather than its characters, and has its own classes of characters. Those steps are replaced here.
"""

import itertools
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import openvino
import sentencepiece
from openvino_tokenizers import tokenizer_pipeline as steps
from openvino_tokenizers.hf_parser import TransformersTokenizerPipelineParser
from openvino_tokenizers.utils import TokenzierConversionParams
from sentencepiece.sentencepiece_model_pb2 import NormalizerSpec
from tokenizers import normalizers, pre_tokenizers

from .errors import PullError

SPACE = r"\t-\r \x{85}\x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}"
SEPARATOR = "|"  # No normalizer that acts on single characters makes or changes it.

PROBES = [
    "",
    " ",
    "Hello, World! It's 3.14 o'clock; don't e-mail me@example.com (please).",
    "  spaces   around\tand\nbetween \r\n",
    "Straße Ångström naïve İstanbul ΟΔΥΣΣΕΥΣ οδυσσευς 5 µm",
    "人々は東京で寿司を食べる。한국어 문장. Привет, мир! مرحبا بالعالم नमस्ते दुनिया",
    "ภาษาไทยเขียนติดกันโดยไม่มีการเว้นวรรคระหว่างคำในประโยคเดียวกันเลย",
    "I ❤ 🍕 and 👍🏽!",
    "long" * 40,
]


def convert_tokenizer(tokenizer: Any, path: Path) -> None:
    """Saves it at `path`, once it has given the original's ids for some awkward texts."""
    try:
        model = Parser(tokenizer).parse().get_tokenizer_ov_subgraph()
    except (openvino.exceptions.OVError, NotImplementedError) as error:
        raise PullError(f"OpenVINO Tokenizers cannot convert its tokenizer: {error}") from error
    check_ids(model, tokenizer)
    path.parent.mkdir(exist_ok=True)
    openvino.save_model(model, path, compress_to_fp16=False)


def check_ids(model: openvino.Model, tokenizer: Any) -> None:
    added = [f"a {token} b" for token in itertools.islice(tokenizer.get_added_vocab(), 1000)]
    texts = [*PROBES, *added]
    compiled = openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    given = compiled(openvino.Tensor(texts))
    for text, ids, mask in zip(texts, given["input_ids"], given["attention_mask"], strict=True):
        if ids[mask != 0].tolist() != tokenizer.encode(text, add_special_tokens=False):
            raise PullError(f"its tokenizer is not supported: once converted, it gives other ids for {text!r}")


class Pipeline(steps.TokenizerPipeline):  # type: ignore[misc]
    def merge_normalization_steps(self) -> None:
        """Merging would change their order."""


class Parser(TransformersTokenizerPipelineParser):  # type: ignore[misc]
    def __init__(self, tokenizer: Any) -> None:
        super().__init__(tokenizer, TokenzierConversionParams(add_special_tokens=False))
        self.pipeline = Pipeline()
        self.set_apart = ""  # Characters that the normalizer makes words of their own.

    def parse_normalizer_step(self, step: dict[str, Any]) -> None:
        kind = step["type"]
        if kind == "BertNormalizer":
            self.map_characters(normalizers.BertNormalizer(**{key: step[key] for key in step.keys() - {"type"}}))
        elif kind in ("Lowercase", "StripAccents"):
            self.map_characters(getattr(normalizers, kind)())
        elif kind == "Sequence":
            for inner in step["normalizers"]:
                self.parse_normalizer_step(inner)
        else:
            super().parse_normalizer_step(step)
            if kind == "Precompiled":
                self.pipeline[-1].remove_extra_whitespaces = False

    def map_characters(self, normalizer: Any) -> None:
        """Asks a normalizer that acts on single characters what it makes of each."""
        characters = every_character()
        results = normalizer.normalize_str(SEPARATOR.join(characters)).split(SEPARATOR)
        changed = {old: new for old, new in zip(characters, results, strict=True) if old != new}
        dropped = character_class(old for old, new in changed.items() if not new)
        self.set_apart += character_class(old for old, new in changed.items() if new == f" {old} ")
        replaced = [(old, new) for old, new in changed.items() if new not in ("", f" {old} ")]
        if dropped:
            self.replace(f"[{dropped}]", "")
        if replaced:
            sentencepiece.set_min_log_level(2)
            table = sentencepiece.SentencePieceNormalizer(norm_map=replaced).serialized_normalizer_spec()
            charsmap = NormalizerSpec.FromString(table).precompiled_charsmap
            self.pipeline.add_steps(steps.CharsmapStep(charsmap=charsmap, remove_extra_whitespaces=False))

    def pre_tokenization(self) -> None:
        whole = self.tokenizer_json["pre_tokenizer"] or {"type": "Sequence", "pretokenizers": []}
        parts = whole.get("pretokenizers", [whole])
        kinds = [part["type"] for part in parts]
        if kinds == ["BertPreTokenizer"]:
            self.split_as_bert()
            return
        if self.set_apart:
            self.replace(f"([{self.set_apart}])", " $1 ")
        if kinds == ["WhitespaceSplit", "Metaspace"] and parts[1]["prepend_scheme"] == "always":
            mark = parts[1]["replacement"]
            self.replace(f"[{SPACE}]+", " ")
            self.replace(rf" \z| (?={mark})", "")
            self.parse_pre_tokenization_step(parts[1])
        elif kinds == ["WhitespaceSplit"]:
            self.pipeline.add_steps(steps.RegexSplitStep(f"[{SPACE}]+"))
        else:
            super().pre_tokenization()

    def parse_pre_tokenization_step(self, step: dict[str, Any]) -> None:
        super().parse_pre_tokenization_step(step)
        if step["type"] == "Metaspace" and step.get("split"):
            # The stock split loses a mark that another follows.
            mark, split = step["replacement"], self.pipeline[-1]
            split.split_pattern, split.behaviour = f"{mark}[^{mark}]*", "isolate"

    def split_as_bert(self) -> None:
        alone = self.set_apart + bert_punctuation()
        model = self.tokenizer_json["model"]
        if model["type"] == "WordPiece":
            # A word with too many characters is unknown. So is a private-use character, which stands in for it.
            letter = f"[^{SPACE}{alone}]"
            too_many = model["max_input_chars_per_word"] + 1
            self.replace(f"(?<!{letter}){letter}{{{too_many},}}", "\U0010fffd")
        self.pipeline.add_steps(steps.RegexSplitStep(f"[{SPACE}]+"))
        self.pipeline.add_steps(steps.RegexSplitStep(f"[{alone}]", behaviour="isolate"))

    def tokenization_model(self) -> None:
        super().tokenization_model()
        if longest := self.tokenizer_json["model"].get("max_input_chars_per_word"):
            self.pipeline[-1].max_bytes_per_word = 4 * longest

    def post_tokenization(self) -> None:
        self.pipeline.add_steps(steps.PaddingStep())

    def decoding(self) -> None:
        """Nothing is decoded."""

    def replace(self, pattern: str, replacement: str) -> None:
        self.pipeline.add_steps(steps.RegexNormalizationStep(pattern, replacement))


def every_character() -> list[str]:
    codes = itertools.chain(range(0xD800), range(0xE000, sys.maxunicode + 1))
    return [chr(code) for code in codes if code != ord(SEPARATOR)]


def bert_punctuation() -> str:
    """As Hugging Face's version of Unicode has it. There is none past the first two planes."""
    text = "a".join(["", SEPARATOR, *(each for each in every_character() if each < "\U00020000"), ""])
    splitter: Any = pre_tokenizers.BertPreTokenizer()
    words = (word for word, _ in splitter.pre_tokenize_str(text))
    return character_class(sorted(word for word in words if len(word) == 1 and word != "a"))


def character_class(characters: Iterable[str]) -> str:
    """What goes between the brackets of a regular expression, for characters in ascending order."""
    ranges: list[list[int]] = []
    for code in map(ord, characters):
        if ranges and ranges[-1][1] == code - 1:
            ranges[-1][1] = code
        else:
            ranges.append([code, code])
    return "".join(rf"\x{{{first:x}}}-\x{{{last:x}}}" for first, last in ranges)
