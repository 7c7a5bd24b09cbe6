"""Gathers the licences of what a package holds, from the records of the toolchain that built it."""

import json
import shutil
from dataclasses import dataclass
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import Any

HEADER_ONLY = {"cli11", "libboost-headers"}

NOTICE = """\
# Third-party components

Each has a folder here with its licence.

libstdcxx and libgcc are parts of GCC, under version 3 of the GNU General Public License (`COPYING3`) with version 3.1
of the GCC Runtime Library Exception (`RUNTIME.LIBRARY.EXCEPTION`). Their source is at https://gcc.gnu.org.

In the archive, the names of libraries and of their symbols have been changed by `tools/private_libraries.py` in
Portico's source. Their code is unchanged.

| Component | Version | Licence | Home |
|---|---|---|---|
"""


@dataclass
class Component:
    name: str
    version: str
    license: str
    home: str
    texts: list[Path]  # Files and folders.


def conda_records(prefix: Path) -> dict[str, Any]:
    records = (json.loads(path.read_bytes()) for path in sorted(prefix.glob("conda-meta/*.json")))
    return {record["name"]: record for record in records}


def conda_component(record: Any, prefix: Path) -> Component:
    info = Path(record["link"]["source"], "info")
    if not info.is_dir():
        raise SystemExit(f"the licence of {record['name']} was in {info}, which is gone; remove {prefix} and try again")
    texts = [*info.glob("licenses/*"), *(prefix / name for name in record["files"] if "share/licenses/" in name)]
    if not texts:
        raise SystemExit(f"{record['name']} comes with no licence text, so it cannot be packaged")
    home = json.loads((info / "about.json").read_bytes()).get("home", "")
    return Component(record["name"], record["version"], record["license"], home, texts)


def gpl_text(prefix: Path) -> Path:
    """GCC's packages hold only their exception to the GPL. The linker's holds the GPL itself."""
    linker = conda_component(conda_records(prefix)["ld_impl_linux-64"], prefix)
    (text,) = (text for text in linker.texts if text.name == "COPYING3")
    return text


def openvino_component(folder: Path) -> Component:
    (info,) = folder.glob("openvino-*.dist-info")
    home = "https://github.com/openvinotoolkit/openvino"
    return Component("openvino", PathDistribution(info).version, "Apache-2.0", home, list(info.glob("licenses/*")))


def tokenizers_component(folder: Path) -> Component:
    (info,) = folder.glob("openvino_tokenizers-*.dist-info")
    home = "https://github.com/openvinotoolkit/openvino_tokenizers"
    texts = [info / "LICENSE", info / "third-party-programs.txt"]
    return Component("openvino-tokenizers", PathDistribution(info).version, "Apache-2.0", home, texts)


def components_of(libraries: Path, tools: Path) -> list[Component]:
    """OpenVINO, what is compiled in, and the conda package of every other file in `libraries`."""
    prefix, openvino = tools / "toolchain", tools / "openvino"
    unclaimed = {f"lib/{path.name}" for path in libraries.iterdir()}
    unclaimed -= {f"lib/{path.name}" for path in openvino.glob("openvino*/lib*/*")}
    components = [openvino_component(openvino), tokenizers_component(openvino)]
    for name, record in conda_records(prefix).items():
        if name in HEADER_ONLY or not unclaimed.isdisjoint(record["files"]):
            components.append(conda_component(record, prefix))
            if "GCC-exception" in record["license"]:
                components[-1].texts.append(gpl_text(prefix))
            unclaimed.difference_update(record["files"])
    if unclaimed:
        raise SystemExit(f"no package of the toolchain holds {', '.join(sorted(unclaimed))}, so its licence is unknown")
    return components


def write_licenses(components: list[Component], folder: Path) -> None:
    """A folder for each component, and an index."""
    for component in components:
        (folder / component.name).mkdir(parents=True)
        for text in component.texts:
            copy = shutil.copytree if text.is_dir() else shutil.copyfile
            copy(text, folder / component.name / text.name)
    rows = "".join(f"| {each.name} | {each.version} | {each.license} | {each.home} |\n" for each in components)
    (folder / "README.md").write_text(NOTICE + rows)
