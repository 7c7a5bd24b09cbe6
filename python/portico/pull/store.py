"""A folder in S3, or in any other store that fsspec knows."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

import fsspec
from fsspec.callbacks import Callback

from .destination import check_name
from .errors import MissingPackages, PullError, first_line, means_full_disk

# Triton's form, s3://[SCHEME://]HOST:PORT/BUCKET/PATH.
WITH_ENDPOINT = re.compile(r"s3://(https?://)?([^/:]+:\d+)/(.+)")


@dataclass(frozen=True)
class Entry:
    size: int
    mark: str  # Differs whenever the contents do.
    written: float | None  # Seconds since 1970, by the store's clock.


def s3_location(url: str) -> tuple[str, dict[str, Any]]:
    options: dict[str, Any] = {"use_listings_cache": False}
    if parts := WITH_ENDPOINT.fullmatch(url):
        return f"s3://{parts[3]}", options | {"endpoint_url": (parts[1] or "http://") + parts[2]}
    if endpoint := os.environ.get("S3_ENDPOINT"):  # OVMS's and TensorFlow's.
        scheme = "" if "://" in endpoint else "http://" if os.environ.get("S3_USE_HTTPS") == "0" else "https://"
        options["endpoint_url"] = scheme + endpoint
    return url, options


def entry_of(info: dict[str, Any]) -> Entry:
    written = info.get("LastModified") or info.get("mtime")
    seconds = written.timestamp() if isinstance(written, datetime) else written
    mark = str(info.get("ETag") or info.get("etag") or written).strip('"')
    return Entry(info["size"] or 0, f"{info['size']}:{mark}", seconds if isinstance(seconds, float) else None)


@contextmanager
def explaining_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, PullError) or means_full_disk(error):
            raise
        if type(error).__name__ == "NoCredentialsError":
            remedy = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or for a public bucket FSSPEC_S3_ANON=true"
            raise PullError(f"there are no credentials for it; {remedy}") from error
        if isinstance(error, PermissionError):
            raise PullError(f"access is denied ({first_line(error)}); check the credentials") from error
        raise PullError(
            f"the store cannot be read ({first_line(error)}); check its address and the connection"
        ) from error


class Store:
    def __init__(self, url: str) -> None:
        url, options = s3_location(url) if url.startswith("s3://") else (url, {})
        try:
            fsspec.get_filesystem_class(url.partition("://")[0])
        except (ImportError, ValueError) as error:
            raise MissingPackages(f"fsspec cannot read such a URL ({first_line(error)})") from error
        with explaining_errors():
            self._files, root = fsspec.url_to_fs(url, **options)
        self._root = root.rstrip("/")

    def entries(self) -> dict[str, Entry]:
        """Its files, without the hidden ones that the server would pass over."""
        with explaining_errors():
            self._files.invalidate_cache()
            found = self._files.find(self._root, detail=True)
        # Some tools keep an empty object for each folder.
        files = {path: info for path, info in found.items() if info["type"] == "file" and not path.endswith("/")}
        if list(files) == [self._root]:
            raise PullError("it is a file; give the folder that holds it")
        inside = f"{self._root}/"
        names = {check_name(path.removeprefix(inside)): info for path, info in files.items() if path.startswith(inside)}
        folders = {str(folder) for name in names for folder in PurePosixPath(name).parents}
        return {name: entry_of(info) for name, info in names.items() if name not in folders and "/." not in f"/{name}"}

    def uploads(self) -> dict[str, datetime | None]:
        """The files that are arriving in pieces, and when each was begun, as far as the store will tell."""
        if "s3" not in self._files.protocol:
            return {}
        bucket = self._root.partition("/")[0]
        try:
            listed = self._files.list_multipart_uploads(bucket)
        except OSError:  # It takes a permission that readers often lack.
            return {}
        begun = {f"{bucket}/{each['Key']}": each.get("Initiated") for each in listed}
        inside = f"{self._root}/"
        return {path.removeprefix(inside): when for path, when in begun.items() if path.startswith(inside)}

    def fetch(self, name: str, file: Path, bar: Any) -> None:
        class Advance(Callback):  # type: ignore[misc]
            def relative_update(self, inc: int = 1) -> None:
                bar.update(inc)

        file.parent.mkdir(parents=True, exist_ok=True)
        with explaining_errors():
            self._files.get_file(f"{self._root}/{name}", str(file), callback=Advance())
