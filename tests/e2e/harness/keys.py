"""Clients that hold an API key."""

from contextlib import closing
from types import SimpleNamespace

import grpc

from harness.http1 import Http1


def bearer(key):
    return {"authorization": f"Bearer {key}"}


def metadata(key):
    return list(bearer(key).items())


def status_of(server, path, key):
    with closing(Http1(server)) as http:
        return http.get(path, bearer(key)).status


class _AddKey(grpc.UnaryUnaryClientInterceptor, grpc.StreamStreamClientInterceptor):
    def __init__(self, key):
        self._key = key

    def intercept_unary_unary(self, continuation, details, request):
        return continuation(details._replace(metadata=[*(details.metadata or ()), *metadata(self._key)]), request)

    intercept_stream_stream = intercept_unary_unary


def give_key(client, key):
    """Makes a wire form send the key with every request."""
    inner = getattr(client, "_client", client)
    if hasattr(inner, "channel"):
        inner.channel = grpc.intercept_channel(inner.channel, _AddKey(key))
        if hasattr(inner, "stub"):
            inner.stub = type(inner.stub)(inner.channel)
    else:
        http = inner.connection
        inner.connection = SimpleNamespace(
            close=http.close, post=lambda path, body, headers=None: http.post(path, body, bearer(key) | (headers or {}))
        )
    return client
