// The enrolment form. It is the Enrol screen, and a dialog on Identify and on a person's page.
import { isWorthTaking, nextHint, showAngles } from "./angles.js";
import { sentence } from "./api.js";
import { cameraSwitch } from "./camera.js";
import { openDialog } from "./dialogs.js";
import { counted, fromTemplate, make, onFiles, say } from "./dom.js";
import { Draft } from "./draft.js";
import { cleanName, loadPeople, suggestNames } from "./names.js";
import { Scope, Tasks } from "./scope.js";

const NAME_DOUBTS = ["already_enrolled", "name_taken"];
const SOMEONE_ELSE = "different_people";
const PHOTO_DOUBTS = [SOMEONE_ELSE, "poor_face"];
const ALL_COVERED = "Every angle is covered.";
const CONSENT_SEPARATOR = "; "; // as in storage/records.py
const NAMELESS = "This person"; // stands in the server's messages until a name is typed
let screenForm = null;

/** The screen's form outlives each visit, so that a look at another screen loses no photo. */
export function openEnrol(screen) {
  const { root } = fromTemplate("enrol");
  screenForm ??= enrolmentForm(new Scope());
  screenForm.showIn(screen);
  root.append(screenForm.element);
  return root;
}

/** Enrol in a dialog: under a fixed `name`, or starting with some `files`, a `point` on the face, and a `suggested` name. */
export function enrolInDialog(owner, title, { name, files = [], point, suggested }) {
  let form;
  const build = (dialog) => {
    form = enrolmentForm(dialog, name, () => dialog.end());
    if (suggested) form.element.querySelector("[name=name]").value = suggested;
    form.showIn(dialog);
    for (const file of files) form.draft.add(file, point);
    return form.element;
  };
  const unsaved = () => {
    const gathered = form.draft.photos.filter(({ order }) => order > files.length); // the others are easily had again
    return gathered.length ? counted(gathered.length, "photo") : "";
  };
  openDialog(owner, title, build, unsaved);
}

/** `onEnrolled` is called when the last of the photos is stored. */
function enrolmentForm(owner, fixedName, onEnrolled = () => {}) {
  const parts = fromTemplate("enrolment");
  const { form, status, anyway, submit } = parts;
  const fields = form.elements;
  const draft = new Draft(owner, parts.photos, changed);
  const sending = new Tasks(owner, status);
  const offerNames = suggestNames(fields.name);
  let people = [];
  let nameDoubts = [];
  let isChecked = false;
  let isSending = false;
  let held = { name: null, poses: [] }; // of the person who is added to
  let checks, camera, loadNames, loadHeld; // these belong to the screen that shows the form

  const typedName = () => cleanName(fields.name.value);
  const addedTo = () => people.find(({ name, expired }) => name === typedName() && !expired);
  const poses = () => [...draft.poses, ...(held.name === typedName() ? held.poses : [])];
  const photoFields = (photos) => ({
    photos: photos.map((photo) => photo.file),
    faces: photos.map((photo) => photo.pick),
    clips: photos.map((photo) => photo.clip),
  });

  /** Whether the typed name is an enrolled person's, whom none of the photos shows. Poor ones alone can't tell. */
  const isSomeoneElsesName = () =>
    !fixedName &&
    Boolean(addedTo()) &&
    draft.usable.some(({ doubts }) => doubts.length === 1) &&
    draft.usable.every(({ doubts }) => doubts.some(({ error }) => error === SOMEONE_ELSE));

  /** The doubts that are shown, as the server takes them to overrule: codes, and a photo's place for each of its own. */
  const shownDoubts = (photos) => [
    ...nameDoubts.map(({ error }) => error),
    ...photos.flatMap(({ doubts }, place) => doubts.map(() => place)),
  ];

  function showIn(screen) {
    const filming = new Tasks(screen, parts.cameraStatus);
    const loading = new Tasks(screen, parts.namesStatus);
    const holding = new Tasks(screen, make("p"));
    loadHeld = () =>
      holding.run("", async (task) => {
        const name = addedTo()?.name;
        held = { name, poses: name ? (await task.call("photos", { name })).map(({ pose }) => pose) : [] };
        draw();
      });
    loadNames = () =>
      loading.run("", async (task) => {
        people = await loadPeople(task);
        if (!fixedName) offerNames(people);
        draw();
        loadHeld();
      });
    checks = new Tasks(screen, parts.checkStatus);
    camera = cameraSwitch(parts.camera, parts.video, filming, guide, check);
    screen.onChange(loadNames);
    screen.onReturn(() => {
      loadNames();
      draft.retry();
      check();
    });
    say(parts.cameraStatus, "");
    loadNames();
    forgetDoubts();
    check();
  }

  function draw() {
    const doubts = [...nameDoubts, ...draft.photos.flatMap((photo) => photo.doubts)];
    const mayOverrule = doubts.length && doubts.every(({ error }) => [...PHOTO_DOUBTS, ...NAME_DOUBTS].includes(error));
    const marked = draft.marked.length;
    const these = marked > 1 ? `the ${marked} marked photos` : "the marked photo";
    anyway.hidden = !(mayOverrule && typedName());
    anyway.textContent = marked ? `Enrol, including ${these}` : "Enrol anyway";
    submit.textContent = marked && marked < draft.usable.length ? `Enrol without ${these}` : "Enrol";
    parts.doubts.replaceChildren(...nameDoubts.map(({ message }) => make("p", {}, message)));
    if (isSomeoneElsesName()) say(parts.adding, someoneElses(typedName()), "failed");
    else say(parts.adding, aboutName(people.find(({ name }) => name === typedName())));
    showAngles(parts.angles, poses());
    if (parts.cameraStatus.textContent === ALL_COVERED && nextHint(poses())) say(parts.cameraStatus, "");
    draft.draw();
  }

  /** A doubt holds only for the name and the photos that it was raised about. */
  function forgetDoubts() {
    checks.stop();
    if (!isSending) sending.stop();
    nameDoubts = [];
    isChecked = false;
    for (const photo of draft.photos) photo.doubts = [];
    draw();
  }

  function changed() {
    forgetDoubts();
    check();
  }

  function check() {
    const isChanging = isSending || camera.isOn() || draft.photos.some(({ state }) => state === "reading");
    if (!isChecked && !isChanging) checks.run("Checking the photos…", review);
  }

  /** Mark all that the server doubts. Overruled doubts stay marked, beside any that overruling them brings up. */
  async function review(task, isOverruling = false) {
    const name = typedName() || NAMELESS;
    const photos = draft.usable;
    if (!photos.length) return;
    const overrule = isOverruling ? shownDoubts(photos) : [];
    const doubts = await task.call("review", { name, consent: agreement(), overrule, ...photoFields(photos) });
    const worded = doubts.map((doubt) => ({ ...doubt, message: sentence(doubt.message, { name }) }));
    const aboutTheName = worded.filter((doubt) => doubt.photo === undefined);
    nameDoubts = isOverruling ? [...nameDoubts, ...aboutTheName] : aboutTheName;
    photos.forEach((photo, place) => {
      const raised = worded.filter((doubt) => doubt.photo === place);
      photo.doubts = isOverruling ? [...photo.doubts, ...raised] : raised;
      photo.wasDoubted = photo.isMarked;
    });
    isChecked = true;
    draw();
  }

  /** Take a clear frame at each angle that is lacking. */
  async function guide(task, frames) {
    const wanting = nextHint(poses()) ? poses : () => draft.poses; // with every angle held, nothing would be taken
    const clip = draft.newClip();
    let before = null;
    try {
      for await (const { file } of frames) {
        say(parts.cameraStatus, "");
        if (parts.live.hidden) {
          parts.live.hidden = false;
          parts.angles.scrollIntoView({ block: "nearest" });
        }
        const [preview] = await task.call("preview/enroll", { photo: file });
        const pose = preview.faces[preview.subject - 1]?.pose;
        if (pose && !preview.poor && isWorthTaking(pose, before, wanting()))
          draft.addPreviewed(new File([file], `Camera ${draft.photos.length + 1}`), preview, clip);
        before = pose;
        const hint = nextHint(wanting());
        if (!hint) return ALL_COVERED;
        say(parts.guide, troubleWith(preview) ?? hint);
      }
    } finally {
      parts.live.hidden = true;
    }
  }

  async function enrol(task, isOverruling) {
    const name = typedName();
    const note = fields.consent.value.trim();
    const expires = fields.expires.value;
    const existing = Boolean(fixedName || addedTo());
    const leftOut = isOverruling ? [] : draft.marked;
    if (!name) throw new Error("Type their name first.");
    if (!isOverruling && isSomeoneElsesName()) {
      fields.name.focus();
      throw new Error("Nothing was stored. Type another name first.");
    }
    draft.retry();
    const offered = await task.wait(draft.settled());
    const photos = offered.filter((photo) => photo.face && !leftOut.includes(photo));
    if (offered.some(({ state }) => state === "unread"))
      throw new Error("Nothing was stored, because a photo could not be read. Try again.");
    if (offered.some((photo) => photo.needsPick)) throw new Error("Pick the face to enrol in each group photo.");
    if (!photos.length && leftOut.length) throw new Error("Nothing was stored, because every photo is marked.");
    if (!photos.length) throw new Error("Add at least one photo of a face first.");
    const overrule = isOverruling ? shownDoubts(photos) : [];

    setSending(photos, true);
    try {
      const consent = withAgreement(await heldConsent(task, name), note);
      await task.change(
        "enroll",
        { name, consent, expires, existing, overrule, ...photoFields(photos) },
        describeEnrolment,
      );
    } catch (error) {
      throw await explained(error, name, isOverruling);
    } finally {
      setSending(photos, false);
    }
    clearStored(name, note, expires);
    draft.remove(offered);
    if (!draft.photos.length) onEnrolled();
  }

  /** One person's consent never passes to the next, but what was typed for the next meanwhile stays. */
  function clearStored(name, note, expires) {
    if (typedName() === name) return form.reset();
    fields.agreed.checked = false;
    if (fields.consent.value.trim() === note) fields.consent.value = "";
    if (fields.expires.value === expires) fields.expires.value = "";
  }

  /** The server names only its first doubt, and by its place. This marks them all, where they belong. */
  async function explained(error, name, isOverruling) {
    if (error.code === "no_such_person") loadNames();
    if (!NAME_DOUBTS.includes(error.code) && !/^Photo \d+: /.test(error.message)) return error;
    await checks.run("Checking the photos…", (task) => review(task, isOverruling));
    return new Error(`Nothing was stored for ${name}. See what is marked on the form.`);
  }

  function setSending(photos, on) {
    for (const photo of photos) photo.isSending = on;
    draft.draw();
  }

  form.onsubmit = async (event) => {
    event.preventDefault();
    if (isSending) return;
    isSending = form.ariaBusy = true;
    camera.stop();
    checks.stop();
    await sending.run("Enrolling…", async (task) => {
      await enrol(task, event.submitter === anyway);
      if (draft.photos.length) return "What you added meanwhile is not enrolled yet.";
    });
    isSending = form.ariaBusy = false;
    check();
  };
  fields.name.oninput = () => {
    forgetDoubts();
    if (addedTo()) loadHeld();
  };
  fields.name.onchange = fields.name.onblur = check;
  if (fixedName) Object.assign(fields.name, { defaultValue: fixedName, readOnly: true });
  const keepPhotos = (event) => draft.photos.length && event.preventDefault();
  addEventListener("beforeunload", keepPhotos);
  owner.onEnd(() => removeEventListener("beforeunload", keepPhotos));
  onFiles(parts.drop, (files) => files.forEach((file) => draft.add(file)));
  return { element: parts.root, draft, showIn };
}

/** Why a camera's frame can't be taken at any angle, if it can't. */
function troubleWith({ faces, subject, poor }) {
  if (!subject) return faces.length > 1 ? "One person at a time, please" : "Bring your face into view";
  return poor ? "Your face isn't clear. Hold still, come closer or add light" : null;
}

const someoneElses = (name) =>
  `${name} seems to be someone else's name: these photos don't match the ${name} who is enrolled. Type another name.`;

function aboutName(person) {
  if (!person) return "";
  if (person.expired) return `${person.name} has expired, so this enrols them afresh.`;
  const held = counted(person.photos, "photo");
  return `This adds to ${person.name}, who has ${held}. A note is added to their consent, and a date replaces their expiry.`;
}

/** Asked just before enrolling, since the list of names may be old. */
async function heldConsent(task, name) {
  try {
    const person = await task.call("person", { name });
    return person.expired ? null : person.consent;
  } catch (error) {
    if (error.code === "no_such_person") return null;
    throw error;
  }
}

/** The consent to send. A new note joins the one that is held, and with no note that one is left alone. */
function withAgreement(held, note) {
  if (!held) return agreement(note);
  return note && !held.endsWith(agreement(note)) ? held + CONSENT_SEPARATOR + agreement(note) : null;
}

/** The note of consent, with today's date where the user is. */
function agreement(note) {
  const now = new Date();
  const today = new Date(now - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
  return `Agreed on ${today}${note ? `: ${note}` : ""}`;
}

function describeEnrolment({ name, photos, added, missing_angles: missing, unchecked }) {
  if (!added) return `No photo was added: ${name} already has these.`;
  const lacking = missing.length ? ` Still lacking: ${missing.join(", ")}.` : "";
  const doubt = unchecked ? ` Not yet known to show this person: ${counted(unchecked, "photo")}.` : "";
  return `${name} is enrolled, with ${counted(photos, "photo")}.${doubt}${lacking}`;
}
