// What can be done to a person, from the list or from their page. Each resolves to null if the user thinks better of it.
import { forgetThem } from "./decisions.js";
import { ask, textField } from "./dialogs.js";
import { download, make, notify } from "./dom.js";
import { chosenName, cleanName, loadPeople, meantName, suggestNames } from "./names.js";
import { lazyPictures } from "./pictures.js";
import { Tasks } from "./scope.js";

const PHOTOS_COMPARED = 4;

/** Resolves to the new name. */
export function rename(screen, old) {
  const { label, input } = textField("New name", { value: old, maxLength: 200 });
  return ask(screen, {
    title: `Rename ${old}`,
    fields: () => [label],
    action: "Rename",
    work: async (task) => {
      const typed = cleanName(input.value);
      if (!typed) throw new Error("Type the new name first.");
      return (await task.change("rename", { old, new: typed }, ({ name }) => `${old} is now ${name}.`)).name;
    },
  });
}

/** Resolves to the name that is kept. */
export function merge(screen, old) {
  const { label, input } = textField("Their other name");
  let people = [];
  const fields = (dialog) => {
    const status = make("p", { className: "status", role: "status" });
    const group = make("div", {}, label, status);
    const offerNames = suggestNames(input, { whenEmpty: true });
    const [own, theirs] = [photoStrip(dialog), photoStrip(dialog)];
    const showTheirs = () => {
      const meant = input.value.trim() && meantName(people, input.value);
      theirs.show(people.find(({ name }) => name === meant)?.name);
    };
    new Tasks(dialog, status).run("", async (task) => {
      offerNames((people = (await loadPeople(task)).filter(({ name }) => name !== old)));
      showTheirs();
    });
    input.addEventListener("input", showTheirs);
    own.show(old);
    return [own.element, group, theirs.element];
  };
  return ask(screen, {
    title: `Merge ${old} into…`,
    text: "For one person who is here twice. The other name gets these photos, both consents and the earlier expiry. This can't be undone.",
    fields,
    action: "Merge",
    forceable: "different_people",
    work: async (task, force) =>
      (
        await task.change(
          "merge",
          { old, into: chosenName(people, input.value), force },
          ({ name }) => `${old} is merged into ${name}.`,
        )
      ).name,
  });
}

/** A few of one person's photos. `show` takes their name, or nothing to show nobody. */
function photoStrip(scope) {
  const [caption, list] = [make("figcaption", { className: "status" }), make("div", { className: "strip" })];
  const [loading, lazyPicture] = [new Tasks(scope, caption), lazyPictures(scope)];
  let shown;
  function show(name) {
    if (name === shown) return;
    shown = name;
    list.replaceChildren();
    loading.run("", async (task) => {
      const photos = name ? await task.call("photos", { name }) : [];
      const frontFirst = photos.toSorted((a, b) => Math.abs(a.pose.yaw) - Math.abs(b.pose.yaw));
      list.append(...frontFirst.slice(0, PHOTOS_COMPARED).map(({ photo }) => lazyPicture("photo", { name, photo })));
      return name;
    });
  }
  return { element: make("figure", {}, caption, list), show };
}

export function forget(screen, name) {
  if (!document.querySelector("nav [href='#library']").hidden) return forgetThem(screen, { name, enrolled: true });
  return ask(screen, {
    title: `Forget ${name}?`,
    text: "Their photos, their head and all that was derived from them are erased. This can't be undone.",
    action: "Forget",
    work: (task) => task.change("forget", { name }, () => `${name} is erased.`),
  });
}

export function removePhoto(screen, name, photo) {
  return ask(screen, {
    title: "Remove this photo?",
    text: "It is erased, with all that was derived from it. This can't be undone.",
    fields: (dialog) => [
      make("div", { className: "one" }, lazyPictures(dialog)("photo", { name, photo }, "The photo")),
    ],
    action: "Remove",
    work: (task) => task.change("forget", { name, photo }, () => "The photo is erased."),
  });
}

export async function exportPerson(screen, name) {
  notify(`Exporting ${name}…`, "busy");
  try {
    download(await screen.call("export", { name }), `${name}.zip`);
    notify(`${name} is exported.`, "done");
  } catch (error) {
    if (error.name !== "AbortError") notify(error.message, "failed");
  }
}
