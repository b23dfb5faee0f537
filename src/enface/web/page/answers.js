// One file's answer on the Identify screen: a photo's faces or a video's people, and its redacted copy.
import { sentence } from "./api.js";
import { button, counted, download, fromTemplate, make, say } from "./dom.js";
import { fileOf } from "./pictures.js";
import { Result } from "./results.js";
import { Tasks } from "./scope.js";

export async function answerView(task, context, file, answer) {
  const element = answer.people
    ? await videoView(task, context, file, answer)
    : await photoView(task, context, file, answer);
  (element.querySelector(".summary") ?? element).append(copyOffer(context.scope, file));
  return element;
}

export function failureView(file, error, retry) {
  const status = make("p", { className: "status", role: "status" });
  say(status, error.message, "failed");
  const again = error.isFinal ? "" : button("Try again", retry, { ariaLabel: `Try ${file.name} again` });
  return make("div", { className: "card" }, make("h2", { className: "file" }, file.name), status, again);
}

async function photoView(task, context, file, { pictures: [{ picture, faces }] }) {
  const result = new Result(file.name, context);
  await result.show(task, picture, faces, file);
  return result.element;
}

async function videoView(task, context, file, { pictures, people, omitted, damage }) {
  const { root, title, list, remark, warning, frame, status } = fromTemplate("summary");
  const showing = new Tasks(context.scope, status);
  const capital = (who) => who.replace(/^stranger/, "Stranger");
  const faceOf = ({ picture, track }) => pictures[picture].faces.find((face) => face.track === track);
  const labelOf = (person) => faceOf(person).name ?? capital(person.who);

  async function showFrame(own, person) {
    const { picture, faces } = pictures[person.picture];
    const name = `${file.name}, at ${clock(faces[0].time)}`;
    const labelled = faces.map((face) => {
      const stranger = !face.name && people.find(({ track }) => track === face.track);
      return stranger && !faceOf(stranger).name ? { ...face, label: labelOf(stranger) } : face;
    });
    const result = new Result(name, context);
    await result.show(own, picture, labelled, fileOf(picture, name));
    frame.replaceChildren(result.element);
    people.forEach((each, place) => (list.children[place].firstChild.ariaPressed = each === person));
  }

  for (const person of people) {
    const times = person.times.map(([start, end]) => `${clock(start)}–${clock(end)}`).join(", ");
    const choice = button("", () => showing.run("", (own) => showFrame(own, person)), { className: "tile" });
    const face = make("span", { className: "square" }, make("img", { src: faceOf(person).thumbnail, alt: "" }));
    choice.append(face, make("strong", {}, labelOf(person)), make("small", {}, times));
    list.append(make("li", {}, choice));
  }
  title.textContent = file.name;
  remark.textContent = people.length
    ? `Who is on screen when. Choose someone to see their best frame.${omitted ? ` ${counted(omitted, "more person", "more people")} not shown.` : ""}`
    : "No face was found.";
  warning.textContent = damage ? `${sentence(damage)} This is who was seen before that.` : "";
  if (people.length) await showFrame(task, people[0]);
  return root;
}

function clock(seconds) {
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

function copyOffer(scope, file) {
  const { root, everyone, strangers, status, progress, cancel } = fromTemplate("copy");
  const tasks = new Tasks(scope, status);
  let running = null;
  const save = (keep) => () =>
    tasks.run("Hiding the faces…", async (task) => {
      [running, cancel.hidden] = [task, false];
      try {
        const onProgress = (value) => Object.assign(progress, { value, hidden: false });
        const copy = await task.callSlow("redact", { photo: file, keep_enrolled: keep }, onProgress);
        download(copy, `redacted ${file.name}${file.name.includes(".") ? "" : ".jpg"}`);
      } finally {
        if (running === task) cancel.hidden = progress.hidden = true;
      }
      return "Look at the copy before you share it. A face can be missed, and voices and clothes remain.";
    });
  everyone.onclick = save(false);
  strangers.onclick = save(true);
  cancel.onclick = () => {
    tasks.stop();
    everyone.focus();
  };
  return root;
}
