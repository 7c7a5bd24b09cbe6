// A pipeline as a drawing, and the same as a table.

import { html, svg, table } from "./dom.js";
import { layOut } from "./graph_layout.js";
import { linkTo } from "./navigation.js";

const MOST_STEPS_DRAWN = 100;
const LONGEST_CAPTION = 36;
const NARROWEST_STEP = 130;
const PADDING = 14;
const TITLE_HEIGHT = 46;
const ARROW = 6;

const ruler = new OffscreenCanvas(1, 1).getContext("2d");

function shorten(text) {
  const characters = [...text];
  return characters.length > LONGEST_CAPTION ? `${characters.slice(0, LONGEST_CAPTION - 1).join("")}…` : text;
}

/** Enough for a caption in any of the drawing's styles. */
function widthFor(...captions) {
  ruler.font = `600 13px ${getComputedStyle(document.body).fontFamily}`;
  return Math.max(...captions.map((text) => ruler.measureText(shorten(text)).width)) + 2 * PADDING;
}

const nameOf = (link) => link.input ?? [link.step, link.output].filter(Boolean).join(".");
const conditionOf = (step) => step.when ?? step.unless;
const dataOf = (step) => [...step.inputs, ...(step.each ?? [])];

/** Every step, those of groups too, with its path as its name. */
const flatten = ({ steps }, prefix = "") =>
  steps.flatMap((step) => [
    { ...step, name: prefix + step.name },
    ...(step.pipeline ? flatten(step.pipeline, `${prefix}${step.name} / `) : []),
  ]);

function describe(step) {
  const parts = [
    step.model && `model ${step.model}${step.version ? ` (${step.version})` : ""}`,
    step.builtin ?? step.file,
    step.signature,
    step.pipeline && !step.each && "group",
    step.each && "for each item",
    conditionOf(step) && `${step.when ? "when" : "unless"} ${nameOf(conditionOf(step))}`,
  ];
  return parts.filter(Boolean).join(", ");
}

function tensorNode(name) {
  const [width, height] = [widthFor(name), 26];
  const outline = svg("rect", { width, height, rx: height / 2 });
  return { width, height, element: svg("g.tensor", outline, svg("text", { x: width / 2, y: 17.5 }, shorten(name))) };
}

function stepNode(step) {
  const detail = describe(step);
  const inner = step.pipeline && draw(step.pipeline);
  const width = Math.max(NARROWEST_STEP, widthFor(step.name, detail), inner ? inner.width + 2 * PADDING : 0);
  const height = TITLE_HEIGHT + (inner ? inner.height + PADDING : 0);
  const box = svg(
    inner ? "g.group" : "g.step",
    svg("title", `${step.name}: ${detail}`),
    svg("rect", { width, height, rx: 8 }),
    svg("text.step-name", { x: width / 2, y: 20 }, shorten(step.name)),
    svg("text.step-detail", { x: width / 2, y: 36 }, shorten(detail)),
    inner && place(inner.element, { x: (width - inner.width) / 2, y: TITLE_HEIGHT }),
  );
  return { width, height, element: step.model ? svg("a", { href: linkTo({ model: step.model }) }, box) : box };
}

const place = (element, { x, y }) => svg("g", { transform: `translate(${x} ${y})` }, element);

function arrow({ edge, stretches: [first, ...rest] }) {
  let path = `M${first.x} ${first.top} V${first.bottom}`;
  let last = first;
  for (const next of rest) {
    const lead = next === rest.at(-1) ? ARROW : 0;
    const middle = (last.bottom + next.top - lead) / 2;
    path += ` C${last.x} ${middle} ${next.x} ${middle} ${next.x} ${next.top - lead} V${next.bottom - lead}`;
    last = next;
  }
  const head = `M${last.x} ${last.top} l${-ARROW / 2} ${-ARROW} h${ARROW} z`;
  return [svg(edge.isCondition ? "path.edge.condition" : "path.edge", { d: path }), svg("path.arrow", { d: head })];
}

function draw({ inputs, steps, outputs }) {
  const inputNodes = new Map(inputs.map((name) => [name, { ...tensorNode(name), reads: [] }]));
  const stepNodes = new Map(steps.map((step) => [step.name, stepNode(step)]));
  const sourceOf = (link) => (link.step === undefined ? inputNodes.get(link.input) : stepNodes.get(link.step));
  const edgesOf = (links) => [...new Set(links.map(sourceOf))].map((from) => ({ from }));
  for (const step of steps) {
    const reads = edgesOf(dataOf(step));
    if (conditionOf(step)) reads.push({ from: sourceOf(conditionOf(step)), isCondition: true });
    stepNodes.get(step.name).reads = reads;
  }
  const outputNodes = outputs.map(({ name, from }) => ({ ...tensorNode(name), reads: edgesOf(from), last: true }));

  const nodes = [...inputNodes.values(), ...stepNodes.values(), ...outputNodes];
  const { width, height, corners, edges } = layOut(nodes);
  return {
    width,
    height,
    element: svg(
      "g",
      edges.map(arrow),
      nodes.map((node, at) => place(node.element, corners[at])),
    ),
  };
}

function drawing(pipeline) {
  const { width, height, element } = draw(pipeline);
  const size = { width: width + 4, height: height + 4, viewBox: `-2 -2 ${width + 4} ${height + 4}` };
  return html(
    "div.scrolls",
    svg("svg.graph", { ...size, role: "group", "aria-label": "The pipeline's graph" }, element),
  );
}

export function pipelineFigure(pipeline) {
  const steps = flatten(pipeline);
  const row = (step) => [html("code", step.name), describe(step), html("code", dataOf(step).map(nameOf).join(", "))];
  const isDrawn = steps.length <= MOST_STEPS_DRAWN;
  return [
    isDrawn && drawing(pipeline),
    html(
      "details",
      { open: !isDrawn },
      html("summary", "Steps as a table"),
      table(["Step", "Runs", "Reads"], steps.map(row)),
    ),
  ];
}
