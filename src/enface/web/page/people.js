// The list of people. Only some rows exist at a time, and only those in view load a face, so its length hardly matters.
import { exportPerson, forget, rename } from "./actions.js";
import { button, counted, fromTemplate, make, onShowMore, say, setChildren } from "./dom.js";
import { loadPeople, matching } from "./names.js";
import { go } from "./navigation.js";
import { lazyPictures } from "./pictures.js";
import { Tasks } from "./scope.js";

const ROWS_AT_A_TIME = 50;
let left = { query: "", limit: ROWS_AT_A_TIME, scroll: 0, names: new Set() }; // as the user last left it

export function openPeople(screen) {
  const { root, search, status, count, list, more, empty, retry } = fromTemplate("people");
  const loading = new Tasks(screen, status);
  const lazyPicture = lazyPictures(screen);
  let people = null;
  let rows = new Map();
  let limit = left.limit;
  let renamed = null;

  async function load() {
    await loading.run(people ? "" : "Loading…", async (task) => {
      const isFirst = !people;
      people = await loadPeople(task);
      const isStale = isFirst && search.value === left.query && hidesNewcomer(left.query);
      if (isStale) search.value = "";
      keepingFocus(draw);
      if (isFirst && !isStale) scrollTo(0, left.scroll);
    });
    retry.hidden = status.dataset.kind !== "failed";
  }

  /** Whether a search would hide someone who was enrolled or renamed since the user left. */
  function hidesNewcomer(query) {
    const newcomers = people.filter(({ name }) => !left.names.has(name));
    return matching(newcomers, query).length < newcomers.length;
  }

  function draw() {
    if (!people) return;
    const found = matching(people, search.value);
    const listed = found.slice(0, limit).map((person) => [JSON.stringify(person), person]);
    rows = new Map(listed.map(([key, person]) => [key, rows.get(key) ?? row(person)]));
    setChildren(list, [...rows.values()]);
    empty.hidden = people.length > 0;
    more.hidden = found.length <= limit;
    const total = counted(people.length, "person", "people");
    say(count, !people.length ? "" : rows.size < people.length ? `Showing ${rows.size} of ${total}.` : `${total}.`);
  }

  /** If the row with the focus is replaced, the focus goes to its successor, or else to the row now in its place. */
  function keepingFocus(redraw) {
    const focused = document.activeElement;
    const place = [...list.children].findIndex((each) => each.contains(focused));
    redraw();
    if (place < 0 || focused.isConnected) return;
    const now = [...list.children];
    const successor = now.find((each) => each.dataset.name === renamed) ?? now[Math.min(place, now.length - 1)];
    (successor?.querySelector(`[name="${focused.name}"]`) ?? search).focus();
    renamed = null;
  }

  function row({ name, photos, consent, expires, expired }) {
    const facts = [
      counted(photos, "photo"),
      consent ?? "No consent recorded",
      expires && `kept until ${expires}`,
    ].filter(Boolean);
    const action = (text, act, className = "") =>
      button(text, act, { name: text, className, ariaLabel: `${text} ${name}` });
    const element = make(
      "li",
      {},
      expired ? make("span", { className: "square" }) : lazyPicture("thumbnail", { name }),
      make(
        "div",
        { className: "about" },
        button(name, () => go("person", name), { name: "Open", className: "link" }),
        expired ? make("span", { className: "tag" }, "Expired") : "",
        make("small", {}, facts.join(" · ")),
      ),
      make(
        "div",
        { className: "buttons" },
        expired ? "" : action("Rename", async () => (renamed = await rename(screen, name))),
        action("Export", () => exportPerson(screen, name)),
        action("Forget", () => forget(screen, name), "danger"),
      ),
    );
    element.dataset.name = name;
    return element;
  }

  search.oninput = () => {
    limit = ROWS_AT_A_TIME;
    draw();
  };
  onShowMore(more, list, () => {
    limit += ROWS_AT_A_TIME;
    draw();
  });
  retry.onclick = load;
  search.value = left.query;
  screen.onChange(load);
  screen.onReturn(load);
  screen.onEnd(() => {
    left = { ...left, query: search.value, limit };
    if (people) left = { ...left, scroll: scrollY, names: new Set(people.map(({ name }) => name)) };
  });
  load();
  return root;
}
