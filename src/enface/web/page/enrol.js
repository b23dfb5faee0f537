import { call } from "./api.js";
import { cameraSwitch } from "./camera.js";
import { attempt, decoded, faceCrop, find, make, onFiles, say } from "./dom.js";

// Turning to one's right shows the left side. `take` is the yaw at which the camera keeps a frame.
const ANGLES = [
  { name: "right profile", covers: [-180, -62], take: [-100, -66], order: 4, hint: "Further to your left, as far as you can" },
  { name: "right three-quarter", covers: [-62, -20], take: [-55, -30], order: 3, hint: "Now turn slowly to your left" },
  { name: "front", covers: [-20, 20], take: [-10, 10], order: 0, hint: "Look straight at the camera" },
  { name: "left three-quarter", covers: [20, 62], take: [30, 55], order: 1, hint: "Turn slowly to your right" },
  { name: "left profile", covers: [62, 180], take: [66, 100], order: 2, hint: "Further to your right, as far as you can" },
];
const form = find("#enrol-form");
const status = find("#enrol-status");
const guide = find("#enrol-guide");
let photos = [];
let reading = Promise.resolve();
let lastYaw = null;

const within = (yaw, [low, high]) => yaw >= low && yaw <= high;
const isCovered = (angle) => photos.some(({ yaws }) => yaws.some((yaw) => within(yaw, angle.covers)));

function draw() {
  form.force.hidden = true;
  find("#enrol-angles").replaceChildren(...ANGLES.map((angle) => make("li", { className: isCovered(angle) ? "covered" : "" }, angle.name)));
  find("#enrol-photos").replaceChildren(
    ...photos.map((photo, place) => {
      const remove = () => ((photos = photos.filter((each) => each !== photo)), draw());
      const button = make("button", { type: "button", ariaLabel: `Remove photo ${place + 1}`, onclick: remove }, "×");
      return make("li", { className: photo.problem ? "unusable" : "" }, photo.thumbnail, button, photo.problem ?? `Photo ${place + 1}`);
    }),
  );
}

async function keep(file, faces, problem) {
  const yaws = (faces[0]?.frame === undefined ? faces.slice(0, 1) : faces).map(({ pose }) => pose.yaw);
  photos.push({ file, yaws, problem, thumbnail: faceCrop(await decoded(file), faces[0]?.box) });
  draw();
}

async function add(files) {
  for (const file of files) {
    try {
      const faces = await call("pose", { photo: file });
      await keep(file, faces, faces.length ? undefined : `${file.name}: no face`);
    } catch (error) {
      await keep(file, [], `${file.name}: ${error.message}`);
    }
  }
  say(status, "");
}

async function look(frame, running) {
  const faces = await call("pose", { photo: frame });
  if (!running()) return;
  const pose = faces.length === 1 ? faces[0].pose : null;
  const steady = pose && lastYaw !== null && Math.abs(pose.yaw - lastYaw) < 6 && Math.abs(pose.pitch) < 25;
  lastYaw = pose?.yaw ?? null;
  if (steady && ANGLES.some((angle) => !isCovered(angle) && within(pose.yaw, angle.take))) await keep(frame, faces);
  const [next] = ANGLES.filter((angle) => !isCovered(angle)).sort((a, b) => a.order - b.order);
  if (!next) {
    camera.stop();
    return say(status, "Every angle is covered. Give a name, and enrol.", "done");
  }
  const hint = pose ? next.hint : faces.length ? "One person at a time, please" : "Bring your face into view";
  if (guide.textContent !== hint) guide.textContent = hint;
}

const camera = cameraSwitch({
  button: find("#enrol-camera"),
  video: find("#enrol-live video"),
  look,
  changed: (on) => (find("#enrol-live").hidden = !on),
  failed: (error) => say(status, error.message, "failed"),
});

async function enrol(force) {
  await reading;
  say(status, "Fitting the head…", "busy");
  photos = photos.filter((photo) => !photo.problem);
  draw();
  if (!photos.length) throw new Error("Add at least one photo of a face first.");
  const { name, consent, expires } = Object.fromEntries(new FormData(form));
  const agreement = `Agreed on ${new Date().toISOString().slice(0, 10)}${consent && `: ${consent}`}`;
  try {
    const done = await call("enroll", { name, consent: agreement, expires, force, photos: photos.map(({ file }) => file) });
    const lacking = done.missing_angles.length ? ` Still lacking: ${done.missing_angles.join(", ")}.` : "";
    say(status, `${done.name} is enrolled, with ${done.photos} ${done.photos === 1 ? "photo" : "photos"}.${lacking}`, "done");
  } catch (error) {
    form.force.hidden = !["different_people", "already_enrolled"].includes(error.code);
    throw error;
  }
  photos = [];
  form.reset();
  draw();
}

form.onsubmit = async (event) => {
  event.preventDefault();
  camera.stop();
  const button = event.submitter;
  button.disabled = true;
  await attempt(status, "Reading the photos…", () => enrol(button === form.force));
  button.disabled = false;
};
onFiles(find("#enrol-drop"), (files) => {
  reading = reading.then(() => attempt(status, "Reading the photos…", () => add(files)));
});
draw();
