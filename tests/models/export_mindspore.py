"""Writes MindIR files into the folder that is its argument. Needs `mindspore`.

Beside each is NAME.npz, with inputs and what the network itself made of them.
"""

import sys
from pathlib import Path

import mindspore as ms
import numpy as np
from mindspore import nn, ops
from recording import PAIR, PICTURES, record


class Classifier(nn.Cell):
    def __init__(self):
        super().__init__()
        self.features = nn.SequentialCell(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Dropout(p=0.5))
        self.head = nn.Dense(4, 5)

    def construct(self, pixels):
        return self.head(self.features(pixels).mean((2, 3)))


class Pair(nn.Cell):
    def __init__(self):
        super().__init__()
        self.dense = nn.Dense(3, 2)

    def construct(self, zebra, apple):
        mixed = self.dense(zebra - 2 * apple.astype(ms.float32))
        return ops.softmax(mixed), (mixed.argmax(1), mixed.sum())


class Difference(nn.Cell):
    def construct(self, terms):
        return {"difference": terms[0] - terms[1], "rows": terms[0].shape[0], "scale": 0.5}


def export(stem, network, *examples):
    ms.export(network, *examples, file_name=str(stem), file_format="MINDIR")


def main(folder):
    ms.set_context(mode=ms.GRAPH_MODE)
    ms.set_seed(0)

    network, pixels = Classifier().set_train(False), ms.Tensor(PICTURES)
    record(folder / "classifier", {"pixels": PICTURES}, {"output_0": network(pixels).asnumpy()})
    export(folder / "classifier", network, pixels)
    export(folder / "training", Classifier().set_train(True), pixels)

    network, (zebra, apple) = Pair(), map(ms.Tensor, PAIR.values())
    scores, (best, total) = network(zebra, apple)
    outputs = {"output_0": scores.asnumpy(), "output_1_0": best.asnumpy(), "output_1_1": total.asnumpy()}
    record(folder / "pair", PAIR, outputs)
    export(folder / "pair", network, *(ms.Tensor(shape=[None, 3], dtype=tensor.dtype) for tensor in (zebra, apple)))

    terms = {"terms_0": PAIR["zebra"], "terms_1": PAIR["zebra"] ** 2}
    argument = ms.mutable(tuple(map(ms.Tensor, terms.values())))
    result = Difference()(argument)
    numbers = {"output_1": np.int64(result["rows"]), "output_2": np.float32(result["scale"])}
    record(folder / "nested", terms, {"output_0": result["difference"].asnumpy(), **numbers})
    export(folder / "nested", Difference(), argument)

    export(folder / "any_rank", nn.ReLU(), ms.Tensor(shape=None, dtype=ms.float32))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
