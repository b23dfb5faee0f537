// One picture with its answers. A face has a numbered box, a label under the picture, and a card.
// The names stay off the picture, where in a group they would cover each other and the faces.
import { access } from "./api.js";
import { button, fromTemplate, make, say, setChildren } from "./dom.js";
import { go } from "./navigation.js";
import { imageOf } from "./pictures.js";
import { followingPortrait } from "./portrait.js";

const SURENESS = { almost_certain: "Almost certainly", very_likely: "Very likely", likely: "Probably" };

export class Result {
  #faces = new Map();
  #parts = fromTemplate("result");
  #context;
  element = this.#parts.root;

  /** `context` has the screen's `scope`, its `lazyPicture` maker, and `enrol(file, point)`. */
  constructor(title, context) {
    this.#parts.title.textContent = title;
    this.#context = context;
  }

  /** Mark a camera's frame as old, with a text that says why, or with none as live. */
  markStale(text) {
    this.element.classList.toggle("stale", Boolean(text));
    say(this.#parts.stale, text);
  }

  /**
   * Show a picture of a `file` and its matches together, so that neither is ever seen with another's.
   * A video's match may have a `label` for a stranger.
   */
  async show(task, picture, matches, file) {
    const image = await task.wait(imageOf(picture, "The picture, with a numbered box on each face"));
    const faces = new Map();
    for (const [place, match] of matches.toSorted((a, b) => a.box[0] - b.box[0]).entries()) {
      // A camera's card stays while its answer does, so that it can be read and clicked.
      const key = JSON.stringify([match.track ?? place, match.name, match.label]);
      faces.set(key, this.#faces.get(key) ?? faceView(match, this.#context));
      faces.get(key).update(place + 1, match, file);
    }
    this.#faces = faces;
    const [views, { picture: frame, labels, cards, none }] = [[...faces.values()], this.#parts];
    frame.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
    setChildren(frame, [image, ...views.map((view) => view.box)]);
    setChildren(
      labels,
      views.map((view) => view.label),
    );
    setChildren(
      cards,
      views.map((view) => view.card),
    );
    none.hidden = matches.length > 0;
  }
}

/** Put a box where a face is in its picture. Returns its centre, in shares of the width and the height. */
export function placeBox(element, { box, size }) {
  const [left, top, right, bottom] = box.map((pixels, index) => pixels / size[index % 2]);
  const sides = { left, top, width: right - left, height: bottom - top };
  for (const [side, share] of Object.entries(sides)) element.style[side] = `${100 * share}%`;
  element.style.setProperty("--width", sides.width);
  return [(left + right) / 2, (top + bottom) / 2];
}

/** A time in a video, such as 1:05.3. */
export function clock(seconds) {
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

function faceView({ name, label: title = name ?? "Unknown" }, { scope, lazyPicture, enrol }) {
  const { root: card, ...parts } = fromTemplate("match");
  const numbers = [parts.number, make("span", { className: "number" }), make("span", { className: "number" })];
  const box = make("div", { className: "box", ariaHidden: "true" }, numbers[1]);
  const label = make(
    "li",
    {},
    button("", () => card.focus()),
  );
  const tied = [box, label, card];
  const portrait = followingPortrait(scope);
  label.firstChild.append(numbers[2], make("span", {}, title));
  parts.name.textContent = title;
  parts.action.textContent = name ? "See their page" : "Enrol this face";
  parts.action.hidden = access.onlyIdentifies;
  if (name && !access.onlyIdentifies)
    parts.pair.append(make("figure", {}, lazyPicture("thumbnail", { name }), make("figcaption", {}, "Enrolled")));
  (name ? parts.pair : parts.details).append(portrait.element);
  for (const element of tied) {
    element.classList.toggle("unknown", !name);
    for (const kind of ["pointerenter", "pointerleave", "focusin", "focusout"])
      element.addEventListener(kind, highlight);
  }

  let nearest;

  function highlight() {
    const isCurrent = tied.some((element) => element.matches(":hover, :focus-within"));
    for (const element of tied) element.classList.toggle("current", isCurrent);
  }

  function update(number, match, file) {
    const centre = placeBox(box, match);
    for (const element of numbers) element.textContent = number;
    parts.thumbnail.src = match.thumbnail;
    parts.angles.textContent = angles(match);
    // Most of a video's frames aren't scored, and leave the last scores standing.
    if (match.candidates.length || !parts.verdict.textContent) {
      parts.verdict.textContent = verdict(match);
      parts.scores.textContent = scores(match);
      nearest = name ?? match.near[0];
    }
    if (!access.onlyIdentifies) portrait.show(nearest, match.pose, name ? "Their head" : `${nearest}'s head`);
    parts.action.onclick = () => (name ? go("person", name) : enrol(file, centre));
  }
  return { box, label, card, update };
}

function verdict({ name, sureness, reason, candidates: [first, second] }) {
  if (name) return `${SURENESS[sureness]} this person.`;
  if (reason === "empty_gallery") return "Nobody is enrolled yet.";
  if (reason === "too_close" && !second) return "Two people who are enrolled are too close to tell apart.";
  if (reason === "too_close") return `${first.name} and ${second.name} are too close to tell apart.`;
  if (reason === "named_twice") return `Most like ${first?.name ?? "someone"}, who fits another face here better.`;
  if (reason === "poor_face") return "This face is too small, blurred, dark or covered to tell.";
  return "Nobody who is enrolled is close enough.";
}

/** Someone whom the face is nothing like is never mentioned. */
function scores({ candidates, near, threshold }) {
  const listed = candidates.filter(({ name }) => near.includes(name)).slice(0, 3);
  const text = listed.map(({ name, score }) => `${name} ${score.toFixed(2)}`).join(", ");
  const needed = threshold === null ? "" : ` A name needs ${threshold.toFixed(2)}.`; // a kiosk isn't told
  return text && `Scores: ${text}.${needed}`;
}

const angles = ({ pose, method }) =>
  [...Object.entries(pose).map(([angle, degrees]) => `${angle} ${Math.round(degrees)}°`), method].join(" · ");
