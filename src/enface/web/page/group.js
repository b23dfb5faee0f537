// The faces of one group of an index, or those in none, and what can be decided about them.
import { decide, forgetThem, nameThem, offerUndo, titleOf } from "./decisions.js";
import { openDialog } from "./dialogs.js";
import { button, counted, download, fromTemplate, make, say } from "./dom.js";
import { enrolInDialog } from "./enrol.js";
import { go, replace } from "./navigation.js";
import { imageOf } from "./pictures.js";
import { placeBox } from "./results.js";
import { Tasks } from "./scope.js";
import { Tiles } from "./tiles.js";

const FILES_SHOWN = 1000;
const REST = {
  ungrouped: { title: "In no group", about: "These are like no other face, or are too poor to tell." },
  ignored: { title: "Ignored", about: "These are left out of every result." },
};

/** Load the library now, and after every change. */
export function keepLoaded(screen, { status, retry }, onLoaded) {
  const loading = new Tasks(screen, status);
  let isFirst = true;
  async function load() {
    await loading.run(isFirst ? "Loading…" : "", async (task) => {
      onLoaded(await task.call("library"));
      isFirst = false;
    });
    retry.hidden = status.dataset.kind !== "failed";
  }
  retry.onclick = load;
  screen.onChange(load);
  screen.onReturn(load);
  load();
}

/** `which` has a group's `number`, or the `name` of someone whose faces are in no group, or a key of REST in `rest`. */
export function openGroup(screen, which) {
  const { root, heading, about, count, ...parts } = fromTemplate("group");
  const tasks = new Tasks(screen, parts.working);
  const onOpen = (face) => showPhoto(screen, group.faces, face, tiles);
  const tiles = new Tiles(screen, parts, { onOpen, onTick: draw });
  let library = null;
  let group = null;
  let isShown = false;
  const ticked = () => group.faces.filter((face) => tiles.ticked.has(face));
  const chosen = () => (ticked().length ? ticked() : group.faces);

  function loaded(newer) {
    library = newer;
    group = which.rest
      ? { faces: library[which.rest] }
      : [...library.groups, ...library.recognised].find(({ number, name }) =>
          which.number ? number === which.number : !number && name === which.name,
        );
    if (!group?.faces.length) return replace("library");
    heading.textContent = REST[which.rest]?.title ?? titleOf(group);
    about.textContent = REST[which.rest]?.about ?? describe(group);
    parts.tools.hidden = false;
    offerUndo(screen, parts.undo, library.undo);
    tiles.show(group.faces.map((face) => ({ key: face, face, label: `face ${face}` })));
    draw();
  }

  function draw() {
    const number = ticked().length;
    const isPerson = !which.rest;
    const isIgnored = which.rest === "ignored";
    const isOffered = {
      name: number || isPerson,
      deny: number && isPerson,
      ignore: number && !isIgnored,
      restore: number && isIgnored,
      clear: number,
      enrol: (number || isPerson) && !isIgnored,
      files: !number,
      forget: !number && isPerson,
    };
    for (const [part, offered] of Object.entries(isOffered)) parts[part].hidden = !offered;
    parts.tickAll.textContent = number ? "Untick all" : "Tick all";
    const faces = counted(group.faces.length, "face");
    say(count, number ? `${number} of ${faces} ticked.` : `${faces}. Tick some for more actions.`);
    const focused = document.activeElement;
    if (isShown && (focused === document.body || focused.hidden)) tiles.focus();
    isShown = true;
  }

  const deciding = (fields, outcome) => () =>
    tasks.run("Working…", async (task) => {
      await decide(task, { ...fields(), faces: ticked() }, (faces) => `${faces}: ${outcome}.`);
      tiles.untickAll();
    });
  const denial = () => ({ decision: "not", ...(group.number ? { groups: group.number } : { name: group.name }) });
  parts.deny.onclick = deciding(denial, "taken out");
  parts.ignore.onclick = deciding(() => ({ decision: "ignore" }), "ignored");
  parts.restore.onclick = deciding(() => ({ decision: "restore" }), "no longer ignored");
  parts.clear.onclick = deciding(() => ({ decision: "undo" }), "back as enface sees them");
  parts.name.onclick = async () => {
    const isWhole = chosen().length === group.faces.length && !which.rest;
    const them = isWhole && group.number ? { groups: [group] } : { faces: chosen() };
    const decided = await nameThem(screen, library, them);
    if (!decided) return;
    tiles.untickAll();
    if (isWhole && decided.group !== which.number) replace("library", { number: decided.group });
  };
  parts.enrol.onclick = () =>
    tasks.run("Fetching the faces…", async (task) => {
      const files = [];
      for (const face of await task.call("library/views", { faces: chosen().join() }))
        files.push(new File([await task.call("library/face", { face })], `Face ${face}`));
      if (!files.length) throw new Error("Their files have moved or changed. Run enface group again to find them.");
      enrolInDialog(screen, "Enrol this person", { files, suggested: group.name });
    });
  parts.files.onclick = () =>
    tasks.run("Working…", async (task) => {
      showFiles(screen, heading.textContent, await task.call("library/files", { faces: group.faces.join() }));
    });
  parts.forget.onclick = async () => (await forgetThem(screen, group)) && replace("library");
  parts.tickAll.onclick = () => (ticked().length ? tiles.untickAll() : tiles.tick(group.faces, true));
  parts.back.onclick = () => go("library");
  keepLoaded(screen, parts, loaded);
  return root;
}

function describe({ number, name, enrolled }) {
  const where = number ? `Group ${number}.` : "These faces are in no group.";
  const who = enrolled ? "Enrolled." : name ? "Named only here, and not enrolled." : "Nobody has named them yet.";
  return `${name ? where : ""} ${who} The least typical faces come last.`.trim();
}

function showFiles(screen, title, paths) {
  const list = make("ul", { className: "paths" }, ...paths.slice(0, FILES_SHOWN).map((path) => make("li", {}, path)));
  const save = button("Save the list", () => download(new Blob([`${paths.join("\n")}\n`]), `${title}.txt`));
  const content = make("div", { className: "stack" }, save, list);
  if (paths.length > FILES_SHOWN) content.append(`The saved list has ${paths.length - FILES_SHOWN} more.`);
  openDialog(screen, `${title}: ${counted(paths.length, "file")}`, () => content);
}

/** Show a face in its photo, with a way on to the others. */
function showPhoto(screen, faces, first, tiles) {
  const { root, frame, status, previous, next, tick } = fromTemplate("in-its-photo");
  const dialog = openDialog(screen, "In its photo", () => root);
  const loading = new Tasks(dialog, status);
  let place = faces.indexOf(first);

  function show(wanted) {
    if (!faces[wanted]) return;
    place = wanted;
    previous.ariaDisabled = place === 0;
    next.ariaDisabled = place === faces.length - 1;
    tick.checked = tiles.ticked.has(faces[place]);
    loading.run("Loading…", async (task) => {
      const found = await task.call("library/photo", { face: faces[place] }).catch((error) => {
        if (error.name !== "AbortError") frame.replaceChildren();
        throw error;
      });
      const image = await task.wait(imageOf(found.picture, "The photo, with a box on the face"));
      const box = make("div", { className: "box" });
      placeBox(box, found);
      frame.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
      frame.replaceChildren(image, box);
      const when = found.time === undefined ? "" : `, at ${found.time.toFixed(1)} s`;
      return `${place + 1} of ${faces.length}: ${found.path}${when}`;
    });
  }

  previous.onclick = () => show(place - 1);
  next.onclick = () => show(place + 1);
  tick.onchange = () => tiles.tick([faces[place]], tick.checked);
  root.closest("dialog").addEventListener("keydown", ({ key }) => show(place + { ArrowLeft: -1, ArrowRight: 1 }[key]));
  dialog.onEnd(() => tiles.focus(faces[place]));
  next.focus();
  show(place);
}
