// The photos that are gathered for an enrolment. Each has its own thumbnail, which says what is wrong with it.
import { button, make, setChildren } from "./dom.js";
import { fileOf } from "./pictures.js";
import { queue } from "./scope.js";

let groups = 0;

class Photo {
  state = "reading"; // then "read", "unusable", or "unread" when the server didn't answer
  faces = [];
  pick = null; // the face to enrol, from 1
  problem = "";
  doubts = []; // from the server's review, while that holds
  wasDoubted = false; // when it was last looked at
  isSending = false;

  /**
   * `order` counts the additions. `point` is a place on the wanted face, in shares of the photo's width and height.
   * The stills of one clip, or of one run of the camera, share a `clip` number, and so one vote on who the person is.
   */
  constructor(file, order, { point, clip = 0 } = {}) {
    Object.assign(this, { file, order, point, clip });
  }

  get isMarked() {
    return this.doubts.length > 0;
  }

  get face() {
    return this.faces[this.pick - 1];
  }

  get needsPick() {
    return this.state === "read" && !this.face;
  }

  get note() {
    if (this.state === "reading") return "Reading…";
    if (this.state === "unusable") return `${this.problem} It will be left out.`;
    if (this.needsPick) return "Pick the face to enrol.";
    return this.doubts.map(({ message }) => message).join(" ") || this.problem;
  }

  take({ faces, subject, poor }) {
    const holdsPoint = ({ box, size }) =>
      this.point.every((share, axis) => share * size[axis] >= box[axis] && share * size[axis] <= box[axis + 2]);
    this.faces = faces;
    this.pick = this.point ? faces.findIndex(holdsPoint) + 1 : faces.length === 1 ? 1 : subject;
    this.wasDoubted = poor && this.pick === subject;
    this.state = faces.length ? "read" : "unusable";
    this.problem = faces.length ? "" : "No face was found.";
    return this;
  }
}

export class Draft {
  photos = [];
  #added = 0;
  #clips = 0;
  #inTurn = queue(1);
  #thumbnails = new WeakMap();
  #scope;
  #list;
  #changed;

  /** `changed` is called whenever what would be enrolled has changed. */
  constructor(scope, list, changed) {
    this.#scope = scope;
    this.#list = list;
    this.#changed = changed;
  }

  get usable() {
    return this.photos.filter((photo) => photo.face);
  }

  get marked() {
    return this.usable.filter((photo) => photo.isMarked);
  }

  /** Those of the photos that won't be left out. */
  get poses() {
    return this.usable.filter((photo) => !photo.wasDoubted).map((photo) => photo.face.pose);
  }

  newClip() {
    return ++this.#clips;
  }

  add(file, point) {
    const photo = new Photo(file, ++this.#added, { point });
    this.photos.push(photo);
    this.#read(photo);
  }

  /** Add a camera's frame, which the server has previewed already. */
  addPreviewed(file, preview, clip) {
    this.photos.push(new Photo(file, ++this.#added, { clip }).take(preview));
    this.#update();
  }

  remove(photos) {
    this.photos = this.photos.filter((photo) => !photos.includes(photo));
    this.#update();
  }

  retry() {
    for (const photo of this.photos) if (photo.state === "unread") this.#read(photo);
  }

  /** Resolves to the photos that are here now, once they are read. */
  settled() {
    const last = this.#added;
    return this.#inTurn(() => this.photos.filter((photo) => photo.order <= last));
  }

  draw() {
    setChildren(
      this.#list,
      this.photos.map((photo) => this.#thumbnail(photo)),
    );
  }

  #update() {
    this.draw();
    this.#changed();
  }

  #read(photo) {
    photo.state = "reading";
    photo.problem = "";
    this.#inTurn(async () => {
      if (!this.photos.includes(photo)) return;
      try {
        const previews = await this.#scope.call("preview/enroll", { photo: photo.file });
        const read = previews[0].still ? this.#stills(photo, previews) : photo.take(previews[0]);
        this.photos = this.photos.flatMap((each) => (each === photo ? read : each));
      } catch (error) {
        if (error.name === "AbortError") return;
        photo.state = error.isFinal ? "unusable" : "unread";
        photo.problem = error.message;
      }
      this.#update();
    });
    this.#update();
  }

  #stills(video, previews) {
    const clip = this.newClip();
    return previews.map((preview, place) => {
      const file = fileOf(preview.still, `${video.file.name}, view ${place + 1}`);
      return new Photo(file, video.order, { clip }).take(preview);
    });
  }

  #thumbnail(photo) {
    if (this.#thumbnails.get(photo)?.state !== photo.state) this.#thumbnails.set(photo, this.#newThumbnail(photo));
    const { element, note } = this.#thumbnails.get(photo);
    note.textContent = photo.note;
    element.classList.toggle("marked", photo.state !== "reading" && Boolean(photo.note));
    for (const control of element.querySelectorAll("button, input")) control.disabled = photo.isSending;
    return element;
  }

  #newThumbnail(photo) {
    const { name } = photo.file;
    const isGroup = photo.faces.length > 1 || photo.needsPick;
    const leaving = (action) => () => {
      this.#list.parentElement.querySelector("button").focus({ preventScroll: true }); // this button is about to go
      action();
    };
    const picture = make(
      "span",
      { className: "square" },
      photo.face ? make("img", { src: photo.face.thumbnail, alt: "" }) : "",
    );
    const note = make("p", { className: "note" });
    const element = make(
      "li",
      { className: isGroup ? "group" : "" },
      isGroup ? this.#picker(photo) : picture,
      button(
        "×",
        leaving(() => this.remove([photo])),
        { className: "remove", ariaLabel: `Remove ${name}` },
      ),
      make("p", {}, name),
      note,
      photo.state === "unread"
        ? button(
            "Try again",
            leaving(() => this.retry()),
          )
        : "",
    );
    return { state: photo.state, element, note };
  }

  #picker(photo) {
    const name = `group-${++groups}`;
    const labels = photo.faces
      .toSorted((a, b) => a.box[0] - b.box[0])
      .map((face, place) => {
        const onchange = () => {
          photo.pick = photo.faces.indexOf(face) + 1;
          this.#update();
        };
        const radio = make("input", {
          type: "radio",
          name,
          ariaLabel: `Face ${place + 1} from the left`,
          checked: face === photo.face,
          onchange,
        });
        return make("label", { className: "square" }, make("img", { src: face.thumbnail, alt: "" }), radio);
      });
    return make("div", { role: "radiogroup", ariaLabel: `The faces in ${photo.file.name}` }, ...labels);
  }
}
