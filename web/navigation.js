// Where in the console the user is, which the address holds, and the links that lead elsewhere.

import { html } from "./dom.js";
import { plural } from "./format.js";

const TABS = { model: "Model", try: "Try it", live: "Live" };

/** `{ model, view, version }`, of which only the view is always there. */
export function currentPlace() {
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return { ...place, view: Object.hasOwn(TABS, place.view) ? place.view : "model" };
}

export const linkTo = (place) => `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;

export const stateBadge = (state, text = state) => html("span.state", { "data-state": state }, text);

export function modelList(models, place) {
  const item = ({ name, state, failures }) =>
    html(
      "a",
      {
        id: `model-${name}`,
        href: linkTo({ model: name, view: place.view }),
        "aria-current": name === place.model && "true",
      },
      html("span.name", name),
      state === "serving" && failures.length > 0
        ? stateBadge("failed", plural(failures.length, "problem"))
        : stateBadge(state),
    );
  return [html("h2", "Models"), html("ul", ...models.map((model) => html("li", item(model))))];
}

function versionPicker(model, place, chosen) {
  const option = ({ version, aliases, default: isDefault }) =>
    html(
      "option",
      { value: isDefault ? "" : version, selected: version === chosen.version },
      [`Version ${version}`, ...aliases, ...(isDefault ? ["default"] : [])].join(" · "),
    );
  const onchange = ({ target }) => (location.hash = linkTo({ ...place, version: target.value }));
  return html("select", { id: "version-picker", "aria-label": "Version", onchange }, model.serving.map(option));
}

export function modelHeading(model, place, chosen) {
  const tab = ([view, text]) =>
    html(
      "a",
      { id: `tab-${view}`, href: linkTo({ ...place, view }), "aria-current": view === place.view && "page" },
      text,
    );
  return [
    html(
      "div.title",
      html("h1", model.name),
      model.serving.length > 1 && place.view !== "live" && versionPicker(model, place, chosen),
    ),
    html("nav.tabs", { "aria-label": "Views" }, Object.entries(TABS).map(tab)),
  ];
}
