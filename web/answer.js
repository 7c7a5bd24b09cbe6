// A reply, in the form that suits it: labels as bars, boxes over the picture, or a summary of each tensor.

import { download, html } from "./dom.js";
import { percent, plural } from "./format.js";
import { parseExactly } from "./json.js";
import { drawUpright, markedPicture } from "./picture.js";
import { tensorSummary } from "./tensor_summary.js";
import { timingView } from "./timing.js";

const MOST_ROWS = 8;
const MOST_LISTED = 12;
const MOST_MARKS = 500;

const labelOf = ({ label, index }) => label || `class ${index}`;
const leftOut = (count, noun) => count > 0 && html("p.quiet", `The reply has ${plural(count, `more ${noun}`)}.`);

/** Probabilities fill the bar at 1. Other scores are measured against each other. */
function bars(classes) {
  const scores = classes.map(({ score }) => Number(score));
  const finite = scores.filter(Number.isFinite);
  const [least, most] = [Math.min(0, ...finite), Math.max(0, ...finite)];
  const range = least === 0 ? Math.max(most, 1) : most - least;
  const bar = (found, at) =>
    html(
      "li",
      html("span.label", labelOf(found)),
      html(
        "span.track",
        html("span", { style: { width: percent(Math.max(0, Math.min(1, (scores[at] - least) / range)) || 0) } }),
      ),
      html("span.score", scores[at].toFixed(3)),
    );
  return html("ol.bars", classes.map(bar));
}

function predictionsView(predictions) {
  const rowsOf = (lists) => (Array.isArray(lists[0]) ? lists.flatMap(rowsOf) : [lists]);
  const rows = rowsOf(predictions);
  const rowView = (row, at) => [rows.length > 1 && html("h3", `Row ${at}`), bars(row)];
  return [rows.slice(0, MOST_ROWS).map(rowView), leftOut(rows.length - MOST_ROWS, "row")];
}

const cornersOf = ([left, top, right, bottom]) => [
  [left, top],
  [right, top],
  [right, bottom],
  [left, bottom],
];

function marksOfDetections(detections) {
  const kinds = [...new Set(detections.map(({ index }) => index))];
  return detections.slice(0, MOST_MARKS).map((found) => ({
    corners: cornersOf(found.box),
    caption: `${labelOf(found)} ${found.score.toFixed(2)}`,
    kind: kinds.indexOf(found.index),
  }));
}

/** `boxes` and `corners` are in the picture's pixels if they come from a detector or from a pipeline's steps. */
function marksOfTensors(entry, outputs) {
  const named = new Map(outputs.map((output) => [output.name, output]));
  const withRows = (name, rowShape) =>
    String(named.get(name)?.shape.slice(1)) === String(rowShape) ? named.get(name) : null;
  const shapes = withRows("boxes", [4]) ?? withRows("corners", [4, 2]);
  if (!shapes || !(entry.pipeline || named.has("image_indices"))) return null;
  const captions = withRows("labels", [])?.data ?? [];
  return Array.from({ length: Math.min(shapes.shape[0], MOST_MARKS) }, (_, row) => ({
    corners:
      shapes.name === "boxes"
        ? cornersOf(shapes.data.slice(4 * row, 4 * row + 4))
        : [0, 2, 4, 6].map((at) => shapes.data.slice(8 * row + at, 8 * row + at + 2)),
    caption: typeof captions[row] === "string" ? captions[row] : "",
    kind: 0,
  })).filter(({ corners }) => corners.flat().every(Number.isFinite));
}

async function pictureView({ inputs }, marks) {
  const files = inputs.filter((input) => input.file);
  const picture = marks && files.length === 1 && (await drawUpright(files[0].file));
  return picture && markedPicture(picture, marks);
}

/** Text comes first, since it is what people read. */
async function tensorsView(entry, call, outputs) {
  const { text = [], numbers = [] } = Object.groupBy(outputs, ({ datatype }) =>
    datatype === "BYTES" ? "text" : "numbers",
  );
  return [await pictureView(call, marksOfTensors(entry, outputs)), [...text, ...numbers].map(tensorSummary)];
}

async function contentView(entry, call, { predictions, detections, outputs }) {
  if (predictions) return predictionsView(predictions);
  if (outputs) return tensorsView(entry, call, outputs);
  const [found] = detections;
  return [
    await pictureView(call, marksOfDetections(found)),
    found.length > 0 ? bars(found.slice(0, MOST_LISTED)) : html("p", "Nothing was found."),
    leftOut(found.length - MOST_LISTED, "detection"),
  ];
}

export async function answerView(entry, call, { text, headers, seconds }) {
  const reply = parseExactly(text);
  return [
    await contentView(entry, call, reply),
    timingView(headers.get("Server-Timing"), seconds),
    html(
      "div.heading",
      html("span.quiet", `From version ${reply.model_version}`),
      download("Download reply", "reply.json", () => [text]),
    ),
  ];
}
