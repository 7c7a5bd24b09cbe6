// One inference call as plain data, from which both the page's own request and the snippets are made.

import { elementCount } from "./editors.js";
import { quote } from "./json.js";
import { request } from "./server.js";

const TOP = 5;
const BASE64_CHUNK = 3 * 8192;

/**
 * `{ path, type, inputs, picture }`. `picture` is there if that file is the whole body. With `ranked`, the name of an
 * output, the call asks for its best classes.
 */
export function makeCall(entry, version, inputs, ranked) {
  const model = `v2/models/${encodeURIComponent(entry.name)}${version === null ? "" : `/versions/${version}`}`;
  const which = entry.outputs.length > 1 ? `&output=${encodeURIComponent(ranked)}` : "";
  const hasSoleInput = inputs.length === 1 && entry.inputs.filter((input) => !input.optional).length === 1;
  const picture = hasSoleInput && inputs[0].file?.type.startsWith("image/") ? inputs[0].file : null;
  return {
    path: `${model}/infer${ranked ? `?top=${TOP}${which}` : ""}`,
    type: picture?.type ?? "application/json",
    inputs,
    picture,
  };
}

/** The JSON body in pieces: text, `{ file }` to be put in Base64, and `{ repeated, count }` to be joined by commas. */
export function jsonPieces(inputs) {
  const pieces = ['{"inputs":['];
  const write = (text) => (pieces[pieces.length - 1] += text);
  for (const [at, { name, datatype, shape, json, file, repeated }] of inputs.entries()) {
    write(`${at > 0 ? "," : ""}{"name":${quote(name)},"datatype":"${datatype}","shape":[${shape}],"data":`);
    if (file) {
      write('[{"b64":"');
      pieces.push({ file }, '"}]');
    } else if (repeated) {
      write("[");
      pieces.push({ repeated, count: elementCount(shape) }, "]");
    } else {
      write(json);
    }
    write("}");
  }
  write("]}");
  return pieces;
}

async function bytesOf(file) {
  try {
    return new Uint8Array(await file.arrayBuffer());
  } catch {
    throw new Error(`“${file.name}” cannot be read. If it has changed or moved, choose it again.`);
  }
}

function base64(bytes) {
  let text = "";
  for (let at = 0; at < bytes.length; at += BASE64_CHUNK)
    text += btoa(String.fromCharCode(...bytes.subarray(at, at + BASE64_CHUNK)));
  return text;
}

async function textOf(piece) {
  if (piece.file) return base64(await bytesOf(piece.file));
  return piece.repeated ? `${piece.repeated},`.repeat(piece.count - 1) + piece.repeated : piece;
}

/** Resolves to the reply's `text` and `headers`, and the `seconds` that it took to come. */
export async function send({ path, type, inputs, picture }, signal) {
  const body = new Blob(picture ? [await bytesOf(picture)] : await Promise.all(jsonPieces(inputs).map(textOf)));
  const timed = `${path}${path.includes("?") ? "&" : "?"}timing=1`;
  const start = performance.now();
  const reply = await request(timed, { method: "POST", headers: { "Content-Type": type }, body, signal });
  return { ...reply, seconds: (performance.now() - start) / 1000 };
}
