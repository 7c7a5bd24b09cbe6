"""A repository on the Hugging Face Hub, read through that library's cache and with its settings."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote

import httpx2
from huggingface_hub import constants, errors, get_cached_repo_tree, hf_hub_download, snapshot_download

from . import progress
from .destination import check_name
from .errors import PullError, causes_of, first_line, full_disk, means_full_disk

LARGEST_SMALL_FILE = 64 << 20


class NoSuchModel(PullError):
    """The hub has answered so. It says the same of a private one."""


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
            page = f"{constants.ENDPOINT}/{address.repository}"
            return PullError(f"the model is gated; ask for access at {page}, then {log_in}")
        case errors.RepositoryNotFoundError() | errors.HFValidationError():
            return NoSuchModel(f"the hub has no such model; check its name, or if it is private, {log_in}")
        case errors.RevisionNotFoundError():
            return PullError(f"the model has no branch, tag or commit {address.revision!r}")
        case errors.HfHubHTTPError(response=response) if response.status_code in (401, 403, 404):
            return PullError(f"the hub refuses it with status {response.status_code}; check its name, or {log_in}")
        case errors.HfHubHTTPError(response=response):
            return PullError(f"the hub answered with status {response.status_code}; pull again later")
        case errors.OfflineModeIsEnabled():
            return PullError("HF_HUB_OFFLINE is set, and the hub's cache lacks some of its files")
        case httpx2.HTTPError():
            return PullError(f"the connection to the hub failed ({first_line(error)}); check it, and pull again")
    return None


@contextmanager
def explaining_errors(address: Address) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if means_full_disk(error):
            raise full_disk(constants.HF_HUB_CACHE) from None
        for cause in causes_of(error):
            if explained := explain(cause, address):
                raise explained from error
        if isinstance(error, OSError) and error.filename:
            raise
        # Large files come by way of a library that has no types of error.
        raise PullError(f"the download failed ({first_line(error)}); check the connection, and pull again") from error


class Repository:
    """One commit."""

    def __init__(self, address: Address) -> None:
        self.address = address
        with explaining_errors(address):
            # This also caches the list of files, which a later pull needs if it is offline.
            found = snapshot_download(address.repository, revision=address.revision, allow_patterns="config.json")
        snapshot = Path(found)
        self.commit = snapshot.name
        self.is_fully_listed = True
        try:
            tree = get_cached_repo_tree(address.repository, revision=self.commit)
            self.sizes: dict[str, int] = {file.path: file.size for file in tree}
        except errors.CachedRepoTreeNotFoundError:  # Another program filled the cache, perhaps only in part.
            if not constants.HF_HUB_OFFLINE:
                raise PullError("the hub does not list its files; to take its cache's, set HF_HUB_OFFLINE=1") from None
            self.is_fully_listed = False
            files = filter(Path.is_file, snapshot.rglob("*"))
            self.sizes = {str(file.relative_to(snapshot)): file.stat().st_size for file in files}

    def fetch(self, name: str) -> Path:
        """The file's place in the hub's cache."""
        if check_name(name) not in self.sizes:
            raise PullError(f"the repository has no file {name!r}")
        if self.sizes[name] > 1e6:
            progress.say(f"Fetching {progress.printable(name)}, {progress.describe_size(self.sizes[name])}")
        with explaining_errors(self.address):
            bar = progress.bar_class(name)
            return Path(hf_hub_download(self.address.repository, name, revision=self.commit, tqdm_class=bar))

    def small_files(self, patterns: Collection[str], home: str = "") -> list[str]:
        """Those that match within the folder `home`, which is empty or ends in a slash."""
        small = (name for name, size in self.sizes.items() if size <= LARGEST_SMALL_FILE and name.startswith(home))
        return [name for name in small if matches(name.removeprefix(home), patterns)]

    def gather(self, names: Iterable[str], folder: Path, home: str = "") -> Path:
        """Links just these files into `folder`, so that a library which is shown it can open no other."""
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            file, link = self.fetch(name), folder / name.removeprefix(home)
            link.parent.mkdir(parents=True, exist_ok=True)
            os.symlink(file, link)
        return folder


def matches(name: str, patterns: Collection[str]) -> bool:
    return any(fnmatchcase(name, pattern) and name.count("/") == pattern.count("/") for pattern in patterns)
