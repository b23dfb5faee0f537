import { health, signIn } from "./access.js";
import { access, NO_ANSWER, server } from "./api.js";
import { notify, say } from "./dom.js";
import { openEnrol } from "./enrol.js";
import { openHead } from "./head.js";
import { openIdentify } from "./identify.js";
import { openLibrary } from "./library.js";
import { start } from "./navigation.js";
import { openPeople } from "./people.js";
import { openPerson } from "./person.js";

const RECHECK_MS = 30_000;

// A photo dropped beside a zone would otherwise replace the page.
for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => event.preventDefault());
document.getElementById("dismiss").onclick = () => notify("");
function showMethod({ method, library }) {
  const standIn = ", which is weaker and can't check photos, until the usual model can be downloaded";
  const note = `Names come from ${method}${method === "fusion" ? "" : standIn}.`;
  if (method) document.getElementById("method").textContent = note;
  if (library && !access.onlyIdentifies) document.querySelector("nav [href='#library']").hidden = false;
  if (method !== "fusion") setTimeout(() => health().then(showMethod), RECHECK_MS);
}
server.addEventListener("return", () => {
  for (const status of document.querySelectorAll("[data-kind=failed]"))
    if (status.textContent === NO_ANSWER) say(status, "");
});
showMethod(await signIn());
if (access.onlyIdentifies) {
  for (const link of document.querySelectorAll("nav a")) link.hidden = link.hash !== "#identify";
  history.replaceState(null, "", "#identify");
  start({ identify: openIdentify });
} else
  start({
    enrol: openEnrol,
    identify: openIdentify,
    head: openHead,
    library: openLibrary,
    people: openPeople,
    person: openPerson,
  });
