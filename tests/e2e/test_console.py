"""The console, as a person uses it, in a real browser."""

import ast
import io
import itertools
import json
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing
from urllib.parse import quote

import numpy as np
import pytest
import zoo
from harness import MIB, PATIENCE, assert_mentions, eventually
from harness.browser import Console, chromium
from harness.detectors import locator
from harness.models import DIGITS, GRAPHS
from harness.pictures import curl, encode
from harness.pipelines import model, put, put_models, put_pipeline
from harness.program import Server, environment, free_ports
from harness.text_models import reranker
from PIL import ExifTags, Image, ImageDraw
from playwright.sync_api import expect

SEVEN = (DIGITS / "seven.png").read_bytes()
SCRIPT = "<script>document.title = 'ran'</script>"
MARKUP = """<img src=x onerror="document.title='ran'"> & $(id) #?%"""
AWKWARD_TEXT = """it's "$(touch ran)" `touch ran` \\n !! %s\ntrue, NaN \x7f\x1b é 😀"""
KEY = "a-key-for-the-console-test"
BRANCHES = """
    inputs: [x]
    steps:
      twice: {model: double, inputs: x}
      test: {model: is_positive, inputs: twice}
      rows:
        each: {row: twice}
        when: test
        steps:
          flip: {model: negate, inputs: row}
          again: {model: add, inputs: {a: flip, b: row}}
        outputs: {sum: again.sum}
    outputs: {y: [rows.sum, x], sign: test}"""
REDNESS = "(float[1, 3, H, W] x) => (float[1, 1, H, W] y) { r, g, b = Split<axis = 1>(x)  y = Sub(r, g) }"
BOXES = "inputs: [x]\nsteps: {find: {model: locator, inputs: x}}\noutputs: {boxes: find.boxes, labels: find.labels}"
CORNERS = """
    inputs: [picture]
    steps:
      page: {builtin: decode_image, inputs: picture}
      scaled: {builtin: resize, options: {preset: unit}, inputs: page}
      map: {file: redness.onnx, inputs: scaled.image}
      find: {builtin: find_regions, options: {expand: 0}, inputs: map}
    outputs: {corners: find.corners}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def server(tmp_path_factory, models):
    root = tmp_path_factory.mktemp("console")
    put_models(root, "add", "double", "echo", "is_positive", "negate", "whole")
    put_pipeline(root / "branches", BRANCHES)
    put(root / "broken/<b>.onnx", "not a model")
    put_pipeline(root / "gives_boxes", BOXES)
    put_pipeline(root / "gives_corners", CORNERS)
    put(root / "gives_corners/redness.onnx", zoo.parse(REDNESS))
    put(root / "locator/model.onnx", locator())
    put(root / "locator/portico.yaml", "inputs: {images: {image: yolo}}")
    put(root / MARKUP / "model.onnx", zoo.parse(GRAPHS["scores"]))
    put(root / MARKUP / "labels.txt", f"{SCRIPT}\n<b>two</b>\nthree\n")
    reranker(root / "reranker")
    put(root / "rolling/1/model.onnx", model("double"))
    put(root / "rolling/2/model.onnx", model("negate"))
    put(root / "rolling/portico.yaml", "versions: {serve: all, aliases: {stable: 1}}")
    with Server(root, DIGITS, *models.paths("float_picture", "picture_pair", "ramp")) as server:
        yield server


@pytest.fixture(scope="module")
def tab(server, browser):
    with closing(Console(server, browser)) as tab:
        yield tab


@pytest.fixture
def console(tab):
    """Loading the page again is much quicker than opening a tab."""
    tab.page.goto(tab.url)
    tab.card("Inputs").wait_for()  # It puts its first model in the address, which would race with a test's own.
    yield tab
    tab.check()


def replies_to_snippets(console, folder, **variables):
    """What each snippet prints when it is run in that folder as it was copied."""
    options = {"cwd": folder, "env": environment(no_proxy="*", **variables), "text": True, "timeout": PATIENCE}
    shell = subprocess.check_output(["bash"], input=console.copy("curl"), stderr=subprocess.DEVNULL, **options)
    python = subprocess.check_output([sys.executable], input=console.copy("Python"), **options)
    return json.loads(shell), ast.literal_eval(python)


def reply_to_page(console):
    return json.loads(console.download(console.answer.get_by_role("button", name="Download reply")).read_text())


def downloaded_tensor(console, name):
    return np.load(console.download(console.answer.get_by_role("group", name=name, exact=True).get_by_role("button")))


class TestModels:
    def test_a_model_is_described(self, console):
        console.page.get_by_role("link", name="digits").click()
        expect(console.card("Inputs")).to_contain_text("pixelsalso takes imagesFP32[-1, 1, 8, 8]")
        expect(console.card("Outputs")).to_contain_text("10 labels")
        _, status = curl(f"{console.url}/status")
        (batching,) = (entry["batching"] for entry in status["models"] if entry["name"] == "digits")
        assert_mentions(
            console.card("Version 1").inner_text(), "serving", "onnxruntime", "cpu", "fp32", batching["reason"]
        )

    def test_a_failed_model_shows_its_reason(self, console):
        _, refusal = curl(f"{console.url}/v2/models/broken")
        reason = refusal["error"].partition("it failed to load: ")[2]
        assert "<b>.onnx" in reason
        expect(console.open("broken").card("It failed to load")).to_contain_text(reason)
        expect(console.page.get_by_role("link", name="broken")).to_contain_text("failed")

    def test_a_pipeline_is_drawn_with_each_step_below_those_that_it_reads(self, console):
        graph = console.open("branches").card("Pipeline").locator("svg")
        names = ["x", "twice", "test", "rows", "row", "flip", "again", "sum", "y"]
        boxes = [graph.get_by_text(name, exact=True).bounding_box() for name in names]
        assert all(upper["y"] + upper["height"] < lower["y"] for upper, lower in itertools.pairwise(boxes))
        expect(graph.locator(".edge")).to_have_count(11)
        expect(graph.locator(".condition")).to_have_count(1)
        graph.get_by_text("flip", exact=True).click()
        expect(console.page.get_by_role("heading", level=1)).to_have_text("negate")

    def test_a_model_that_is_not_there(self, console):
        expect(console.open(SCRIPT).card("No such model")).to_contain_text(SCRIPT)


class TestTrying:
    def test_a_dropped_picture_yields_its_label(self, console, tmp_path):
        name = "it's a $(seven).png"
        (tmp_path / name).write_bytes(SEVEN)
        console.open("digits", "try").drop(SEVEN, name)
        expect(console.answer.locator(".bars .label").first).to_have_text("7")
        expect(console.answer.get_by_role("group", name="Time")).to_contain_text(
            re.compile(r"decode \d.*prepare \d.*run \d")
        )
        assert replies_to_snippets(console, tmp_path) == (reply_to_page(console),) * 2

    def test_names_and_labels_stay_text(self, console, tmp_path):
        console.open(MARKUP, "try").type("Values of x", "[[3, 2, 1]]")
        console.run()
        expect(console.answer.locator(".label")).to_have_text([SCRIPT, "<b>two</b>", "three"])
        expect(console.page.get_by_role("heading", level=1)).to_have_text(MARKUP)
        expect(console.page.locator(".columns").locator("script, img, b")).to_have_count(0)
        expect(console.page).to_have_title(f"{MARKUP} · Portico")
        assert [reply["model_name"] for reply in replies_to_snippets(console, tmp_path)] == [MARKUP] * 2

    def test_errors_stay_text(self, console):
        console.open(MARKUP, "try").type("Values of x", "[[1, 2]]")
        console.run()
        expect(console.answer.get_by_role("alert")).to_contain_text("<img src=x onerror=")
        expect(console.open("broken").page.locator(".problem:visible")).to_contain_text("<b>.onnx")
        expect(console.page.locator(".columns").locator("img, b")).to_have_count(0)

    @pytest.mark.parametrize("text", [AWKWARD_TEXT + SCRIPT, "é" * 70_000], ids=["awkward", "long"])
    def test_text_reaches_the_model_as_typed(self, console, tmp_path, text):
        console.open("echo", "try").type("Text for x", text)
        console.run()
        expect(console.answer.locator(".strings li")).to_contain_text(text[-len(SCRIPT) :])
        for reply in (reply_to_page(console), *replies_to_snippets(console, tmp_path)):
            assert reply["outputs"][0]["data"] == [text]
        assert not list(tmp_path.iterdir())

    def test_an_optional_text_is_left_out_while_it_is_empty(self, console):
        console.open("reranker", "try").type("Text for text", "a question")
        assert "text_pair" not in console.copy("curl")
        console.type("Text for text_pair", "an answer")
        console.run()
        inputs = [
            {"name": name, "datatype": "BYTES", "shape": [1], "data": [text]}
            for name, text in (("text", "a question"), ("text_pair", "an answer"))
        ]
        _, expected = curl(f"{console.url}/v2/models/reranker/infer", "-d", json.dumps({"inputs": inputs}))
        assert reply_to_page(console) == expected

    def test_64_bit_integers_keep_every_digit(self, console, tmp_path):
        values = np.int64([[2**63 - 1, -(2**53) - 1], [0, 7]])
        console.open("whole", "try").type("Values of x", f"\ufeff{values.tolist()} \n")
        console.run()
        assert console.answer.locator(".values").inner_text() == "-9223372036854775807, 9007199254740993,\n0, -7"
        np.testing.assert_array_equal(downloaded_tensor(console, "y"), -values, strict=True)
        for reply in replies_to_snippets(console, tmp_path):
            assert reply["outputs"][0]["data"] == (-values).ravel().tolist()

    def test_numbers_that_are_not_finite(self, console):
        console.open("negate", "try").type("Values of x", "[[NaN, Infinity], [0.12345678901234567890, -1e30]]")
        console.run()
        expected = np.float32([[np.nan, -np.inf], [-0.12345678901234568, 1e30]])
        np.testing.assert_array_equal(downloaded_tensor(console, "y"), expected, strict=True)

    def test_a_large_output_is_summarised_and_downloaded_whole(self, console):
        console.open("ramp", "try").type("Values of size", "1000000")
        console.run()
        expect(console.answer).to_contain_text("1,000,000 values in allLeast0Greatest999999")
        np.testing.assert_array_equal(downloaded_tensor(console, "y"), np.arange(10**6, dtype=np.int32), strict=True)

    def test_one_value_fills_a_large_input(self, console, tmp_path):
        console.open("float_picture", "try").type("Values of x", "-0.5")
        console.type("Shape of x", "2 x 3 x 32 x 32")
        console.run()
        for reply in (reply_to_page(console), *replies_to_snippets(console, tmp_path)):
            assert reply["outputs"][0]["data"] == [-0.5] * (2 * 3 * 32 * 32)

    def test_pictures_for_two_inputs(self, console, tmp_path):
        console.open("picture_pair", "try")
        for name, colour in (("left", "red"), ("right", "blue")):
            (tmp_path / f"{name} one.png").write_bytes(file := encode(Image.new("RGB", (8, 8), colour)))
            console.drop(file, f"{name} one.png", on=console.page.get_by_role("group", name=name, exact=True))
        console.run()
        for reply in (reply_to_page(console), *replies_to_snippets(console, tmp_path)):
            assert reply["outputs"][0]["data"] == ([255, 0, 0] * 8 + [0, 0, 255] * 8) * 8

    @pytest.mark.parametrize(
        ("name", "format", "orientations"),
        [("locator", "JPEG", range(1, 9)), ("gives_boxes", "PNG", [8]), ("gives_corners", "WEBP", [6])],
    )
    def test_a_box_sits_on_its_object_however_the_picture_is_stored(self, console, name, format, orientations):
        stored = Image.new("RGB", (600, 400), "white")
        ImageDraw.Draw(stored).rectangle((60, 80, 260, 180), "red")
        console.open(name, "try")
        for orientation in orientations:
            exif = Image.Exif()
            exif[ExifTags.Base.Orientation] = orientation
            console.drop(encode(stored, format, exif=exif), f"turned {orientation}", f"image/{format.lower()}")
            picture = console.answer.get_by_role("img", name=f"turned {orientation}")
            frame = picture.bounding_box()
            box = console.answer.locator("polygon").evaluate("(element) => element.getBoundingClientRect().toJSON()")
            assert (frame["width"] > frame["height"]) == (orientation < 5)

            shown = np.asarray(Image.open(io.BytesIO(picture.screenshot())).convert("RGB"))
            rows, columns = np.nonzero((shown[..., 0] > 200) & (shown[..., 1] < 60))
            red = [columns.min(), rows.min(), np.ptp(columns), np.ptp(rows)]
            outline = [box["x"] - frame["x"], box["y"] - frame["y"], box["width"], box["height"]]
            assert outline == pytest.approx(red, abs=6)  # The model sees 128 pixels.

    def test_the_chosen_version_answers(self, console):
        expect(console.open("rolling").card("Versions")).to_contain_text("2servingthe default1servingstable")
        console.page.get_by_role("combobox", name="Version").select_option(label="Version 1 · stable")
        console.page.get_by_role("link", name="Try it").click()
        expect(console.card("The same call")).to_contain_text("/versions/1/infer")
        console.type("Values of x", "[[1, 2]]")
        console.run()
        assert reply_to_page(console)["outputs"][0]["data"] == [2, 4]

    @pytest.mark.parametrize(
        ("values", "phrase"), [("[[1, 2, 3]]", r"refused \(400\).*\[1, 3\]"), ("[[1, 2]", "“x” are not JSON")]
    )
    def test_wrong_values_are_explained(self, console, values, phrase):
        console.open("double", "try").type("Values of x", values)
        console.run()
        expect(console.answer.get_by_role("alert")).to_have_text(re.compile(phrase))

    def test_the_keyboard_is_enough(self, console):
        def tab_to(target):
            target.wait_for()
            for _ in range(5):  # Fewer than there are models.
                console.page.keyboard.press("Tab")
                if target.evaluate("(element) => element === document.activeElement"):
                    return
            pytest.fail(f"{target} cannot be reached")

        page = console.open("digits").page
        heading = page.get_by_role("heading", level=1)
        expect(heading).to_have_text("digits")
        page.reload()  # Tab then starts from the top.
        expect(heading).to_have_text("digits")
        tab_to(page.get_by_role("button", name="Skip the list of models"))
        page.keyboard.press("Enter")
        tab_to(page.get_by_role("link", name="Try it"))
        page.keyboard.press("Enter")
        tab_to(page.get_by_role("radio", name="Picture"))
        page.keyboard.press("ArrowRight")
        tab_to(page.get_by_label("Values of pixels"))
        page.keyboard.press("Control+A")
        page.keyboard.insert_text(json.dumps(json.loads((DIGITS / "seven.json").read_text())["inputs"][0]["data"]))
        page.keyboard.press("Control+Enter")
        expect(console.answer.locator(".label").first).to_have_text("7")


def test_no_view_is_wider_than_a_phone(connect, browser):
    console = connect(Console, browser=browser, viewport={"width": 340, "height": 700}, color_scheme="dark")
    for name, view, title in [
        ("branches", "model", "Pipeline"),
        (MARKUP, "try", "Answer"),
        ("add", "live", "Batch size"),
    ]:
        console.open(name, view).card(title).wait_for()
        assert console.page.evaluate("document.documentElement.scrollWidth") == 340


def test_live_charts_follow_the_requests_of_their_model(console):
    def figure(title):
        return console.card(title).locator("strong").first

    expect(console.open(MARKUP, "live").card("Requests per second")).to_contain_text("0 answered")
    body = json.dumps({"inputs": [{"name": "x", "datatype": "FP32", "shape": [3, 3], "data": [0] * 9}]})

    def shows_a_request():
        assert curl(f"{console.url}/v2/models/{quote(MARKUP, safe='')}/infer", "-d", body)[0] == 200
        return re.fullmatch(r"[\d.]+ [µm]?s", figure("Time in the server").inner_text())

    eventually(shows_a_request)
    eventually(lambda: shows_a_request() and figure("Batch size").inner_text() == "3")
    eventually(lambda: shows_a_request() and float(figure("Requests per second").inner_text()) > 0)


def test_rates_and_percentiles_come_from_the_growth_of_each_series(console):
    def reading(model, version, *counts):
        labels = f'model="{model}",version="{version}",outcome="success"'
        buckets = zip(("0.001", "0.002", "0.005", "+Inf"), counts, strict=True)
        lines = [f'portico_request_duration_seconds_bucket{{{labels},le="{le}"}} {count}' for le, count in buckets]
        return "\n".join([*lines, f"portico_requests_total{{{labels}}} {counts[-1]}\n"])

    # Version 1 has gone and version 3 is new. 100 requests came: 80 of 1 to 2 ms, and 20 of 2 to 5 ms.
    name = r"a\"} b"
    before = reading(name, 1, 9, 9, 9, 9) + reading(name, 2, 500, 500, 500, 500)
    after = reading(name, 2, 500, 580, 580, 580) + reading(name, 3, 0, 0, 20, 20) + reading("other", 1, 7, 7, 7, 7)
    script = """async (texts) => {
        const { changeBetween, parseMetrics } = await import("./console/metrics.js");
        return changeBetween(...texts.map((text, at) => ({ series: parseMetrics(text), time: 2 * at })), 'a"} b');
    }"""
    change = console.page.evaluate(script, [before, after])
    assert [change[field] for field in ("answered", "p50", "p99")] == pytest.approx([50, 0.001625, 0.00485])


def test_a_line_breaks_where_readings_were_missed(console):
    script = """async () => {
        const { chart } = await import("./console/chart.js");
        const points = [[-1, 0], [0, 6], [24, 30], [30, 60]].map(([since, time]) => ({ since, time, rate: 4 }));
        const drawn = chart({ title: "Rate", lines: [{ field: "rate", colour: 0 }], format: String }, points);
        return drawn.querySelector("path").getAttribute("d");
    }"""
    assert console.page.evaluate(script) == "M0.00 20.00h0L10.00 20.00M50.00 20.00h0L100.00 20.00"


def test_a_key_is_asked_for(browser, tmp_path):
    put(tmp_path / "keys", f"{KEY} inference model:digits\n")
    put_models(tmp_path, "double")
    shutil.copy(DIGITS / "seven.png", tmp_path)
    with (
        Server(DIGITS, tmp_path / "double", "--api-keys-file", tmp_path / "keys") as server,
        closing(Console(server, browser)) as console,
    ):
        page = console.open("digits", "try").page
        expect(page.get_by_label("API key")).to_be_focused()
        console.type("API key", "not-the-key")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("The server does not accept that key.")
        console.type("API key", f" {KEY} ")
        page.keyboard.press("Enter")
        expect(page.get_by_role("navigation", name="Models").locator(".name")).to_have_text(["digits"])

        console.drop(SEVEN, "seven.png")
        assert replies_to_snippets(console, tmp_path, PORTICO_API_KEY=KEY) == (reply_to_page(console),) * 2
        assert KEY not in console.copy("curl") + console.copy("Python") + page.url
        page.get_by_role("button", name="Forget key").click()
        expect(page.get_by_label("API key")).to_be_visible()


def test_a_lost_connection_is_said_and_what_was_typed_outlives_it(browser, tmp_path):
    put_models(tmp_path, "double")
    ports = free_ports(1)
    with ExitStack() as stack:
        with Server(tmp_path, ports=ports) as server:
            console = stack.enter_context(closing(Console(server, browser)))
            console.open("double", "try").type("Values of x", "[[1, 2]]")
        console.run()
        expect(console.answer).to_contain_text("The connection to the server is lost.")
        expect(console.page.locator("#trouble")).to_contain_text("The connection to the server is lost.")

        put_models(tmp_path, "negate")
        with Server(tmp_path, "--no-metrics", ports=ports):
            expect(console.page.get_by_role("link", name="negate")).to_be_visible()
            expect(console.page.locator("#trouble")).to_be_hidden()
            console.run()
            assert reply_to_page(console)["outputs"][0]["data"] == [2, 4]
            expect(console.open("double", "live").page.locator("#view")).to_contain_text("/metrics cannot be read")


def test_a_file_past_the_limit_is_refused_rather_than_lost(browser):
    with Server(DIGITS, "--max-request-size=1MiB") as server, closing(Console(server, browser)) as console:
        chooser = console.open("digits", "try").page.get_by_label("A picture for pixels")
        chooser.set_input_files({"name": "large.png", "mimeType": "image/png", "buffer": SEVEN + bytes(8 * MIB)})
        expect(console.answer.get_by_role("alert")).to_contain_text(re.compile(r"refused \(413\).*--max-request-size"))


@pytest.mark.parametrize(("status", "phrase"), [(502, "The request failed (502)."), (200, "A web page came in place")])
def test_a_proxys_page_is_said_and_the_console_recovers(console, status, phrase):
    trouble = console.page.locator("#trouble")
    with console.page.route(
        "**/status", lambda route: route.fulfill(status=status, content_type="text/html", body="<p>")
    ):
        expect(trouble).to_contain_text(phrase)
    expect(trouble).to_be_hidden()
