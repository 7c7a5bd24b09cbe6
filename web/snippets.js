// A call as a command for bash or zsh, and as a Python program. Neither holds the key.

import { jsonPieces } from "./call.js";
import { elementCount } from "./editors.js";
import { formatShape } from "./format.js";
import { quote, rewrite } from "./json.js";
import { key, urlOf } from "./server.js";

const KEY_VARIABLE = "PORTICO_API_KEY";

// Linux takes up to 128 KiB in one argument, and a character takes up to three bytes.
const LONGEST_ARGUMENT = 40_000;

/** A terminal would obey a pasted control character, which only a file's name can bring here. */
function shellQuote(text) {
  if (/^[\w@./:=+-]+$/.test(text)) return text;
  const inOctal = (control) => [...new TextEncoder().encode(control)].map((byte) => `\\${byte.toString(8)}`).join("");
  const spell = (control) => `'$'${inOctal(control)}''`;
  return `'${text.replaceAll("'", String.raw`'\''`).replace(/\p{Control}/gu, spell)}'`;
}

function commandFor(piece) {
  if (piece.file) return `base64 < ${shellQuote(piece.file.name)} | tr -d '\\n'`;
  if (!piece.repeated) return `printf %s ${shellQuote(piece)}`;
  const value = piece.repeated.replace(/^-/, " -"); // GNU's `yes` would see an option, and macOS's would print a "--".
  return `yes ${shellQuote(value)} | head -n ${piece.count} | paste -s -d , -`;
}

export function curlSnippet({ path, type, inputs, picture }) {
  const lines = [`curl ${shellQuote(urlOf(path))}`, `-H ${shellQuote(`Content-Type: ${type}`)}`];
  if (key.get()) lines.push(`-H "Authorization: Bearer $${KEY_VARIABLE}"`);
  const curl = (body) => [...lines, `--data-binary ${shellQuote(body)}`].join(" \\\n  ");
  if (picture) return curl(`@${picture.name}`);

  const pieces = jsonPieces(inputs);
  if (pieces.length === 1 && pieces[0].length <= LONGEST_ARGUMENT) return curl(pieces[0]);
  return `{ ${pieces.map(commandFor).join("\n  ")}\n} | ${curl("@-")}`;
}

const PYTHON_WORDS = {
  true: "True",
  false: "False",
  null: "None",
  NaN: 'float("nan")',
  Infinity: 'float("inf")',
  ",": ", ",
};

const pythonLiteral = (json) =>
  rewrite(json, (part) => part.replace(/true|false|null|NaN|Infinity|,/g, (word) => PYTHON_WORDS[word]));

const pythonBytes = (file) => `Path(${quote(file.name)}).read_bytes()`;

function pythonData({ shape, json, file, repeated }) {
  if (file) return `[{"b64": base64.b64encode(${pythonBytes(file)}).decode()}]`;
  return repeated ? `[${pythonLiteral(repeated)}] * ${elementCount(shape)}` : pythonLiteral(json);
}

const pythonInput = (input) =>
  `    {"name": ${quote(input.name)}, "datatype": "${input.datatype}", "shape": ${formatShape(input.shape)},\n` +
  `     "data": ${pythonData(input)}},`;

export function pythonSnippet({ path, type, inputs, picture }) {
  const hasFiles = inputs.some((input) => input.file);
  const authorization = key.get() ? `, "Authorization": "Bearer " + os.environ["${KEY_VARIABLE}"]` : "";
  const lines = [
    hasFiles && !picture && "import base64",
    "import json",
    authorization !== "" && "import os",
    hasFiles && "from pathlib import Path",
    "from urllib.request import Request, urlopen",
    "",
    ...(picture ? [] : ["inputs = [", ...inputs.map(pythonInput), "]"]),
    "request = Request(",
    `    ${quote(urlOf(path))},`,
    `    data=${picture ? pythonBytes(picture) : 'json.dumps({"inputs": inputs}).encode()'},`,
    `    headers={"Content-Type": ${quote(type)}${authorization}},`,
    ")",
    "print(json.load(urlopen(request)))",
  ];
  return lines.filter((line) => line !== false).join("\n");
}
