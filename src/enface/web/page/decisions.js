// What can be decided in the Library, and the questions that come first. Each resolves to null if the user leaves.
import { ask, textField } from "./dialogs.js";
import { counted, make, notify } from "./dom.js";
import { cleanName, loadPeople, nameKey, searchable, suggestNames } from "./names.js";
import { lazyPictures } from "./pictures.js";
import { Tasks } from "./scope.js";

const FACES_COMPARED = 4;
const FACES_TO_FORGET = 300; // that are shown

export const titleOf = ({ name, number }) => name ?? `Group ${number}`;

/** Send a decision. `outcome` words it, given how many faces it was about. */
export function decide(task, { faces = [], ...fields }, outcome) {
  return task.change("library/decide", { ...fields, faces: faces.join() || null }, (result) => {
    const followers = result.followed ? ` ${counted(result.followed, "other face")} moved too.` : "";
    return outcome(counted(result.faces, "face")) + followers;
  });
}

/** Let a button take back the library's last decision. */
export function offerUndo(screen, control, last) {
  control.ariaDisabled = !last;
  control.title = last ? `Undo ${last.summary}` : "There is nothing to undo";
  control.onclick = async () => {
    if (control.ariaDisabled === "true") return;
    control.ariaDisabled = true; // until the library has been loaded again
    try {
      await decide(screen, { decision: "undo", step: last.step }, () => `Took back ${last.summary}.`);
    } catch (error) {
      if (error.name !== "AbortError") notify(error.message, "failed");
      control.ariaDisabled = false;
    }
  };
}

/** Name whole `groups`, or only some `faces`. If that makes several into one, it shows them and asks first. */
export async function nameThem(screen, library, { groups = [], faces = [] }) {
  const { label, input } = textField("Name", { value: groups.find(({ name }) => name)?.name ?? "", maxLength: 200 });
  let people = [];
  let loading;
  const answer = await ask(screen, {
    title: "Who is this?",
    text: "Naming doesn't enrol anyone.",
    fields: (dialog) => {
      const field = make("div", {}, label);
      const offerNames = suggestNames(input);
      loading = new Tasks(dialog, make("p")).run("", async (task) => {
        people = await loadPeople(task);
        const known = [...searchable(library.groups.filter(({ name }) => name)), ...people];
        offerNames([...new Map(known.map((each) => [each.name, each])).values()]);
      });
      return [field];
    },
    action: "Name",
    work: async (task) => {
      await task.wait(loading);
      const typed = cleanName(input.value);
      if (!typed) throw new Error("Type a name first.");
      const readsAlike = ({ name }) => Boolean(name) && nameKey(name) === nameKey(typed);
      const holders = library.groups.filter((group) => readsAlike(group) && !groups.includes(group));
      const alike = [...people.filter(readsAlike), ...holders];
      const { name } = [...alike, ...groups].find((each) => each.name === typed) ?? alike[0] ?? { name: typed };
      const isEnrolled = people.some((person) => person.name === name) && !groups.some(readsAlike);
      if (groups.length > 1 || holders.length || isEnrolled) return { name, holders, isEnrolled };
      return { decided: await send(task, name, groups, faces) };
    },
  });
  if (!answer || answer.decided) return answer?.decided ?? null;
  const { name, holders, isEnrolled } = answer;
  const all = [...holders, ...groups];
  const portrait = isEnrolled && !holders.length && name;
  return askIfOnePerson(screen, all, faces, [name], portrait);
}

export function mergeThem(screen, groups) {
  return askIfOnePerson(screen, groups, [], [...new Set(groups.map(({ name }) => name).filter(Boolean))]);
}

/** `names` are those that they could have afterwards. `portrait` is an enrolled person to compare them with. */
function askIfOnePerson(screen, groups, faces, names, portrait) {
  const choices = names.map((value, place) => make("input", { type: "radio", name: "kept", value, checked: !place }));
  const called = names.length === 1 ? `, called ${names[0]}` : "";
  return ask(screen, {
    title: "Are these one person?",
    text: `They become one group${called}. You can undo it.`,
    fields: (dialog) => {
      const picture = lazyPictures(dialog);
      const row = (caption, pictures) =>
        make("figure", {}, make("figcaption", {}, caption), make("div", { className: "strip" }, ...pictures));
      const heads = (some) => some.slice(0, FACES_COMPARED).map((face) => picture("library/face", { face, size: 256 }));
      const captionOf = (group) => `${titleOf(group)}: ${counted(group.faces.length, "face")}`;
      const rows = groups.map((group) => row(captionOf(group), heads(group.faces)));
      if (portrait) rows.unshift(row(`${portrait}, as enrolled`, [picture("thumbnail", { name: portrait })]));
      if (faces.length) rows.push(row(counted(faces.length, "chosen face"), heads(faces)));
      const labels = choices.map((each) => make("label", { className: "check" }, each, `Call them ${each.value}`));
      return [make("div", { className: "compared" }, ...rows), ...(names.length > 1 ? labels : [])];
    },
    action: "Merge",
    work: (task) => send(task, choices.find(({ checked }) => checked)?.value, groups, faces),
  });
}

function send(task, name, groups, faces) {
  const numbers = groups.map(({ number }) => number);
  const fields = { decision: name ? "is" : "same", name, groups: numbers.join() || null, faces, only: true };
  return decide(task, fields, (count) => (name ? `${count}: now called ${name}.` : `${count}: now one group.`));
}

/** Forget an enrolled person by their `name`, or else the group with this `number`. */
export function forgetThem(screen, { name, number, enrolled }) {
  const who = enrolled || !number ? { name } : { group: number }; // the gallery may have a namesake
  const gallery = enrolled ? "They are erased from People too. " : "";
  let isShown = false;
  return ask(screen, {
    title: `Forget ${titleOf({ name, number })}?`,
    text: `${gallery}Your photo files stay. This can't be undone, and it ends Undo for all earlier decisions.`,
    fields: (dialog) => {
      const status = make("p", { className: "status", role: "status" });
      const grid = make("div", { className: "strip doomed", role: "group", ariaLabel: "Their faces", tabIndex: 0 });
      new Tasks(dialog, status).run("Looking for their faces…", async (task) => {
        const erasure = await task.call("library/erasure", who);
        const picture = lazyPictures(dialog);
        // The least likely come first, since a mistake would be among them.
        const shown = erasure.faces.toReversed().slice(0, FACES_TO_FORGET);
        grid.append(...shown.map((face) => picture("library/face", { face, size: 128 })));
        grid.hidden = !shown.length;
        isShown = true;
        return describeErasure(erasure, shown.length);
      });
      return [status, grid];
    },
    action: "Forget",
    work: (task) => {
      if (!isShown) throw new Error("Wait until you have seen the faces that will go.");
      const outcome = ({ faces }) => `${titleOf({ name, number })} is erased, with ${counted(faces.length, "face")}.`;
      return task.change("library/forget", who, outcome);
    },
  });
}

function describeErasure({ faces, said_otherwise, known_as_others }, shown) {
  const kept = said_otherwise + known_as_others;
  return [
    `${counted(faces.length, "face")} will be erased from the library.`,
    shown < faces.length && `The ${shown} that are least sure are shown.`,
    kept && `${counted(kept, "face")} that you or the gallery took for someone else will stay.`,
    "Faces of theirs that enface didn't recognise may stay.",
  ]
    .filter(Boolean)
    .join(" ");
}
