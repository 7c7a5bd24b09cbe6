// One output tensor: its first values, its range, and a file with all of it.

import { download, facts, html } from "./dom.js";
import { formatShape, plural } from "./format.js";

const MOST_NUMBERS = 16;
const MOST_STRINGS = 40;
const LONGEST_STRING = 2000;

/** NumPy's name and the array for each data type. NumPy has no BF16, so both small floats are saved as FP32. */
const STORAGE = {
  BOOL: ["|b1", Uint8Array],
  UINT8: ["|u1", Uint8Array],
  UINT16: ["<u2", Uint16Array],
  UINT32: ["<u4", Uint32Array],
  UINT64: ["<u8", BigUint64Array],
  INT8: ["|i1", Int8Array],
  INT16: ["<i2", Int16Array],
  INT32: ["<i4", Int32Array],
  INT64: ["<i8", BigInt64Array],
  FP16: ["<f4", Float32Array],
  BF16: ["<f4", Float32Array],
  FP32: ["<f4", Float32Array],
  FP64: ["<f8", Float64Array],
};

function npyParts(datatype, shape, values) {
  const [descr, Elements] = STORAGE[datatype];
  const [PREAMBLE, ALIGNMENT] = [10, 64];
  const fields = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${shape.map((size) => `${size},`).join(" ")})}`;
  const length = Math.ceil((PREAMBLE + fields.length + 1) / ALIGNMENT) * ALIGNMENT - PREAMBLE;
  const header = `${fields.padEnd(length - 1)}\n`;
  return [Uint8Array.of(0x93), "NUMPY", Uint8Array.of(1, 0), Uint16Array.of(length), header, new Elements(values)];
}

function statistics(values) {
  const finite = values.filter((value) => Number.isFinite(Number(value)));
  const range = finite.length > 0 && {
    Least: String(finite.reduce((least, value) => (value < least ? value : least))),
    Greatest: String(finite.reduce((most, value) => (value > most ? value : most))),
    Mean: String(Number(finite.reduce((sum, value) => sum + Number(value) / finite.length, 0).toPrecision(6))),
  };
  return facts({
    ...range,
    "Not finite": finite.length < values.length && plural(values.length - finite.length, "value"),
  });
}

/** The first values, with a line for each item along axis 0 if there are several. */
function excerpt(shape, data) {
  const rowSize = data.length / (shape[0] ?? 1);
  const separator = (at) => (rowSize > 1 && at % rowSize === 0 ? ",\n" : ", ");
  const words = data.slice(0, MOST_NUMBERS).map(String);
  if (data.length > MOST_NUMBERS) words.push(`… ${plural(data.length, "value")} in all`);
  return words.map((word, at) => (at > 0 ? separator(at) : "") + word).join("");
}

function numbersView({ name, datatype, shape, data }) {
  const values = data.map(datatype.endsWith("INT64") ? BigInt : Number);
  return {
    button: download("Download .npy", `${name}.npy`, () => npyParts(datatype, shape, values)),
    content: [html("code.values", excerpt(shape, data)), data.length > MOST_NUMBERS && statistics(values)],
  };
}

function stringsView({ name, data }) {
  const item = (value) => {
    if (typeof value !== "string") return html("li.quiet", "bytes that are not text");
    return html("li", value.length > LONGEST_STRING ? `${value.slice(0, LONGEST_STRING)}…` : value);
  };
  return {
    button: download("Download .json", `${name}.json`, () => [JSON.stringify(data)]),
    content: [
      html("ul.strings", data.slice(0, MOST_STRINGS).map(item)),
      data.length > MOST_STRINGS && html("p.quiet", `… ${plural(data.length, "value")} in all`),
    ],
  };
}

export function tensorSummary(tensor) {
  const { button, content } = tensor.datatype === "BYTES" ? stringsView(tensor) : numbersView(tensor);
  const title = html(
    "span",
    html("code.strong", tensor.name),
    " ",
    html("code.quiet", `${tensor.datatype} ${formatShape(tensor.shape)}`),
  );
  return html(
    "div.field",
    { role: "group", "aria-label": tensor.name },
    html("div.heading", title, button),
    tensor.data.length > 0 && content,
  );
}
