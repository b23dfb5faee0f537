// One person's page: all that is held about them, and the ways to mend it.
import { exportPerson, forget, merge, removePhoto, rename } from "./actions.js";
import { angleName, showAngles } from "./angles.js";
import { button, fromTemplate, make, notify, say, setChildren } from "./dom.js";
import { enrolInDialog } from "./enrol.js";
import { headPanel } from "./head.js";
import { replace } from "./navigation.js";
import { lazyPictures } from "./pictures.js";
import { Tasks } from "./scope.js";

const TERMS = ["consent", "expires"];
const UNSAVED = "These changes are not saved yet.";
const unsaved = new Map(); // by name: the terms that were typed, kept until the user is back
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());

export function openPerson(screen, name) {
  const { root, terms, ...parts } = fromTemplate("person");
  const loading = new Tasks(screen, parts.status);
  const saving = new Tasks(screen, parts.termsStatus);
  const head = headPanel(screen);
  const lazyPicture = lazyPictures(screen);
  let thumbnails = new Map();

  async function load() {
    await loading.run(thumbnails.size ? "" : "Loading…", async (task) => {
      const [person, photos] = await Promise.all([task.call("person", { name }), task.call("photos", { name })]);
      const hasOtherPhotos = photos.length !== thumbnails.size || photos.some(({ photo }) => !thumbnails.has(photo));
      root.classList.toggle("expired", Boolean(person.expired));
      parts.lapse.textContent = person.expired
        ? `Expired on ${person.expires}. They are never named, and are erased at the gallery's next change.`
        : "";
      showTerms(person);
      showPhotos(photos);
      if (hasOtherPhotos && !person.expired) head.showPerson(name);
    });
    parts.held.hidden = parts.status.dataset.kind !== "";
    parts.retry.hidden = parts.status.dataset.kind !== "failed";
  }

  /** A field that the user is editing keeps what they typed. */
  function showTerms(person) {
    for (const term of TERMS) terms.elements[term].defaultValue = person[term] ?? "";
  }

  const editedInputs = () =>
    TERMS.map((term) => terms.elements[term]).filter((input) => input.value !== input.defaultValue);

  /** Returns what to say of them. */
  function noteEdits() {
    const edits = editedInputs().map((input) => [input.name, input.value]);
    if (edits.length) unsaved.set(name, edits);
    else unsaved.delete(name);
    return edits.length ? UNSAVED : "";
  }

  function showPhotos(photos) {
    const hadFocus = parts.photos.contains(document.activeElement);
    const byAngle = photos.toSorted((a, b) => a.pose.yaw - b.pose.yaw);
    thumbnails = new Map(byAngle.map((photo) => [photo.photo, thumbnails.get(photo.photo) ?? thumbnail(photo)]));
    setChildren(parts.photos, [...thumbnails.values()]);
    for (const remove of parts.photos.querySelectorAll("button")) remove.hidden = photos.length === 1;
    showAngles(
      parts.angles,
      photos.map(({ pose }) => pose),
    );
    if (hadFocus && !parts.photos.contains(document.activeElement)) parts.add.focus();
  }

  function thumbnail({ photo, pose, unchecked }) {
    const caption = `${angleName(pose)}, ${Math.abs(Math.round(pose.yaw))}°`;
    const remove = button("×", () => removePhoto(screen, name, photo), {
      className: "remove unexpired",
      ariaLabel: `Remove the photo: ${caption}`,
    });
    const doubt = unchecked ? make("p", { className: "note" }, "Not known to show this person.") : "";
    return make("li", {}, lazyPicture("photo", { name, photo }), remove, make("p", {}, caption), doubt);
  }

  terms.onsubmit = (event) => {
    event.preventDefault();
    const edited = editedInputs();
    const fields = { name, ...Object.fromEntries(edited.map((input) => [input.name, input.value])) };
    saving.run("Saving…", async (task) => {
      showTerms(await task.change("amend", fields, () => `${name}'s consent and expiry are saved.`));
      if (edited.every((input) => input.value === fields[input.name])) terms.reset();
      return noteEdits();
    });
  };
  terms.oninput = () => say(parts.termsStatus, noteEdits());
  for (const [term, value] of unsaved.get(name) ?? []) terms.elements[term].value = value;
  if (unsaved.has(name)) say(parts.termsStatus, UNSAVED);
  screen.onEnd(
    () =>
      unsaved.has(name) &&
      notify(`${name}'s consent and expiry are not saved. Your changes wait on their page.`, "failed"),
  );
  const moving = (action) => async () => {
    const next = await action(screen, name);
    if (!next) return;
    const edits = unsaved.get(name);
    if (unsaved.delete(name)) unsaved.set(next, edits);
    replace("person", next);
  };
  parts.name.textContent = name;
  parts.columns.append(head.element);
  head.element.classList.add("unexpired");
  parts.add.onclick = () => enrolInDialog(screen, `Add photos of ${name}`, { name });
  parts.rename.onclick = moving(rename);
  parts.merge.onclick = moving(merge);
  parts.export.onclick = () => exportPerson(screen, name);
  parts.forget.onclick = async () => {
    if (!(await forget(screen, name))) return;
    unsaved.delete(name);
    replace("people");
  };
  parts.retry.onclick = load;
  screen.onChange(load);
  screen.onReturn(load);
  load();
  return root;
}
