// Where a request's time went, from the reply's Server-Timing header.

import { html } from "./dom.js";
import { formatSeconds } from "./format.js";

export function timingView(header, roundTripSeconds) {
  const measured = [...(header ?? "").matchAll(/(\w+);dur=([\d.e+-]+)/g)].map(([, name, ms], colour) => ({
    name,
    colour,
    seconds: ms / 1000,
  }));
  const total = measured.find(({ name }) => name === "total");
  const stages = measured.filter((stage) => stage !== total && stage.seconds > 0);
  const sum = stages.reduce((seconds, stage) => seconds + stage.seconds, 0);

  const share = ({ seconds, colour }) => html(`span.colour-${colour}`, { style: { flexGrow: seconds / sum } });
  const legend = ({ name, seconds, colour }) =>
    html(`li.colour-${colour}`, `${name} `, html("span.quiet", formatSeconds(seconds)));
  const totals = [
    total && `${formatSeconds(total.seconds)} in the server`,
    `${formatSeconds(roundTripSeconds)} there and back`,
  ];
  return html(
    "div.stack",
    { role: "group", "aria-label": "Time" },
    html("div.heading", html("h3", "Time"), html("span.quiet", totals.filter(Boolean).join(" · "))),
    stages.length > 0 && [html("div.stages", stages.map(share)), html("ul.legend", stages.map(legend))],
  );
}
