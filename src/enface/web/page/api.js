// Requests to the server. Screens make them through a scope.

const BUSY_RETRIES = 5;
const FINAL_STATUSES = [403, 404, 409, 413, 422];
const PROBE_MS = 1500;
export const NO_ANSWER = "The server doesn't answer. Is enface serve still running?";
/** Tells of the server's "return" after it was down. */
export const server = new EventTarget();
/** What this page's token allows. */
export const access = { onlyIdentifies: false };
let isProbing = false;
let askForToken = null;
let asking = null;

/** `ask` stores a new token, and resolves to whether the user had one. */
export const onTokenNeeded = (ask) => (askForToken = ask);

/**
 * GET a command, or POST it `fields`. Resolves to its JSON or its file.
 * An error has the server's `code`, and `isFinal` if the input is at fault, so that another try won't help.
 * It has `mayPass` if the server is away or busy.
 * `job` is a text by which to ask for its progress.
 */
export async function call(command, fields, signal, job = "", retries = BUSY_RETRIES) {
  const body = fields && new FormData();
  for (const [name, value] of Object.entries(fields ?? {})) {
    for (const each of [value ?? []].flat()) body.append(name, each);
  }
  const token = sessionStorage.getItem("token");
  const headers = { ...(token && { Authorization: `Bearer ${token}` }), ...(job && { "Enface-Job": job }) };
  const response = await fetch(`api/${command}`, { method: body ? "POST" : "GET", body, headers, signal }).catch(
    unanswered,
  );
  if (response.status === 401 && (await newToken(token))) return call(command, fields, signal, job);
  if (response.status === 429 && retries) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * Number(response.headers.get("retry-after"))));
    return call(command, fields, signal, job, retries - 1);
  }
  const isJson = response.headers.get("content-type")?.includes("json");
  const answer = await (isJson ? response.json() : response.blob()).catch(unanswered);
  if (response.ok) return answer;
  const message = sentence(answer.message ?? `the server answered ${response.status}`, fields);
  const isFinal = FINAL_STATUSES.includes(response.status);
  throw Object.assign(new Error(message), { code: answer.error, isFinal, mayPass: !isFinal && response.status !== 401 });
}

/** A message of the server's, as a sentence. A name at its start keeps its case. */
export function sentence(message, fields = {}) {
  const startsWithName = Object.values(fields).some((value) => value && message.startsWith(`${value} `));
  return `${startsWithName ? message : message[0].toUpperCase() + message.slice(1)}.`;
}

function unanswered({ name }) {
  if (name !== "AbortError" && !isProbing) awaitReturn();
  throw Object.assign(new Error(NO_ANSWER), { mayPass: true });
}

async function awaitReturn() {
  const isUp = () =>
    fetch("healthz").then(
      ({ ok }) => ok,
      () => false,
    );
  isProbing = true;
  if (!(await isUp())) {
    do await new Promise((resolve) => setTimeout(resolve, PROBE_MS));
    while (!(await isUp()));
    server.dispatchEvent(new Event("return"));
  }
  isProbing = false;
}

/** Resolves to whether there is another token to try. Requests that are refused together ask only once. */
async function newToken(refused) {
  if (sessionStorage.getItem("token") !== refused) return true;
  asking ??= askForToken().finally(() => (asking = null));
  return asking;
}
