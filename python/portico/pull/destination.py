"""The folder that a pull fills. Nothing enters it but by renaming what is already whole."""

import fcntl
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from . import progress
from .errors import PullError

RECORD = ".portico-pull.json"


def check_name(name: str) -> str:
    """A remote file's name, which must stay inside any folder that it is joined to."""
    if "\0" in name or not {"", ".", ".."}.isdisjoint(name.split("/")):
        raise PullError(f"it has a file named {name!r}, which would lie outside its folder")
    return name


def flush_tree(path: Path) -> None:
    """Or a power cut could keep the rename and lose the contents."""
    for each in (path, *path.rglob("*")):
        descriptor = os.open(each, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Destination:
    def __init__(self, folder: Path, source: str, scratch: Path) -> None:
        self.folder = folder
        self.source = source
        self.scratch = scratch  # On the same file system.
        self.record = self._read_record()  # Empty before the first pull.

    def _read_record(self) -> dict[str, Any]:
        if not self.folder.exists() or not any(self.folder.iterdir()):
            return {}
        with suppress(FileNotFoundError, ValueError):
            record: dict[str, Any] = json.loads((self.folder / RECORD).read_bytes())
            if record.get("source") == self.source:
                return record
        raise PullError(f"'{self.folder}' holds something else; remove it, or choose another name with NAME=SOURCE")

    def write_record(self, folder: Path, **facts: Any) -> None:
        self.record = {"source": self.source, **facts}
        draft = self.scratch / RECORD
        draft.write_text(json.dumps(self.record, indent=2) + "\n")
        flush_tree(draft)
        draft.replace(folder / RECORD)

    def put(self, whole: Path, name: str = "") -> None:
        """Moves a file or folder of the scratch space to `name`, in place of what is there."""
        flush_tree(whole)
        target = self.folder / name
        if whole.is_dir() or target.is_dir():
            self.remove(name)
        target.parent.mkdir(parents=True, exist_ok=True)
        whole.replace(target)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            (self.folder / name).rename(self.scratch / uuid.uuid4().hex)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The file goes when its holder leaves, so whoever waited for it must check that it is still the one."""
    is_first = not path.parent.exists()
    while True:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                progress.say("Waiting for another pull to the same folder")
                fcntl.flock(file, fcntl.LOCK_EX)
            try:
                if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    continue
            except FileNotFoundError:
                continue
            try:
                yield
            finally:
                path.unlink()
                with suppress(OSError):
                    if is_first:
                        path.parent.rmdir()
            return


@contextmanager
def claim(folder: Path, source: str) -> Iterator[Destination]:
    """One process at a time. The server passes over the hidden neighbours, which a kill leaves for the next pull."""
    scratch = folder.with_name(f".{folder.name}.partial")
    with locked(folder.with_name(f".{folder.name}.lock")):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield Destination(folder, source, scratch)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
