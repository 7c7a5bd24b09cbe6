"""Failures, each told in one line."""

import errno
from collections.abc import Iterator


class PullError(Exception):
    """Its message names the cause and the remedy."""


class MissingPackages(PullError):
    """The interpreter lacks them. The server takes that for a feature that is not offered."""


def causes_of(error: BaseException | None) -> Iterator[BaseException]:
    """The error itself, then those that led to it."""
    while error is not None:
        yield error
        error = error.__cause__


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def full_disk(folder: object) -> PullError:
    return PullError(f"the disk is full; make room for '{folder}', and pull again")


def means_full_disk(error: BaseException) -> bool:
    # Libraries written in other languages give only the text.
    return any(
        getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "No space left on device" in str(cause)
        for cause in causes_of(error)
    )
