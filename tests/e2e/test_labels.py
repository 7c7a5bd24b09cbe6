"""Scores become labels, by `?top=K` and by the classification extension."""

import math
from contextlib import closing

import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from harness import assert_mentions
from harness.http1 import Http1
from harness.messages import json_request
from harness.program import Server, run
from tritonclient.utils import InferenceServerException

SCORES = np.float32([[1, 3, 2], [0.5, -1, 0.5]])


def make_folder(path, model, **files):
    path.mkdir()
    (path / "model.onnx").write_bytes(model.read_bytes())
    for name, content in files.items():
        (path / name.replace("_", ".")).write_bytes(content.encode())
    return path


@pytest.fixture(scope="module")
def server(models, tmp_path_factory):
    root = tmp_path_factory.mktemp("labels")
    make_folder(root / "pets", models["scores"], labels_txt='\ufeffcat\r\n"dog" <b>\r\nbird: blue')
    make_folder(root / "soft", models["scores"], portico_yaml="outputs: {y: {labels: [a, b, c], softmax: true}}")
    make_folder(root / "hub", models["token_scores"], config_json='{"id2label": {"2": "PER", "0": "O", "1": "LOC"}}')
    make_folder(root / "shifted", models["scores"], labels_txt="background\ncat\ndog\nbird\n")
    others = models.paths("pooled_scores", "iris_named", "sum_and_difference", "identity_BYTES", "identity_INT64")
    with Server(root, *others) as server:
        yield server


def top(http, model, query, inputs):
    return http.post(f"/v2/models/{model}/infer?{query}", json_request(inputs))


def labels_in(predictions):
    return predictions["label"] if isinstance(predictions, dict) else [labels_in(item) for item in predictions]


class TestTop:
    def test_each_row_gets_its_best_classes(self, http):
        assert top(http, "pets", "top=2", {"x": SCORES}).json == {
            "model_name": "pets",
            "model_version": "1",
            "output": "y",
            "predictions": [
                [{"label": '"dog" <b>', "index": 1, "score": 3}, {"label": "bird: blue", "index": 2, "score": 2}],
                [{"label": "cat", "index": 0, "score": 0.5}, {"label": "bird: blue", "index": 2, "score": 0.5}],
            ],
        }

    def test_softmax_is_over_all_classes_and_leaves_the_tensor_alone(self, http):
        logits = SCORES[:1] + 1000
        ((best,),) = top(http, "soft", "top=1", {"x": logits}).json["predictions"]
        assert (best["label"], best["score"]) == ("b", pytest.approx(1 / (1 + math.exp(-1) + math.exp(-2))))
        assert top(http, "soft", "", {"x": logits}).outputs["y"].tolist() == logits.tolist()

    def test_nan_ranks_last_and_k_is_clipped(self, http):
        reply = top(http, "soft", "top=99", {"x": np.float32([[np.nan, -np.inf, 0]])})
        assert labels_in(reply.json["predictions"]) == [["c", "b", "a"]]

    def test_more_axes_nest(self, http):
        assert labels_in(top(http, "hub", "top=1", {"x": SCORES[None]}).json["predictions"]) == [[["LOC"], ["O"]]]

    def test_axes_of_one_after_the_classes_are_ignored(self, http):
        reply = top(http, "pooled_scores", "top=1", {"x": SCORES[0].reshape(1, 3, 1, 1)})
        assert reply.json["predictions"] == [[{"label": None, "index": 1, "score": 3}]]

    def test_scikit_learn_names_its_own_classes(self, http):
        reply = top(http, "iris_named", "top=1", {"X": np.float32([[5.1, 3.5, 1.4, 0.2], [7.7, 3, 6.1, 2.3]])})
        assert labels_in(reply.json["predictions"]) == [["setosa"], ["virginica"]]

    def test_one_of_several_outputs_must_be_named(self, http):
        inputs = {"a": np.float32([[1, 2]]), "b": np.float32([[0, 9]])}
        assert_mentions(top(http, "sum_and_difference", "top=1", inputs).error, "output=NAME", "'difference'")
        reply = top(http, "sum_and_difference", "top=1&output=difference", inputs)
        assert reply.json["predictions"] == [[{"label": None, "index": 0, "score": 1}]]

    @pytest.mark.parametrize("query", ["top", "top=0", "top=-1", "top=five", "top=1&output=z"])
    def test_a_wrong_query(self, http, query):
        assert top(http, "pets", query, {"x": SCORES}).status == 400

    def test_strings_cannot_be_ranked(self, http):
        reply = top(http, "identity_BYTES", "top=1", {"x": np.array([[b"a"]], object)})
        assert reply.status == 400
        assert_mentions(reply.error, "'y'", "BYTES")


@pytest.mark.parametrize("triton", [tritonclient.http, tritonclient.grpc], ids=["http", "grpc"])
class TestClassification:
    @pytest.fixture
    def classify(self, server, triton):
        def call(model, scores, count):
            given = triton.InferInput("x", scores.shape, tritonclient.utils.np_to_triton_dtype(scores.dtype))
            wanted = triton.InferRequestedOutput("y", class_count=count)
            return client.infer(model, [given.set_data_from_numpy(scores)], outputs=[wanted]).as_numpy("y").tolist()

        with triton.InferenceServerClient(server.address) as client:
            yield call

    def test_rows_with_labels(self, classify):
        assert classify("pets", SCORES, 2) == [
            [b'3.000000:1:"dog" <b>', b"2.000000:2:bird: blue"],
            [b"0.500000:0:cat", b"0.500000:2:bird: blue"],
        ]

    def test_a_model_for_one_item_gives_a_plain_list(self, classify):
        assert classify("pooled_scores", SCORES[0].reshape(1, 3, 1, 1), 1) == [b"3.000000:1"]

    def test_integers_print_plainly(self, classify):
        assert classify("identity_INT64", np.int64([[-4, 7]]), 5) == [[b"7:1", b"-4:0"]]

    def test_strings_cannot_be_ranked(self, classify):
        with pytest.raises(InferenceServerException, match="no classes"):
            classify("identity_BYTES", np.array([[b"a"]], object), 1)


class TestCounts:
    """One label too many would shift every name."""

    def test_metadata_gives_the_count(self, http):
        assert http.get("/v2/models/pets").json["outputs"][0]["parameters"] == {"label_count": 3}

    def test_a_file_that_was_only_found_is_passed_over_with_a_warning(self, server, http):
        assert labels_in(top(http, "shifted", "top=1", {"x": SCORES}).json["predictions"]) == [[None], [None]]
        assert_mentions(server.log, "'shifted'", "4 labels", "[-1, 3]")

    def test_the_flag_must_fit_and_outranks_the_folder(self, models, tmp_path):
        folder = make_folder(
            tmp_path / "m", models["scores"], labels_txt="a\nb\nc\n", two_txt="x\ny", three_txt="x\ny\nz"
        )
        result = run("inspect", folder, "--labels", folder / "two.txt")
        assert result.returncode == 1
        assert_mentions(result.stdout, "two.txt", "2 labels", "[-1, 3]")
        with Server(folder, "--labels", folder / "three.txt") as server, closing(Http1(server)) as http:
            assert labels_in(top(http, "m", "top=1", {"x": SCORES}).json["predictions"]) == [["y"], ["x"]]
