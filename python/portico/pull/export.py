"""Exports safetensors to ONNX, with the networks that Transformers itself defines."""

from pathlib import Path
from typing import Any

from . import progress
from .errors import PullError, first_line
from .snapshot import Settings, architecture_of

# By the end of the architecture's name: the class that loads it, and the outputs to keep.
HEADS = {
    "ForSequenceClassification": ("AutoModelForSequenceClassification", ["logits"]),
    "ForTokenClassification": ("AutoModelForTokenClassification", ["logits"]),
    "ForQuestionAnswering": ("AutoModelForQuestionAnswering", ["start_logits", "end_logits"]),
    "ForImageClassification": ("AutoModelForImageClassification", ["logits"]),
    "ForMaskedLM": ("AutoModel", ["last_hidden_state"]),
    "Model": ("AutoModel", ["last_hidden_state"]),
}
SAFELY = {"trust_remote_code": False, "local_files_only": True}


def choose_head(config: Settings) -> tuple[str, list[str]]:
    """Refuses what cannot be exported, before its weights are fetched."""
    architecture = architecture_of(config)
    head = next((head for ending, head in HEADS.items() if architecture.endswith(ending)), None)
    if "auto_map" in config:
        problem = "it comes with code of its own, which Portico never runs"
    elif "quantization_config" in config:
        problem = "its weights are quantised for PyTorch"
    elif not head or architecture.endswith("LMHeadModel") or config.get("is_encoder_decoder"):
        problem = f"Portico exports encoders and classifiers, not {architecture or 'a model of unknown architecture'}"
    else:
        return head
    raise PullError(f"{problem}; name an ONNX file of it, as in hf:ORG/NAME/FILE, or export one yourself")


def load(snapshot: Path, class_name: str) -> Any:
    import torch
    import transformers

    # A config can name an attention kernel on the hub, which is code too.
    options = {"use_safetensors": True, "attn_implementation": "eager", "dtype": torch.float32, **SAFELY}
    model, report = getattr(transformers, class_name).from_pretrained(snapshot, output_loading_info=True, **options)
    # Transformers makes up what is missing. No output of a bare encoder that is kept passes through its pooler.
    unused = ("pooler.",) if class_name == "AutoModel" else ()
    if missing := sorted(name for name in report["missing_keys"] if not name.startswith(unused)):
        raise PullError(f"its safetensors lack weights that the network needs, such as {missing[0]!r}")
    return model.eval()


def sample_inputs(snapshot: Path, model: Any) -> tuple[dict[str, Any], dict[int, str]]:
    """Two rows, and the names of the sizes to leave free."""
    import transformers
    from PIL import Image

    if model.main_input_name == "input_ids":
        tokenizer = transformers.AutoTokenizer.from_pretrained(snapshot, **SAFELY)
        texts = ["A text of several words.", "Fewer."]
        return dict(tokenizer(texts, padding=True, return_tensors="pt")), {0: "batch", 1: "sequence"}
    if model.main_input_name == "pixel_values":
        processor = transformers.AutoImageProcessor.from_pretrained(snapshot, **SAFELY)
        pixels = processor(images=[Image.new("RGB", (256, 256))] * 2, return_tensors="pt")["pixel_values"]
        return {"pixel_values": pixels}, {0: "batch"}
    raise PullError(f"Portico exports models of text and of pictures, but this one takes {model.main_input_name!r}")


def write_onnx(model: Any, inputs: dict[str, Any], free: dict[int, str], outputs: list[str], file: Path) -> None:
    import torch

    class Positional(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, tensors: list[Any]) -> list[Any]:
            result = self.model(**dict(zip(inputs, tensors, strict=True)), return_dict=True)
            return [result[name] for name in outputs]

    program = torch.onnx.export(
        Positional().eval(),
        (list(inputs.values()),),
        input_names=list(inputs),
        output_names=outputs,
        dynamic_shapes=([free] * len(inputs),),
        opset_version=18,
    )
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with this machine's paths.
    program.save(file)


def export(snapshot: Path, config: Settings, file: Path) -> dict[int, str]:
    """Returns the labels, which for timm's models only that library knows."""
    class_name, outputs = choose_head(config)
    progress.say("Exporting to ONNX")
    try:
        model = load(snapshot, class_name)
        write_onnx(model, *sample_inputs(snapshot, model), outputs, file)
        return dict(model.config.id2label or {})
    except PullError:
        raise
    except Exception as error:
        raise PullError(f"the export failed ({first_line(error)}); choose a repository with an ONNX file") from error
