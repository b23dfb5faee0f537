import { call } from "./api.js";
import { ask, attempt, download, find, make, say } from "./dom.js";

const MAX_ROWS = 200;
const status = find("#people-status");
const search = find("#people-search");
let people = [];

const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();

function change(busyText, work, doneText) {
  return attempt(status, busyText, async () => {
    await work();
    people = await call("list");
    draw();
    if (doneText) say(status, doneText, "done");
  });
}

async function rename(name) {
  const next = await ask({ title: `Rename ${name}`, text: "New name", action: "Rename", value: name });
  if (next) change("Renaming…", () => call("rename", { old: name, new: next }), `${name} is now ${next}.`);
}

async function forget(name) {
  const text = "Their photos, head and templates are erased. This can't be undone.";
  if (await ask({ title: `Forget ${name}?`, text, action: "Forget" })) {
    change("Erasing…", () => call("forget", { name }), `${name} is erased.`);
  }
}

function exportPerson(name) {
  change("Exporting…", async () => download(await call("export", { name }), `${name}.zip`), `${name} is exported.`);
}

function row({ name, photos, consent, expires }) {
  const facts = [`${photos} ${photos === 1 ? "photo" : "photos"}`, consent ?? "No consent recorded", expires && `kept until ${expires}`];
  const button = (label, action, className = "") =>
    make("button", { type: "button", className, ariaLabel: `${label} ${name}`, onclick: () => action(name) }, label);
  return make(
    "li",
    {},
    make("div", { className: "about" }, make("strong", {}, name), make("small", {}, facts.filter(Boolean).join(" · "))),
    make("div", { className: "buttons" }, button("Rename", rename), button("Export", exportPerson), button("Forget", forget, "danger")),
  );
}

function draw() {
  const found = people.filter(({ name }) => folded(name).includes(folded(search.value)));
  find("#people-list").replaceChildren(...found.slice(0, MAX_ROWS).map(row));
  find("#people-empty").hidden = people.length > 0;
  const shown = Math.min(found.length, MAX_ROWS);
  say(status, shown < people.length ? `Showing ${shown} of ${people.length}.` : "");
}

search.oninput = draw;
export const openPeople = () => change("Loading…", async () => {});
