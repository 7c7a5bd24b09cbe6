"""What the end-to-end tests share: the program, clients for each protocol, and tensors."""

import time
from pathlib import Path

ROOT = Path(__file__).parents[3]
KIB, MIB = 1 << 10, 1 << 20

# Seconds until a wait is called a hang. No passing test waits this long.
PATIENCE = 60


def eventually(condition):
    """Asks until the answer is true. For what the server does without telling anyone, such as noticing a hang-up."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)
    return result


def assert_mentions(text, *phrases):
    missing = [phrase for phrase in phrases if phrase not in text]
    assert not missing, f"{missing} not in {text!r}"
