// One file's answer on the Identify screen: a photo's faces or a video's people, and the offer of a redacted copy.
import { access, sentence } from "./api.js";
import { button, counted, fromTemplate, make, say } from "./dom.js";
import { fileOf } from "./pictures.js";
import { clock, Result } from "./results.js";
import { openReview } from "./review.js";
import { Tasks } from "./scope.js";

export async function answerView(task, context, file, answer) {
  const element = answer.people
    ? await videoView(task, context, file, answer)
    : await photoView(task, context, file, answer);
  if (!access.onlyIdentifies) element.querySelector("h2").after(copyOffer(file));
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
  const faceOf = ({ picture, track }) => pictures[picture].faces.find((face) => face.track === track);
  const labelOf = (person) => faceOf(person).name ?? strangerLabel(person.who);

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

/** "stranger 2" becomes "Stranger B", since on this screen a number is that of a face's box. */
function strangerLabel(who) {
  const letters = (number) =>
    number ? letters(Math.floor((number - 1) / 26)) + String.fromCharCode(65 + ((number - 1) % 26)) : "";
  return who.replace(/^stranger (\d+)$/, (_, number) => `Stranger ${letters(Number(number))}`);
}

function copyOffer(file) {
  const { root, everyone, strangers } = fromTemplate("copy");
  everyone.onclick = () => openReview(file, false);
  strangers.onclick = () => openReview(file, true);
  return root;
}
