"""The Helm chart and the KServe runtime. No pod runs here, so their containers' arguments are run as a process."""

import json
import re
import shutil
import ssl
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import PurePath

import numpy as np
import pytest
import yaml
from harness import PATIENCE, ROOT, assert_mentions, eventually
from harness.certificates import Identity, OverTls
from harness.clients import GrpcRaw, RestJson
from harness.http1 import Http1
from harness.kubernetes import mounts_of, project, start_cluster
from harness.messages import json_request
from harness.models import DIGITS
from harness.program import Server, free_ports, run
from harness.tfserving import RestRows

CHART = ROOT / "deploy/helm/portico"
RUNTIME = yaml.safe_load((ROOT / "deploy/kserve/serving-runtime.yaml").read_text())
PIXELS = {
    "pixels": np.float32(json.loads((DIGITS / "seven.json").read_text())["inputs"][0]["data"]).reshape(1, 1, 8, 8)
}
INFER = "/v2/models/digits/infer"

LEAST = {"image": {"repository": "portico"}, "models": {"volume": {"persistentVolumeClaim": {"claimName": "models"}}}}
MOST = {
    "image": {"repository": "example.com/portico", "tag": "1.10"},
    "imagePullSecrets": [{"name": "pull"}],
    "models": {"volume": {"configMap": {"name": "models"}}, "sources": ["digits=/models/digits"]},
    "args": ["--max-queue", "64"],
    "env": [{"name": "PORTICO_LOG_FORMAT", "value": "json"}, {"name": "HOME", "value": "/tmp/home"}],
    "autoscaling": {"enabled": True},
    "disruptionBudget": {"maxUnavailable": "25%"},
    "drain": {"delaySeconds": 100, "timeoutSeconds": 200},
    "tls": {"secret": "123", "clientCaSecret": "clients"},
    "apiKeys": {"secret": "keys"},
    "service": {"type": "LoadBalancer", "port": 443, "annotations": {"a": "b: c"}},
    "serviceAccountName": "default",
    "podAnnotations": {"prometheus.io/scrape": "false"},
    "podLabels": {"team": "a"},
    "nodeSelector": {"pool": "models"},
    "tolerations": [{"operator": "Exists"}],
    "affinity": {"podAntiAffinity": {}},
}
NO_VOLUME = {"image": {"repository": "portico"}, "models": {"sources": ["hf:Xenova/all-MiniLM-L6-v2"]}}


class Container(Server):
    """Runs a container's arguments with `root` for its file system, and free ports of loopback for its own."""

    def __init__(self, spec, root):
        self._spec, self._ports = spec, {}
        text = re.sub(r"(?m)(^|=)/", rf"\1{root}/", "\n".join(spec["args"]))
        for declared, port in zip(spec["ports"], free_ports(len(spec["ports"])), strict=True):
            self._ports |= dict.fromkeys(declared.values(), port)
            text = re.sub(rf"(?m)={declared['containerPort']}$", f"={port}", text)
        command, *arguments = text.splitlines()
        super().__init__(*arguments, command=command, ports=())

    def probe(self, kind):
        target = self._spec[kind]["httpGet"]
        with closing(HTTPConnection(self.host, self._ports[target["port"]], timeout=PATIENCE)) as connection:
            connection.request("GET", target["path"])
            return connection.getresponse().status

    @contextmanager
    def draining(self):
        assert self.probe("readinessProbe") == 200
        self.ask_to_stop()
        eventually(lambda: self.probe("readinessProbe") == 503)
        yield
        self.kill()


def test_the_chart_and_the_runtime_name_this_version():
    version = run("--version").stdout.split()[-1]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version
    assert RUNTIME["spec"]["containers"][0]["image"].endswith(f":{version}")


@pytest.mark.parametrize("place", ["", "0001", "digits/1"], ids=["file", "versions", "repository"])
def test_the_runtime_serves_kserves_folder_under_the_services_name(tmp_path, place):
    (container,) = json.loads(json.dumps(RUNTIME["spec"]["containers"]).replace("{{.Name}}", "my-digits"))
    assert (container["name"], container["ports"][0]["containerPort"]) == ("kserve-container", 8080)
    (tmp_path / "mnt/models" / place).mkdir(parents=True)
    shutil.copy(DIGITS / "model.onnx", tmp_path / "mnt/models" / place)
    with Container(container, tmp_path) as server, server.draining():
        for kind in RestJson, GrpcRaw:
            with closing(kind(server)) as client:
                assert client.infer("my-digits", PIXELS)["probabilities"].argmax() == 7
        with closing(RestRows(server)) as client:
            assert np.argmax(client.predict("my-digits", instances=PIXELS["pixels"].tolist())["predictions"]) == 7


@pytest.mark.full
def test_kserve_knows_every_field_of_the_runtime():
    def fields_of(kind):
        script = f"from kserve import models; print(*models.{kind}.attribute_map.values())"
        return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())

    assert RUNTIME["spec"].keys() <= fields_of("V1alpha1ServingRuntimeSpec")
    assert set().union(*RUNTIME["spec"]["supportedModelFormats"]) <= fields_of("V1alpha1SupportedModelFormat")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with start_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        cluster.create("/api/v1/namespaces", {"metadata": {"name": "models", "labels": labels}})
        cluster.create("/api/v1/namespaces/models/serviceaccounts", {"metadata": {"name": "default"}})
        yield cluster


def install(cluster, release, values):
    """The Deployment, as the API server holds it."""
    done = cluster.helm("upgrade", "--install", release, CHART, "--namespace=models", values=values)
    assert (done.returncode, done.stderr) == (0, "")
    return cluster.get(f"/apis/apps/v1/namespaces/models/deployments/{release}-portico")


@pytest.mark.full
def test_the_runtimes_container_passes_the_restricted_standard(cluster):
    pod = {"metadata": {"name": "runtime"}, "spec": {"containers": RUNTIME["spec"]["containers"]}}
    cluster.create("/api/v1/namespaces/models/pods", pod)


@pytest.mark.full
class TestChart:
    @pytest.mark.parametrize(("release", "values"), [("least", LEAST), ("most", MOST), ("pulled", NO_VOLUME)])
    def test_it_installs_and_its_pods_pass_the_restricted_standard(self, cluster, release, values):
        assert cluster.helm("lint", "--strict", CHART, values=values).returncode == 0
        pod = install(cluster, release, values)["spec"]["template"]
        pod["metadata"]["name"] = release
        cluster.create("/api/v1/namespaces/models/pods", pod)
        assert pod["spec"]["enableServiceLinks"] is False

        service = cluster.get(f"/api/v1/namespaces/models/services/{release}-portico")["spec"]
        budget = cluster.get(f"/apis/policy/v1/namespaces/models/poddisruptionbudgets/{release}-portico")["spec"]
        assert service["selector"] == budget["selector"]["matchLabels"]
        assert service["selector"].items() <= pod["metadata"]["labels"].items()
        assert service["ports"][0]["targetPort"] == pod["spec"]["containers"][0]["ports"][0]["name"]

    @pytest.mark.parametrize(
        ("wrong", "phrase"),
        [({"podSecurityContext": {"runAsUser": 0}}, "PodSecurity"), ({"tolerations": [{"colour": "red"}]}, "colour")],
    )
    def test_the_api_server_objects_to_what_is_wrong(self, cluster, wrong, phrase):
        done = cluster.helm("install", phrase.lower(), CHART, "--namespace=models", values=LEAST | wrong)
        assert phrase in done.stderr

    @pytest.mark.parametrize(
        ("values", "phrase"),
        [
            (LEAST | {"image": {}}, "set image.repository"),
            (LEAST | {"models": {}}, "set models.volume"),
            (LEAST | {"tls": {"clientCaSecret": "clients"}}, "set tls.secret"),
            (LEAST | {"apikeys": {"secret": "keys"}}, "apikeys"),
            (LEAST | {"drain": {"delaySeconds": "10s"}}, "delaySeconds"),
        ],
    )
    def test_a_missing_or_mistyped_value_is_named(self, cluster, values, phrase):
        done = cluster.helm("template", CHART, values=values)
        assert done.returncode == 1
        assert_mentions(done.stderr, phrase)

    def test_an_upgrade_turns_autoscaling_on(self, cluster):
        assert install(cluster, "scaled", LEAST)["spec"]["replicas"] == 2
        deployment = install(cluster, "scaled", LEAST | {"autoscaling": {"enabled": True}})
        scaler = cluster.get("/apis/autoscaling/v2/namespaces/models/horizontalpodautoscalers/scaled-portico")["spec"]
        assert scaler["scaleTargetRef"]["name"] == deployment["metadata"]["name"]
        with Server(DIGITS) as server, closing(Http1(server)) as connection:
            gauge = scaler["metrics"][0]["pods"]["metric"]["name"]
            assert f"# TYPE {gauge} gauge" in connection.get("/metrics").body.decode()

    def test_the_folders_that_the_image_pulls_into_can_be_written(self, cluster):
        pod = install(cluster, "cached", NO_VOLUME)["spec"]["template"]["spec"]
        scratch = {volume["name"] for volume in pod["volumes"] if "emptyDir" in volume}
        writable = [mount["mountPath"] for mount in pod["containers"][0]["volumeMounts"] if mount["name"] in scratch]
        for variable in "PORTICO_CACHE", "HF_HOME":
            folder = PurePath(re.search(rf"{variable}=(\S+)", (ROOT / "Dockerfile").read_text())[1])
            assert any(map(folder.is_relative_to, writable)), folder

    def test_its_container_serves_every_model_of_a_disk(self, cluster, tmp_path):
        (container,) = install(cluster, "plain", LEAST)["spec"]["template"]["spec"]["containers"]
        disk = mounts_of(container, tmp_path)["models"]
        shutil.copytree(DIGITS, disk / "digits")
        (disk / "lost+found").mkdir(mode=0)
        with Container(container, tmp_path) as server, server.draining(), closing(Http1(server)) as http:
            assert [model["name"] for model in http.post("/v2/repository/index", b"{}").json] == ["digits"]
            assert http.post(INFER, json_request(PIXELS)).outputs["probabilities"].argmax() == 7

    def test_its_container_follows_its_secrets_and_drains(self, cluster, tmp_path):
        pod = install(cluster, "guarded", MOST)["spec"]["template"]["spec"]
        assert pod["terminationGracePeriodSeconds"] == 305
        (container,) = pod["containers"]
        mounts = mounts_of(container, tmp_path)
        project(mounts["models"], {"digits/model.onnx": (DIGITS / "model.onnx").read_bytes()})

        def set_secrets(key):
            authority = Identity.make(tmp_path, signs=True)
            own = authority.issue()
            project(mounts["tls"], {"tls.crt": own.certificate.read_bytes(), "tls.key": own.key_bytes()})
            project(mounts["client-ca"], {"ca.crt": authority.certificate.read_bytes()})
            project(mounts["api-keys"], {"keys": key.encode()})
            return authority, authority.issue()

        def ask(key, *identities):
            """The status, or None if the connection is refused."""
            with suppress(ssl.SSLError, ConnectionError), closing(Http1(OverTls(server, *identities))) as http:
                return http.post(INFER, json_request(PIXELS), {"Authorization": f"Bearer {key}"}).status

        authority, client = set_secrets("first")
        with Container(container, tmp_path) as server:
            assert server.probe("livenessProbe") == 200
            assert ask("first", authority, client) == 200
            assert ask("first", authority) is None

            authority, client = set_secrets("second")
            eventually(lambda: ask("second", authority, client) == 200)
            assert ask("first", authority, client) == 401
            with server.draining():
                assert server.probe("livenessProbe") == 200
                assert ask("second", authority, client) == 200
