"""Helm, and a Kubernetes API server on loopback. There are no nodes or controllers, so it judges but runs nothing."""

import http.client
import json
import secrets
import socket
import ssl
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from harness import PATIENCE
from harness.daemon import daemon
from harness.environments import programs
from harness.program import free_ports


class Cluster:
    def __init__(self, folder, port):
        self.folder, self.port = folder, port
        self.token = secrets.token_hex()
        self._certificate = folder / "apiserver.crt"
        server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(self._certificate)}
        self._kubeconfig = folder / "kubeconfig"
        config = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self._kubeconfig.write_text(json.dumps(config))

    def call(self, method, path, document=None):
        """The status and the text of the reply. A field that Kubernetes does not know is an error."""
        trust = ssl.create_default_context(cafile=self._certificate)
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        with closing(http.client.HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE, context=trust)) as link:
            link.request(method, f"{path}?fieldValidation=Strict", document and json.dumps(document), headers)
            reply = link.getresponse()
            return reply.status, reply.read().decode()

    def get(self, path):
        status, text = self.call("GET", path)
        assert status == 200, text
        return json.loads(text)

    def create(self, path, document):
        status, text = self.call("POST", path, document)
        assert status == 201, text

    def helm(self, *arguments, values):
        command = [programs("kubernetes") / "helm", *arguments, "--values=-", f"--kubeconfig={self._kubeconfig}"]
        options = {"env": {"HOME": str(self.folder)}, "capture_output": True, "text": True, "timeout": PATIENCE}
        return subprocess.run(command, input=json.dumps(values), **options)


@contextmanager
def start_cluster(folder):
    store_port, peer_port, port = free_ports(3)
    cluster = Cluster(folder, port)
    store, peer = f"http://127.0.0.1:{store_port}", f"http://127.0.0.1:{peer_port}"
    (folder / "tokens").write_text(f"{cluster.token},test,test,system:masters\n")
    key = rsa.generate_private_key(65537, 2048)
    (folder / "accounts.key").write_bytes(
        key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    etcd = [
        programs("kubernetes") / "etcd",
        f"--listen-client-urls={store}",
        f"--advertise-client-urls={store}",
        f"--listen-peer-urls={peer}",
        f"--initial-advertise-peer-urls={peer}",
        f"--initial-cluster=default={peer}",
    ]
    api_server = [
        programs("kubernetes") / "kube-apiserver",
        f"--etcd-servers={store}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--secure-port={port}",
        f"--cert-dir={folder}",
        "--token-auth-file=tokens",
        "--authorization-mode=RBAC",
        "--service-cluster-ip-range=10.0.0.0/24",
        "--service-account-issuer=test",
        "--service-account-key-file=accounts.key",
        "--service-account-signing-key-file=accounts.key",
    ]

    def store_listens():
        with socket.create_connection(("127.0.0.1", store_port)):
            return True

    with (
        daemon(etcd, folder, store_listens),
        daemon(api_server, folder, lambda: cluster.call("GET", "/readyz")[0] == 200),
    ):
        yield cluster


def mounts_of(container, root):
    """Makes each volume's folder under `root`."""
    mounts = {mount["name"]: root / mount["mountPath"].lstrip("/") for mount in container["volumeMounts"]}
    for folder in mounts.values():
        folder.mkdir(parents=True)
    return mounts


def project(folder, files):
    """Writes or changes a Secret or a ConfigMap as a kubelet does: all its files change with one swapped link."""
    hidden = Path(tempfile.mkdtemp(prefix="..", dir=folder))
    for name, content in files.items():
        (hidden / name).parent.mkdir(exist_ok=True)
        (hidden / name).write_bytes(content)
    (folder / "..data_tmp").symlink_to(hidden.name)
    (folder / "..data_tmp").replace(folder / "..data")
    for entry in hidden.iterdir():
        if not (folder / entry.name).is_symlink():
            (folder / entry.name).symlink_to(f"..data/{entry.name}")
