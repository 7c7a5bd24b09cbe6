"""The same model.py files and ensembles, on Portico and on real Triton."""

import numpy as np
import pytest
from harness.clients import RefusedError, Status
from harness.environments import interpreter
from harness.python_models import Stream, copy_shared_models, real_triton, start_portico, text
from harness.triton import Client

FAILED_BY_ITSELF = Status.INTERNAL, False


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return copy_shared_models(tmp_path_factory.mktemp("repository"))


@pytest.fixture(scope="module")
def servers(repository, tmp_path_factory):
    """Portico's workers get the oldest Python that they are meant for."""
    with (
        start_portico(repository, "--threads=1", python=interpreter("mindspore-serving")) as portico,
        real_triton(repository, tmp_path_factory.mktemp("backends")) as triton,
    ):
        yield portico, triton


@pytest.fixture
def compare(servers, repository, tmp_path_factory):
    """Returns what `ask(client)` gives on both servers."""

    def compare(ask, transport="grpc"):
        def answer_of(server):
            with Client(server, transport) as client:
                return ask(client)

        portico, triton = servers
        ours, theirs = answer_of(portico), answer_of(triton)
        for _ in range(9):  # On a busy machine, a nested call to a model that streams may kill Triton's stub for good.
            if ours != theirs == FAILED_BY_ITSELF:
                with real_triton(repository, tmp_path_factory.mktemp("backends")) as fresh:
                    theirs = answer_of(fresh)
        assert ours == theirs
        return ours

    return compare


def outcome(client, model, arrays, **options):
    try:
        outputs = client.run(model, arrays, **options)
    except RefusedError as error:
        return error.status, "no luck" in error.message
    return {name: (array.dtype, array.shape, array.tolist()) for name, array in outputs.items()}


TENSORS = {
    "flags": np.array([True, False]),
    "pixels": np.arange(300_000).astype(np.uint8).reshape(500, -1),
    "ids": np.int64([-(2**63), 2**63 - 1]),
    "halves": np.float16([0.1, 65504]),
    "values": np.float32([]),
    "texts": np.array([[b"", b"\0\xff"], ["é".encode(), b"long" * 20_000]], object),
}


@pytest.mark.parametrize("transport", ["http", "grpc"])
@pytest.mark.parametrize("names", [list(TENSORS), ["ids"], ["texts", "flags"]], ids="+".join)
def test_tensors_come_back_whole(compare, transport, names):
    outputs = compare(lambda client: outcome(client, "echo", {name: TENSORS[name] for name in names}), transport)
    assert {name: values for name, (*_, values) in outputs.items()} == {
        f"same_{name}": TENSORS[name].tolist() for name in names
    }


@pytest.mark.parametrize(
    "case",
    [
        *("arguments", "utilities", "metrics", "dlpack", "strided", "objects", "fixed_width", "sender"),
        *("other_rank", "other_type", "undeclared"),
    ],
)
def test_answers(compare, case):
    assert compare(lambda client: outcome(client, "quirks", {"case": text(case)})).keys() & {"y", "text"}


@pytest.mark.parametrize("transport", ["http", "grpc"])
@pytest.mark.parametrize(
    "case",
    [
        *("exception", "not_a_list", "too_many"),
        *(f"error {code}" for code in ("INTERNAL", "NOT_FOUND", "INVALID_ARG", "UNAVAILABLE", "UNSUPPORTED")),
    ],
)
def test_failures(compare, case, transport):
    _, has_message = compare(lambda client: outcome(client, "quirks", {"case": text(case)}), transport)
    assert has_message == case.startswith("e")


def test_a_request_tells_what_its_client_sent(compare):
    def ask(client):
        options = {"request_id": "é1", "sequence_id": 7, "sequence_start": True, "parameters": {"k": 1, "on": True}}
        wanted = [client.module.InferRequestedOutput("text")]
        return [
            outcome(client, "quirks", {"case": text("request")}, **more) for more in ({}, options, {"outputs": wanted})
        ]

    assert all("text" in outputs for outputs in compare(ask))


@pytest.mark.parametrize("transport", ["http", "grpc"])
def test_a_wanted_output_may_be_left_out(compare, transport):
    def ask(client):
        wanted = [client.module.InferRequestedOutput(name) for name in ("y", "text")]
        return outcome(client, "quirks", {"case": text("objects")}, outputs=wanted)

    assert compare(ask, transport).keys() == {"text"}


@pytest.mark.parametrize("model", ["completed", "summer", "counter", "diamond"])
def test_configs_and_metadata(compare, model):
    def ask(client):
        config, metadata = client.get_model_config(model), client.get_model_metadata(model)
        keys = ("backend", "max_batch_size", "input", "output", "ensemble_scheduling")
        streams = config.get("model_transaction_policy", {}).get("decoupled", False)
        return [config.get(key) for key in keys], streams, "dynamic_batching" in config, metadata

    assert compare(ask)[1] == (model == "counter")


@pytest.mark.parametrize("case", ["plain", "large", "side_by_side", "ensemble", "failures", "stream"])
def test_calls_to_other_models(compare, case):
    _, _, summaries = compare(lambda client: outcome(client, "caller", {"case": text(case)}))["text"]
    assert any(summary.startswith(b"error") for summary in summaries) == (case == "failures")


@pytest.mark.parametrize("empty_final", [False, True])
@pytest.mark.parametrize(("count", "ending"), [(3, "with the last"), (3, "apart"), (0, "apart"), (2, "error")])
def test_streams(servers, count, ending, empty_final):
    def ask(server):
        with Stream(server) as stream:
            arrays = {"count": np.int32([count]), "ending": text(ending)}
            stream.send("counter", arrays, request_id="r", enable_empty_final_response=empty_final)
            return ["no luck" in message if isinstance(message, str) else message for message in stream.finish()]

    ours, theirs = map(ask, servers)
    assert ours == theirs
    assert [outputs for _, outputs, _ in ours[:count]] == [{"n": [n]} for n in range(count)]


@pytest.mark.parametrize("transport", ["http", "grpc"])
def test_a_model_that_streams_takes_no_plain_call(compare, transport):
    arrays = {"count": np.int32([1]), "ending": text("with the last")}
    assert isinstance(compare(lambda client: outcome(client, "counter", arrays), transport), tuple)


def test_ensembles(compare):
    def ask(client):
        return [
            outcome(client, "diamond", {"start": np.float32([[1, 2], [3, 4]])}),
            outcome(client, "diamond", {"start": np.float32([[-1, 2]])}),
            outcome(client, "diamond", {"start": np.ones((5, 2), np.float32)}),
            outcome(client, "mixed_rows", {"start": np.float32([1, 2])}),
        ]

    assert compare(ask)[0]["total"][2] == [[18], [42]]
