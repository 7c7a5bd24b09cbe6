"""Packs a build as a wheel and a relocatable archive."""

import argparse
import base64
import hashlib
import os
import shutil
import subprocess
import tarfile
import tempfile
import tomllib
import zipfile
from pathlib import Path

from tools import elf, licenses
from tools.private_libraries import make_private

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".dev"
BUILD = Path(os.environ.get("PORTICO_BUILD", ROOT / "build"))


def install(component: str, prefix: Path) -> None:
    command = ["cmake", "--install", str(BUILD), "--component", component, "--prefix", str(prefix), "--strip"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def install_licenses(prefix: Path) -> None:
    folder = prefix / "share/doc/portico"
    licenses.write_licenses(licenses.components_of(prefix / "lib/portico", TOOLS), folder / "third-party")
    shutil.copyfile(ROOT / "LICENSE", folder / "LICENSE")


def version_of(prefix: Path) -> str:
    """Asking the program also shows that it runs from where it now is."""
    return subprocess.check_output([prefix / "bin/portico", "--version"], text=True).split()[-1]


def wheel_metadata(version: str, tag: str) -> dict[str, str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = "".join(
        f"Provides-Extra: {extra}\n" + "".join(f'Requires-Dist: {each}; extra == "{extra}"\n' for each in packages)
        for extra, packages in project["optional-dependencies"].items()
    )
    return {
        "METADATA": f"Metadata-Version: 2.4\nName: {project['name']}\nVersion: {version}\n"
        f"Summary: {project['description']}\nLicense-Expression: {project['license']}\n{extras}",
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: portico\nRoot-Is-Purelib: false\nTag: {tag}\n",
    }


def write_wheel(prefix: Path, output: Path, level: int) -> Path:
    """The wheel holds no Python. It unpacks into an environment's bin, lib and share, as the archive would."""
    version = version_of(prefix)
    major, minor = elf.needed_glibc(elf.binaries_in(prefix))
    tag = f"py3-none-manylinux_{major}_{minor}_x86_64"
    data, info = f"portico-{version}.data", f"portico-{version}.dist-info"
    path = output / f"portico-{version}-{tag}.whl"
    record = []

    with zipfile.ZipFile(path, "w") as wheel:

        def add(name: str, contents: bytes, mode: int = 0o100644) -> None:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = mode << 16
            wheel.writestr(entry, contents, zipfile.ZIP_DEFLATED if level else zipfile.ZIP_STORED, level)
            digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=").decode()
            record.append(f"{name},sha256={digest},{len(contents)}\n")

        for file in sorted(filter(Path.is_file, prefix.rglob("*"))):
            name = f"scripts/{file.name}" if file.parent == prefix / "bin" else f"data/{file.relative_to(prefix)}"
            add(f"{data}/{name}", file.read_bytes(), file.stat().st_mode)
        for name, text in wheel_metadata(version, tag).items():
            add(f"{info}/{name}", text.encode())
        add(f"{info}/RECORD", "".join([*record, f"{info}/RECORD,,\n"]).encode())
    return path


def write_archive(prefix: Path, output: Path, level: int) -> Path:
    name = f"portico-{version_of(prefix)}-linux-x86_64"
    path = output / f"{name}.tar.gz"

    def for_any_user(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        mode = 0o755 if entry.mode & 0o100 else 0o644
        return entry.replace(mode=mode, uid=0, gid=0, uname="root", gname="root", deep=False)

    with tarfile.open(path, "w:gz", compresslevel=level) as archive:
        archive.add(prefix, name, filter=for_any_user)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev package", description=__doc__)
    parser.add_argument("--only", choices=["wheel", "archive"], help="make just this one")
    parser.add_argument("--output", type=Path, default=ROOT / "dist", metavar="FOLDER", help="[dist]")
    parser.add_argument("--compression", type=int, choices=range(10), default=6, metavar="0-9", help="0 for none [6]")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder)
        install("runtime", prefix)
        install_licenses(prefix)
        if options.only != "archive":
            print(write_wheel(prefix, options.output, options.compression))
        if options.only != "wheel":
            install("embedding", prefix)
            make_private(prefix, TOOLS / "package/bin/patchelf")
            print(write_archive(prefix, options.output, options.compression))


if __name__ == "__main__":
    main()
