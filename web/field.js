// One input of a model in the form, with a choice among the editors that suit it.

import { choice, fill, html } from "./dom.js";
import { fileEditor, tensorEditor, textEditor } from "./editors.js";
import { formatShape } from "./format.js";

const LEFT_OUT = "Leave out";

/** The likeliest comes first. Only its name hints at what a model wants in its BYTES. */
function waysToGive({ name, datatype, shape, also_takes: alsoTakes }) {
  if (alsoTakes) return [alsoTakes === "images" ? "Picture" : "Text", "JSON"];
  if (datatype !== "BYTES" || shape?.some((size) => size > 1)) return ["JSON"];
  return /image|img|photo|picture/i.test(name) ? ["Picture", "Text", "JSON"] : ["Text", "File", "JSON"];
}

/** `read` gives what the editor does, with the `name`, or nothing if the input is left out. */
export function inputField(spec, { onChange, onFile }) {
  const makers = {
    Picture: () => fileEditor(spec, "picture", onFile),
    File: () => fileEditor(spec, "file", onFile),
    Text: () => textEditor(spec),
    JSON: () => tensorEditor(spec),
  };
  const editors = new Map(waysToGive(spec).map((way) => [way, makers[way]()]));
  const ways = [...editors.keys()];
  if (spec.optional && ways[0] !== "Text") ways.unshift(LEFT_OUT);
  const body = html("div");
  const showEditor = () => fill(body, editors.get(way.value)?.element);
  const way = choice(`How to give ${spec.name}`, ways, () => {
    showEditor();
    onChange();
  });
  showEditor();

  const fileWay = editors.keys().find((each) => editors.get(each).take);
  const type = `${spec.datatype} ${spec.shape ? formatShape(spec.shape) : ""}`;
  const heading = html(
    "div.heading",
    html("span", html("code.strong", spec.name), " ", html("code.quiet", type)),
    way.element,
  );
  return {
    element: html("div.field", { role: "group", "aria-label": spec.name, oninput: onChange }, heading, body),
    read: () => {
      const value = editors.get(way.value)?.read();
      return value && { name: spec.name, ...value };
    },
    take:
      fileWay &&
      ((file) => {
        way.value = fileWay;
        editors.get(fileWay).take(file);
      }),
  };
}
