// Charts of a model's traffic, which start when the view is opened.

import { chart, SECONDS_SHOWN } from "./chart.js";
import { choice, fill, html } from "./dom.js";
import { formatNumber, formatSeconds } from "./format.js";
import { changeBetween, parseMetrics } from "./metrics.js";
import { poll, read } from "./server.js";

const PAUSE_MS = 1000;
const SCOPES = ["This model", "All models"];

const line = (field, label, colour = 0) => ({ field, label, colour });

const CHARTS = [
  {
    title: "Requests per second",
    format: formatNumber,
    lines: [line("answered", "answered"), line("failed", "failed", 5)],
  },
  { title: "Time in the server", format: formatSeconds, lines: [line("p50", "p50"), line("p99", "p99", 1)] },
  { title: "Queue depth", format: formatNumber, lines: [line("waiting", "waiting")] },
  { title: "Batch size", format: formatNumber, lines: [line("rows", "mean rows per run")] },
];

export function liveView(model, leaving) {
  const histories = new Map(SCOPES.map((scope) => [scope, []]));
  const charts = html("div.pair");
  const trouble = html("p.problem", { hidden: true });
  const draw = () => fill(charts, ...CHARTS.map((each) => chart(each, histories.get(scope.value))));
  const scope = choice("Whose requests", SCOPES, draw);

  let last = null;
  const record = (reading) => {
    for (const [name, points] of last ? histories : []) {
      points.push(changeBetween(last, reading, name === SCOPES[0] ? model : null));
      while (points[0].time < reading.time - SECONDS_SHOWN) points.shift();
    }
    last = reading;
  };
  const update = async () => {
    try {
      record({ series: parseMetrics(await read("metrics")), time: performance.now() / 1000 });
      trouble.hidden = true;
      draw();
    } catch (error) {
      last = null; // The server may come back as another process, whose counts cannot be compared with these.
      fill(trouble, `The charts have stopped, because /metrics cannot be read. ${error.message}`).hidden = false;
    }
  };
  draw();
  poll(PAUSE_MS, update, leaving);
  return [
    trouble,
    html("div.heading", scope.element, html("span.quiet", "All versions and protocols. Percentiles are estimates.")),
    charts,
  ];
}
