// The token, and what it allows. A server that needs none allows everything.
import { access, onTokenNeeded } from "./api.js";
import { ask, textField } from "./dialogs.js";
import { button } from "./dom.js";

/** Resolves to what the server says of itself, or to nothing if it is down. `access` is the role of this token. */
export function health(token = sessionStorage.getItem("token")) {
  return fetch("healthz", { headers: token ? { Authorization: `Bearer ${token}` } : {} })
    .then((response) => response.json())
    .catch(() => ({}));
}

/** Ask for the token if one is needed, and note in `access` what the page may offer. Resolves to the server's health. */
export async function signIn() {
  let state = await health();
  if (state.access === "none" && (await askForToken())) state = await health();
  access.onlyIdentifies = state.access === "identify";
  if (state.access) document.querySelector("footer").append(button("Change the token", change, { className: "link" }));
  onTokenNeeded(async () => {
    const role = await askForToken();
    if (role && (role === "identify") !== access.onlyIdentifies) location.reload();
    return Boolean(role);
  });
  return state;
}

/** Resolves to the role of the token, which is then stored, or to null if the user has none. */
function askForToken() {
  const { label, input } = textField("Token", { type: "password", pattern: "[ -~]+" });
  return ask(null, {
    title: "This server needs its token",
    fields: () => [label],
    action: "Continue",
    async work(task) {
      const token = input.value.trim();
      const { access: role = "full" } = await task.wait(health(token));
      if (role === "none") throw new Error("That isn't this server's token.");
      sessionStorage.setItem("token", token);
      return role;
    },
  });
}

async function change() {
  if (await askForToken()) location.reload();
}
