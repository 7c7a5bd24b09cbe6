"""Rows as applications have them, on the :predict route."""

import numpy as np
import onnx
import pytest
import zoo
from harness import assert_mentions
from harness.clients import Status, refused
from harness.program import Server, run
from harness.tfserving import RestColumns
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

MATRICES = """(float[N, 3] features, string[N, 2] words, int64[N, 1] count)
    => (float[N, 3] numbers, string[N, 2] texts, int64[N, 1] counts) {
    numbers = Identity(features)  texts = Identity(words)  counts = Identity(count) }"""
COLUMNS = "inputs: {features: {columns: [age, income, height]}, words: {columns: [city, job]}}"
ROW = {"age": 31, "income": 5.5, "height": 180, "city": "Oslo", "job": "cook", "count": 2}
ANSWER = {"numbers": [31, 5.5, 180], "texts": ["Oslo", "cook"], "counts": [2]}


def write_matrices(folder, settings):
    folder.mkdir()
    onnx.save(zoo.parse(MATRICES), folder / "model.onnx")
    (folder / "portico.yaml").write_text(settings)
    return folder


@pytest.fixture(scope="module")
def pipeline():
    random = np.random.default_rng(0)
    age, income = random.uniform(18, 80, 200), random.uniform(1, 9, 200)
    city = random.choice(["Oslo", "Zürich", "Lima"], 200)
    bought = age / 20 + random.normal(size=200) + 2 * (city == "Lima") > income / 2
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    features = ColumnTransformer([("numbers", numbers, [0, 1]), ("text", OneHotEncoder(handle_unknown="ignore"), [2])])
    table = np.array([age, income, city], object).T
    return make_pipeline(features, LogisticRegression()).fit(table, np.where(bought, "yes", "no"))


@pytest.fixture(scope="module")
def server(models, pipeline, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    types = {"age": FloatTensorType, "income": FloatTensorType, "city": StringTensorType}
    exported = to_onnx(pipeline, initial_types=[(name, kind([None, 1])) for name, kind in types.items()])
    onnx.save(exported, folder / "buyers.onnx")
    with Server(folder / "buyers.onnx", write_matrices(folder / "matrices", COLUMNS), models["optional"]) as server:
        yield server


@pytest.fixture
def rest(connect):
    return connect(RestColumns)


def test_a_scikit_learn_pipeline_gives_its_own_probabilities(rest, pipeline):
    rows = [
        {"age": 31, "income": 5.2, "city": "Zürich"},
        {"city": "Lima", "income": 2, "age": 64.5, "customer": {"id": [17]}},
        {"age": None, "income": 8.0, "city": "Nowhere"},
    ]
    table = np.array([[row["age"] or np.nan, row["income"], row["city"]] for row in rows], object)
    answers = rest.predict("buyers", instances=rows)["predictions"]
    assert [answer["output_label"] for answer in answers] == pipeline.predict(table).tolist()
    np.testing.assert_allclose([row["output_probability"] for row in answers], pipeline.predict_proba(table), atol=1e-5)

    columns = {name: [row[name] for row in rows] for name in rows[0]}
    probabilities = rest.predict("buyers", inputs=columns)["outputs"]["output_probability"]
    np.testing.assert_allclose(probabilities, pipeline.predict_proba(table), atol=1e-5)


def test_columns_fill_matrices_whatever_the_keys_order(rest):
    other = {"count": 3, "job": "", "city": "Lima", "height": 1, "income": 2, "age": 3, "unused": None}
    answers = rest.predict("matrices", instances=[ROW, other] * 2000)["predictions"]
    assert answers == [ANSWER, {"numbers": [3, 2, 1], "texts": ["Lima", ""], "counts": [3]}] * 2000


def test_columns_as_lists(rest):
    outputs = rest.predict("matrices", inputs={name: [value] * 2 for name, value in ROW.items()})["outputs"]
    assert outputs == {name: [row] * 2 for name, row in ANSWER.items()}
    with refused(Status.INVALID, "'income'", "2 rows"):
        rest.predict("matrices", inputs={name: [value] * 2 for name, value in ROW.items()} | {"income": [1]})


def test_a_matrix_may_still_come_whole(rest):
    row = {"features": [31, 5.5, 180], "city": "Oslo", "job": "cook", "count": [2]}
    assert rest.predict("matrices", instances=[row])["predictions"] == [ANSWER]


def test_null_is_nan_for_floats_only(rest):
    (answer,) = rest.predict("matrices", instances=[ROW | {"age": None}])["predictions"]
    np.testing.assert_array_equal(answer["numbers"], [np.nan, 5.5, 180])
    for name in ("count", "city"):
        with refused(Status.INVALID, "instance 1", repr(name), "null"):
            rest.predict("matrices", instances=[ROW, ROW | {name: None}])


@pytest.mark.parametrize("name", ["income", "job", "count"])
@pytest.mark.parametrize("index", [0, 2])
def test_a_missing_key_is_named_with_its_row(rest, name, index):
    rows = [dict(ROW) for _ in range(3)]
    del rows[index][name]
    with refused(Status.INVALID, f"instance {index}", f"'{name}' is missing"):
        rest.predict("matrices", instances=rows)


@pytest.mark.parametrize(("value", "phrase"), [("31", "the string '31'"), ([1, 2], "one value"), ({}, "an object")])
def test_a_wrong_value_is_named(rest, value, phrase):
    with refused(Status.INVALID, "'age'", phrase):
        rest.predict("matrices", instances=[ROW | {"age": value}])


def test_an_optional_input_is_in_all_rows_or_none_and_cannot_be_misspelt(rest):
    assert rest.predict("optional", instances=[{"x": 1, "bias": 10}]) == {"predictions": [11]}
    assert rest.predict("optional", instances=[{"x": 1}]) == {"predictions": [1]}
    with refused(Status.INVALID, "instance 1", "'bias'"):
        rest.predict("optional", instances=[{"x": 1}, {"x": 1, "bias": 10}])
    with refused(Status.INVALID, "'bais'", "'bias'"):
        rest.predict("optional", instances=[{"x": 1, "bais": 10}])


@pytest.mark.parametrize(
    ("columns", "phrase"), [("[a, b]", "2 columns"), ("[a, b, a]", "'a' is listed twice"), ("a", "a list of names")]
)
def test_columns_that_do_not_fit(tmp_path, columns, phrase):
    result = run("inspect", write_matrices(tmp_path / "m", f"inputs: {{features: {{columns: {columns}}}}}"))
    assert result.returncode == 1
    assert_mentions(result.stdout + result.stderr, phrase)
