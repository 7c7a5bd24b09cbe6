import { card, html, problem } from "./dom.js";

/** Asks for an API key. `wasRefused` says that the last one did not work. */
export function keyForm(wasRefused, onKey) {
  const input = html("input", {
    type: "password",
    id: "key",
    required: true,
    autocomplete: "off",
    pattern: String.raw`\s*[!-~]+\s*`,
    title: "One key, with no spaces or accents",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    onKey(input.value.trim());
  };
  return html(
    "form.key-form",
    { onsubmit },
    card(
      "This server needs a key",
      wasRefused && problem("The server does not accept that key."),
      html("label", { for: "key" }, "API key"),
      html("div.row", input, html("button.primary", "Continue")),
      html("p.quiet", "It is sent only to this server, and kept until you close the tab."),
    ),
  );
}
