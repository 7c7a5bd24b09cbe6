# /// script
# requires-python = ">=3.10"
# dependencies = ["onnx", "onnxscript", "timm>=1.0", "torch>=2.9"]
# ///
"""Exports an ImageNet classifier as a folder that Portico serves.

    uv run examples/resnet/export.py
    portico infer examples/resnet cat.jpg

The weights are https://huggingface.co/timm/resnet18.a1_in1k, from PyTorch Image Models, under Apache 2.0.
"""

import argparse
import shutil
from pathlib import Path

import timm
import torch
from huggingface_hub import hf_hub_download
from timm.data import ImageNetInfo

MODEL = "timm/resnet18.a1_in1k"
SETTINGS = "outputs:\n  logits: {softmax: true}\n"


def export_network(path: Path) -> None:
    network = timm.create_model(f"hf-hub:{MODEL}", pretrained=True).eval()
    # The exporter would take a batch of one for a constant.
    pictures = torch.zeros(2, *network.pretrained_cfg["input_size"])
    torch.onnx.export(
        network,
        (pictures,),
        path,
        input_names=["pixels"],
        output_names=["logits"],
        dynamic_shapes=[{0: "batch"}],
        external_data=False,
        verbose=False,
    )


def labels() -> str:
    imagenet = ImageNetInfo("imagenet-1k")
    return "".join(f"{imagenet.index_to_description(index)}\n" for index in range(imagenet.num_classes()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent, help="where to write the model")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)

    export_network(folder / "model.onnx")
    # Portico reads from this how to resize, crop and normalise a picture.
    shutil.copyfile(hf_hub_download(MODEL, "config.json"), folder / "config.json")
    (folder / "labels.txt").write_text(labels(), encoding="utf-8")
    (folder / "portico.yaml").write_text(SETTINGS, encoding="utf-8")
    print(f"Exported {MODEL} to {folder}")


if __name__ == "__main__":
    main()
