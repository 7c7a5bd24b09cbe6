// What a model is, how it runs, and what went wrong with it.

import { card, facts, html, table } from "./dom.js";
import { formatShape, plural } from "./format.js";
import { pipelineFigure } from "./graph.js";
import { stateBadge } from "./navigation.js";

function describeShape({ shape, bounds }) {
  if (!shape) return "any shape";
  const isLimited = ([least, most]) => least > 0 || most !== null;
  return formatShape(
    shape.map((size, axis) => (size < 0 && bounds && isLimited(bounds[axis]) ? bounds[axis].join(":") : size)),
  );
}

function remarksOn(tensor) {
  const remarks = [
    tensor.also_takes && `also takes ${tensor.also_takes}`,
    tensor.optional && "optional",
    tensor.label_count && plural(tensor.label_count, "label"),
    tensor.columns && `columns: ${tensor.columns.join(", ")}`,
  ];
  return remarks.filter(Boolean).join("; ");
}

function tensorCard(title, tensors) {
  const row = (tensor) => [
    [html("code", tensor.name), html("p.quiet", remarksOn(tensor))],
    html("code.unbroken", tensor.datatype),
    html("code.unbroken", describeShape(tensor)),
  ];
  return card(
    title,
    tensors.length > 0 ? table(["Name", "Type", "Shape"], tensors.map(row)) : html("p.quiet", "None."),
  );
}

function describeText({ max_length: length, pooling, normalize }) {
  return [`up to ${plural(length, "token")}`, pooling && `${pooling} pooling`, normalize && "normalised"]
    .filter(Boolean)
    .join(", ");
}

function summaryCard(entry) {
  // A pipeline's steps each have their own.
  const where = !entry.pipeline && { Engine: entry.engine, Device: entry.device, Precision: entry.precision };
  return card(
    `Version ${entry.version}`,
    facts({
      State: stateBadge(entry.state),
      Aliases: entry.aliases.length > 0 && entry.aliases.join(", "),
      Format: entry.format,
      ...where,
      Text: entry.text && describeText(entry.text),
      "Other signatures": entry.signatures?.join(", "),
      Batching: [html("strong", entry.batching.on ? "On" : "Off"), `: ${entry.batching.reason}`],
    }),
    entry.notes.length > 0 && facts({ Notes: entry.notes.map((note) => html("div", note)) }),
  );
}

function failureCard({ version, error }, serving) {
  return card(
    version === undefined ? "It failed to load" : `Version ${version} failed to load`,
    html("p.problem", error),
    serving && html("p.quiet", `Version ${serving.version} is serving meanwhile.`),
  );
}

function versionsCard(entries) {
  const row = ({ version, state, aliases = [], default: isDefault }) => [
    String(version),
    stateBadge(state),
    [...(isDefault ? ["the default"] : []), ...aliases].join(", "),
  ];
  return card("Versions", table(["Version", "State", "Also called"], entries.map(row)));
}

/** `entry` is the version to describe, if any serves. */
export function modelView(model, entry) {
  const { failures } = model;
  const versions = model.entries.filter(({ version }) => version !== undefined);
  return [
    failures.map((failure) => failureCard(failure, entry)),
    !entry && failures.length === 0 && card("Not serving", html("p", `This model is ${model.state}.`)),
    entry && [
      summaryCard(entry),
      html("div.pair", tensorCard("Inputs", entry.inputs), tensorCard("Outputs", entry.outputs)),
      entry.pipeline && card("Pipeline", pipelineFigure(entry.pipeline)),
    ],
    versions.length > 1 && versionsCard(versions.toReversed()),
  ];
}
