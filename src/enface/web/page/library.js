// An index's groups of faces. Choosing one opens its own screen.
import { mergeThem, nameThem, offerUndo, titleOf } from "./decisions.js";
import { counted, fromTemplate, make, say } from "./dom.js";
import { keepLoaded, openGroup } from "./group.js";
import { matching, searchable } from "./names.js";
import { closeDialogsOnBack, go } from "./navigation.js";
import { Tiles } from "./tiles.js";

let left = null; // the search, and the key of the tile that was opened, until the user is back

const keyOf = ({ number, name }) => number ?? `named ${name}`;

/** `which` names a group's screen, as `openGroup` takes it. */
export function openLibrary(screen, which) {
  closeDialogsOnBack(screen);
  return which ? openGroup(screen, which) : openGroups(screen);
}

function openGroups(screen) {
  const { root, search, count, empty, ...parts } = fromTemplate("library");
  const tiles = new Tiles(screen, parts, { onOpen: open, onTick: drawTools });
  let library = null;
  let entries = [];
  let found = [];
  const tickedGroups = () => library.groups.filter(({ number }) => tiles.ticked.has(number));

  function open(key) {
    const { number, name } = entries.find((entry) => keyOf(entry) === key);
    left = { query: search.value, key };
    go("library", number ? { number } : { name });
  }

  function loaded(newer) {
    const isFirst = !library;
    library = newer;
    entries = searchable([...library.groups, ...library.recognised]);
    tiles.show(items());
    parts.rest.textContent = `In no group (${library.ungrouped.length})`;
    parts.rest.hidden = !library.ungrouped.length;
    parts.ignored.textContent = `Ignored (${library.ignored.length})`;
    parts.ignored.hidden = !library.ignored.length;
    offerUndo(screen, parts.undo, library.undo);
    drawTools();
    if (left) tiles.focus(left.key);
    else if (!isFirst && document.activeElement === document.body) tiles.focus() || search.focus();
    left = null;
  }

  function items() {
    found = matching(entries, search.value);
    empty.hidden = found.length > 0;
    empty.textContent = entries.length
      ? `No group has a name like “${search.value.trim()}”.`
      : "There are no groups. It takes two photos of a person to make one.";
    return found.map((entry) => ({
      key: keyOf(entry),
      face: entry.faces[0],
      label: titleOf(entry),
      version: [entry.faces.length, entry.enrolled],
      isFixed: !entry.number,
      caption: () => [
        make("strong", {}, titleOf(entry)),
        make("small", {}, counted(entry.faces.length, "face") + (entry.number ? "" : " in no group")),
        ...(entry.enrolled ? [make("span", { className: "tag" }, "Enrolled")] : []),
      ],
    }));
  }

  function drawTools() {
    const ticked = tickedGroups();
    const shown = new Set(found.map(keyOf));
    const hidden = ticked.filter(({ number }) => !shown.has(number)).length;
    parts.name.ariaDisabled = ticked.length < 1;
    parts.merge.ariaDisabled = ticked.length < 2;
    parts.tickAll.ariaDisabled = !ticked.length && !found.some(({ number }) => number);
    parts.tickAll.textContent = ticked.length ? "Untick all" : "Tick all";
    const total = search.value.trim() ? `${found.length} found.` : `${counted(library.groups.length, "group")}.`;
    const ticks = `${ticked.length} ticked${hidden ? `, of which the search hides ${hidden}` : ""}.`;
    say(count, `${total} ${ticked.length ? ticks : "Tick some to name or merge them."}`);
  }

  const acting = (control, action) => {
    control.onclick = async () => {
      if (control.ariaDisabled !== "true" && (await action(tickedGroups()))) tiles.untickAll();
    };
  };
  acting(parts.name, (groups) => nameThem(screen, library, { groups }));
  acting(parts.merge, (groups) => mergeThem(screen, groups));
  acting(parts.tickAll, (groups) => {
    if (groups.length) tiles.untickAll();
    else tiles.tick(found.map(({ number }) => number).filter(Boolean), true);
  });
  search.value = left?.query ?? "";
  search.oninput = () => {
    if (!library) return;
    tiles.showFromStart(items());
    drawTools();
  };
  parts.rest.onclick = () => go("library", { rest: "ungrouped" });
  parts.ignored.onclick = () => go("library", { rest: "ignored" });
  keepLoaded(screen, parts, loaded);
  return root;
}
