// A form made from a model's inputs, the answer to it, and the same call to copy.

import { answerView } from "./answer.js";
import { makeCall, send } from "./call.js";
import { card, choice, fill, html, problem } from "./dom.js";
import { Incomplete } from "./editors.js";
import { inputField } from "./field.js";
import { curlSnippet, pythonSnippet } from "./snippets.js";

const SNIPPETS = { curl: curlSnippet, Python: pythonSnippet };
const TENSORS = "Tensors";

/** `update` shows the call that `currentCall` now gives. */
function snippetCard(currentCall) {
  const code = html("pre", { tabindex: 0 });
  const said = html("span.quiet", { role: "status" });
  const copy = async () => {
    getSelection().selectAllChildren(code);
    // Browsers keep the clipboard's own interface from a page that came over plain HTTP from another machine.
    const isCopied = document.execCommand("copy");
    if (isCopied) getSelection().removeAllRanges();
    fill(said, isCopied ? "Copied" : "Selected; copy it with the keyboard");
  };
  const button = html("button.small", { type: "button", onclick: copy }, "Copy");
  const update = () => {
    fill(said);
    try {
      fill(code, SNIPPETS[language.value](currentCall()));
      button.disabled = false;
    } catch (error) {
      if (!(error instanceof Incomplete)) throw error;
      fill(code, html("span.quiet", error.message));
      button.disabled = true;
    }
  };
  const language = choice("Language", Object.keys(SNIPPETS), update);
  return {
    element: card("The same call", html("div.heading", language.element, html("div.row", said, button)), code),
    update,
  };
}

/** The outputs that have labels, by the text of the option that asks for them. */
function rankings({ outputs }) {
  const labelled = outputs.filter((output) => output.label_count);
  return new Map(labelled.map(({ name }) => [labelled.length > 1 ? `Top labels of ${name}` : "Top labels", name]));
}

/** `version` is null for whichever is the default. */
export function tryView(entry, version) {
  const ranked = rankings(entry);
  const currentCall = () =>
    makeCall(entry, version, fields.map((field) => field.read()).filter(Boolean), ranked.get(wanted.value));
  const snippets = snippetCard(currentCall);
  const answer = html(
    "div.answer",
    { "aria-live": "polite" },
    html("p.quiet", "Run the model to see its answer here."),
  );

  let running = null;
  const run = async () => {
    running?.abort();
    running = new AbortController();
    const { signal } = running;
    answer.ariaBusy = "true";
    let content;
    try {
      const call = currentCall();
      content = await answerView(entry, call, await send(call, signal));
    } catch (error) {
      content = problem(error.message);
    }
    if (signal.aborted) return;
    answer.ariaBusy = "false";
    fill(answer, content);
  };

  const onFile = () => {
    snippets.update();
    if (entry.inputs.filter((input) => !input.optional).length <= 1) run();
  };
  const fields = entry.inputs.map((spec) => inputField(spec, { onChange: snippets.update, onFile }));
  const wanted = choice("What to ask for", [...ranked.keys(), TENSORS], snippets.update);
  snippets.update();

  const onsubmit = (event) => {
    event.preventDefault();
    run();
  };
  const onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) onsubmit(event);
  };
  // A file goes to the input that it is dropped on, or else to the first that takes one.
  const ondrop = ({ target, dataTransfer: { files } }) => {
    const takers = fields.filter((field) => field.take);
    if (files.length > 0) (takers.find((field) => field.element.contains(target)) ?? takers[0])?.take(files[0]);
  };
  const actions = html("div.heading", html("button.primary", { title: "Ctrl+Enter" }, "Run"), wanted.element);
  const form = html(
    "form.stack",
    { onsubmit, onkeydown },
    fields.map((field) => field.element),
    actions,
  );
  return html(
    "div.stack.roomy",
    { ondrop },
    html("div.pair", card("Inputs", form), card("Answer", answer)),
    snippets.element,
  );
}
