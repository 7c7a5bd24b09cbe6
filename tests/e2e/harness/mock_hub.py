"""A hub on loopback, with as much of the real one's API as its client needs, and with its faults."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from harness import PATIENCE

ROUTE = re.compile(r"(?:/api/models)?/(?P<name>[^/]+/[^/]+)/(?P<verb>revision|tree|resolve)/(?P<revision>[^/]+)/?(.*)")


def digest(contents):
    return hashlib.sha1(contents).hexdigest()


class MockHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.revisions = {}  # The commit of each model's name and revision.
        self.commits = {}  # The files of each.
        self.gated = set()  # The models that need the token "granted".
        self.drops = self.stalls = False  # What becomes of the download of an ONNX file.
        self.has_stalled, self.resume = threading.Event(), threading.Event()
        self.downloads = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.resume.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients are killed in mid-download."""

    def publish(self, name, files, revision="main"):
        files = {path: json.dumps(each).encode() if isinstance(each, dict) else each for path, each in files.items()}
        commit = digest(repr(files).encode())
        self.commits[commit] = files
        self.revisions[name, revision] = self.revisions[name, commit] = commit


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_GET(self):
        hub = self.server
        name, verb, revision, path = map(unquote, ROUTE.fullmatch(urlsplit(self.path).path).groups())
        if not (commit := hub.revisions.get((name, revision))):
            is_known = (name, "main") in hub.revisions
            return self.reply(404, X_Error_Code="RevisionNotFound" if is_known else "RepoNotFound")
        files = hub.commits[commit]
        if verb == "revision":
            return self.reply(200, json.dumps({"id": name, "sha": commit}).encode())
        if verb == "tree":
            tree = [{"type": "file", "path": at, "size": len(each), "oid": digest(each)} for at, each in files.items()]
            return self.reply(200, json.dumps(tree).encode())
        if name in hub.gated and self.headers["Authorization"] != "Bearer granted":
            return self.reply(401, X_Error_Code="GatedRepo")
        return self.send_file(path, files[path], commit)

    do_HEAD = do_GET

    def send_file(self, path, contents, commit):
        hub = self.server
        is_faulty = self.command == "GET" and path.endswith(".onnx") and (hub.drops or hub.stalls)
        if self.command == "GET":
            hub.downloads.append(path)
        sent = len(contents) // 2 if is_faulty else len(contents)
        self.reply(200, contents[:sent], Content_Length=len(contents), ETag=digest(contents), X_Repo_Commit=commit)
        if is_faulty and hub.stalls:
            hub.has_stalled.set()
            hub.resume.wait(PATIENCE)
            self.wfile.write(contents[sent:])
