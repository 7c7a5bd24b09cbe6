"""Keeps a copy of a remote folder. It changes a part at a time, so that a running server sees whole versions only."""

import shutil
import time
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from posixpath import basename, dirname

from . import progress
from .destination import Destination
from .errors import PullError
from .store import Entry, Store

# Seconds for which a part must stay the same before its upload is taken to be over.
QUIET = 5
# Seconds after which a file needs no watching, even if the store's clock is somewhat off.
LONG_AGO = 120
# Seconds after which an unfinished upload counts as abandoned.
LONGEST_UPLOAD = 3600
# Looks at a folder that keeps changing, before a first pull gives up.
MOST_LOOKS = 12

Marks = dict[str, str]


def split_into_parts(marks: Marks, names: Iterable[str]) -> dict[str, Marks]:
    """A part is a version's folder, a model's folder that has no versions, or a file outside both.

    `names` are the files that decide the layout. The part "" is the whole folder.
    """
    paths = [name.split("/") for name in names]
    above_versions = {"/".join(path[:depth]) for path in paths for depth in range(depth_of_version(path))}
    if all(len(path) > 1 for path in paths):
        above_versions.add("")
    parts: dict[str, Marks] = defaultdict(dict)
    for name, mark in marks.items():
        path = name.split("/")
        prefixes = ("/".join(path[:depth]) for depth in range(len(path)))
        parts[next((prefix for prefix in prefixes if prefix not in above_versions), name)][name] = mark
    return dict(parts)


def depth_of_version(path: list[str]) -> int:
    """The number of folders down to the first numbered one, or 0."""
    return next((depth for depth, folder in enumerate(path[:-1], 1) if folder.isdecimal()), 0)


def marks_of(entries: dict[str, Entry]) -> Marks:
    return {name: entry.mark for name, entry in entries.items()}


class Update:
    """What one look at the store shows to be different."""

    def __init__(self, store: Store, destination: Destination) -> None:
        self.store, self.destination = store, destination
        self.draft = destination.scratch / "draft"
        self.entries = store.entries()
        self.seen_at = time.monotonic()
        if not self.entries:
            raise PullError("there are no files there; check the bucket and the path")
        recorded: Marks = destination.record.get("files", {})
        self.held = {name: mark for name, mark in recorded.items() if (destination.folder / name).is_file()}
        self.wanted, self.old = self.split(marks_of(self.entries)), self.split(self.held)
        self.changed = {part for part in self.wanted | self.old if self.wanted.get(part) != self.old.get(part)}

    def split(self, marks: Marks) -> dict[str, Marks]:
        return split_into_parts(marks, [*self.entries, *self.held])

    def names(self) -> list[str]:
        return [name for part in sorted(self.changed) for name in self.wanted.get(part, {})]

    def fetch(self) -> None:
        shutil.rmtree(self.draft, ignore_errors=True)
        kept = {name for name in self.names() if self.held.get(name) == self.entries[name].mark}
        size = sum(self.entries[name].size for name in self.names() if name not in kept)
        progress.say(f"Pulling {self.destination.source}: {progress.describe_size(size)}")
        with progress.bar_class(self.destination.source)(total=size) as bar:
            for name in self.names():
                if name in kept:
                    (self.draft / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(self.destination.folder / name, self.draft / name)
                else:
                    self.store.fetch(name, self.draft / name, bar)

    def unsettled_parts(self) -> set[str]:
        times = (self.entries[name].written for name in self.names())
        if not all(written and written < time.time() - LONG_AGO for written in times):
            time.sleep(max(0, self.seen_at + QUIET - time.monotonic()))
        # In this order, so that an upload which ends meanwhile shows in one or the other.
        arriving = {name: "" for name, begun in self.store.uploads().items() if self.is_under_way(name, begun)}
        before, after = marks_of(self.entries), marks_of(self.store.entries())
        now = self.split(after | arriving)
        # A version would give other answers without the settings and labels that are arriving beside its folder.
        busy_folders = {dirname(name) for name in before | after if before.get(name) != after.get(name)}
        waiting = {part for part in self.wanted if basename(part).isdecimal() and dirname(part) in busy_folders}
        return {part for part in self.changed if part in waiting or now.get(part) != self.wanted.get(part)}

    def is_under_way(self, name: str, begun: datetime | None) -> bool:
        """A store also lists the uploads that were abandoned."""
        if not begun:
            return name not in self.entries
        written = self.entries[name].written if name in self.entries else None
        return begun.timestamp() >= max(written or 0, time.time() - LONGEST_UPLOAD)

    def leave_out(self, part: str) -> None:
        shutil.rmtree(self.draft / part, ignore_errors=True)
        (self.draft / part).unlink(missing_ok=True)
        remove_empty_parents(self.draft, part)  # Or the server would report a model with no versions.

    def apply(self, parts: set[str]) -> None:
        destination = self.destination
        files = {name: mark for part, marks in self.old.items() if part not in parts for name, mark in marks.items()}
        updated = files | {name: mark for part in parts for name, mark in self.wanted.get(part, {}).items()}
        if not destination.record or "" in parts:
            destination.write_record(self.draft, files=updated)
            destination.put(self.draft)
            return
        destination.write_record(destination.folder, files=files | self.marked_stale(parts))
        # Settings come before the versions that need them, and a version's successor before it goes.
        for part in sorted(parts & self.wanted.keys(), key=lambda part: (self.draft / part).is_dir()):
            destination.put(self.draft / part, part)
        for part in parts - self.wanted.keys():
            destination.remove(part)
            remove_empty_parents(destination.folder, part)
        destination.write_record(destination.folder, files=updated)

    def marked_stale(self, parts: set[str]) -> Marks:
        """Should this process be killed, the next one fetches or removes all of these."""
        return {name: "" for part in parts for name in self.wanted.get(part, {}) | self.old.get(part, {})}


def remove_empty_parents(folder: Path, name: str) -> None:
    for parent in (folder / parent for parent in Path(name).parents[:-1]):
        if parent.is_dir() and not any(parent.iterdir()):
            parent.rmdir()


def pull_tree(destination: Destination) -> None:
    store = Store(destination.source)
    for _ in range(MOST_LOOKS):
        update = Update(store, destination)
        if not update.changed:
            return
        update.fetch()
        unsettled = update.unsettled_parts()
        for part in sorted(unsettled):
            progress.say(f"Leaving out {progress.printable(part or destination.source)}, which is still changing")
            update.leave_out(part)
        if settled := update.changed - unsettled:
            update.apply(settled)
        if destination.record:
            return
    raise PullError("its files keep changing; pull again when the upload is over")
