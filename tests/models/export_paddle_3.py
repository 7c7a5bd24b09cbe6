"""Writes Paddle 3 programs into the folder that is its argument. Needs `paddlepaddle` 3.

Beside each is NAME.npz, with inputs and what the network itself made of them.
"""

import sys
from pathlib import Path

import paddle
from paddle import nn
from paddle.static import InputSpec
from recording import PAIR, PICTURES, record


class Classifier(nn.Layer):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(nn.Conv2D(3, 4, 3), nn.BatchNorm2D(4), nn.ReLU(), nn.Dropout(0.5))
        self.head = nn.Linear(4, 5)

    def forward(self, pixels):
        # Paddle 3.3 cannot resize with oneDNN.
        return self.head(nn.functional.interpolate(self.features(pixels), scale_factor=2).mean((2, 3)))


class Pair(nn.Layer):
    def __init__(self):
        super().__init__()
        self.dense = nn.Linear(3, 2)

    def forward(self, zebra, apple):
        mixed = self.dense(zebra - 2 * apple.astype("float32"))
        return nn.functional.softmax(mixed), (mixed.argmax(1), mixed.sum())


def export(stem, network, inputs, rows):
    network.eval()
    results = paddle.utils.flatten(network(*map(paddle.to_tensor, inputs.values())))
    record(stem, inputs, {f"fetch_name_{index}": result.numpy() for index, result in enumerate(results)})
    specs = [InputSpec([rows, *array.shape[1:]], array.dtype, name) for name, array in inputs.items()]
    paddle.jit.save(network, str(stem), specs)


def main(folder):
    paddle.seed(0)
    export(folder / "classifier", Classifier(), {"pixels": PICTURES}, len(PICTURES))
    export(folder / "pair", Pair(), PAIR, None)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
