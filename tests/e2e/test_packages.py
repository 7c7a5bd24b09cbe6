"""What `./dev package` makes works away from the checkout and its toolchain."""

import os
import re
import shutil
import subprocess
import venv
from contextlib import closing
from pathlib import Path

import pytest
from harness import ROOT
from harness.http1 import Http1
from harness.models import DIGITS
from harness.program import BINARY, Server

pytestmark = [
    pytest.mark.skipif(BINARY.parents[1].resolve() != (ROOT / "build").resolve(), reason="only build/ is packaged"),
    pytest.mark.timeout(1800),  # Run alone, these may have the libraries to build first.
]

TOOLCHAIN = ROOT / ".dev/toolchain/bin"
COMPILER = TOOLCHAIN / "x86_64-conda-linux-gnu-gcc"
GLIBC = re.compile(r"/(ld-linux-x86-64|lib(c|dl|m|pthread|rt))\.so")


def call(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(ROOT / "dev", "package", "--output", folder, "--compression=1")
    return folder


@pytest.fixture(scope="module")
def from_wheel(dist, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("environment")
    venv.create(prefix, symlinks=True)
    call(TOOLCHAIN / "uv", "pip", "install", "--no-index", "--no-cache", "--python", prefix, *dist.glob("*.whl"))
    return prefix


@pytest.fixture(scope="module")
def from_archive(dist, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("unpacked")
    call("tar", "-xf", *dist.glob("*.tar.gz"), "-C", prefix, "--strip-components=1")
    return prefix


@pytest.fixture(params=["from_wheel", "from_archive"])
def prefix(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("engine", ["onnxruntime", "openvino"])
def test_it_serves_with_only_its_own_libraries_and_glibc(prefix, engine):
    server = Server(DIGITS, "--engine", engine, program="portico", env={"PATH": str(prefix / "bin")}, cwd=prefix)
    with server, closing(Http1(server)) as http:
        outputs = http.post("/v2/models/digits/infer", (DIGITS / "seven.json").read_bytes()).outputs
        libraries = set(re.findall(r"/\S+\.so\S*", Path(f"/proc/{server.process.pid}/maps").read_text()))
    assert outputs["probabilities"].argmax() == 7
    assert engine in server.summary
    assert [path for path in libraries if not path.startswith(str(prefix)) and not GLIBC.search(path)] == []


def test_it_holds_the_licences(prefix):
    folder = prefix / "share/doc/portico"
    assert (folder / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()
    for component in ("libboost-headers", "libexif", "libstdcxx", "onnxruntime-cpp", "openvino"):
        assert any((folder / "third-party" / component).iterdir())
        assert f"| {component} |" in (folder / "third-party/README.md").read_text()


def test_the_archive_is_under_100_mb_even_when_packed_in_haste(dist):
    (archive,) = dist.glob("*.tar.gz")
    assert archive.stat().st_size < 100e6


def test_nothing_in_the_archive_leads_back_to_the_checkout(from_archive):
    for path in [from_archive / "bin/portico", *from_archive.glob("lib/*.so"), *from_archive.glob("lib/portico/*.so*")]:
        dynamic = call(TOOLCHAIN / "x86_64-conda-linux-gnu-readelf", "--dynamic", path)
        folders = [folder for found in re.findall(r"PATH\).*\[(.*)\]", dynamic) for folder in found.split(":")]
        assert all(folder.startswith("$ORIGIN") for folder in folders), path
    for path in [*from_archive.glob("lib/cmake/*/*"), *from_archive.glob("lib/pkgconfig/*")]:
        assert str(ROOT) not in path.read_text()


def test_the_example_builds_against_the_archive(from_archive, tmp_path):
    tools = os.environ | {"CC": str(COMPILER), "PATH": f"{TOOLCHAIN}:{os.environ['PATH']}"}
    prefix_path = f"-DCMAKE_PREFIX_PATH={from_archive}"
    call("cmake", "-S", ROOT / "examples/embed", "-B", tmp_path, "-G", "Ninja", prefix_path, env=tools)
    call("cmake", "--build", tmp_path, env=tools)
    printed = call(tmp_path / "classify", DIGITS, DIGITS / "seven.png", env={})
    assert printed.splitlines() == ["blocking: 7 (class 7)", "asynchronous: 7 (class 7)"]


@pytest.mark.skipif(not (shutil.which("c++") and shutil.which("pkg-config")), reason="needs c++ and pkg-config")
def test_the_systems_own_compiler_links_it_into_a_cpp_program(from_archive, tmp_path):
    (tmp_path / "main.cpp").write_text("""
        #include <ovms.h>
        #include <portico/portico.h>
        #include <iostream>
        int main() {
          uint32_t major, minor;
          if (!OVMS_ApiVersion(&major, &minor)) std::cout << "portico " << portico_version() << std::endl;
        }""")
    environment = os.environ | {"PKG_CONFIG_PATH": str(from_archive / "lib/pkgconfig")}
    flags = call("pkg-config", "--cflags", "--libs", "portico", "ovms", env=environment)
    call("c++", "main.cpp", *flags.split(), cwd=tmp_path)
    assert call(tmp_path / "a.out", env={}) == call(BINARY, "--version")
