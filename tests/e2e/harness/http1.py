"""An HTTP/1.1 client that sends exactly what it is given, and never reconnects unless told to by the server."""

import http.client
import json
from dataclasses import dataclass

from harness.messages import JSON_SIZE, rest_outputs


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        assert self.headers["Content-Type"] == "application/json"
        return json.loads(self.body.decode())

    @property
    def error(self):
        return self.json["error"]

    @property
    def outputs(self):
        assert self.status == 200, self.body
        return rest_outputs(self.body, self.headers[JSON_SIZE])


def head(method, path, headers=None):
    fields = "".join(f"{name}: {value}\r\n" for name, value in ({"Host": "portico"} | (headers or {})).items())
    return f"{method} {path} HTTP/1.1\r\n{fields}\r\n".encode()


def post(path, body, headers=None):
    return head("POST", path, {"Content-Length": len(body)} | (headers or {})) + body


def chunked(*parts):
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (*parts, b""))


class Http1:
    def __init__(self, server):
        self._server = server
        self._open()

    def _open(self):
        self.socket = self._server.connect()
        self._input = self.socket.makefile("rb")
        self._was_told_to_close = False

    def close(self):
        self._input.close()
        self.socket.close()

    def send(self, data):
        if self._was_told_to_close:
            self.close()
            self._open()
        self.socket.sendall(data)

    def read(self, *, has_body=True):
        line = self._input.readline()
        assert line.startswith(b"HTTP/1.1 "), line or "the server hung up"
        headers = http.client.parse_headers(self._input)
        size = int(headers.get("Content-Length", 0)) if has_body else 0
        body = self._input.read(size)
        assert len(body) == size
        self._was_told_to_close = headers["Connection"] == "close"
        return Reply(int(line.split()[1]), headers, body)

    def read_to_end(self):
        return self._input.read()

    def exchange(self, data):
        self.send(data)
        return self.read()

    def get(self, path, headers=None):
        return self.exchange(head("GET", path, headers))

    def post(self, path, body, headers=None):
        return self.exchange(post(path, body, headers))

    def begin_post(self, path, size, headers=None):
        """Sends the headers alone. On return, the server has accepted the request and awaits its body."""
        fields = {"Content-Length": size, "Expect": "100-continue"} | (headers or {})
        assert self.exchange(head("POST", path, fields)).status == 100
