"""A real MindSpore network, with a fixed batch of two, behind both of MindSpore Serving's protocols."""

import shutil
import subprocess
from contextlib import closing

import numpy as np
import pytest
from harness import ROOT
from harness.environments import interpreter
from harness.mindspore import InstancesGrpc, PositionalGrpc
from harness.mindspore_messages import outputs_of
from harness.pictures import encode, photograph, stretched
from harness.program import Server

pytestmark = pytest.mark.full

# At the network's own size, so that no difference in resizing blurs the comparison.
FILES = [encode(photograph(name).resize((8, 8)), "JPEG", subsampling=0) for name in ("chelsea", "rocket")]

CONFIG = """
import io
import numpy as np
from mindspore_serving.server import register
from PIL import Image

def decode(file):
    return np.float32(Image.open(io.BytesIO(file.tobytes()))).transpose(2, 0, 1) / 255

model = register.declare_model(model_file="classifier.mindir", model_format="MindIR")

@register.register_method(output_names=["scores"])
def classify(image):
    return register.add_stage(model, register.add_stage(decode, image, outputs_count=1), outputs_count=1)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With classifier.mindir, and what MindSpore makes of the files."""
    folder = tmp_path_factory.mktemp("mindir")
    np.save(folder / "pixels.npy", np.float32([stretched(file, 8, 8) for file in FILES]).transpose(0, 3, 1, 2) / 255)
    for script, *arguments in [
        ("export_mindspore.py", "."),
        ("run_mindir.py", "classifier.mindir", "pixels.npy", "scores.npy"),
    ]:
        subprocess.run([interpreter("mindspore"), ROOT / "tests/models" / script, *arguments], cwd=folder, check=True)
    return folder


def test_jpegs_in_a_2020_request_get_mindspores_own_result(folder):
    with (
        Server(folder / "classifier.mindir", "--image=unit", "--python", interpreter("mindspore")) as server,
        closing(PositionalGrpc(server)) as client,
    ):
        (scores,) = client.predict(images=[{"images": FILES}])
    np.testing.assert_allclose(scores, np.load(folder / "scores.npy"), atol=1e-6, strict=True)


def test_a_servable_gets_it_too(folder):
    (folder / "pets/1").mkdir(parents=True)
    shutil.copy(folder / "classifier.mindir", folder / "pets/1")
    (folder / "pets/servable_config.py").write_text(CONFIG)
    with (
        Server(folder / "pets", "--python", interpreter("mindspore")) as server,
        closing(InstancesGrpc(server)) as client,
    ):
        reply = client.predict("pets", "classify", [{"image": FILES[index]} for index in (1, 0, 1)])
    scores = [row["scores"] for row in outputs_of(reply)]
    np.testing.assert_allclose(scores, np.load(folder / "scores.npy")[[1, 0, 1]], atol=1e-6, strict=True)
