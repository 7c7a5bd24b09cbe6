// A small line chart of the recent past.

import { card, html, svg } from "./dom.js";

export const SECONDS_SHOWN = 60;
const HEADROOM = 1.05;

/** The least of 1, 2 and 5 times a power of ten that is at least `value`. */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 5, 10].find((step) => step * power >= value);
}

/** The line breaks where a value is null or readings were missed. A point that stands alone shows as a dot. */
function pathOf(points, field, top) {
  const now = points.at(-1)?.time;
  const step = (point, at) => {
    if (point[field] === null) return "";
    const shares = [(now - point.time) / SECONDS_SHOWN, point[field] / top];
    const place = shares.map((share) => (100 * (1 - share)).toFixed(2)).join(" ");
    const previous = points[at - 1];
    return previous?.time === point.since && previous[field] !== null ? `L${place}` : `M${place}h0`;
  };
  return points.map(step).join("");
}

/** Each of `lines` is `{ field, label, colour }`, and follows that field of the `points`. */
export function chart({ title, lines, format }, points) {
  const greatest = Math.max(0, ...lines.flatMap(({ field }) => points.map((point) => point[field])));
  const top = greatest > 0 ? roundUp(HEADROOM * greatest) : 1;
  const latest = ({ field, label, colour }) => {
    const value = points.at(-1)?.[field] ?? null;
    return html(
      `li.colour-${colour}`,
      html("strong", value === null ? "–" : format(value)),
      " ",
      html("span.quiet", label),
    );
  };
  const line = ({ field, colour }) => svg(`path.colour-${colour}`, { d: pathOf(points, field, top) });
  return card(
    title,
    html("ul.legend.latest", lines.map(latest)),
    html(
      "div.plot",
      { "aria-hidden": "true" },
      html("div.scale", html("span", format(top)), html("span", "0")),
      svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, lines.map(line).toReversed()),
      html("div.times", html("span", `${SECONDS_SHOWN} s ago`), html("span", "now")),
    ),
  );
}
