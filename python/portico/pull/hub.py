"""A repository on the Hugging Face Hub, read through that library's cache and with its settings."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote

import huggingface_hub
from huggingface_hub import errors

from . import progress
from .destination import check_name
from .errors import PullError, causes_of, first_line

# What describes a model. None of it is code, and none is read as Portico's settings.
DESCRIPTIONS = ("*.json", "*.txt", "*.model", "README.md", "LICENSE*", "*/config.json")
LARGEST_DESCRIPTION = 64 << 20


class NotOffered(PullError):
    """The hub has answered, and has no such repository for this user."""


@dataclass(frozen=True)
class Address:
    repository: str
    revision: str | None = None
    file: str | None = None

    @staticmethod
    def parse(source: str) -> "Address":
        parts = re.fullmatch(r"hf:([^/@]+/[^/@]+)(?:@([^/]+))?(?:/(.+))?", source)
        if not parts:
            raise PullError("expected hf:ORG/NAME[@REVISION][/FILE], such as hf:Xenova/all-MiniLM-L6-v2")
        return Address(parts[1], parts[2] and unquote(parts[2]), parts[3])


def explain(error: BaseException, address: Address) -> PullError | None:
    log_in = "set HF_TOKEN or run `hf auth login`"
    match error:
        case errors.GatedRepoError():
            page = f"{huggingface_hub.constants.ENDPOINT}/{address.repository}"
            return NotOffered(f"the model is gated; ask for access at {page}, then {log_in}")
        case errors.RepositoryNotFoundError() | errors.HFValidationError():
            return NotOffered(f"the hub has no such model; check its name, or if it is private, {log_in}")
        case errors.RevisionNotFoundError():
            return PullError(f"the model has no branch, tag or commit {address.revision!r}")
        case errors.HfHubHTTPError(response=response) if response.status_code in (401, 403, 404):
            return NotOffered(f"the hub refuses it with status {response.status_code}; check its name, or {log_in}")
        case errors.HfHubHTTPError(response=response):
            return PullError(f"the hub answered with status {response.status_code}; pull again later")
        case errors.OfflineModeIsEnabled():
            return PullError("HF_HUB_OFFLINE is set, and the hub's cache lacks some of its files")
        case errors.HTTPError():
            return PullError(f"the connection to the hub failed ({first_line(error)}); check it, and pull again")
    return None


@contextmanager
def explaining_errors(address: Address) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise next(filter(None, (explain(cause, address) for cause in causes_of(error))), error) from None


class Repository:
    """One commit."""

    def __init__(self, address: Address) -> None:
        self.address = address
        with explaining_errors(address):
            where = {"repo_id": address.repository, "revision": address.revision}
            snapshot = Path(huggingface_hub.snapshot_download(**where, allow_patterns="config.json"))
        self.commit = snapshot.name
        try:
            tree = huggingface_hub.get_cached_repo_tree(address.repository, revision=self.commit)
            self.sizes: dict[str, int] = {file.path: file.size for file in tree}
        except errors.CachedRepoTreeNotFoundError:  # The hub is out of reach, and another program filled the cache.
            files = filter(Path.is_file, snapshot.rglob("*"))
            self.sizes = {str(file.relative_to(snapshot)): file.stat().st_size for file in files}

    def fetch(self, name: str) -> Path:
        """The file's place in the hub's cache."""
        if check_name(name) not in self.sizes:
            raise PullError(f"the repository has no file {name!r}")
        if self.sizes[name] > 1e6:
            progress.say(f"Fetching {progress.printable(name)}, {progress.describe_size(self.sizes[name])}")
        with explaining_errors(self.address):
            options = {"revision": self.commit, "tqdm_class": progress.bar_class(name)}
            return Path(huggingface_hub.hf_hub_download(self.address.repository, name, **options))

    def descriptions(self, home: str = "") -> list[str]:
        """The small files that describe the model in the folder `home`, which is empty or ends in a slash."""
        small = (name for name, size in self.sizes.items() if size <= LARGEST_DESCRIPTION and name.startswith(home))
        return [name for name in small if is_description(name.removeprefix(home))]

    def gather(self, names: Iterable[str], folder: Path, home: str = "") -> Path:
        """Links just these files into `folder`, so that a library which is shown it can open no other."""
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            file, link = self.fetch(name), folder / name.removeprefix(home)
            link.parent.mkdir(parents=True, exist_ok=True)
            os.symlink(file, link)
        return folder


def is_description(name: str) -> bool:
    return any(fnmatchcase(name, pattern) and name.count("/") == pattern.count("/") for pattern in DESCRIPTIONS)
