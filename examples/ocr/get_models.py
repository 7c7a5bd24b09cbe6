# /// script
# requires-python = ">=3.10"
# dependencies = ["huggingface-hub", "pyyaml"]
# ///
"""Puts PP-OCR's detector and recogniser beside the portico.yaml that chains them.

    uv run examples/ocr/get_models.py
    portico infer examples/ocr page.jpg --output text

A SOURCE is a repository on Hugging Face or a folder, laid out as PaddlePaddle's ONNX exports are: inference.onnx, and
for a recogniser inference.yml. The defaults are PaddlePaddle's own, under Apache 2.0.
"""

import argparse
import os
import shutil
from pathlib import Path

import yaml

HERE = Path(__file__).parent


def file_of(source: str, name: str) -> Path:
    if Path(source).is_dir():
        return Path(source, name)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download  # It reads that setting on import.

    return Path(hf_hub_download(source, name))


def characters(recogniser: str) -> str:
    settings = yaml.safe_load(file_of(recogniser, "inference.yml").read_text(encoding="utf-8"))
    return "".join(f"{character}\n" for character in settings["PostProcess"]["character_dict"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=HERE, help="where to put the pipeline")
    parser.add_argument("--detector", metavar="SOURCE", default="PaddlePaddle/PP-OCRv6_small_det_onnx")
    parser.add_argument("--recogniser", metavar="SOURCE", default="PaddlePaddle/PP-OCRv6_small_rec_onnx")
    arguments = parser.parse_args()
    folder = arguments.folder
    folder.mkdir(parents=True, exist_ok=True)

    shutil.copyfile(file_of(arguments.detector, "inference.onnx"), folder / "detector.onnx")
    shutil.copyfile(file_of(arguments.recogniser, "inference.onnx"), folder / "recogniser.onnx")
    (folder / "characters.txt").write_text(characters(arguments.recogniser), encoding="utf-8")
    if not (folder / "portico.yaml").exists():
        shutil.copyfile(HERE / "portico.yaml", folder / "portico.yaml")
    print(f"The pipeline is ready in {folder}")


if __name__ == "__main__":
    main()
