"""Fixtures. The clients talk to `server`, which a file or class may override with one of its own."""

import os
from contextlib import ExitStack, closing

import pytest

pytest.register_assert_rewrite("harness")

from harness.clients import CLIENTS, GrpcRaw  # noqa: E402
from harness.http1 import Http1  # noqa: E402
from harness.http2 import Http2  # noqa: E402
from harness.models import DIGITS, Models  # noqa: E402
from harness.program import Server  # noqa: E402
from harness.tensors import DTYPES  # noqa: E402

SHARED_MODELS = [
    *(f"identity_{datatype}" for datatype in DTYPES),
    *("any_rank", "broadcast", "count", "external_weights", "fixed_shape", "lookup", "optional", "overridable"),
    *("parse_numbers", "positives", "ramp", "rescale_by_maximum", "reshape", "scalar", "sum_and_difference", "tiny"),
]


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests that need large installs")


def pytest_configure():
    os.environ["PORTICO_COMPILE_CACHE"] = "off"  # For programs that are not given the harness's environment.


def pytest_runtest_setup(item):
    if item.get_closest_marker("full") and not item.config.getoption("full"):
        pytest.skip("needs a large install; run ./dev test --full")


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    return Models(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def shared_server(models):
    with Server(DIGITS, *models.paths(*SHARED_MODELS)) as server:
        yield server


@pytest.fixture
def server(shared_server):
    yield shared_server
    assert shared_server.process.poll() is None, shared_server.log


@pytest.fixture
def connect(server):
    """`connect(Kind, ...)` opens a client or a connection, which is closed before the server stops."""
    with ExitStack() as stack:
        yield lambda kind, **options: stack.enter_context(closing(kind(server, **options)))


@pytest.fixture(params=CLIENTS)
def client(request, connect):
    return connect(CLIENTS[request.param])


@pytest.fixture
def http(connect):
    return connect(Http1)


@pytest.fixture
def http2(connect):
    return connect(Http2)


@pytest.fixture
def channel(connect):
    return connect(GrpcRaw).channel


@pytest.fixture
def stub(connect):
    return connect(GrpcRaw).stub
