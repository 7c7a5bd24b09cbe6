"""What `./dev package` makes works away from the checkout and its toolchain."""

import json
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
from PIL import Image

pytestmark = [
    pytest.mark.skipif(BINARY.parents[1].resolve() != (ROOT / "build").resolve(), reason="only build/ is packaged"),
    pytest.mark.timeout(1800),  # Run alone, these may have the libraries to build first.
]

TOOLCHAIN = ROOT / ".dev/toolchain/bin"
COMPILER = TOOLCHAIN / "x86_64-conda-linux-gnu-gcc"
GLIBC = re.compile(r"/(ld-linux-x86-64|lib(c|dl|m|pthread|rt))\.so")


def call(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


def binaries_in(prefix):
    return [prefix / "bin/portico", *prefix.glob("lib/*.so"), *prefix.glob("lib/portico/*.so*")]


def exported_by(library):
    listing = call(TOOLCHAIN / "x86_64-conda-linux-gnu-nm", "-DUP", "--without-symbol-versions", library)
    return {name for name, kind, *_ in map(str.split, listing.splitlines()) if kind != "A"}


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


def test_it_tokenises_for_a_pulled_folder_with_no_python(prefix):
    folder, text = ROOT / "tests/models/pulled", "The CAT, sat!"
    (output,) = json.loads(call(prefix / "bin/portico", "infer", folder, text, "--json", env={}))["outputs"]
    expected = json.loads(folder.with_suffix(".json").read_text("utf-8"))[text]
    assert output["data"] == pytest.approx(expected, abs=1e-5)


def test_the_wheel_has_extras_and_pulls_with_its_environments_python(from_wheel, tmp_path):
    (metadata,) = from_wheel.glob("lib/python*/site-packages/portico-*/METADATA")
    assert 'Provides-Extra: s3\nRequires-Dist: s3fs; extra == "s3"\n' in metadata.read_text()
    command = [from_wheel / "bin/portico", "pull", "hf:org/name", "--into", tmp_path]
    assert f"{from_wheel}/bin/python3 -m pip install" in subprocess.run(command, capture_output=True, text=True).stderr


def test_it_holds_the_licences(prefix):
    folder = prefix / "share/doc/portico"
    assert (folder / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()
    for component in ("libboost-headers", "libexif", "libstdcxx", "onnxruntime-cpp", "openvino", "openvino-tokenizers"):
        assert any((folder / "third-party" / component).iterdir())
        assert f"| {component} |" in (folder / "third-party/README.md").read_text()
    for component in ("libgcc", "libstdcxx"):
        assert "Version 3, 29 June 2007" in (folder / "third-party" / component / "COPYING3").read_text()
        assert (folder / "third-party" / component / "RUNTIME.LIBRARY.EXCEPTION").exists()


def test_the_wheels_tag_and_the_manual_name_the_glibc_that_it_needs(dist, prefix):
    headers = call(TOOLCHAIN / "x86_64-conda-linux-gnu-objdump", "--private-headers", *binaries_in(prefix))
    versions = set(re.findall(r"^ +0x.* GLIBC_(\S+)$", headers, re.MULTILINE))
    needed = max(int(version.split(".")[1]) for version in versions)
    (wheel,) = dist.glob("*.whl")
    assert wheel.name.endswith(f"-manylinux_2_{needed}_x86_64.whl")
    (promised,) = re.findall(r"glibc: 2\.(\d+) or later", (ROOT / "docs/installing.md").read_text())
    assert needed <= int(promised)


@pytest.mark.parametrize("model", ["frozen.pb", "model.pdmodel", "model.tflite", "model.xml"])
def test_openvino_finds_its_readers_among_the_renamed_libraries(from_archive, model):
    arguments = ("inspect", ROOT / "tests/models/exported" / model)
    assert "FP32" in call(from_archive / "bin/portico", *arguments, env={})


def test_the_archive_is_under_100_mb_even_when_packed_in_haste(dist):
    (archive,) = dist.glob("*.tar.gz")
    assert archive.stat().st_size < 100e6


def test_nothing_in_the_archive_leads_back_to_the_checkout(from_archive):
    for path in binaries_in(from_archive):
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


@pytest.fixture(scope="module")
def host(from_wheel, from_archive, tmp_path_factory):
    """The example, linked first to libraries of its own that are named like Portico's, and whose functions all trap."""
    folder = tmp_path_factory.mktemp("host")
    originals = from_wheel / "lib/portico"
    runtime = exported_by(originals / "libstdc++.so.6") | {"_init", "_fini"}
    for name in ("z", "jpeg", "png16", "webp", "protobuf", "yaml-cpp", "onnxruntime", "openvino", "tbb"):
        (original,) = originals.glob(f"lib{name}.so.*")
        traps = "".join(f".globl {symbol}\n{symbol}: ud2\n" for symbol in exported_by(original) - runtime)
        options = ("-shared", "-nostdlib", "-Wl,-z,noexecstack", f"-Wl,-soname,{original.name}")
        call(COMPILER, *options, "-xassembler", "-", "-o", folder / original.name, input=traps)
    own = ("-Wl,--no-as-needed", *folder.iterdir(), f"-Wl,-rpath,{folder}")
    portico = (f"-I{from_archive}/include", f"-L{from_archive}/lib", f"-Wl,-rpath,{from_archive}/lib", "-lportico")
    call(COMPILER, ROOT / "examples/embed/classify.c", *own, *portico, "-pthread", "-o", folder / "classify")
    return folder / "classify"


@pytest.mark.parametrize(("engine", "picture"), [("onnxruntime", "seven.jpg"), ("openvino", "seven.png")])
def test_it_uses_none_of_its_hosts_libraries(host, tmp_path, engine, picture):
    model = shutil.copytree(DIGITS, tmp_path / "digits")
    (model / "portico.yaml").write_text(f"engine: {engine}\n{(DIGITS / 'portico.yaml').read_text()}")
    Image.open(DIGITS / "seven.png").convert("L").save(tmp_path / picture)
    assert call(host, model, tmp_path / picture, env={}).startswith("blocking: 7 (class 7)")


def test_a_host_can_find_only_the_cpp_runtime_among_its_libraries(from_archive):
    for path in [from_archive / "lib/cmake/Portico/PorticoConfig.cmake", *from_archive.glob("lib/pkgconfig/*")]:
        assert re.findall(r"-rpath,\S*?/portico([\w/]*)", path.read_text()) == ["/cxx"]
    found = {path.name for path in from_archive.glob("lib/portico/cxx/*") if path.is_file()}
    assert found == {"libgcc_s.so.1", "libstdc++.so.6"}


@pytest.mark.skipif(not shutil.which("c++"), reason="needs c++")
def test_a_cpp_program_can_dlopen_it_once_its_runtime_is_preloaded(from_archive, tmp_path):
    (tmp_path / "main.cpp").write_text("""
        #include <dlfcn.h>
        #include <iostream>
        int main(int, char** argv) { std::cout << (dlopen(argv[1], RTLD_NOW) ? "loaded" : dlerror()); }""")
    call("c++", "main.cpp", "-ldl", cwd=tmp_path)
    preload = {"LD_PRELOAD": str(from_archive / "lib/portico/cxx/libstdc++.so.6")}
    assert call(tmp_path / "a.out", from_archive / "lib/libportico.so", env=preload) == "loaded"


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
