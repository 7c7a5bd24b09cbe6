"""Writes the C API tests' models to a folder, each as NAME/1/model.onnx, a pipeline, and a config.json."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import zoo

FROM_ZOO = ["any_rank", "chain", "fixed_shape", "lookup", "overridable", "positives", "scalar", "sum_and_difference"]
MODELS = {
    **{name: zoo.BUILDERS[name]() for name in FROM_ZOO + [f"identity_{name}" for name in zoo.TYPES]},
    **{
        f"plus_{k}": zoo.parse("(float[N, 2] x) => (float[N, 2] y) { y = Add(x, k) }", k=np.float32(k))
        for k in (1, 2, 3)
    },
    "same_picture": zoo.parse("(uint8[N, 8, 8, 1] x) => (uint8[N, 8, 8, 1] y) { y = Identity(x) }"),
}

folder = Path(sys.argv[1])
for name, model in MODELS.items():
    (folder / name / "1").mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / name / "1" / "model.onnx")
(folder / "best_two").mkdir(exist_ok=True)
(folder / "best_two/portico.yaml").write_text("""pipeline:
  inputs: [x]
  steps:
    best: {builtin: top_k, inputs: x, options: {k: 2}}
  outputs: {y: best.scores}
""")
listed = [{"config": {"name": name, "base_path": str(folder / name)}} for name in ("plus_1", "sum_and_difference")]
(folder / "config.json").write_text(json.dumps({"model_config_list": listed}))
