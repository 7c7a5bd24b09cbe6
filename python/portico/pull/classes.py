"""A classifier's labels, and whether its scores are to be ranked as probabilities."""

import re
from pathlib import Path

from .graph import Graph
from .snapshot import Settings, architecture_of

LABELS_FILE = "labels.txt"


def is_classifier(config: Settings, graph: Graph) -> bool:
    return "logits" in graph.outputs and bool(re.search("For(Sequence|Image)Classification", architecture_of(config)))


def names_of(config: Settings) -> list[str]:
    """Transformers calls a class with no name LABEL_0, LABEL_1 and so on. It has two unless it is told otherwise."""
    names = {int(index): " ".join(str(name).split()) for index, name in (config.get("id2label") or {}).items()}
    count = len(names) or config.get("num_labels") or config.get("num_classes") or 2
    return [names.get(index) or f"LABEL_{index}" for index in range(count)]


def prepare_classes(config: Settings, folder: Path) -> Settings:
    """The settings of `logits`, as Transformers' pipeline ranks them. The labels go into `folder`."""
    names, settings = names_of(config), Settings()
    if any(name != f"LABEL_{index}" for index, name in enumerate(names)):
        (folder / LABELS_FILE).write_text("".join(f"{name}\n" for name in names), "utf-8")
        settings["labels"] = LABELS_FILE
    settings["softmax"] = len(names) > 1 and config.get("problem_type") in (None, "single_label_classification")
    return settings
