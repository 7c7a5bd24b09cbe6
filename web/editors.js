// The ways to give a value for one input.
//
// An editor is `{ element, read }`. `read` throws `Incomplete`, or returns the input's `datatype` and `shape` with one
// of `file`, `json` (its elements) and `repeated` (the JSON of one element that fills the shape).

import { fill, html } from "./dom.js";
import { formatShape, plural } from "./format.js";
import { parseExactly, quote, rewrite } from "./json.js";
import { drawUpright } from "./picture.js";

const MOST_SPELLED_OUT = 256;
const MOST_REPEATED = 2 ** 24;
const USUAL_PICTURE_SIDE = 224;

/** What the user has yet to give or to mend. */
export class Incomplete extends Error {}

export const elementCount = (shape) => shape.reduce((count, size) => count * size, 1);

/** The shape of one file or text. */
const shapeOfOne = (spec) => (spec.datatype === "BYTES" && spec.shape ? spec.shape.map(() => 1) : [1]);

/** An optional input is left out while it is empty. */
export function textEditor(spec) {
  const placeholder = spec.optional ? "Optional" : "Type some text";
  const text = html("textarea.prose", { rows: 4, placeholder, "aria-label": `Text for ${spec.name}` });
  const read = () => {
    if (spec.optional && text.value === "") return null;
    return { datatype: "BYTES", shape: shapeOfOne(spec), json: `[${quote(text.value)}]` };
  };
  return { element: text, read };
}

/** It also has `take(file)`, after which it calls `onFile`. */
export function fileEditor(spec, noun, onFile) {
  let chosen = null;
  const preview = html("span.preview", html("span", `Drop a ${noun} here, or `, html("u", "choose one")));
  const take = async (file) => {
    chosen = file;
    onFile();
    const picture = await drawUpright(file);
    if (chosen !== file) return;
    const size = picture ? `${picture.width} × ${picture.height}` : plural(file.size, "byte");
    fill(preview, picture?.canvas, html("span.quiet", `${file.name} · ${size}`));
  };
  const onchange = ({ target }) => {
    if (target.files.length > 0) take(target.files[0]);
    target.value = ""; // So that a file can be chosen again after it has changed.
  };
  const read = () => {
    if (!chosen) throw new Incomplete(`Choose a ${noun} for “${spec.name}”.`);
    return { datatype: "BYTES", shape: shapeOfOne(spec), file: chosen };
  };
  const input = html("input.unseen", { type: "file", "aria-label": `A ${noun} for ${spec.name}`, onchange });
  return { element: html("label.drop-zone", input, preview), read, take };
}

function usualShape({ shape, bounds, also_takes: alsoTakes }) {
  return (shape ?? [-1]).map((size, axis) => {
    if (size >= 0) return size;
    const [least, most] = bounds?.[axis] ?? [];
    const usual = axis > 0 && alsoTakes === "images" ? USUAL_PICTURE_SIDE : 1;
    return Math.min(Math.max(usual, least ?? 0), most ?? Infinity);
  });
}

/** Nested lists with a row on each line, as NumPy prints them. */
function spellOut(shape, element, depth = 1) {
  if (shape.length === 0) return element;
  const items = Array(shape[0]).fill(spellOut(shape.slice(1), element, depth + 1));
  return `[${items.join(shape.length > 1 ? `,\n${" ".repeat(depth)}` : ", ")}]`;
}

const nestingOf = (value) => (Array.isArray(value) ? [value.length, ...nestingOf(value[0])] : []);

function parseValues(text, name) {
  try {
    return parseExactly(text);
  } catch (error) {
    throw new Incomplete(`The values of “${name}” are not JSON: ${error.message}`);
  }
}

function parseShape(text, name) {
  const sizes = text.split(/[\s,x×[\]()]+/).filter(Boolean);
  if (sizes.every((size) => /^\d{1,15}$/.test(size))) return sizes.map(Number);
  throw new Incomplete(`The shape of “${name}” must be whole numbers, such as [1, 3].`);
}

export function tensorEditor(spec) {
  const start = usualShape(spec);
  const zero = { BOOL: "false", BYTES: '""' }[spec.datatype] ?? "0";
  const prefilled = elementCount(start) <= MOST_SPELLED_OUT ? spellOut(start, zero) : zero;
  const rows = Math.min(Math.max(prefilled.split("\n").length, 3), 10);
  const plain = { spellcheck: "false", autocapitalize: "off" };
  const values = html("textarea", { ...plain, rows, "aria-label": `Values of ${spec.name}` }, prefilled);
  const shapeBox = html("input", { ...plain, value: formatShape(start), "aria-label": `Shape of ${spec.name}` });

  const read = () => {
    const text = values.value.trim();
    const nesting = nestingOf(parseValues(text, spec.name));
    const json = rewrite(text, (part) => part.replace(/\s+/g, ""));
    // Lists that are nested in full say their own shape.
    shapeBox.readOnly = nesting.length > 0 && (spec.shape ? nesting.length === spec.shape.length : nesting.length > 1);
    if (shapeBox.readOnly) shapeBox.value = formatShape(nesting);

    const tensor = { datatype: spec.datatype, shape: parseShape(shapeBox.value, spec.name) };
    if (nesting.length > 0) return { ...tensor, json };
    const count = elementCount(tensor.shape);
    if (count <= 1) return { ...tensor, json: `[${json.repeat(count)}]` };
    if (count <= MOST_REPEATED) return { ...tensor, repeated: json };
    throw new Incomplete(
      `“${spec.name}” would have ${plural(count, "element")}; this page fills up to ${plural(MOST_REPEATED, "element")}.`,
    );
  };
  const hint = spec.columns
    ? `Columns: ${spec.columns.join(", ")}`
    : "Nested lists, a flat list, or one value to fill the shape.";
  return {
    element: html("div.stack", values, html("label.row", html("span.quiet", "Shape"), shapeBox), html("p.quiet", hint)),
    read,
  };
}
