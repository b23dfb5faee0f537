// Redacted copies, each shown for correction before it is downloaded.
// They belong to no screen, so the work and the corrections last while the user looks at other files or screens.
import { Corrections } from "./corrections.js";
import { button, counted, download, fromTemplate, make, notify, say, setChildren } from "./dom.js";
import { boxAfterKey, onDrag } from "./marking.js";
import { fileOf, imageOf } from "./pictures.js";
import { clock, placeBox } from "./results.js";
import { Scope, Tasks } from "./scope.js";

const CAUTION = "A face can be missed, and voices and clothes remain.";
const SOMEONE_GONE = "Someone in this copy is no longer enrolled, and is now hidden. Check it, and download it.";
const reviews = new Set();
export const reviewList = make("div", { className: "stack" });

addEventListener("beforeunload", (event) => {
  if ([...reviews].some((review) => review.hasUnsavedWork)) event.preventDefault();
});

export function openReview(file, keepsEnrolled) {
  for (const review of reviews) if (review.file === file && review.isDisposable) review.close();
  new Review(file, keepsEnrolled).start();
}

/** Close the copies that have been downloaded, and not changed since. */
export function closeFinishedReviews() {
  for (const review of reviews) if (review.isDownloaded && !review.isWorking) review.close();
}

/** Resolves to the names of everyone who is enrolled and has not expired. */
export async function enrolledNames(task) {
  const people = await task.call("list");
  return people.filter(({ expired }) => !expired).map(({ name }) => name);
}

/** `names` are those of everyone who may still be kept. */
export function checkReviews(names) {
  for (const review of reviews) review.keepOnly(names);
}

export const hasReviews = () => reviews.size > 0;

class Review {
  #scope = new Scope();
  #parts = fromTemplate("review");
  #tasks = new Tasks(this.#scope, this.#parts.status);
  #marks = new Map(); // each place's button
  #spans = new Map(); // each added cover's row, in a video
  #keepsEnrolled;
  #corrections = null;
  #stills = [];
  #unsure = [];
  #running = null;
  #isCorrected = false;
  #isDrawing = false;
  #needsDrawing = false;
  isDownloaded = false;

  constructor(file, keepsEnrolled) {
    this.file = file;
    this.#keepsEnrolled = keepsEnrolled;
    const { title, close, cancel, save, cover, slider, add, picture } = this.#parts;
    title.textContent = `A copy of ${file.name}`;
    close.onclick = () => this.close();
    cancel.onclick = () => (this.#corrections ? this.#cancelCopy() : this.close());
    save.onclick = () => this.#save();
    cover.onchange = () => this.#changed();
    slider.oninput = () => this.#draw();
    add.onclick = () => this.#add([0.4, 0.4, 0.6, 0.6].map((share, index) => Math.round(share * this.#size[index % 2])));
    onDrag(
      picture,
      () => this.#size,
      (box) => this.#add(box),
    );
  }

  get isWorking() {
    return Boolean(this.#running);
  }

  get hasUnsavedWork() {
    return this.isWorking || (this.#isCorrected && !this.isDownloaded);
  }

  get isDisposable() {
    return !this.#corrections || !(this.isWorking || this.#isCorrected);
  }

  get #still() {
    return this.#stills[this.#parts.slider.valueAsNumber];
  }

  get #size() {
    return this.#still.size;
  }

  start() {
    reviews.add(this);
    reviewList.prepend(this.#parts.root);
    this.#parts.title.focus();
    this.#slowly("Finding the faces…", "preview/redact", { keep_enrolled: this.#keepsEnrolled }, async (answer, task) => {
      const { slider, timeline, editor, root } = this.#parts;
      this.#corrections = new Corrections(answer);
      this.#stills = answer.stills;
      this.#unsure = answer.unsure;
      slider.max = this.#stills.length - 1;
      timeline.hidden = this.#still.frame === undefined;
      editor.hidden = false;
      this.#describe();
      this.#draw();
      if (!root.isConnected) notify(`The copy of ${this.file.name} is ready to be checked, on Identify.`, "done");
      await this.#hideWhoeverHasGone(task);
    });
  }

  close() {
    const hadFocus = this.#parts.root.contains(document.activeElement);
    this.#scope.end();
    reviews.delete(this);
    this.#parts.root.remove();
    if (hadFocus) document.querySelector("h1").focus();
  }

  keepOnly(names) {
    if (!this.#corrections) return;
    const isGone = (name) => name && !names.includes(name);
    if (!this.#unsure.some(isGone) && !this.#corrections.places.some(({ name }) => isGone(name))) return;
    this.#unsure = this.#unsure.filter((name) => names.includes(name));
    this.#corrections.keepOnly(names);
    this.#changed();
    say(this.#parts.status, SOMEONE_GONE, "failed");
    if (!this.#parts.root.isConnected) notify(`${this.file.name}: ${SOMEONE_GONE}`, "failed");
  }

  /** Someone may be forgotten while the server works, or by another program. Then the task ends here. */
  async #hideWhoeverHasGone(task) {
    if (!this.#unsure.length && !this.#corrections.places.some(({ name }) => name)) return;
    this.keepOnly(await enrolledNames(task));
    await task.wait(); // throws if it has ended
  }

  /** Send the file with these fields, and show how far the server has come. */
  #slowly(busyText, command, fields, take) {
    const { progress, cancel } = this.#parts;
    const onProgress = (value) => Object.assign(progress, { value, hidden: false });
    this.#tasks.run(busyText, async (task) => {
      this.#running = task;
      cancel.hidden = false;
      try {
        return take(await task.callSlow(command, { photo: this.file, ...fields }, onProgress), task);
      } finally {
        if (this.#running === task) {
          this.#running = null;
          cancel.hidden = progress.hidden = true;
        }
      }
    });
  }

  #save() {
    const fields = { plan: this.#corrections.file(), cover: this.#parts.cover.value };
    this.#slowly("Writing the copy…", "redact", fields, async (copy, task) => {
      await this.#hideWhoeverHasGone(task);
      download(copy, `redacted ${this.file.name}${this.file.name.includes(".") ? "" : ".jpg"}`);
      this.isDownloaded = true;
      if (!this.#parts.root.isConnected) notify(`The copy of ${this.file.name} is downloaded.`, "done");
      return `Downloaded. Look at it before you share it. ${CAUTION}`;
    });
  }

  #cancelCopy() {
    this.#tasks.stop();
    this.#parts.save.focus();
  }

  #add(box) {
    const { frame } = this.#still;
    const place = this.#corrections.add(box, frame === undefined ? null : [frame, this.#stills.at(-1).frame]);
    this.#changed().then(() => this.#marks.get(place)?.focus({ preventScroll: true }));
  }

  #toggle(place) {
    this.#corrections.toggle(place);
    if (place.kind === "added") this.#parts.add.focus({ preventScroll: true });
    this.#changed();
  }

  /** A copy that is being written no longer is what the page shows, so it is dropped. */
  #changed() {
    const wasWorking = this.isWorking;
    this.#tasks.stop();
    if (wasWorking) say(this.#parts.status, "The copy has changed, so download it again.");
    this.#isCorrected = true;
    this.isDownloaded = false;
    this.#describe();
    return this.#draw();
  }

  #describe() {
    const { places } = this.#corrections;
    const { summary, unsure, spans, timeline } = this.#parts;
    const kept = [...new Set(places.filter(({ hide, name }) => name && !hide).map(({ name }) => name))].sort();
    const unnamed = places.filter(({ hide, name, kind }) => kind === "face" && !hide && !name).length;
    const doubtful = places.filter(({ hide, kind }) => kind === "doubtful" && !hide).length;
    const visible = [...kept, unnamed && counted(unnamed, "unnamed face")].filter(Boolean).join(", ");
    const sentences = [
      `${counted(places.filter(({ hide }) => hide).length, "cover")}.`,
      `Kept visible: ${visible || "nobody"}.`,
      doubtful && `${counted(doubtful, "dashed place")} may be ${doubtful === 1 ? "a face" : "faces"}.`,
    ];
    say(summary, sentences.filter(Boolean).join(" "));
    say(unsure, this.#unsure.length ? `Named, but not surely enough to be kept: ${this.#unsure.join(", ")}.` : "");
    const added = timeline.hidden ? [] : places.filter(({ kind }) => kind === "added");
    setChildren(
      spans,
      added.map((place, index) => this.#spanRow(place, index + 1)),
    );
  }

  #spanRow(place, number) {
    const [line] = place.lines;
    const moveEnd = (key, other, limit) => () => {
      line[key] = this.#still.frame;
      line[other] = limit(line[other], line[key]);
      this.#changed();
    };
    if (!this.#spans.has(place)) {
      const buttons = [
        button("Starts here", moveEnd("frame", "last_frame", Math.max)),
        button("Ends here", moveEnd("last_frame", "frame", Math.min)),
        button("Remove", () => this.#toggle(place)),
      ];
      this.#spans.set(place, make("li", { className: "buttons" }, make("span"), ...buttons));
    }
    const timeOf = (frame) => clock(this.#stills.find((still) => still.frame === frame).time);
    const row = this.#spans.get(place);
    row.firstChild.textContent = `Your cover ${number}: ${timeOf(line.frame)}–${timeOf(line.last_frame)}`;
    return row;
  }

  /** Have the server cover the chosen still, as it will the copy. It is asked for one picture at a time. */
  async #draw() {
    const { picture, problem } = this.#parts;
    this.#needsDrawing = true;
    if (this.#isDrawing) return;
    this.#isDrawing = picture.ariaBusy = true;
    try {
      while (this.#needsDrawing) {
        this.#needsDrawing = false;
        await this.#show(this.#still);
      }
      say(problem, "");
    } catch (error) {
      if (error.name !== "AbortError") say(problem, `The picture is out of date. ${error.message}`, "failed");
    }
    this.#isDrawing = picture.ariaBusy = false;
  }

  async #show(still) {
    const { picture, slider, time, cover } = this.#parts;
    const { naturalWidth, naturalHeight } = await imageOf(still.picture, "");
    const plan = this.#corrections.fileOfStill(still.frame, [naturalWidth / still.size[0], naturalHeight / still.size[1]]);
    const covered = await this.#scope.call("redact", { photo: fileOf(still.picture, "still"), plan, cover: cover.value });
    const image = await this.#scope.wait(imageOf(new Blob([covered], { type: "image/jpeg" }), "The copy"));
    const area = ({ line: { box } }) => (box[2] - box[0]) * (box[3] - box[1]);
    const smallestOnTop = this.#corrections.at(still.frame).sort((a, b) => area(b) - area(a));
    picture.style.setProperty("--ratio", naturalWidth / naturalHeight);
    setChildren(picture, [image, ...smallestOnTop.map(({ place, line }) => this.#mark(place, line, still.size))]);
    if (still.time !== undefined) time.textContent = slider.ariaValueText = clock(still.time);
  }

  #mark(place, line, size) {
    if (!this.#marks.has(place))
      this.#marks.set(
        place,
        button("", () => this.#toggle(place), { className: `mark ${place.kind}` }),
      );
    const mark = this.#marks.get(place);
    const number = this.#corrections.places.indexOf(place) + 1;
    const what = place.name ?? `${{ face: "face", doubtful: "doubtful place", added: "cover" }[place.kind]} ${number}`;
    mark.ariaLabel = mark.title = `${place.kind === "added" ? "Remove" : place.hide ? "Show" : "Hide"} ${what}`;
    mark.classList.toggle("hidden", place.hide);
    mark.onkeydown = (event) => {
      const box = place.kind === "added" && boxAfterKey(event, line.box, size);
      if (!box) return;
      event.preventDefault();
      line.box = box;
      this.#changed();
    };
    placeBox(mark, { box: line.box, size });
    return mark;
  }
}
