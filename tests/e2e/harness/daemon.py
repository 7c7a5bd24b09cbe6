"""Runs another project's server for the length of a test."""

import subprocess
from contextlib import contextmanager

from harness import eventually


@contextmanager
def daemon(command, folder, is_up):
    """Enters once `is_up()`, which may raise OSError until then. The program sees none of the user's settings."""
    log = folder / f"{command[0].name}.log"

    def has_started():
        assert process.poll() is None, log.read_text()
        try:
            return is_up()
        except OSError:
            return False

    with (
        log.open("wb") as output,
        subprocess.Popen(command, cwd=folder, env={"HOME": str(folder)}, stdout=output, stderr=output) as process,
    ):
        try:
            eventually(has_started)
            yield
        finally:
            process.kill()
