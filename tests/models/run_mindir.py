"""Usage: NET.mindir PIXELS.npy RESULT.npy. Runs the file in MindSpore itself, with no server."""

import sys

import mindspore as ms
import numpy as np

if __name__ == "__main__":
    network, pixels, result = sys.argv[1:]
    ms.set_context(mode=ms.GRAPH_MODE)
    np.save(result, ms.nn.GraphCell(ms.load(network))(ms.Tensor(np.load(pixels))).asnumpy())
