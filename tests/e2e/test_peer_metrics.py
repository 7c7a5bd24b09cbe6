"""The peers' names, flags, files and ports for metrics."""

import math
import re
import socket
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from harness import assert_mentions, eventually, tfserving
from harness.clients import GrpcRaw, RefusedError, Status, refused
from harness.http1 import Http1
from harness.metrics import Scrape, scrape, settled
from harness.ovms import infer, ovms, write_config, write_model
from harness.program import Server, free_ports, run
from harness.python_models import act, add_actor, real_triton, start_portico
from harness.triton import LOOPBACK, Client, add_model, start, times

ROWS = np.ones((3, 2), np.float32)
OVMS_DEFAULTS = {
    *("ovms_requests_success", "ovms_requests_fail", "ovms_streams", "ovms_current_requests"),
    *("ovms_request_time_us", "ovms_inference_time_us", "ovms_wait_for_infer_req_time_us"),
}


def get(server, path, port=None):
    def connect():
        return socket.create_connection((server.host, port or server.port))

    with closing(Http1(SimpleNamespace(connect=connect))) as http:
        return http.get(path)


def starting_with(prefix, found):
    return {family for family in found.families if family.startswith(prefix)}


class TestOvms:
    @pytest.fixture
    def config(self, tmp_path):
        write_model(tmp_path / "m/4", times(2))
        return lambda **metrics: write_config(tmp_path, {"m": {"nireq": 1}}, monitoring={"metrics": metrics})

    def test_requests_by_api_and_interface(self, config):
        with ovms("--config_path", config(), "--metrics_enable") as server:
            for protocol in tritonclient.grpc, tritonclient.grpc, tritonclient.http:
                infer(server, "m", protocol, x=ROWS)
            with closing(tfserving.RestRows(server)) as client:
                client.predict("m", instances=ROWS.tolist())
                with pytest.raises(RefusedError):
                    client.predict("m", b"{")
            found = settled(server)

        def by_call(family):
            samples = found.find(family, name="m", version="4")
            return {tuple(each.labels[key] for key in ("api", "interface", "method")): each.value for each in samples}

        assert starting_with("ovms_", found) == OVMS_DEFAULTS
        assert by_call("ovms_requests_success") == {
            ("KServe", "gRPC", "ModelInfer"): 2,
            ("KServe", "REST", "ModelInfer"): 1,
            ("TensorFlowServing", "gRPC", "Predict"): 0,
            ("TensorFlowServing", "REST", "Predict"): 1,
        }
        assert by_call("ovms_requests_fail")["TensorFlowServing", "REST", "Predict"] == found("ovms_requests_fail") == 1
        assert found.by("interface", "ovms_request_time_us_count") == {"REST": 2, "gRPC": 2}
        assert found("ovms_wait_for_infer_req_time_us_count") == 4
        assert found("ovms_inference_time_us_sum") == pytest.approx(found("portico_run_duration_seconds_sum") * 1e6)
        bounds = [sample.labels["le"] for sample in found.find("ovms_inference_time_us_bucket")]
        assert bounds == [*(str(math.floor(10 * 1.8**power)) for power in range(33)), "+Inf"]
        assert (found("ovms_streams"), found("ovms_current_requests")) == (1, 0)

    def test_they_are_off_by_default(self, config):
        with ovms("--config_path", config(), "--metrics_list=ovms_streams") as server:
            reply = get(server, "/metrics")
            assert reply.status == 400
            assert_mentions(reply.error, "--metrics_enable")
            assert_mentions(server.log, "--metrics_list has no effect")

    @pytest.mark.parametrize(
        ("flags", "served"),
        [
            ([], {"ovms_infer_req_active"}),
            (["--metrics_enable"], OVMS_DEFAULTS),
            (["--metrics_enable", "--metrics_list= ovms_infer_req_queue_size , "], {"ovms_infer_req_queue_size"}),
        ],
    )
    def test_the_file_lists_families_and_flags_outrank_it(self, config, flags, served):
        path = config(enable=True, metrics_list=["ovms_infer_req_active", "ovms_current_graphs"])
        with ovms("--config_path", path, *flags) as server:
            assert starting_with("ovms_", scrape(server)) == served
            assert ("not served: 'ovms_current_graphs'" in server.log) == (not flags)


def metrics_url(server):
    return re.search(r"Metrics are at (\S+)", server.summary)[1]


class TestTriton:
    @pytest.fixture
    def repository(self, tmp_path):
        add_model(tmp_path, "m", "max_batch_size: 4", times(2))
        return tmp_path

    def test_they_agree_with_the_statistics_call(self, repository):
        with start(repository) as server, Client(server) as client:
            for _ in range(2):
                client.run("m", {"x": ROWS})
            with refused(Status.INVALID):
                client.run("m", {"x": ROWS.T})
            found = Scrape(metrics_url(server))
            (statistics,) = client.get_inference_statistics("m")["model_stats"]

        counts = [found(f"nv_inference_{name}", model="m", version="1") for name in ("request_success", "count")]
        assert (*counts, found("nv_inference_exec_count")) == (2, 6, 2)
        assert found.by("reason", "nv_inference_request_failure") == {"OTHER": 1}
        for name, key in {"request": "success", "queue": "queue", "compute_infer": "compute_infer"}.items():
            assert found(f"nv_inference_{name}_duration_us") == statistics["inference_stats"][key]["ns"] // 1000
        assert found("nv_inference_pending_request_count") == 0 < found("nv_model_load_duration_secs")
        assert 0 < found("nv_cpu_memory_used_bytes") < found("nv_cpu_memory_total_bytes")
        assert 0 <= found("nv_cpu_utilization") <= 1

    def test_their_port_answers_nothing_else(self, repository):
        (port,) = free_ports(1)
        with start(repository, f"--metrics-port={port}") as server:
            assert metrics_url(server) == f"http://127.0.0.1:{port}/metrics"
            assert [get(server, path, port).status for path in ("/metrics", "/v2/models/m", "/")] == [200, 404, 404]
            assert "nv_inference_count" in scrape(server).families
            with closing(GrpcRaw(SimpleNamespace(address=f"127.0.0.1:{port}"))) as client, pytest.raises(RefusedError):
                client.infer("m", {"x": ROWS})

    def test_their_port_asks_for_a_key_too(self, repository):
        key = "0123456789abcdef0123"
        (repository / ".keys").write_text(key)
        (port,) = free_ports(1)
        with start(repository, f"--metrics-port={port}", f"--api-keys-file={repository / '.keys'}") as server:
            assert get(server, "/metrics", port).status == 401
            assert Scrape(metrics_url(server), key).models == {"m"}

    def test_flags_turn_families_off(self, repository):
        flags = ["--allow-cpu-metrics=false", "--metrics-config", "counter_latencies=false"]
        with start(repository, *flags, "--metrics-config=summary_latencies=true") as server:
            families = starting_with("nv_", scrape(server))
            assert_mentions(server.log, "only counter_latencies")
        assert "nv_inference_count" in families
        assert not [family for family in families if family.startswith("nv_cpu") or family.endswith("_us")]

        with start(repository, "--allow-metrics=false") as server:
            assert "Metrics are at" not in server.summary
            assert_mentions(get(server, "/metrics").error, "--allow-metrics=true")

    def test_a_port_in_use_stops_the_server_only_if_it_was_asked_for(self, repository):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            flag = f"--metrics-port={taken.getsockname()[1]}"
            result = run("tritonserver", f"--model-repository={repository}", *LOOPBACK, flag)
        assert result.returncode == 1
        assert_mentions(result.stderr, "--metrics-port", "in use")

        flags = [f"--model-repository={repository}", *(flag for flag in LOOPBACK if "metrics" not in flag)]
        with Server(*flags, command="tritonserver", ports=()), Server(*flags, command="tritonserver", ports=()) as last:
            assert_mentions(last.log, "port 8002 cannot be opened")
            assert "nv_inference_count" in scrape(last).families

    @pytest.mark.full
    def test_real_triton_has_the_same_series_and_counts(self, tmp_path):
        add_actor(tmp_path / "repository")

        def after_some_calls(server, url):
            with Client(server) as client:
                with refused(Status.INTERNAL):
                    act(client, "1 / 0")
                for _ in range(3):
                    act(client, "1")
            return eventually(lambda: (found := Scrape(url))("nv_inference_request_success") == 3 and found)

        with real_triton(tmp_path / "repository", tmp_path) as real:
            theirs = after_some_calls(real, real.metrics_url)
        with start_portico(tmp_path / "repository") as server:
            ours = after_some_calls(server, metrics_url(server))

        def series(found):
            wanted = [each for each in found.samples if each.name.startswith(("nv_inference", "nv_cpu"))]
            return sorted((each.name, *sorted(each.labels.items())) for each in wanted)

        assert series(ours) == series(theirs)
        assert ours("nv_inference_count") == theirs("nv_inference_count")
        assert ours.by("reason", "nv_inference_request_failure") == theirs.by("reason", "nv_inference_request_failure")


@pytest.mark.parametrize(
    ("settings", "path", "status"),
    [
        ("enable: true", "/monitoring/prometheus/metrics", 200),
        ('enable: true, path: "/stats"', "/stats", 200),
        ('enable: true, path: "/metrics"', "/metrics", 200),
        ("enable: false", "/metrics", 400),
    ],
)
def test_tensorflow_servings_monitoring_file(tmp_path, settings, path, status):
    write_model(tmp_path / "m/1", times(2))
    (tmp_path / "monitoring").write_text(f"\ufeffprometheus_config {{\r\n{settings} }}")
    flags = [f"--model_base_path={tmp_path / 'm'}", f"--monitoring_config_file={tmp_path / 'monitoring'}"]
    with tfserving.model_server(*flags) as server:
        reply = get(server, path)
    assert reply.status == status
    assert (b'portico_rows_total{model="default",version="1"} 0' in reply.body) == (status == 200)
