// Keeps the page in step with the server's status and with the address.

import { card, fill, html } from "./dom.js";
import { parseExactly } from "./json.js";
import { keyForm } from "./key_form.js";
import { liveView } from "./live_view.js";
import { modelView } from "./model_view.js";
import { currentPlace, linkTo, modelHeading, modelList } from "./navigation.js";
import { key, poll, read } from "./server.js";
import { tryView } from "./try_view.js";

const STATUS_PAUSE_MS = 2000;
const UNAUTHENTICATED = 401;
const STATES_BY_WEIGHT = ["serving", "loading", "failed", "unloading", "unloaded"];

const part = (id) => document.getElementById(id);

let statusText = null;
let models = null; // Null until the server has told us, and while it wants a key.
let listedModel = null;
let shown = { identity: null, leaving: new AbortController() };
let trial = { identity: null, element: null }; // What was typed survives a look at another view.

/** `/status` has an entry for each version and each problem. */
function modelsIn(entries) {
  return [...Map.groupBy(entries, (entry) => entry.name)].map(([name, own]) => ({
    name,
    entries: own,
    serving: own.filter((entry) => entry.ready),
    failures: own.filter((entry) => entry.state === "failed"),
    state: STATES_BY_WEIGHT.find((state) => own.some((entry) => entry.state === state)),
  }));
}

/** Makes the view anew only if what it depends on, its identity, has changed. */
function show(dependencies, make) {
  const identity = JSON.stringify(dependencies);
  if (identity === shown.identity) return;
  shown.leaving.abort();
  shown = { identity, leaving: new AbortController() };
  fill(part("view"), make(identity, shown.leaving.signal));
}

function showNotice(title, text) {
  show([title, text], () => card(title, html("p", text)));
}

function showTrial(entry) {
  const version = entry.default ? null : entry.version;
  show(["try", entry.name, version, entry.inputs, entry.outputs], (identity) => {
    if (identity !== trial.identity) trial = { identity, element: tryView(entry, version) };
    return trial.element;
  });
}

function showModel(model, place) {
  const chosen =
    model.serving.find((entry) => String(entry.version) === place.version) ??
    model.serving.find((entry) => entry.default);
  fill(part("heading"), modelHeading(model, place, chosen));
  if (place.view === "live") show(["live", model.name], (_, leaving) => liveView(model.name, leaving));
  else if (place.view === "try" && chosen) showTrial(chosen);
  else show(["model", model, chosen?.version], () => modelView(model, chosen));
}

function render() {
  if (!models) return;
  const place = currentPlace();
  if (!place.model && models.length > 0) {
    place.model = (models.find((model) => model.state === "serving") ?? models[0]).name;
    history.replaceState(null, "", linkTo(place));
  }
  const focused = document.activeElement.id;
  const model = models.find(({ name }) => name === place.model);
  document.title = model ? `${model.name} · Portico` : "Portico";
  fill(part("models"), modelList(models, place));
  if (place.model !== listedModel) part(`model-${place.model}`)?.scrollIntoView({ block: "nearest", inline: "center" });
  listedModel = place.model;
  fill(part("heading"));
  if (model) showModel(model, place);
  else if (place.model) showNotice("No such model", `The server lists no model called “${place.model}”.`);
  else showNotice("No models", "Models appear here as soon as the server finds them.");
  if (focused) part(focused)?.focus({ preventScroll: true });
}

function askForKey(refusedKey) {
  statusText = models = null;
  fill(part("models"));
  fill(part("heading"));
  const onKey = (value) => {
    key.set(value);
    refresh();
  };
  show(["key", refusedKey], () => keyForm(refusedKey !== null, onKey));
  if (document.activeElement === document.body) part("key").focus();
}

function sayTrouble(message) {
  const banner = part("trouble");
  if (banner.textContent !== message) banner.textContent = message; // Or a screen reader would repeat it.
  banner.hidden = !message;
}

async function refresh() {
  const keyUsed = key.get();
  const { text, error } = await read("status").then(
    (text) => ({ text }),
    (error) => ({ error }),
  );
  if (keyUsed !== key.get()) return;

  const wantsKey = error?.status === UNAUTHENTICATED;
  part("forget-key").hidden = keyUsed === null || wantsKey;
  sayTrouble(error && !wantsKey ? `${error.message}\nTrying again; what is shown may be out of date.` : "");
  if (wantsKey) askForKey(keyUsed);
  if (error || text === statusText) return;

  const status = parseExactly(text);
  statusText = text;
  models = modelsIn(status.models);
  fill(part("version"), status.portico_version);
  render();
}

part("forget-key").addEventListener("click", () => {
  key.forget();
  location.reload();
});
part("skip").addEventListener("click", () => part("main").focus());
addEventListener("hashchange", render);
// A file that misses its target would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
poll(STATUS_PAUSE_MS, refresh);
