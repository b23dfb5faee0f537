// What can be done to a person, from the list or from their page. Each resolves to null if the user thinks better of it.
import { ask, textField } from "./dialogs.js";
import { download, make, notify } from "./dom.js";
import { cleanName, loadPeople, suggestNames } from "./names.js";
import { Tasks } from "./scope.js";

/** Resolves to the new name. */
export function rename(screen, old) {
  const { label, input } = textField("New name", { value: old, maxLength: 200 });
  return ask(screen, {
    title: `Rename ${old}`,
    fields: () => [label],
    action: "Rename",
    work: async (task) =>
      (await task.change("rename", { old, new: cleanName(input.value) }, ({ name }) => `${old} is now ${name}.`)).name,
  });
}

/** Resolves to the name that is kept. */
export function merge(screen, old) {
  const { label, input } = textField("Their other name");
  const fields = (dialog) => {
    const status = make("p", { className: "status", role: "status" });
    const group = make("div", {}, label, status);
    const offerNames = suggestNames(input, { whenEmpty: true });
    new Tasks(dialog, status).run("", async (task) =>
      offerNames((await loadPeople(task)).filter(({ name }) => name !== old)),
    );
    return [group];
  };
  return ask(screen, {
    title: `Merge ${old} into…`,
    text: "For one person who is here twice. The other name gets these photos, both consents and the earlier expiry.",
    fields,
    action: "Merge",
    forceable: "different_people",
    work: async (task, force) =>
      (await task.change("merge", { old, into: input.value, force }, ({ name }) => `${old} is merged into ${name}.`))
        .name,
  });
}

export function forget(screen, name) {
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
