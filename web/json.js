// The server's JSON has two things that JSON.parse refuses or spoils: NaN and Infinity, and 64-bit integers.

const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
const INEXACT = new RegExp(String.raw`${STRING}|(?<![\w.+-])(?:NaN|-?Infinity|-?\d{16,}(?![\d.eE]))`, "g");
const STRING_OR_REST = new RegExp(`${STRING}|[^"]+`, "g");

/** Those values come back as strings, which `Number` and `BigInt` read. */
export const parseExactly = (text) =>
  JSON.parse(text.replace(INEXACT, (word) => (word[0] === '"' ? word : `"${word}"`)));

/** A string as JSON and Python both write it, with nothing that a terminal would obey or that would reorder the line. */
export function quote(text) {
  const spell = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(text).replace(/[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, spell);
}

/** Passes what lies between the strings of valid JSON through `change`. Numbers keep every digit. */
export const rewrite = (json, change) =>
  json.replace(STRING_OR_REST, (part) => (part[0] === '"' ? quote(JSON.parse(part)) : change(part)));
