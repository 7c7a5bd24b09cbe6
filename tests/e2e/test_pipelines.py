"""Pipelines in portico.yaml: what they answer."""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from harness import assert_mentions
from harness.clients import GrpcRaw, RestBinary, Status, refused
from harness.pipelines import GRAPHS, calling, model, put, put_models, put_pipeline
from harness.program import Server
from numpy.testing import assert_array_equal
from PIL import Image

X = np.float32([[1, 2], [-3, 1], [5, 0]])
CHAIN = 301

PIPELINES = {
    "diamond": """
        inputs: [x]
        steps:
          join: {model: add, inputs: {a: left, b: right.y}}
          left: {model: double, inputs: x}
          right: {model: negate, version: 1, inputs: {x: x}}
        outputs: {sum: join.sum, gap: join.gap, left: left, same: x}
    """,
    "nested": """
        inputs: [x]
        steps:
          inner: {model: diamond, inputs: x}
          outer: {model: negate, inputs: inner.gap}
        outputs: {y: outer}
    """,
    "long": "inputs: [s0]\nsteps:\n"
    + "".join(f"  s{n + 1}: {{model: negate, inputs: s{n}}}\n" for n in range(CHAIN))
    + f"outputs: {{y: s{CHAIN}}}",
    "by_row": """
        inputs: [x, offset]
        steps:
          rows:
            each: {row: x}
            inputs: {offset: offset}
            steps:
              twice: {model: one_row, inputs: row}
              moved: {model: add, inputs: {a: twice, b: offset}}
            outputs: {y: moved.sum}
        outputs: {y: rows}
    """,
    "by_slice": "inputs: [x]\nsteps: {call: {model: no_rows, each: x, keep_axis: false}}\noutputs: {y: call}",
    "pairs": "inputs: [a, b]\nsteps: {call: {model: add, each: {a: a, b: b}}}\noutputs: {y: call.sum}",
    **{
        f"each_{name}": f"inputs: [x]\nsteps: {{call: {{model: {name}, each: x}}}}\noutputs: {{y: call}}"
        for name in ("ramp", "wide_ramp", "pick", "echo", "double")
    },
    "either": """
        inputs: [x]
        steps:
          test: {model: is_positive, inputs: x}
          up: {model: double, inputs: x, when: test}
          again: {model: double, inputs: up}
          down: {model: negate, inputs: x, unless: test}
        outputs: {y: [again, down], only_up: again}
    """,
    "filter": """
        inputs: [x]
        steps:
          rows:
            each: {row: x}
            steps:
              test: {model: is_positive, inputs: row}
              kept: {model: one_row, inputs: row, when: test}
            outputs: {y: kept}
        outputs: {y: rows}
    """,
    "filter_slices": """
        inputs: [x]
        steps:
          slices:
            each: {slice: x}
            keep_axis: false
            steps:
              test: {model: is_positive, inputs: slice}
              kept: {model: double, inputs: slice, when: test}
            outputs: {y: kept}
        outputs: {y: slices}
    """,
    "skip_in_group": """
        inputs: [x]
        steps:
          group:
            inputs: {x: x}
            steps:
              test: {model: is_positive, inputs: x}
              up: {model: double, inputs: x, when: test}
            outputs: {y: up}
          after: {model: one_row, inputs: group}
        outputs: {y: [after, x], only_up: group}
    """,
    "optional_offset": """
        inputs: {x: {}, offset: {optional: true}}
        steps: {moved: {model: add, inputs: {a: x, b: offset}}}
        outputs: {y: [moved.sum, x]}
    """,
    "half_fails": """
        inputs: [x, at]
        steps:
          good: {model: double, inputs: x}
          bad: {model: pick, inputs: at}
        outputs: {good: good, bad: bad}
    """,
    "cascade": """
        inputs: [x]
        steps:
          rows:
            each: {row: x}
            steps:
              first: {builtin: top_k, options: {labels: labels.txt}, inputs: row}
              is_sure: {builtin: compare, options: {at_least: 2}, inputs: first.scores}
              flipped: {model: negate, inputs: row, unless: is_sure}
              second: {builtin: top_k, options: {labels: labels.txt}, inputs: flipped}
            outputs: {label: [second.labels, first.labels]}
        outputs: {label: rows}
    """,
    "one_picture": calling("small_picture"),
    "two_pictures": """
        inputs: [x]
        steps:
          small: {model: small_picture, inputs: x}
          large: {model: large_picture, inputs: x}
        outputs: {small: small, large: large}
    """,
}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipelines")
    put_models(folder, *GRAPHS)
    for name, body in PIPELINES.items():
        put_pipeline(folder / name, body)
    put(folder / "cascade/labels.txt", "left\nright\n")
    put(folder / "parts/first.onnx", model("double"))
    put(folder / "parts/second/model.onnx", model("negate"))
    put(folder / "parts/second/labels.txt", "left\nright\n")
    put_pipeline(
        folder / "parts",
        """
        inputs: [x]
        steps:
          first: {file: first.onnx, inputs: x, settings: {engine: openvino}}
          second: {file: second, inputs: first}
        outputs: {y: second}
        """,
    )
    return folder


@pytest.fixture(scope="module")
def server(repository):
    """One thread and short queues, where waiting for a step or flooding a model would show."""
    with Server(repository, "--threads=1", "--max-queue=16") as server:
        assert "cannot be served" not in server.log
        assert "without labels" not in server.log
        yield server


@pytest.fixture
def rest(connect):
    return connect(RestBinary)


def tensors_of(http, name, side):
    return {
        tensor["name"]: (tensor["datatype"], tensor["shape"]) for tensor in http.get(f"/v2/models/{name}").json[side]
    }


def requests_to(http, name):
    return http.get(f"/v2/models/{name}/stats").json["model_stats"][0]["inference_stats"]["success"]["count"]


def test_steps_run_in_the_order_of_their_links(client):
    outputs = client.infer("diamond", {"x": X})
    assert_array_equal([outputs[name] for name in ("sum", "gap", "left", "same")], [X, 3 * X, 2 * X, X])


def test_pipelines_nest(client):
    assert_array_equal(client.infer("nested", {"x": X})["y"], -3 * X)


@pytest.mark.parametrize("rows", [1, 50_000])
def test_a_long_chain(rest, rows):
    x = np.resize(X, (rows, 2))
    assert_array_equal(rest.infer("long", {"s0": x})["y"], -x)


def test_metadata_comes_from_the_steps(http):
    assert tensors_of(http, "by_row", "inputs") == {"x": ("FP32", [-1, 2]), "offset": ("FP32", [-1, 2])}
    assert tensors_of(http, "by_slice", "outputs") == {"y": ("FP32", [-1, 2])}
    assert http.get("/v2/models/diamond").json["platform"] == "pipeline"


def test_the_summary_lists_the_steps(server):
    assert_mentions(server.summary, "by_row, version 1: pipeline of rows (for each item: twice, moved)")


def test_only_the_steps_that_are_needed_run_and_each_is_counted(rest, http):
    names = ("diamond", "double", "negate", "add")
    before = [requests_to(http, name) for name in names]
    assert list(rest.infer("diamond", {"x": X}, ["same", "left"])) == ["same", "left"]
    assert_array_equal(np.subtract([requests_to(http, name) for name in names], before), [1, 1, 0, 0])


def test_inputs_are_checked_as_a_models_are(rest):
    with refused(Status.INVALID, "input 'x' has shape [1, 3], expected [-1, 2]"):
        rest.infer("diamond", {"x": np.float32([[1, 2, 3]])})


@pytest.mark.parametrize("count", [0, 1, 3, 500])
def test_a_group_runs_for_each_item(client, count):
    x = np.arange(2 * count, dtype=np.float32).reshape(count, 2)
    assert_array_equal(client.infer("by_row", {"x": x, "offset": X[:1]})["y"], 2 * x + X[0], strict=True)


def test_items_may_lose_their_axis(rest):
    assert_array_equal(rest.infer("by_slice", {"x": X})["y"], -X, strict=True)


def test_items_may_be_strings(rest):
    words = np.array([b"one", b"", b"three"], object)
    assert_array_equal(rest.infer("each_echo", {"x": words})["y"], words)


def test_an_item_may_give_any_number_of_rows(rest):
    assert_array_equal(rest.infer("each_ramp", {"x": np.int32([2, 0, 3])})["y"], [0, 1, 0, 1, 2])


def test_items_share_batches(rest, http):
    def runs():
        return http.get("/v2/models/double/stats").json["model_stats"][0]["execution_count"]

    before = runs()
    rest.infer("each_double", {"x": np.resize(X, (30, 2))})
    assert runs() - before < 30


def test_lists_that_do_not_fit_are_refused(rest):
    with refused(Status.INVALID, "step 'call'", "input 'a' has 3 items, but input 'b' has 1"):
        rest.infer("pairs", {"a": X, "b": X[:1]})
    with refused(Status.INVALID, "[1, 2] for item 0", "[1, 3] for item 1"):
        rest.infer("each_wide_ramp", {"x": np.int32([2, 3])})
    with refused(Status.TOO_LARGE, "10001 items", "limit of 10000"):
        rest.infer("by_slice", {"x": np.zeros((10_001, 2), np.float32)})


def test_results_count_against_the_byte_budget(repository):
    sources = repository / "each_ramp", repository / "ramp"
    with Server(*sources, "--max-buffered-size=4MiB") as server, closing(RestBinary(server)) as rest:
        with refused(Status.TOO_LARGE, "--max-buffered-size"):
            rest.infer("each_ramp", {"x": np.full(1000, 10_000, np.int32)})
        assert rest.infer("each_ramp", {"x": np.full(10, 10_000, np.int32)})["y"].size == 100_000


@pytest.mark.concurrency
def test_many_long_lists_at_once_overflow_no_queue(server):
    def ask(start):
        x = np.arange(start, start + 600, dtype=np.float32).reshape(-1, 2)
        with closing(GrpcRaw(server)) as client:
            assert_array_equal(client.infer("by_row", {"x": x, "offset": X[:1]})["y"], 2 * x + X[0])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ask, range(24)))


def test_a_condition_picks_a_branch(client):
    up, down = (client.infer("either", {"x": x}) for x in (X, -X))
    assert_array_equal([up["y"], up["only_up"], down["y"]], [4 * X, 4 * X, X])
    assert down["only_up"].shape == (0, 2)


def test_a_condition_in_a_group_filters_items(rest):
    assert_array_equal(rest.infer("filter", {"x": X})["y"], 2 * X[[0, 2]])
    assert rest.infer("filter", {"x": X[1:2]})["y"].shape == (0, 2)


def test_a_condition_filters_items_that_have_lost_their_axis(rest):
    x = X[:, None]
    assert_array_equal(rest.infer("filter_slices", {"x": x})["y"], 2 * x[[0, 2]], strict=True)
    assert rest.infer("filter_slices", {"x": x[1:2]})["y"].shape == (0, 0, 2)


def test_a_skip_in_a_group_is_a_skip_outside_it(rest):
    assert_array_equal(rest.infer("skip_in_group", {"x": X[:1]})["y"], 4 * X[:1], strict=True)
    skipped = rest.infer("skip_in_group", {"x": X[1:2]})
    assert_array_equal(skipped["y"], X[1:2], strict=True)
    assert skipped["only_up"].shape == (0, 2)


@pytest.mark.parametrize("repeats", [0, 1, 40])
def test_built_in_steps_decide_for_each_item(rest, repeats):
    labels = rest.infer("cascade", {"x": np.tile(X, (repeats, 1))})["label"]
    assert labels.ravel().tolist() == [b"right", b"left", b"left"] * repeats


def test_an_input_that_is_left_out_skips_its_steps(rest):
    assert_array_equal(rest.infer("optional_offset", {"x": X})["y"], X)
    assert_array_equal(rest.infer("optional_offset", {"x": X, "offset": X})["y"], 2 * X)


def test_a_failure_names_its_step_and_item_and_harms_no_other_request(client):
    with refused(Status.INVALID, "step 'bad'"):
        client.infer("half_fails", {"x": X, "at": np.int64([7])})
    with refused(Status.INVALID, "step 'call': item 70"):
        client.infer("each_pick", {"x": np.int64([0] * 70 + [7] + [1] * 70)})
    assert_array_equal(client.infer("each_pick", {"x": np.int64([2, 0])})["y"], [12, 10])


def test_each_step_decodes_a_picture_in_its_own_way(rest, http):
    file = io.BytesIO()
    Image.new("RGB", (6, 5), (9, 99, 199)).save(file, "PNG")
    picture = {"x": np.array([file.getvalue()], object)}
    small, large = (np.broadcast_to([9, 99, 199], (1, side, side, 3)) for side in (4, 8))

    assert tensors_of(http, "two_pictures", "inputs") == {"x": ("BYTES", [-1])}
    outputs = rest.infer("two_pictures", picture)
    assert_array_equal(outputs["small"], small)
    assert_array_equal(outputs["large"], large)

    assert tensors_of(http, "one_picture", "inputs") == {"x": ("UINT8", [-1, 4, 4, 3])}
    assert_array_equal(rest.infer("one_picture", picture)["y"], small)
    assert_array_equal(rest.infer("one_picture", {"x": small.astype(np.uint8)})["y"], small)
    with refused(Status.INVALID, "input 'x' has data type FP32, expected UINT8"):
        rest.infer("one_picture", {"x": small.astype(np.float32)})


def test_parts_are_private_and_bring_their_labels(rest, http, server):
    assert_array_equal(rest.infer("parts", {"x": X})["y"], -2 * X)
    assert "first" not in {entry["name"] for entry in http.post("/v2/repository/index", b"").json}
    assert "2 labels" in server.summary.split("parts, version 1")[1].split("batching")[0]
