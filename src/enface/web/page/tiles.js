// A grid of faces to open and to tick. It is one stop for the Tab key, however long it is.
import { button, make, onShowMore, setChildren } from "./dom.js";
import { lazyPictures } from "./pictures.js";

const AT_A_TIME = 60;

/**
 * An item has a `key`, the `face` to show, and a `label`. It may have a `caption` that makes elements, a `version`
 * that changes when they do, and `isFixed` if it can't be ticked.
 */
export class Tiles {
  ticked = new Set(); // of keys, shown or not
  #limit = AT_A_TIME;
  #items = [];
  #elements = new Map();
  #current = 0; // the place of the tile that Tab reaches
  #list;
  #more;
  #picture;
  #handlers;

  constructor(scope, { list, more }, handlers) {
    this.#list = list;
    this.#more = more;
    this.#picture = lazyPictures(scope);
    this.#handlers = handlers;
    list.onkeydown = (event) => this.#move(event);
    list.addEventListener("focusin", ({ target }) => this.#reach([...list.children].indexOf(target.closest("li"))));
    onShowMore(more, list, () => this.#grow());
  }

  show(items = this.#items) {
    this.#items = items;
    const shown = items.slice(0, this.#limit);
    const looks = (item) => JSON.stringify([item.key, item.face, item.label, item.version]);
    this.#elements = new Map(shown.map((item) => [looks(item), this.#elements.get(looks(item)) ?? this.#tile(item)]));
    setChildren(this.#list, [...this.#elements.values()]);
    for (const [place, { key }] of shown.entries()) {
      const box = this.#list.children[place].querySelector("input");
      if (box) box.checked = this.ticked.has(key);
    }
    this.#more.hidden = items.length <= this.#limit;
    this.#reach(Math.min(this.#current, shown.length - 1));
  }

  showFromStart(items) {
    this.#limit = AT_A_TIME;
    this.#current = 0;
    this.show(items);
  }

  tick(keys, isTicked) {
    for (const key of keys) this.ticked[isTicked ? "add" : "delete"](key);
    this.show();
    this.#handlers.onTick();
  }

  untickAll() {
    this.tick([...this.ticked], false);
  }

  /** Focus the tile with this key, or else the one that had the focus last. Returns whether there is any. */
  focus(key) {
    const place = this.#items.findIndex((item) => item.key === key);
    while (place >= this.#limit) this.#grow();
    const opener = this.#list.children[place < 0 ? this.#current : place]?.querySelector("button");
    opener?.focus({ preventScroll: place < 0 });
    return Boolean(opener);
  }

  #grow() {
    this.#limit += AT_A_TIME;
    this.show();
  }

  #tile({ key, face, label, caption, isFixed }) {
    const opener = button("", () => this.#handlers.onOpen(key), { className: "tile" });
    opener.append(this.#picture("library/face", { face, size: 256 }), ...(caption?.() ?? []));
    if (!caption) opener.ariaLabel = `Open ${label}`;
    if (isFixed) return make("li", {}, opener);
    const box = make("input", { type: "checkbox", ariaLabel: `Tick ${label}` });
    box.onchange = () => this.tick([key], box.checked);
    opener.onkeyup = (event) => {
      if (event.key !== " ") return;
      event.preventDefault(); // or it would open too
      box.click();
    };
    return make("li", {}, opener, box);
  }

  #reach(place) {
    this.#current = Math.max(place, 0);
    for (const [at, tile] of [...this.#list.children].entries())
      for (const control of tile.querySelectorAll("button, input")) control.tabIndex = at === this.#current ? 0 : -1;
  }

  #move(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const columns = getComputedStyle(this.#list).gridTemplateColumns.split(" ").length;
    const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns };
    const ends = { Home: 0, End: this.#list.children.length - 1 };
    const item = this.#items[ends[event.key] ?? this.#current + steps[event.key]];
    if (!item) return;
    event.preventDefault();
    this.focus(item.key);
  }
}
