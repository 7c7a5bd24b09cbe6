"""TLS and mutual TLS, with real clients of each protocol."""

import json
import re
import shutil
import ssl
import subprocess
from contextlib import closing
from types import SimpleNamespace

import grpc
import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import rsa
from harness import KIB, MIB, PATIENCE, assert_mentions, eventually, http1, triton
from harness.certificates import Identity, OverTls, secure_channel
from harness.http1 import Http1
from harness.http2 import Http2, framed
from harness.messages import binary_request, grpc_outputs, grpc_request, json_request
from harness.program import Server, run
from harness.tensors import assert_same
from harness.tfserving import model_server, wire
from tritonclient.grpc import service_pb2, service_pb2_grpc

MODEL = "identity_UINT8"
PATH = f"/v2/models/{MODEL}/infer"
LIVE = "/v2/health/live"


def noise(size):
    return np.random.default_rng(size).integers(0, 256, (1, size), np.uint8)


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Identity.make(tmp_path_factory.mktemp("certificates"), signs=True)


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    return Identity.make(tmp_path_factory.mktemp("certificates"), signs=True)


@pytest.fixture(scope="module")
def identity(authority):
    """Clients know only the root, so the server must send the certificate between."""
    return authority.issue(signs=True).issue()


@pytest.fixture(scope="module")
def server(models, identity):
    with Server(models[MODEL], *identity.flags) as server:
        yield server


def curl(server, *flags, path=LIVE, scheme="https"):
    command = ["curl", "--silent", "--show-error", "--noproxy", "*", *flags, f"{scheme}://{server.address}{path}"]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)


def is_live(channel):
    with channel:
        try:
            stub = service_pb2_grpc.GRPCInferenceServiceStub(channel)
            return stub.ServerLive(service_pb2.ServerLiveRequest(), timeout=PATIENCE).live
        except grpc.RpcError as error:
            assert error.code() == grpc.StatusCode.UNAVAILABLE  # noqa: PT017
            return False


def is_admitted(way_in):
    try:
        with way_in.connect() as connection:
            connection.sendall(http1.head("GET", LIVE))
            return connection.recv(KIB).startswith(b"HTTP/1.1 200")
    except (ssl.SSLError, ConnectionError):
        return False


def shown(server, authority):
    with OverTls(server, authority).connect() as connection:
        return connection.getpeercert(binary_form=True)


@pytest.mark.parametrize(("flag", "version"), [("--http1.1", "1.1"), ("--http2", "2"), ("--no-alpn", "1.1")])
@pytest.mark.parametrize("newest", ["1.2", "1.3"])
def test_curl(server, authority, flag, version, newest):
    body = json_request({"x": np.uint8([[7]])}).decode()
    flags = ["--cacert", authority.certificate, "--tls-max", newest, "-d", body, "-w", "\n%{http_version}"]
    reply, spoken = curl(server, flag, *flags, path=PATH).stdout.splitlines()
    assert (json.loads(reply)["outputs"][0]["data"], spoken) == ([7], version)


@pytest.mark.parametrize("size", [1, 16 * KIB, 600 * KIB, 9 * MIB])
def test_requests_of_every_size(server, authority, size):
    x = noise(size)
    with closing(Http1(OverTls(server, authority))) as http:
        for _ in range(2):
            assert_same(http.post(PATH, *binary_request({"x": x})).outputs, {"y": x})
    with secure_channel(server.address, authority) as channel:
        stub = service_pb2_grpc.GRPCInferenceServiceStub(channel)
        first, second = stub.ModelStreamInfer(iter([grpc_request(MODEL, {"x": x})] * 2), timeout=PATIENCE)
        for reply in (first, second):
            assert_same(grpc_outputs(reply.infer_response), {"y": x})


def test_pipelined_requests_are_all_answered(server, authority):
    sent = [noise(size) for size in range(1, 400)]
    with closing(Http1(OverTls(server, authority))) as http:
        http.send(b"".join(http1.post(PATH, *binary_request({"x": x})) for x in sent))
        for x in sent:
            assert_same(http.read().outputs, {"y": x})


def test_a_last_reply_is_whole_before_the_connection_closes(server, authority):
    x = noise(9 * MIB)
    body, headers = binary_request({"x": x})
    way_in = OverTls(server, authority)
    strict = SimpleNamespace(connect=lambda: way_in.connect(suppress_ragged_eofs=False))
    with closing(Http1(strict)) as http:
        assert_same(http.post(PATH, body, headers | {"Connection": "close"}).outputs, {"y": x})
        assert http.read_to_end() == b""


@pytest.mark.parametrize("module", [tritonclient.grpc, tritonclient.http], ids=["grpc", "http"])
def test_tritonclient(server, authority, module):
    if module is tritonclient.grpc:
        options = {"root_certificates": str(authority.certificate), "channel_args": [("grpc.enable_http_proxy", 0)]}
    else:
        from gevent.ssl import create_default_context

        options = {"ssl_context_factory": lambda **_: create_default_context(cafile=authority.certificate)}
    x = module.InferInput("x", [1, 100], "UINT8").set_data_from_numpy(noise(100))
    with module.InferenceServerClient(f"localhost:{server.port}", ssl=True, **options) as client:
        assert (client.infer(MODEL, [x]).as_numpy("y") == noise(100)).all()


def test_clients_without_tls_are_turned_away_and_harm_nobody(server, authority):
    assert "https://" in json.loads(curl(server, scheme="http").stdout)["error"]
    assert not is_live(grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]))
    with server.connect() as connection:
        connection.sendall(b"\x16\x03\x01\x00\x05" + bytes(5))
        assert b"HTTP" not in connection.makefile("rb").read()
    assert is_admitted(OverTls(server, authority))
    assert f"https://{server.address}" in server.summary


def test_a_handshake_that_stalls_is_ended(models, identity):
    with Server(models[MODEL], *identity.flags, "--read-timeout=100ms") as server, server.connect() as connection:
        connection.sendall(b"\x16\x03\x01\x02\x00")
        assert connection.recv(KIB) == b""


def test_a_drain_answers_what_was_accepted(models, authority, identity):
    with Server(models[MODEL], *identity.flags) as server:
        message = framed(grpc_request(MODEL, {"x": noise(9)}))
        with closing(Http2(OverTls(server, authority, protocols=["h2", "http/1.1"]))) as http2:
            call = http2.send(http2.open_call("ModelInfer"), message[:9])
            http2.sync()
            server.ask_to_stop()
            http2.wait(lambda: http2.goaways)
            assert http2.finish(http2.send(call, message[9:], end=True)).status == grpc.StatusCode.OK
            http2.wait(lambda: http2.is_closed)


def test_infer_checks_the_certificate(models, server, authority, stranger):
    url = f"https://{server.address}/v2/models/{MODEL}"
    assert "[7]" in run("infer", url, "[[7]]", "--json", f"--tls-ca={authority.certificate}").stdout
    for flags in ([], [f"--tls-ca={stranger.certificate}"]):
        assert_mentions(run("infer", url, "[[7]]", *flags).stderr, "not trusted", "--tls-ca")
    with Server(models[MODEL], *authority.issue(hosts=[x509.DNSName("another.example")]).flags) as misnamed:
        for host in ("localhost", "127.0.0.1"):
            flags = [f"--model={MODEL}", f"--tls-ca={authority.certificate}"]
            assert "mismatch" in run("infer", f"https://{host}:{misnamed.port}", "[[7]]", *flags).stderr


def test_infer_says_when_a_port_has_no_tls(shared_server):
    assert "use http://" in run("infer", f"https://{shared_server.address}/v2/models/{MODEL}", "[[7]]").stderr


def test_an_expired_certificate_is_warned_of(models, server, authority):
    assert "expired" not in server.log
    with Server(models[MODEL], *authority.issue(days=-1).flags) as late:
        assert_mentions(late.log, "--tls-cert", "has expired")


class TestMutual:
    @pytest.fixture(scope="class")
    @staticmethod
    def server(models, authority, identity, tmp_path_factory):
        keys = tmp_path_factory.mktemp("keys") / "keys.txt"
        keys.write_text("a-key-for-this-test-alone\n")
        flags = f"--tls-client-ca={authority.certificate}", f"--api-keys-file={keys}"
        with Server(models[MODEL], *identity.flags, *flags) as server:
            yield server

    def test_only_clients_of_the_authority_get_in(self, server, authority, stranger):
        cases = [(authority.issue(), True), (None, False), (stranger.issue(), False), (authority.issue(days=-1), False)]
        for own, is_welcome in cases:
            assert is_admitted(OverTls(server, authority, own)) == is_welcome
            assert is_live(secure_channel(server.address, authority, own)) == is_welcome

    def test_a_session_is_resumed(self, server, authority):
        way_in = OverTls(server, authority, authority.issue())
        with closing(Http1(way_in)) as http:
            assert http.get(LIVE).status == 200
            session = http.socket.session
        with way_in.connect(session=session) as again:
            assert again.session_reused

    def test_infer_shows_its_certificate_and_key(self, server, authority):
        own = authority.issue()
        call = ["infer", f"https://{server.address}/v2/models/{MODEL}", "[[7]]", f"--tls-ca={authority.certificate}"]
        assert "--tls-client-cert" in run(*call).stderr
        assert "needs --tls-client-cert" in run(*call, f"--tls-client-key={own.key}").stderr
        call += [f"--tls-client-cert={own.certificate}", f"--tls-client-key={own.key}", "--json"]
        assert "key" in run(*call).stderr
        assert "[7]" in run(*call, "--api-key=a-key-for-this-test-alone").stdout


def test_the_health_port_needs_no_certificate_and_answers_nothing_else(models, authority, identity):
    flags = *identity.flags, f"--tls-client-ca={authority.certificate}", "--health-port=0"
    with Server(models[MODEL], *flags) as server:
        server.port = int(re.search(r"Health checks are at http://[^:]+:(\d+)", server.summary)[1])
        with closing(Http1(server)) as http:
            assert [http.get(path).status for path in (LIVE, "/v2/health/ready", "/v2", "/")] == [200, 200, 404, 404]
            assert http.post(PATH, json_request({"x": noise(1)})).status == 404


@pytest.mark.concurrency
def test_files_are_followed_and_bad_ones_passed_over(models, authority, stranger, tmp_path):
    first, second, client = authority.issue(), authority.issue(signs=True).issue(), authority.issue()
    certificate, key, clients = tmp_path / "tls.crt", tmp_path / "tls.key", tmp_path / "ca.crt"
    for source, target in [(first.certificate, certificate), (first.key, key), (authority.certificate, clients)]:
        shutil.copy(source, target)
    flags = f"--tls-cert={certificate}", f"--tls-key={key}", f"--tls-client-ca={clients}"
    with Server(models[MODEL], *flags) as server, closing(Http1(OverTls(server, authority, client))) as older:

        def is_passed_over(phrase):
            eventually(lambda: phrase in server.log)
            return shown(server, authority) == first.der

        certificate.write_bytes(second.certificate.read_bytes()[:-100])
        assert is_passed_over("certificate 2 is cut short")
        shutil.copy(second.certificate, certificate)
        assert is_passed_over("is not the key")
        shutil.copy(second.key, key)
        clients.write_text("")
        assert is_passed_over("holds no certificate")
        assert not is_admitted(OverTls(server, authority))

        shutil.copy(stranger.certificate, clients)
        eventually(lambda: shown(server, authority) == second.der)
        assert is_admitted(OverTls(server, authority, stranger.issue()))
        assert not is_admitted(OverTls(server, authority, client))
        assert older.get(LIVE).status == 200


def test_one_untidy_file_with_an_rsa_key_and_its_certificate(models, authority, tmp_path):
    own = authority.issue(private=rsa.generate_private_key(65537, 2048))
    text = own.key.read_text() + own.certificate.read_text()
    both = tmp_path / "both.pem"
    both.write_bytes(("\ufeff" + text.replace("\n", " \r\n").rstrip()).encode())
    with Server(models[MODEL], f"--tls-cert={both}", f"--tls-key={both}") as server:
        assert shown(server, authority) == own.der


def test_credentials_that_cannot_be_used_stop_start_up(models, authority, identity, tmp_path):
    certificate, key = identity.flags
    (tmp_path / "locked").write_bytes(identity.key_bytes(b"passphrase"))
    (tmp_path / "der").write_bytes(identity.der)
    for flags, *phrases in [
        ([certificate], "needs --tls-key"),
        ([f"--tls-client-ca={authority.certificate}"], "needs --tls-cert"),
        ([certificate, f"--tls-key={authority.key}"], authority.key.name, "is not the key"),
        ([certificate, f"--tls-key={tmp_path / 'locked'}"], "passphrase"),
        ([certificate, f"--tls-key={identity.certificate}"], "no whole private key"),
        ([f"--tls-cert={tmp_path / 'der'}", key], "--tls-cert", "PEM"),
        ([certificate, key, f"--tls-client-ca={tmp_path / 'absent'}"], "--tls-client-ca", "absent"),
    ]:
        result = run("serve", models[MODEL], "--port=0", *flags)
        assert result.returncode == 1
        assert_mentions(result.stderr, *phrases)


class TestPeers:
    @pytest.fixture
    def repository(self, tmp_path):
        return triton.add_model(tmp_path / "models", "double", None, triton.times(2)).parent

    @pytest.mark.parametrize(
        ("flag", "is_mutual"),
        [("--grpc-use-ssl=true", False), ("--grpc-use-ssl-mutual=false", False), ("--grpc-use-ssl-mutual=1", True)],
    )
    def test_tritons_flags_cover_its_grpc_port(self, repository, authority, identity, flag, is_mutual):
        files = {"server-cert": identity.certificate, "server-key": identity.key, "root-cert": authority.certificate}
        with triton.start(repository, flag, *(f"--grpc-{name}={path}" for name, path in files.items())) as server:
            address = f"{server.host}:{server.ports[1]}"
            assert is_live(secure_channel(address, authority, authority.issue()))
            assert is_live(secure_channel(address, authority)) != is_mutual
            assert is_admitted(server)

    def test_our_flags_cover_all_its_ports(self, repository, authority, identity):
        with triton.start(repository, *identity.flags) as server:
            assert is_admitted(OverTls(server, authority))
            assert is_live(secure_channel(f"{server.host}:{server.ports[1]}", authority))

    def test_both_kinds_of_flag_at_once_are_refused(self, repository, identity):
        flags = f"--model-repository={repository}", *triton.LOOPBACK, "--grpc-use-ssl", *identity.flags
        assert "either" in run("tritonserver", *flags).stderr

    def test_an_ssl_config_file(self, repository, authority, identity, tmp_path):
        texts = {"server_key": identity.key, "server_cert": identity.certificate, "custom_ca": authority.certificate}
        config = tmp_path / "ssl.cfg"
        lines = [f"{name}: {json.dumps(path.read_text())}" for name, path in texts.items()]
        config.write_text("\n".join([*lines, "client_verify: true"]))
        request = wire.GetModelStatusRequest(model_spec={"name": "default"}).SerializeToString()
        with model_server(f"--model_base_path={repository / 'double'}", f"--ssl_config_file={config}") as server:
            address = f"{server.host}:{server.ports[1]}"
            with secure_channel(address, authority, authority.issue()) as channel:
                reply = channel.unary_unary("/tensorflow.serving.ModelService/GetModelStatus")(request, PATIENCE)
            assert wire.GetModelStatusResponse.FromString(reply).model_version_status[0].version == 1
            assert not is_live(secure_channel(address, authority))
            assert is_admitted(server)
