import { NO_ANSWER, onTokenNeeded, server } from "./api.js";
import { ask, textField } from "./dialogs.js";
import { notify, say } from "./dom.js";
import { openEnrol } from "./enrol.js";
import { openHead } from "./head.js";
import { openIdentify } from "./identify.js";
import { openLibrary } from "./library.js";
import { start } from "./navigation.js";
import { openPeople } from "./people.js";
import { openPerson } from "./person.js";

const RECHECK_MS = 30_000;

onTokenNeeded(() => {
  const { label, input } = textField("Token", { type: "password", pattern: "[ -~]+" });
  return ask(null, {
    title: "This server needs its token",
    fields: () => [label],
    action: "Continue",
    work: () => input.value.trim(),
  });
});
// A photo dropped beside a zone would otherwise replace the page.
for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => event.preventDefault());
document.getElementById("dismiss").onclick = () => notify("");
async function showMethod() {
  const { method, library } = await fetch("healthz")
    .then((response) => response.json())
    .catch(() => ({}));
  const standIn = ", which is weaker and can't check photos, until the usual model can be downloaded";
  const note = `Names come from ${method}${method === "fusion" ? "" : standIn}.`;
  if (method) document.getElementById("method").textContent = note;
  if (library) document.querySelector("nav [href='#library']").hidden = false;
  if (method !== "fusion") setTimeout(showMethod, RECHECK_MS);
}
server.addEventListener("return", () => {
  for (const status of document.querySelectorAll("[data-kind=failed]"))
    if (status.textContent === NO_ANSWER) say(status, "");
});
showMethod();
start({
  enrol: openEnrol,
  identify: openIdentify,
  head: openHead,
  library: openLibrary,
  people: openPeople,
  person: openPerson,
});
