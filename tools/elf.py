"""Reads programs and shared libraries, with the toolchain's binutils."""

import re
import subprocess
from pathlib import Path


def binaries_in(prefix: Path) -> list[Path]:
    paths = [*prefix.glob("bin/*"), *prefix.glob("lib/*.so*"), *prefix.glob("lib/portico/*.so*")]
    return sorted(path for path in paths if not path.is_symlink())


def read(tool: str, *arguments: str | Path) -> str:
    return subprocess.check_output([f"x86_64-conda-linux-gnu-{tool}", *arguments], text=True)


def needed_libraries(path: Path) -> set[str]:
    return set(re.findall(r"\(NEEDED\).*\[(.*)\]", read("readelf", "--dynamic", path)))


def exported_symbols(path: Path) -> set[str]:
    """Without the absolute ones, which are the names of symbol versions."""
    listing = read("nm", "--dynamic", "--defined-only", "--without-symbol-versions", "--portability", path)
    return {name for name, kind, *_ in map(str.split, listing.splitlines()) if kind != "A"}


def needed_glibc(paths: list[Path]) -> tuple[int, int]:
    versions = re.findall(r"Name: GLIBC_(\d+)\.(\d+)\S* +Flags", read("readelf", "--version-info", *paths))
    return max((int(major), int(minor)) for major, minor in versions)
