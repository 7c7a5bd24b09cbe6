"""Pictures as files, and what Pillow makes of them."""

import io
import json
import subprocess

import numpy as np
from PIL import Image
from skimage import data


def photograph(name="chelsea"):
    return Image.fromarray(getattr(data, name)())


def encode(picture, format="PNG", **options):
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def files(*contents):
    return np.array(contents, object)


def stretched(file, width, height):
    """As [height, width, 3]."""
    return np.asarray(Image.open(io.BytesIO(file)).convert("RGB").resize((width, height), Image.Resampling.BILINEAR))


def assert_within_2_levels(got, expected):
    assert got.shape == np.shape(expected)
    assert np.abs(np.float64(got) - expected).max() <= 2


def curl(url, *arguments):
    """The status and the JSON reply."""
    command = ["curl", "--silent", "--noproxy", "*", "--write-out", "\n%{http_code}", url, *map(str, arguments)]
    body, _, status = subprocess.run(command, capture_output=True, check=True).stdout.rpartition(b"\n")
    return int(status), json.loads(body)
