"""Renames the libraries in lib/portico and their symbols, so that a program that embeds Portico can have its own.

The dynamic linker loads one library of each name, and gives every user of a symbol the first definition that it finds.
So either name alone would still let Portico run on the program's libjpeg, or the program on Portico's.
"""

import subprocess
import tempfile
from pathlib import Path

from tools import elf

# A process must have just one of each of these.
SHARED = ("libstdc++.so", "libgcc_s.so", "libtcmalloc_minimal.so")


def private_name(library: str) -> str:
    return f"libportico-{library.removeprefix('lib')}"


def make_private(prefix: Path, patchelf: Path) -> None:
    folder = prefix / "lib/portico"
    shared = [path for path in folder.iterdir() if path.name.startswith(SHARED)]
    needs = {path: elf.needed_libraries(path) for path in elf.binaries_in(prefix) if path not in shared}
    bundled = {path for path in needs if path.parent == folder}
    linked = {folder / name for names in needs.values() for name in names} & bundled

    # The others are plugins, which OpenVINO and TBB find by their files' names and enter through C functions.
    symbols = {name for path in bundled for name in elf.exported_symbols(path) if path in linked or name[:2] == "_Z"}
    symbols.difference_update(*map(elf.exported_symbols, shared))

    with tempfile.NamedTemporaryFile("w") as renamings:
        renamings.writelines(f"{name} {name}.portico\n" for name in sorted(symbols))
        renamings.flush()
        for path, names in needs.items():
            edits = ["--set-soname", private_name(path.name)] if path in bundled else []
            for name in sorted(name for name in names if folder / name in linked):
                edits += ["--replace-needed", name, private_name(name)]
            subprocess.run([patchelf, *edits, "--rename-dynamic-symbols", renamings.name, path], check=True)
    for path in linked:
        path.rename(folder / private_name(path.name))
