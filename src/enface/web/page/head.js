import { call } from "./api.js";
import { attempt, download, find, make, onFiles, say } from "./dom.js";
import { headViewer } from "./viewer.js";

const status = find("#head-status");
const chooser = find("#head-person");
const canvas = find("#head-stage canvas");
const frontal = find("#head-results img");
let showMesh = null;
let latest = 0;

function reveal(shown) {
  find("#head-stage .empty").hidden = shown;
  canvas.hidden = find("#head-hint").hidden = find("#head-results").hidden = !shown;
}

function load(name, meshCommand, viewCommand, fields) {
  const own = ++latest;
  reveal(false);
  return attempt(status, "Fitting the head…", async () => {
    const [mesh, view] = await Promise.all([call(meshCommand, fields), call(viewCommand, fields)]);
    if (own !== latest) return;
    URL.revokeObjectURL(frontal.src);
    frontal.src = URL.createObjectURL(view);
    find("#head-save-mesh").onclick = () => download(mesh, `${name}.glb`);
    find("#head-save-view").onclick = () => download(view, `${name}.png`);
    find("#head-results").hidden = false;
    showMesh ??= headViewer(canvas);
    await showMesh(mesh);
    reveal(true);
    say(status, "");
  });
}

chooser.onchange = () => chooser.value && load(chooser.value, "head", "portrait", { name: chooser.value });
onFiles(find("#head-drop"), (photos) => {
  chooser.value = "";
  load("head", "reconstruct", "frontalize", { photos });
});

/** Someone may have been forgotten since the page was last open, so it starts empty. */
export function openHead() {
  latest++;
  reveal(false);
  return attempt(status, "", async () => {
    const people = await call("list");
    chooser.replaceChildren(
      make("option", { value: "" }, people.length ? "Choose…" : "Nobody is enrolled yet"),
      ...people.map(({ name }) => make("option", { value: name }, name)),
    );
    if (!status.textContent) say(status, "");
  });
}
