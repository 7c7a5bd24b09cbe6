"""Trains the example model: `./dev python examples/digits/train.py`.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak (1998),
from the UCI Machine Learning Repository, under CC BY 4.0. `seven.json` and `seven.png` hold one of its pictures.
"""

import json
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

FOLDER = Path(__file__).parent


def to_onnx(classifier: MLPClassifier) -> onnx.ModelProto:
    weights = dict(zip(["w1", "w2", "b1", "b2"], [*classifier.coefs_, *classifier.intercepts_], strict=True))
    graph = helper.make_graph(
        [
            helper.make_node("Flatten", ["pixels"], ["features"]),
            helper.make_node("Gemm", ["features", "w1", "b1"], ["sums"]),
            helper.make_node("Relu", ["sums"], ["hidden"]),
            helper.make_node("Gemm", ["hidden", "w2", "b2"], ["logits"]),
            helper.make_node("Softmax", ["logits"], ["probabilities"]),
        ],
        "digits",
        [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, ["batch", 1, 8, 8])],
        [helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, ["batch", 10])],
        [numpy_helper.from_array(values.astype(np.float32), name) for name, values in weights.items()],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def save_sample(name: str, pixels: NDArray[np.float64]) -> None:
    tensor = {"name": "pixels", "datatype": "FP32", "shape": [1, 1, 8, 8], "data": pixels.tolist()}
    (FOLDER / f"{name}.json").write_text(json.dumps({"inputs": [tensor]}) + "\n")
    Image.fromarray(np.round(pixels.reshape(8, 8) * 255).astype(np.uint8)).save(FOLDER / f"{name}.png")


def main() -> None:
    ink, digits = load_digits(return_X_y=True)
    train_pixels, test_pixels, train_digits, test_digits = train_test_split(ink / 16, digits, random_state=0)
    classifier = MLPClassifier([64], max_iter=1000, random_state=0).fit(train_pixels, train_digits)
    print(f"Accuracy on {len(test_digits)} held-out pictures: {classifier.score(test_pixels, test_digits):.1%}")
    onnx.save(to_onnx(classifier), FOLDER / "model.onnx")
    save_sample("seven", test_pixels[test_digits == 7][0])


if __name__ == "__main__":
    main()
