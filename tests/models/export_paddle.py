"""Writes the Paddle model under exported/. Needs `paddlepaddle` 2.6.

Both inputs have one shape, and so do both outputs, so a mix-up shows only in the values.
"""

import json
from pathlib import Path

import numpy as np
import paddle
from paddle import static

FOLDER = Path(__file__).parent / "exported"
INPUTS = {"zebra": np.float32([[1, 2, 3], [4, 5, 6]]), "apple": np.float32([[0.5, -1, 2], [-3, 0, 1]])}


def main():
    paddle.enable_static()
    paddle.seed(0)
    zebra, apple = (static.data(name, [None, 3]) for name in INPUTS)
    mixed = paddle.nn.Linear(3, 2)(zebra - 2 * apple)
    outputs = [paddle.nn.functional.softmax(mixed), paddle.nn.Linear(3, 2)(apple) - mixed]

    executor = static.Executor(paddle.CPUPlace())
    executor.run(static.default_startup_program())
    static.save_inference_model(str(FOLDER / "model"), [zebra, apple], outputs, executor)

    program, _, fetched = static.load_inference_model(str(FOLDER / "model"), executor)
    for operator in program.global_block().ops:
        operator.desc.remove_attr("op_callstack")  # It records the exporting machine's paths.
    (FOLDER / "model.pdmodel").write_bytes(program.desc.serialize_to_string())

    results = executor.run(program, feed=INPUTS, fetch_list=fetched)
    lists = {
        "inputs": {name: values.tolist() for name, values in INPUTS.items()},
        "outputs": {output.name: values.tolist() for output, values in zip(fetched, results, strict=True)},
    }
    (FOLDER / "paddle.json").write_text(json.dumps(lists) + "\n")


if __name__ == "__main__":
    main()
