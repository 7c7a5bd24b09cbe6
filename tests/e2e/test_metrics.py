"""/metrics and Server-Timing under `portico serve`."""

import json
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from urllib.parse import quote

import grpc
import numpy as np
import pytest
from harness import PATIENCE, assert_mentions, eventually, kserve_forms, mindspore, tfserving
from harness.clients import GrpcRaw, RefusedError, RestJson, Status, refused
from harness.http1 import Http1, post
from harness.messages import grpc_request, json_request
from harness.metrics import scrape, settled
from harness.models import FOR_EVER
from harness.pictures import encode, photograph
from harness.pipelines import calling, model, put, put_models, put_pipeline
from harness.program import Server
from harness.python_models import add_actor, text
from harness.tensors import as_inputs
from harness.text_models import embedder

FORMS = kserve_forms.FORMS | tfserving.FORMS | mindspore.FORMS
STAGES = ["decode", "prepare", "queue", "run", "encode"]
ROW = {"x": np.ones((1, 2), np.float32)}
QUICKLY = "--poll-interval=10ms"


def infer(server, name, inputs):
    with closing(RestJson(server)) as client:
        return client.infer(name, inputs)


def stage_counts(found, **labels):
    return [found(f"portico_{stage}_duration_seconds_count", **labels) for stage in STAGES]


@pytest.fixture(scope="module")
def lone_server(models):
    """Some protocols have room for only one model."""
    with Server(models["scores"]) as server:
        yield server


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_wire_form_is_counted_in_each_stage_that_it_takes(lone_server, form):
    before = settled(lone_server)
    with closing(form(lone_server)) as client:
        client.infer("scores", as_inputs({"x": np.ones((1, 3), np.float32)}), {"y": np.float32})
        with pytest.raises(RefusedError):
            client.infer("scores", as_inputs({"x": np.ones((1, 4), np.float32)}), {"y": np.float32})
    after = settled(lone_server)

    def grew(family, **labels):
        return after(family, **labels) - before(family, **labels)

    assert stage_counts(grew) == [1, 0, 1, 1, 1]
    for family in "portico_requests_total", "portico_request_duration_seconds_count":
        assert [grew(family, outcome=outcome) for outcome in ("success", "failure")] == [1, 1]
    assert grew("portico_request_errors_total", cause="invalid_argument") == 1
    stages = sum(grew(f"portico_{stage}_duration_seconds_sum") for stage in STAGES)
    assert grew("portico_request_duration_seconds_sum", outcome="success") == pytest.approx(stages, abs=1e-10)


def test_rows_batches_and_buckets(models):
    with Server(models["tiny"]) as server:
        for rows in 1, 2, 3, 1500:
            infer(server, "tiny", {"x": np.ones((rows, 16), np.float32)})
        found = settled(server)
    assert found("portico_rows_total") == found("portico_batch_rows_sum") == 1506
    batches = found.by("le", "portico_batch_rows_bucket")
    assert [batches[bound] for bound in ("1", "2", "4", "1024", "+Inf")] == [1, 2, 3, 3, 4]

    buckets = found.find("portico_run_duration_seconds_bucket")
    bounds, counts = [float(each.labels["le"]) for each in buckets], [each.value for each in buckets]
    assert bounds == [float(f"{digit}e{power}") for power in range(-6, 2) for digit in (1, 2, 5)] + [100, np.inf]
    in_each = np.diff(counts, prepend=0)
    assert in_each.min() >= 0
    assert in_each.sum() == 4
    assert in_each[1:] @ bounds[:-1] < found("portico_run_duration_seconds_sum") <= in_each[:-1] @ bounds[:-1]


@contextmanager
def stuck(path, name, *flags):
    """A server whose only worker will never finish, and that a scrape therefore cannot be using."""
    with Server(path, "--threads=1", *flags) as server, closing(Http1(server)) as first:
        first.send(post(f"/v2/models/{name}/infer", json_request(FOR_EVER)))
        try:
            eventually(lambda: (now := scrape(server))("portico_requests_in_flight") > now("portico_queue_depth") == 0)
            yield server
        finally:
            server.kill()


def test_queue_depth_and_the_causes_of_overload(models):
    with stuck(models["count"], "count", "--max-queue=2") as server, closing(GrpcRaw(server)) as client:

        def start(timeout=PATIENCE):
            return client.stub.ModelInfer.future(grpc_request("count", FOR_EVER), timeout=timeout)

        waiting = [start(), start()]
        eventually(lambda: scrape(server)("portico_queue_depth") == 2)
        with refused(Status.UNAVAILABLE):
            client.infer("count", FOR_EVER)
        found = eventually(lambda: (now := scrape(server))("portico_requests_in_flight") == 3 and now)
        assert found.by("cause", "portico_request_errors_total") == {"unavailable": 1}
        assert found.by("code", "portico_grpc_errors_total") == {"14": 1}

        # A full queue makes room by dropping those whose clients have left.
        for call in waiting:
            call.cancel()
        eventually(lambda: scrape(server)("portico_grpc_errors_total", code="1") == 2)
        waiting = [start()]
        eventually(lambda: scrape(server)("portico_request_errors_total", cause="cancelled") == 2)
        assert scrape(server)("portico_queue_depth") == 1


def test_a_pipelines_queue_depth_includes_its_own_parts(models, tmp_path):
    put_pipeline(tmp_path, "inputs: [turns]\nsteps:\n  part: {file: part.onnx, inputs: turns}\noutputs: {total: part}")
    shutil.copy(models["count"], tmp_path / "part.onnx")
    with stuck(f"chain={tmp_path}", "chain") as server, closing(Http1(server)) as second:
        second.send(post("/v2/models/chain/infer", json_request(FOR_EVER)))
        eventually(lambda: scrape(server).by("model", "portico_queue_depth") == {"chain": 1})
        assert scrape(server).models == {"chain"}


def test_pipelines_their_models_and_python_models_are_counted(tmp_path):
    put_models(tmp_path, "double")
    put_pipeline(tmp_path / "chain", calling("double"))
    add_actor(tmp_path)
    with Server(tmp_path, f"--python={sys.executable}") as server:
        infer(server, "chain", ROW)
        infer(server, "actor", {"code": text("time.sleep(0.01)")})
        with refused(Status.INTERNAL):
            infer(server, "actor", {"code": text("1 / 0")})
        found = settled(server)
    assert found.by("model", "portico_requests_total", outcome="success") == {"chain": 1, "double": 1, "actor": 1}
    assert found.by("model", "portico_request_errors_total", cause="internal") == {"actor": 1}
    assert stage_counts(found, model="chain") == stage_counts(found, model="actor") == [1, 0, 1, 1, 1]
    assert stage_counts(found, model="double") == [0, 0, 1, 1, 0]
    assert found("portico_run_duration_seconds_sum", model="actor") >= 0.01


def test_texts_that_run_in_groups_are_one_request(tmp_path):
    texts = ["a", "a " * 100] * 100
    with Server(embedder(tmp_path / "words")) as server, closing(Http1(server)) as http:
        assert http.post("/v1/embeddings", json.dumps({"model": "words", "input": texts}).encode()).status == 200
        found = settled(server)
    runs = found("portico_batch_rows_count")
    assert runs > 1
    assert stage_counts(found) == [1, 1, 1, runs, 1]
    assert found("portico_requests_total") == 1
    assert found("portico_rows_total") == found("portico_batch_rows_sum") == len(texts)


def test_counts_go_on_across_reloads_and_swaps_under_load(tmp_path):
    put_models(tmp_path, "double", "negate")
    with Server(tmp_path, QUICKLY) as server, ThreadPoolExecutor(2) as pool:

        def call_until(answer):
            with closing(RestJson(server)) as client:
                seen = [client.infer("double", ROW)["y"][0, 0]]
                eventually(lambda: seen.append(client.infer("double", ROW)["y"][0, 0]) or seen[-1] == answer)
                return len(seen)

        answered = call_until(2)
        for version, graph, answer in (1, "negate", -1), (2, "double", 2):
            callers = [pool.submit(call_until, answer) for _ in range(2)]
            put(tmp_path / f"double/{version}/model.onnx", model(graph))
            answered += sum(caller.result() for caller in callers)
            assert scrape(server)("portico_requests_total") == answered
        assert scrape(server).by("version", "portico_requests_total").keys() == {"1", "2"}
        assert scrape(server)("portico_model_state", version="2", state="serving") == 1

        shutil.rmtree(tmp_path / "double")
        eventually(lambda: not scrape(server).find("portico_model_state", model="double", state="serving"))
        assert settled(server)("portico_request_duration_seconds_count") == answered


def test_a_model_that_cannot_load_shows(tmp_path):
    put_models(tmp_path, "double")
    put(tmp_path / "broken/1/model.onnx", "not a model")
    with Server(tmp_path) as server:
        found = scrape(server)
    assert found.by("model", "portico_model_state", state="failed") == {"broken": 1}
    assert found.by("model", "portico_model_has_problem") == {"broken": 1}
    assert found.by("model", "portico_model_load_duration_seconds").keys() == {"double"}


def test_names_stay_text_and_no_request_makes_a_series(models):
    name = 'a"} 1\\n é'
    with Server(f"{name}={models['scores']}") as server, closing(Http1(server)) as http:
        before = scrape(server)
        for path in "/v2/models/absent/infer", f"/v2/models/{quote(name)}/versions/77/infer", "/nowhere":
            assert http.post(path, b"{}").status == 404
        with closing(GrpcRaw(server)) as client, refused(Status.NOT_FOUND):
            client.infer("absent", ROW)
        after = scrape(server)
    assert after.models == {name}
    assert [sample[:2] for sample in after.samples] == [sample[:2] for sample in before.samples]
    assert after.by("code", "portico_http_errors_total") == {"404": 3}
    assert after.by("code", "portico_grpc_errors_total") == {str(grpc.StatusCode.NOT_FOUND.value[0]): 1}


def test_the_servers_own_figures(lone_server):
    with closing(Http1(lone_server)) as http:
        assert http.get("/metrics").headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    found = scrape(lone_server)
    assert found("portico_ready") == found("portico_build_info") == 1
    assert 1 <= found("portico_open_connections") < found("process_open_fds") < found("process_max_fds")
    assert found("portico_buffered_bytes") < found("portico_buffered_limit_bytes")
    assert found("process_resident_memory_bytes") > 1 << 20
    assert found("process_cpu_seconds_total") > 0


def test_a_key_sees_only_its_own_models(models, tmp_path):
    whole, narrow = "whole-0123456789abcdef", "narrow-0123456789abcdef"
    (tmp_path / "keys").write_text(f"{whole} inference\n{narrow} inference model:scores\n")
    with Server(*models.paths("scores", "tiny"), f"--api-keys-file={tmp_path / 'keys'}") as server:
        with closing(Http1(server)) as http:
            assert http.get("/metrics").status == 401
        everything, own = scrape(server, whole), scrape(server, narrow)
    assert everything.models == {"scores", "tiny"}
    assert everything.by("code", "portico_http_errors_total") == {"401": 1}
    assert {sample.labels.get("model") for sample in own.samples} == {"scores"}


def timing_of(reply):
    assert reply.status == 200, reply.body
    return {name: float(time) for name, time in re.findall(r"(\w+);dur=([\d.]+)", reply.headers["Server-Timing"])}


@pytest.mark.parametrize("flags", [[], ["--no-metrics"]])
def test_one_requests_times_on_request(models, tmp_path, flags):
    sources = [models["byte_picture"], add_actor(tmp_path), f"--python={sys.executable}"]
    with Server(*sources, *flags) as server, closing(Http1(server)) as http:
        picture = encode(photograph()), {"Content-Type": "image/png"}
        assert "Server-Timing" not in http.post("/v2/models/byte_picture/infer", *picture).headers
        decoded = timing_of(http.post("/v2/models/byte_picture/infer?timing=1", *picture))
        slept = timing_of(http.post("/v2/models/actor/infer?timing=1", json_request({"code": text("time.sleep(.01)")})))
        if flags:
            refusal = http.get("/metrics")
            assert refusal.status == 400
            assert_mentions(refusal.error, "metrics are off")
        else:
            assert stage_counts(settled(server), model="byte_picture") == [2] * 5

    for times in decoded, slept:
        assert list(times) == [*STAGES, "total"]
        assert sum(times[stage] for stage in STAGES) == pytest.approx(times["total"], abs=1e-3)
    assert decoded["prepare"] > slept["prepare"] == 0
    assert slept["run"] >= 10
