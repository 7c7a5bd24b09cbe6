// Builds elements. A string among the children always becomes text, never markup.

const SVG = "http://www.w3.org/2000/svg";

const isShown = (child) => child !== null && child !== undefined && child !== false;

/** Replaces the children. Lists are flattened, and `null`, `undefined` and `false` are left out. */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(isShown));
  return parent;
}

function build(create, selector, content) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  if (classes.length > 0) element.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (name === "style")
      Object.assign(element.style, value); // The security policy forbids the attribute.
    else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, content);
}

/** `html("a.tab", { href, onclick }, "Text")`. The attributes may be left out. */
export const html = (selector, ...content) => build((tag) => document.createElement(tag), selector, content);
export const svg = (selector, ...content) => build((tag) => document.createElementNS(SVG, tag), selector, content);

export const card = (title, ...content) => html("section.card", { "aria-label": title }, html("h2", title), content);

export const problem = (message) => html("p.problem", { role: "alert" }, message);

/** A column with nothing in it is left out. */
export function table(headings, rows) {
  const columns = [...headings.keys()].filter((column) => rows.some((cells) => cells[column]));
  const row = (tag, cells) => html("tr", ...columns.map((column) => html(tag, cells[column])));
  const body = html("tbody", ...rows.map((cells) => row("td", cells)));
  return html("div.scrolls", html("table", html("thead", row("th", headings)), body));
}

/** A list of terms and their values, from an object. Terms with no value are left out. */
export function facts(values) {
  const known = Object.entries(values).filter(([, value]) => isShown(value));
  return html("dl.facts", ...known.map(([term, value]) => html("div", html("dt", term), html("dd", value))));
}

let switchCount = 0;

/** Radio buttons that look like one control. The first option starts as the chosen one. */
export function choice(label, options, onChange) {
  const name = `choice-${++switchCount}`;
  const radios = options.map((value, at) =>
    html("input.unseen", { type: "radio", name, value, checked: at === 0, onchange: onChange }),
  );
  const labels = radios.map((radio) => html("label", radio, html("span", radio.value)));
  return {
    element: html("div.choice", { role: "radiogroup", "aria-label": label, hidden: options.length < 2 }, labels),
    get value() {
      return radios.find((radio) => radio.checked).value;
    },
    set value(wanted) {
      radios.find((radio) => radio.value === wanted).checked = true;
      onChange();
    },
  };
}

/** A button that saves the parts that `makeParts` returns as a file. */
export function download(text, fileName, makeParts) {
  const onclick = () => {
    const href = URL.createObjectURL(new Blob(makeParts(), { type: "application/octet-stream" }));
    html("a", { href, download: fileName }).click();
    URL.revokeObjectURL(href);
  };
  return html("button.small", { type: "button", onclick }, text);
}
