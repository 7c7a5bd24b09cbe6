// Requests to the server that sent the page, and the key that goes with them.

const KEY_ITEM = "portico-key";
const POLL_TIMEOUT_MS = 10_000;

/** Its message is a sentence for the page. `status` is 0 if no answer came. */
export class RequestFailed extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Kept until the tab is closed. */
export const key = {
  get: () => sessionStorage.getItem(KEY_ITEM),
  set: (value) => sessionStorage.setItem(KEY_ITEM, value),
  forget: () => sessionStorage.removeItem(KEY_ITEM),
};

export const urlOf = (path) => new URL(path, new URL("..", import.meta.url)).href;

function reasonIn(body) {
  try {
    const { error } = JSON.parse(body);
    return `: ${typeof error === "string" ? error : body}`;
  } catch {
    return "."; // A proxy's error page says nothing that its status does not.
  }
}

function refusal(status, body) {
  const verdict = status < 500 ? "was refused" : "failed";
  return new RequestFailed(status, `The request ${verdict} (${status})${reasonIn(body)}`);
}

/** Resolves to the text and headers of a successful reply, and otherwise throws `RequestFailed`. */
export async function request(path, { headers = {}, ...options }) {
  if (key.get()) headers = { ...headers, Authorization: `Bearer ${key.get()}` };
  let reply, text;
  try {
    reply = await fetch(urlOf(path), { ...options, headers, cache: "no-store" });
    text = await reply.text();
  } catch {
    throw new RequestFailed(0, "The connection to the server is lost.");
  }
  if (!reply.ok) throw refusal(reply.status, text);
  if (reply.headers.get("Content-Type")?.startsWith("text/html")) {
    throw new RequestFailed(reply.status, "A web page came in place of the server's answer. A proxy may want a login.");
  }
  return { text, headers: reply.headers };
}

export const read = async (path) => (await request(path, { signal: AbortSignal.timeout(POLL_TIMEOUT_MS) })).text;

/** Runs `task` now and then after each pause, while the tab can be seen, until `signal` aborts. */
export async function poll(pauseMs, task, signal) {
  while (!signal?.aborted) {
    if (!document.hidden) await task();
    await new Promise((resume) => setTimeout(resume, pauseMs));
  }
}
