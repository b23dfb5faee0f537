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
const PHOTO_DOUBT = "different_people";
const POOR_FACE = "poor_face";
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
  openDialog(owner, title, (dialog) => {
    const form = enrolmentForm(dialog, name, () => dialog.end());
    if (suggested) form.element.querySelector("[name=name]").value = suggested;
    form.showIn(dialog);
    for (const file of files) form.draft.add(file, point);
    return form.element;
  });
}

/** `onEnrolled` is called when the last of the photos is stored. */
function enrolmentForm(owner, fixedName, onEnrolled = () => {}) {
  const parts = fromTemplate("enrolment");
  const { form, status, anyway, submit } = parts;
  const fields = form.elements;
  const draft = new Draft(owner, parts.photos, changed);
  const sending = new Tasks(owner, status);
  const offerNames = suggestNames(fields.name);
  let [people, nameDoubts, isChecked, isSending] = [[], [], false, false];
  let consentIsFor = null; // the name that the tick, the note and the expiry were sent with
  let held = { name: null, poses: [] }; // of the person who is added to
  let checks, camera, loadNames, loadHeld; // these belong to the screen that shows the form

  const typedName = () => cleanName(fields.name.value);
  const addedTo = () => people.find(({ name, expired }) => name === typedName() && !expired);
  const poses = () => [...draft.poses, ...(held.name === typedName() ? held.poses : [])];
  const photoFields = (photos) => ({
    photos: photos.map((photo) => photo.file),
    faces: photos.map((photo) => photo.pick),
  });

  /** The doubts that are shown, as the server takes them to overrule: codes, and places among these photos. */
  const shownDoubts = (photos) => [
    ...nameDoubts.map(({ error }) => error),
    ...photos.flatMap(({ doubt }, place) => (doubt ? place : [])),
  ];

  function showIn(screen) {
    const [filming, loading] = [new Tasks(screen, parts.cameraStatus), new Tasks(screen, parts.namesStatus)];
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
    const doubts = [...nameDoubts, ...draft.photos.flatMap((photo) => photo.doubt ?? [])];
    const mayOverrule =
      doubts.length &&
      doubts.every(({ error }) => error === PHOTO_DOUBT || error === POOR_FACE || NAME_DOUBTS.includes(error));
    const marked = draft.usable.filter((photo) => photo.doubt).length;
    const these = marked > 1 ? `the ${marked} marked photos` : "the marked photo";
    anyway.hidden = !(mayOverrule && typedName());
    anyway.textContent = marked ? `Enrol, including ${these}` : "Enrol anyway";
    submit.textContent = marked && marked < draft.usable.length ? `Enrol without ${these}` : "Enrol";
    parts.doubts.replaceChildren(...nameDoubts.map(({ message }) => make("p", {}, message)));
    say(parts.adding, aboutName(people.find(({ name }) => name === typedName())));
    showAngles(parts.angles, poses());
    draft.draw();
  }

  /** A doubt holds only for the name and the photos that it was raised about. */
  function forgetDoubts() {
    checks.stop();
    if (!isSending) sending.stop();
    [nameDoubts, isChecked] = [[], false];
    for (const photo of draft.photos) photo.doubt = null;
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
    const [name, photos] = [typedName() || NAMELESS, draft.usable];
    if (!photos.length) return;
    const overrule = isOverruling ? shownDoubts(photos) : [];
    const doubts = await task.call("review", { name, consent: agreement(), overrule, ...photoFields(photos) });
    const worded = doubts.map((doubt) => ({
      ...doubt,
      message:
        doubt.error === PHOTO_DOUBT
          ? "This seems to be someone other than in the other photos."
          : sentence(doubt.message, { name }),
    }));
    const aboutTheName = worded.filter((doubt) => doubt.photo === undefined);
    nameDoubts = isOverruling ? [...nameDoubts, ...aboutTheName] : aboutTheName;
    photos.forEach((photo, place) => {
      photo.doubt = worded.find((doubt) => doubt.photo === place) ?? (isOverruling ? photo.doubt : null);
    });
    isChecked = true;
    draw();
  }

  /** Take a frame at each angle that is lacking. */
  async function guide(task, frames) {
    const wanting = nextHint(poses()) ? poses : () => draft.poses; // with every angle held, nothing would be taken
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
        if (pose && isWorthTaking(pose, before, wanting()))
          draft.addPreviewed(new File([file], `Camera ${draft.photos.length + 1}`), preview);
        before = pose;
        const hint = nextHint(wanting());
        if (!hint) return "Every angle is covered.";
        say(
          parts.guide,
          pose ? hint : preview.faces.length > 1 ? "One person at a time, please" : "Bring your face into view",
        );
      }
    } finally {
      parts.live.hidden = true;
    }
  }

  async function enrol(task, isOverruling) {
    const [name, note, expires] = [typedName(), fields.consent.value.trim(), fields.expires.value];
    const [existing, leftOut] = [
      Boolean(fixedName || addedTo()),
      isOverruling ? [] : draft.usable.filter((photo) => photo.doubt),
    ];
    if (!name) throw new Error("Type their name first.");
    consentIsFor = name;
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
      const consent = note || !(await hasConsent(task, name)) ? agreement(note) : null;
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
    if (consentIsFor === name) form.reset(); // otherwise the next person's is being typed
    consentIsFor = null;
    draft.remove(offered);
    if (!draft.photos.length) onEnrolled();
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
    if (consentIsFor && consentIsFor !== typedName()) {
      [fields.agreed.checked, fields.consent.value, fields.expires.value, consentIsFor] = [false, "", "", null];
    }
    forgetDoubts();
    if (addedTo()) loadHeld();
  };
  fields.name.onchange = fields.name.onblur = check;
  if (fixedName) Object.assign(fields.name, { defaultValue: fixedName, readOnly: true });
  onFiles(parts.drop, (files) => files.forEach((file) => draft.add(file)));
  return { element: parts.root, draft, showIn };
}

function aboutName(person) {
  if (!person) return "";
  if (person.expired) return `${person.name} has expired, so this enrols them afresh.`;
  const held = counted(person.photos, "photo");
  return `This adds to ${person.name}, who has ${held}. Their consent and expiry stay, unless you fill in new ones.`;
}

/** Asked just before enrolling, since the list of names may be old. */
async function hasConsent(task, name) {
  try {
    const person = await task.call("person", { name });
    return Boolean(person.consent) && !person.expired;
  } catch (error) {
    if (error.code === "no_such_person") return false;
    throw error;
  }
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
