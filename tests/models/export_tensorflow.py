"""Writes the TensorFlow, TFLite and OpenVINO IR models under exported/. Needs `tensorflow-cpu` and `openvino`.

Both inputs have one shape, and so do both outputs, so a mix-up shows only in the values.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import openvino
import tensorflow as tf
from openvino import opset13
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

FOLDER = Path(__file__).parent / "exported"
INPUTS = {"zebra": np.float32([[1, 2, 3], [4, 5, 6]]), "apple": np.float32([[0.5, -1, 2], [-3, 0, 1]])}
SPECS = [tf.TensorSpec([None, 3], tf.float32, name) for name in INPUTS]


class Network(tf.Module):
    def __init__(self):
        self.weights = tf.Variable([[0.1, -0.2], [0.3, 0.4], [-0.5, 0.6]])

    @tf.function(input_signature=SPECS)
    def predict(self, zebra, apple):
        mixed = (zebra - 2 * apple) @ self.weights
        return {"scores": tf.nn.softmax(mixed), "margin": tf.nn.relu(apple @ self.weights) - mixed}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.float32, "number")])
    def halve(self, number):
        return {"half": number / 2}


def save_results(name, outputs):
    tensors = {"inputs": INPUTS, "outputs": outputs}
    lists = {side: {key: np.asarray(named[key]).tolist() for key in sorted(named)} for side, named in tensors.items()}
    (FOLDER / f"{name}.json").write_text(json.dumps(lists) + "\n")


def save_signatures(network, name, signatures):
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    tf.saved_model.save(network, FOLDER / name, signatures)
    (FOLDER / name / "fingerprint.pb").unlink()
    return FOLDER / name


def to_tflite(saved_model, name, signature_keys):
    converter = tf.lite.TFLiteConverter.from_saved_model(str(saved_model), signature_keys=signature_keys)
    (FOLDER / name).write_bytes(converter.convert())
    return tf.lite.Interpreter(str(FOLDER / name))


def freeze(network):
    @tf.function(input_signature=SPECS)
    def named(zebra, apple):
        return [tf.identity(value, name) for name, value in network.predict.python_function(zebra, apple).items()]

    graph = convert_variables_to_constants_v2(named.get_concrete_function()).graph.as_graph_def()
    return tf.compat.v1.graph_util.extract_sub_graph(graph, ["scores", "margin"])


def running_total():
    """Keeps state from one run to the next."""
    amount = opset13.parameter([1], np.float32, name="amount")
    total = opset13.add(opset13.read_value(np.float32([0]), "total", np.float32, [1]), amount)
    return openvino.Model([opset13.result(total)], [opset13.assign(total, "total")], [amount])


def main():
    network = Network()
    save_results("tensorflow", network.predict(**INPUTS))
    saved_model = save_signatures(network, "saved_model", {"serving_default": network.predict, "halve": network.halve})

    interpreter = to_tflite(saved_model, "model.tflite", ["serving_default"])
    save_results("tflite", interpreter.get_signature_runner()(**INPUTS))
    with tempfile.TemporaryDirectory() as both:
        tf.saved_model.save(network, both, {"halve": network.halve, "predict": network.predict})
        to_tflite(both, "two_signatures.tflite", ["halve", "predict"])

    (FOLDER / "frozen.pb").write_bytes(freeze(network).SerializeToString())
    openvino.save_model(openvino.Core().read_model(saved_model), FOLDER / "model.xml", compress_to_fp16=False)
    openvino.save_model(running_total(), FOLDER / "running_total.xml", compress_to_fp16=False)


if __name__ == "__main__":
    main()
