// A redaction's plan while someone corrects it. It knows nothing of the page.

const NO_BOX = [0, 0, 0, 0];

/**
 * A `place` is what one click changes: a photo's face, a video's whole track, or a cover that was added.
 * It has its plan's `lines`, and `hide`, `name`, and a `kind`, which is "face", "doubtful" or "added".
 */
export class Corrections {
  #path;
  #digest;
  places;

  /** Takes the answer of `preview/redact`. */
  constructor({ plan, doubtful }) {
    this.#path = plan[0].path;
    this.#digest = plan[0].digest;
    const found = plan.filter(({ box }) => String(box) !== String(NO_BOX));
    this.places = [...placesOf(found, "face"), ...placesOf(doubtful, "doubtful")];
  }

  /** `frames` is the first and the last of a video's span. */
  add(box, frames) {
    const line = { box, ...(frames && { frame: frames[0], last_frame: frames[1] }) };
    const place = { kind: "added", hide: true, name: null, lines: [line] };
    this.places.push(place);
    return place;
  }

  /** Hide or show a place. An added cover is removed. */
  toggle(place) {
    if (place.kind === "added") this.places = this.places.filter((each) => each !== place);
    else place.hide = !place.hide;
  }

  /** Hide whoever has a name that isn't among these any more, and drop that name. */
  keepOnly(names) {
    for (const place of this.places.filter(({ name }) => name && !names.includes(name)))
      Object.assign(place, { name: null, hide: true });
  }

  /** Each `place` that shows in a frame, or with none in a photo, with its `line` there. */
  at(frame) {
    const isThere = (line) => frame === undefined || (line.frame <= frame && frame <= (line.last_frame ?? line.frame));
    return this.places.flatMap((place) => place.lines.filter(isThere).map((line) => ({ place, line })));
  }

  /** The plan's file for the whole photo or video. */
  file() {
    const lines = this.#planned(this.at());
    return this.#fileOf(lines.map((line) => ({ ...line, digest: this.#digest })));
  }

  /** The plan's file for a still of one frame, whose pixels are `zoom` times the frame's across and down. */
  fileOfStill(frame, zoom) {
    const scaled = (numbers, round) => numbers.map((each, index) => round(index)(each * zoom[index % 2]));
    const outward = (index) => (index < 2 ? Math.floor : Math.ceil);
    return this.#fileOf(
      this.#planned(this.at(frame)).map(({ box, overhang = NO_BOX, hide, ellipse, behind }) => ({
        box: scaled(box, outward),
        overhang: scaled(overhang, () => Math.round),
        hide,
        ellipse,
        behind,
      })),
    );
  }

  #planned(entries) {
    const counts = ({ place }) => place.hide || place.kind === "face";
    return entries.filter(counts).map(({ place, line }) => ({ ...line, hide: place.hide, name: place.name }));
  }

  #fileOf(lines) {
    const written = lines.length ? lines : [{ box: NO_BOX, hide: false }];
    return new File([written.map((line) => `${JSON.stringify({ ...line, path: this.#path })}\n`).join("")], "plan");
  }
}

function placesOf(lines, kind) {
  const tracks = new Map();
  for (const line of lines) {
    const key = line.track ?? line;
    if (!tracks.has(key)) tracks.set(key, { kind, hide: line.hide, name: null, lines: [] });
    tracks.get(key).lines.push(line);
    tracks.get(key).name ??= line.name;
  }
  return [...tracks.values()];
}
