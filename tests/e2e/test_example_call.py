"""The command that is printed at start works as pasted, whatever the model takes and the server asks for."""

import json
import subprocess

import pytest
from harness import PATIENCE, text_models
from harness.certificates import Identity
from harness.models import DIGITS
from harness.program import Server, environment


def paste(server, **variables):
    env = environment(**{name: str(value) for name, value in variables.items()})
    result = subprocess.run(["bash"], input=server.example, env=env, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("write", "key", "count"),
    [
        (text_models.embedder, "data", 1),
        (text_models.reranker, "results", 2),
        (text_models.classifier, "predictions", 1),
    ],
)
def test_a_model_of_text_gets_its_own_call(tmp_path, write, key, count):
    with Server(write(tmp_path / "it's")) as server:
        assert len(paste(server)[key]) == count


def test_a_model_of_pictures_gets_one(models):
    with Server(models["float_picture"], "--image=unit") as server:
        (output,) = paste(server)["outputs"]
    assert output["data"] == pytest.approx([1] * 3 * 32 * 32)


def test_with_a_key_and_certificates(tmp_path):
    authority = Identity.make(tmp_path, signs=True)
    own, key = authority.issue(), "a-key-that-is-never-printed"
    (tmp_path / "keys").write_text(key)
    flags = *authority.issue().flags, f"--tls-client-ca={authority.certificate}", f"--api-keys-file={tmp_path}/keys"
    with Server(DIGITS, *flags) as server:
        assert key not in server.example
        reply = paste(
            server, PORTICO_API_KEY=key, PORTICO_TLS_CLIENT_CERT=own.certificate, PORTICO_TLS_CLIENT_KEY=own.key
        )
    assert reply["outputs"][0]["name"] == "probabilities"
