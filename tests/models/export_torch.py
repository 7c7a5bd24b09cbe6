"""Writes exported programs and TorchScript into the folder that is its argument. Needs `torch`.

Beside each is NAME.npz, with inputs and what the network itself made of them.
"""

import sys
from collections import OrderedDict
from pathlib import Path

import torch
from recording import PAIR, PICTURES, record
from torch import Tensor, nn
from torch.jit._script import script
from torch.jit._trace import trace


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Dropout(0.5))
        self.head = nn.Linear(4, 5)

    def forward(self, pixels):
        return self.head(self.features(pixels).mean((2, 3)))


class Pair(nn.Module):
    def __init__(self):
        super().__init__()
        self.dense = nn.Linear(3, 2)

    def forward(self, zebra, apple):
        mixed = self.dense(zebra - 2 * apple)
        return mixed.softmax(1), (mixed.argmax(1), mixed.sum())


class Nested(nn.Module):
    def forward(self, terms, factor, *, shift):
        total = (terms["left"] - terms["right"]) * factor + shift
        return {"total": total, "nothing": None, "parts": [total.nonzero(), total.shape[0]]}


class Options(nn.Module):
    def forward(self, x, words: list[str], factor: int = 2, shift: Tensor | None = None):
        tensors = OrderedDict()
        tensors["y"] = x * factor if shift is None else x * factor + shift
        return tensors, [word + "!" for word in words], x.unbind()


class Keyed(nn.Module):
    def forward(self, terms: dict[str, Tensor]):
        return {"difference": terms["left"] - terms["right"], "left": terms["left"]}


class Gaps(nn.Module):
    def forward(self, x, unused: list[Tensor] | None = None, factor: int = 2):
        extras = {"early": x}
        extras.update({"late": x})
        return extras, x * factor, x - 1


def tensors(arrays):
    return tuple(map(torch.from_numpy, arrays.values()))


def main(folder):
    torch.manual_seed(0)
    torch.set_grad_enabled(False)

    def export(name, *arguments, **options):
        torch.export.save(torch.export.export(*arguments, **options), folder / f"{name}.pt2")

    network, inputs = Classifier().eval(), {"pixels": PICTURES}
    record(folder / "classifier", inputs, {"output_0": network(*tensors(inputs))})
    export("classifier", network, tensors(inputs))
    torch.save(network.state_dict(), folder / "checkpoint.pt")
    script(network.train()).save(folder / "classifier.pt")  # Serving must turn its dropout off.
    export("training", network, tensors(inputs))
    trace(network, tensors(inputs), check_trace=False).save(folder / "training.pt")

    network, rows = Pair(), {0: torch.export.Dim("rows", max=16)}
    scores, (best, total) = network(*tensors(PAIR))
    record(folder / "pair", PAIR, {"output_0": scores, "output_1_0": best, "output_1_1": total})
    export("pair", network, tensors(PAIR), dynamic_shapes=(rows, rows))
    trace(network, tensors(PAIR)).save(folder / "pair.pt")

    inputs = {"terms_left": PAIR["zebra"], "terms_right": PAIR["zebra"] ** 2, "shift": PAIR["apple"]}
    left, right, shift = tensors(inputs)
    arguments = ({"left": left, "right": right}, 3)
    result = Nested()(*arguments, shift=shift)
    record(folder / "nested", inputs, {"total": result["total"], "parts_0": result["parts"][0], "parts_1": 3})
    export("nested", Nested(), arguments, {"shift": shift})

    for network in (Options(), Keyed(), Gaps()):
        script(network).save(folder / f"{type(network).__name__.lower()}.pt")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
