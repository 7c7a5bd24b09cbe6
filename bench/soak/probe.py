"""Health checks. They run in a process of their own, so that the load generator's delays are not counted in them."""

import http.client
import time
from contextlib import closing

INTERVAL_SECONDS = 0.1
PATIENCE_SECONDS = 10


def check_health(host: str, port: int, seconds: float) -> list[float | None]:
    """How long each check took, or None if it failed. Each has a new connection, as a kubelet's does."""
    times: list[float | None] = []
    end = time.monotonic() + seconds
    while (started := time.monotonic()) < end:
        with closing(http.client.HTTPConnection(host, port, timeout=PATIENCE_SECONDS)) as connection:
            try:
                connection.request("GET", "/v2/health/ready")
                is_ready = connection.getresponse().status == 200
            except (OSError, http.client.HTTPException):
                is_ready = False
        times.append(time.monotonic() - started if is_ready else None)
        time.sleep(INTERVAL_SECONDS)
    return times
