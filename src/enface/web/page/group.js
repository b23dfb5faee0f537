// The faces of one group of an index, or those in none, and what can be decided about them.
import { ask, openDialog, textField } from "./dialogs.js";
import { button, counted, fromTemplate, make, onShowMore, say, setChildren } from "./dom.js";
import { enrolInDialog } from "./enrol.js";
import { cleanName, loadPeople, suggestNames } from "./names.js";
import { imageOf, lazyPictures } from "./pictures.js";
import { placeBox } from "./results.js";
import { Tasks } from "./scope.js";

const FACES_AT_A_TIME = 60;
const ENROLLED_FACES = 12;
const REST = { ungrouped: "In no group", ignored: "Ignored" };

export const titleOf = ({ name, number }) => name ?? `Group ${number}`;

/** A face that can be opened, with a tick box on it. */
export function tile(lazyPicture, face, label, onOpen, onTick) {
  const tick = make("input", { type: "checkbox", ariaLabel: `Tick ${label}`, onchange: () => onTick(tick.checked) });
  const opener = button("", onOpen, { className: "tile", ariaLabel: `Open ${label}` });
  opener.append(lazyPicture("library/face", { face, size: 256 }));
  return make("li", {}, opener, tick);
}

/** Ask for the name of some `faces` or `groups`. */
export function nameThem(owner, library, which, suggested) {
  const { label, input } = textField("Name", { value: suggested ?? "", maxLength: 200 });
  return ask(owner, {
    title: "Who is this?",
    text: "A name that another group has puts them together. Naming doesn't enrol anyone.",
    fields: (dialog) => {
      const [field, named] = [make("div", {}, label), library.groups.filter(({ name }) => name)];
      const offerNames = suggestNames(input);
      new Tasks(dialog, make("p")).run("", async (task) => {
        offerNames([...new Map([...named, ...(await loadPeople(task))].map((each) => [each.name, each])).values()]);
      });
      return [field];
    },
    action: "Name",
    work: (task) => {
      const name = cleanName(input.value);
      return task.change("library/decide", { decision: "is", name, ...which }, () => `That is ${name} now.`);
    },
  });
}

/** `which` is a group's number, or a key of REST. Returns its `scope`, and `show(library)` for a newer library. */
export function openGroup(screen, which, library) {
  const { root, list, more, count, status, ...actions } = fromTemplate("group");
  const scope = openDialog(screen, "", () => root);
  const [tasks, lazyPicture, chosen] = [new Tasks(scope, status), lazyPictures(scope), new Set()];
  const dialog = root.closest("dialog");
  let [group, tiles, limit] = [null, new Map(), FACES_AT_A_TIME];
  const ticked = () => group.faces.filter((face) => chosen.has(face));

  function show(newer = library) {
    library = newer;
    group = REST[which] ? { faces: library[which] } : library.groups.find(({ number }) => number === which);
    if (!group?.faces.length) return scope.end();
    dialog.ariaLabel = dialog.querySelector("h2").textContent = REST[which] ?? titleOf(group);
    tiles = new Map(group.faces.slice(0, limit).map((face) => [face, tiles.get(face) ?? faceTile(face)]));
    setChildren(list, [...tiles.values()]);
    for (const [face, element] of tiles) element.querySelector("input").checked = chosen.has(face);
    more.hidden = group.faces.length <= limit;
    const number = ticked().length;
    say(
      count,
      `${counted(group.faces.length, "face")}. ${number ? `${number} ticked.` : "Tick some to decide on them."}`,
    );
    actions.name.textContent = number || REST[which] ? "Name the ticked…" : "Name the group…";
    actions.deny.hidden = Boolean(REST[which]);
    actions.deny.textContent = `Not ${group.name ?? "this person"}`;
    actions.ignore.hidden = actions.enrol.hidden = which === "ignored";
    for (const [part, control] of Object.entries(actions))
      control.ariaDisabled = !number && (Boolean(REST[which]) || !["name", "enrol"].includes(part));
  }

  function faceTile(face) {
    return tile(
      lazyPicture,
      face,
      `face ${face}`,
      () => showPhoto(scope, face),
      (isTicked) => {
        chosen[isTicked ? "add" : "delete"](face);
        show();
      },
    );
  }

  const decide = (fields, outcome) =>
    tasks.run("Working…", async (task) => {
      const faces = ticked();
      await task.change("library/decide", { ...fields, faces }, () => `${counted(faces.length, "face")}: ${outcome}.`);
      chosen.clear();
    });
  const work = {
    async name() {
      const whole = !ticked().length;
      const decided = await nameThem(
        scope,
        library,
        whole ? { groups: which } : { faces: ticked() },
        whole ? group.name : "",
      );
      if (!decided) return;
      chosen.clear();
      if (whole) which = decided.group;
    },
    deny: () => decide({ decision: "not", ...(group.name ? { name: group.name } : { groups: which }) }, "taken out"),
    ignore: () => decide({ decision: "ignore" }, "ignored"),
    undo: () => decide({ decision: "undo" }, "back as enface sees them"),
    enrol: () =>
      tasks.run("Fetching the faces…", async (task) => {
        const files = [];
        for (const face of ticked().length ? ticked() : group.faces.slice(0, ENROLLED_FACES))
          files.push(new File([await task.call("library/face", { face })], `Face ${face}`));
        enrolInDialog(scope, "Enrol this person", { files, suggested: group.name });
      }),
  };
  for (const [part, control] of Object.entries(actions))
    control.onclick = () => control.ariaDisabled !== "true" && work[part]();
  onShowMore(more, list, () => {
    limit += FACES_AT_A_TIME;
    show();
  });
  show();
  return { scope, show };
}

function showPhoto(owner, face) {
  const [frame, status] = [make("div", { className: "picture" }), make("p", { className: "status", role: "status" })];
  const scope = openDialog(owner, "In its photo", () => make("div", { className: "stack result" }, frame, status));
  new Tasks(scope, status).run("Loading…", async (task) => {
    const found = await task.call("library/photo", { face });
    const [image, box] = [
      await task.wait(imageOf(found.picture, "The photo, with a box on the face")),
      make("div", { className: "box" }),
    ];
    frame.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
    placeBox(box, found);
    frame.append(image, box);
    return found.time === undefined ? found.path : `${found.path}, at ${found.time.toFixed(1)} s`;
  });
}
