import { ask } from "./dom.js";

let askingForToken = null;

/** GET a command, or POST it `fields`. Resolves to its JSON or its file; an error carries the server's `code`. */
export async function call(command, fields) {
  const body = fields && new FormData();
  for (const [name, value] of Object.entries(fields ?? {})) {
    for (const each of [value].flat()) if (each !== "" && each != null) body.append(name, each);
  }
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`api/${command}`, { method: body ? "POST" : "GET", body, headers }).catch(() => {
    throw new Error("The server doesn't answer. Is enface serve still running?");
  });
  if (response.status === 401 && (await newToken())) return call(command, fields);
  const isJson = response.headers.get("content-type")?.includes("json");
  if (response.ok) return isJson ? response.json() : response.blob();
  const failure = isJson ? await response.json() : { message: `the server answered ${response.status}` };
  const cause = failure.message.replace(/(; --force|, or --force|, or pick one with --face).*/, "");
  throw Object.assign(new Error(`${cause}.`), { code: failure.error });
}

async function newToken() {
  askingForToken ??= ask({ title: "This server needs its token", text: "Token", action: "Continue", value: "", type: "password" });
  const token = await askingForToken;
  askingForToken = null;
  if (token) sessionStorage.setItem("token", token.trim());
  return token;
}
