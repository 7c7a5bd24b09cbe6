"""Compiled models are kept between runs of the program, and nothing that befalls them changes an answer."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import zoo
from harness import PATIENCE, assert_mentions
from harness.models import reference
from harness.ovms import infer, ovms, sample
from harness.program import BINARY, Server, environment, run
from numpy.testing import assert_allclose

HIT = "took a compiled model from the cache"
X = sample(2, 16)
OPENVINO = "--engine=openvino"
ONE_COPY = "--threads=1"  # A second copy, which a slow run earns, has an entry of its own.


def homeless(**variables):
    """The environment of a user who has not chosen a cache, nor a place for one."""
    chosen = ("PORTICO_COMPILE_CACHE", "XDG_CACHE_HOME", "HOME")
    return {name: value for name, value in environment().items() if name not in chosen} | variables


def entries(folder):
    return sorted(folder.rglob("*.portico*"))


def assert_right(answer, path):
    assert_allclose(np.reshape(answer, X.shape), reference(path)({"x": X})["y"], atol=1e-4)


def serve_once(path, *flags, **options):
    """Returns the log."""
    with Server(f"m={path}", OPENVINO, ONE_COPY, *flags, **options) as server:
        assert_right(infer(server, "m", x=X)["y"], path)
        return server.log


def test_a_restart_finds_the_model_by_its_contents(models, tmp_path):
    env = homeless(HOME=str(tmp_path))
    assert HIT not in serve_once(models["chain"], env=env)
    (entry,) = entries(tmp_path)
    assert entry.parent == tmp_path / ".cache/portico/compiled"

    (moved := tmp_path / "moved.onnx").write_bytes(models["chain"].read_bytes())
    assert HIT in serve_once(moved, env=env)
    assert entries(tmp_path) == [entry]


def test_new_external_weights_beside_the_same_graph_are_seen(tmp_path):
    path, flag = tmp_path / "model.onnx", f"--compile-cache={tmp_path / 'cache'}"
    graphs = set()
    for name in "chain", "chain_with_another_weight":
        (tmp_path / "weights").unlink(missing_ok=True)
        onnx.save(zoo.BUILDERS[name](), path, save_as_external_data=True, location="weights", size_threshold=0)
        graphs.add(path.read_bytes())
        assert HIT not in serve_once(path, flag)
    assert len(graphs) == 1
    assert HIT in serve_once(path, flag)


def test_fewer_cpu_features_mean_another_entry(models, tmp_path):
    serve_once(models["chain"], "--compile-cache", tmp_path)
    assert HIT not in serve_once(
        models["chain"], "--compile-cache", tmp_path, env=environment(ONEDNN_MAX_CPU_ISA="AVX2")
    )


@pytest.mark.parametrize(
    ("flags", "variables", "folder"),
    [
        ([], {"PORTICO_CACHE": "own", "HOME": "home"}, "own/compiled"),
        ([], {"PORTICO_COMPILE_CACHE": "variable", "HOME": "home"}, "variable"),
        (["--compile-cache=flag"], {"PORTICO_COMPILE_CACHE": "off"}, "flag"),
        (["--compile-cache=off"], {"PORTICO_COMPILE_CACHE": "variable", "HOME": "home"}, None),
        ([], {}, None),
    ],
)
def test_it_can_be_moved_or_turned_off(models, tmp_path, flags, variables, folder):
    serve_once(models["chain"], *flags, env=homeless(**variables), cwd=tmp_path)
    assert [entry.parent for entry in entries(tmp_path)] == ([tmp_path / folder] if folder else [])


def test_ovms_takes_its_cache_dir(models, tmp_path):
    for is_restart in False, True:
        with ovms("--model_name=m", "--model_path", models["chain"], "--cache_dir", tmp_path, ONE_COPY) as server:
            assert_right(infer(server, "m", x=X)["y"], models["chain"])
            assert (HIT in server.log) == is_restart
    assert len(entries(tmp_path)) == 1


def test_processes_that_start_together_leave_one_sound_entry(models, tmp_path):
    arguments = ["infer", models["chain"], json.dumps(X.tolist()), "--json", OPENVINO, "--compile-cache", tmp_path]
    with ThreadPoolExecutor() as pool:
        for result in pool.map(lambda _: run(*arguments, ONE_COPY), range(3)):
            assert_right(json.loads(result.stdout)["outputs"][0]["data"], models["chain"])
    assert len(entries(tmp_path)) == 1
    assert HIT in serve_once(models["chain"], "--compile-cache", tmp_path)


def test_a_folder_that_cannot_be_made_is_only_logged(models, tmp_path):
    (tmp_path / "file").touch()
    log = serve_once(models["chain"], "--compile-cache", tmp_path / "file/cache")
    assert_mentions(log, "is not cached", "file/cache", "Not a directory")


@pytest.mark.parametrize(
    ("prefix", "setup"),
    [
        ([], "ulimit -f 8"),
        (["unshare", "--map-root-user", "--mount"], 'mount -t tmpfs -o size=8k full "$0"'),
        (["unshare", "--map-root-user", "--mount"], 'mount -t tmpfs -o ro locked "$0"'),
    ],
    ids=["small files only", "full", "read-only"],
)
def test_a_disk_that_takes_no_entry_costs_nothing_else(models, tmp_path, prefix, setup):
    inside = [*prefix, "sh", "-c", f'{setup} && "$@" && test -z "$(ls -A "$0")"', tmp_path]
    if subprocess.run([*inside, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not mount a file system")
    command = [
        BINARY,
        "infer",
        models["chain"],
        json.dumps(X.tolist()),
        "--json",
        OPENVINO,
        "--compile-cache",
        tmp_path,
    ]
    reply = subprocess.check_output([*inside, *command], env=environment(), timeout=PATIENCE)
    assert_right(json.loads(reply)["outputs"][0]["data"], models["chain"])
