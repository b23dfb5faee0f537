// An index's groups of faces. Choosing one opens its faces.
import { ask } from "./dialogs.js";
import { counted, fromTemplate, make, onShowMore, say, setChildren } from "./dom.js";
import { nameThem, openGroup, tile, titleOf } from "./group.js";
import { matching, searchable } from "./names.js";
import { lazyPictures } from "./pictures.js";
import { Tasks } from "./scope.js";

const TILES_AT_A_TIME = 60;

export function openLibrary(screen) {
  const { root, search, status, count, list, more, retry, merge, name, rest, ignored } = fromTemplate("library");
  const [loading, lazyPicture, chosen] = [new Tasks(screen, status), lazyPictures(screen), new Set()];
  let [library, tiles, limit, open] = [null, new Map(), TILES_AT_A_TIME, null];
  const chosenGroups = () => library.groups.filter(({ number }) => chosen.has(number));

  async function load() {
    await loading.run(library ? "" : "Loading…", async (task) => {
      library = await task.call("library");
      library.groups = searchable(library.groups);
      draw();
      open?.show(library);
    });
    retry.hidden = status.dataset.kind !== "failed";
  }

  function draw() {
    if (!library) return;
    const [found, hadFocus] = [matching(library.groups, search.value), root.contains(document.activeElement)];
    const keyed = found
      .slice(0, limit)
      .map((group) => [JSON.stringify([group.number, group.name, group.faces[0], group.faces.length]), group]);
    tiles = new Map(keyed.map(([key, group]) => [key, tiles.get(key) ?? groupTile(group)]));
    setChildren(list, [...tiles.values()]);
    more.hidden = found.length <= limit;
    rest.textContent = `In no group (${library.ungrouped.length})`;
    ignored.textContent = `Ignored (${library.ignored.length})`;
    [rest.hidden, ignored.hidden] = [!library.ungrouped.length, !library.ignored.length];
    drawChoice();
    if (hadFocus && !root.contains(document.activeElement)) search.focus();
  }

  function drawChoice() {
    const number = chosenGroups().length;
    [name.ariaDisabled, merge.ariaDisabled] = [number < 1, number < 2];
    for (const [place, box] of [...list.querySelectorAll("input")].entries())
      box.checked = chosen.has(Number(list.children[place].dataset.number));
    say(
      count,
      `${counted(library.groups.length, "group")}.${number ? ` ${number} ticked.` : " Tick some to name or merge them."}`,
    );
  }

  function groupTile(group) {
    const element = tile(
      lazyPicture,
      group.faces[0],
      titleOf(group),
      () => show(group.number),
      (isTicked) => {
        chosen[isTicked ? "add" : "delete"](group.number);
        drawChoice();
      },
    );
    element
      .querySelector("button")
      .append(make("strong", {}, titleOf(group)), make("small", {}, counted(group.faces.length, "face")));
    element.firstChild.ariaLabel = null; // its text names it
    element.dataset.number = group.number;
    return element;
  }

  function show(which) {
    const own = (open = openGroup(screen, which, library));
    own.scope.onEnd(() => open === own && (open = null));
  }

  const acting = (control, action) =>
    (control.onclick = async () => {
      if (control.ariaDisabled === "true" || !(await action(chosenGroups()))) return;
      chosen.clear();
      drawChoice();
    });
  acting(name, (groups) => nameThem(screen, library, { groups: groups.map(({ number }) => number) }, groups[0].name));
  acting(merge, (groups) => mergeThem(screen, groups));
  search.oninput = () => {
    limit = TILES_AT_A_TIME;
    draw();
  };
  onShowMore(more, list, () => {
    limit += TILES_AT_A_TIME;
    draw();
  });
  rest.onclick = () => show("ungrouped");
  ignored.onclick = () => show("ignored");
  retry.onclick = load;
  screen.onChange(load);
  screen.onReturn(load);
  load();
  return root;
}

function mergeThem(screen, groups) {
  const name = groups.find((group) => group.name)?.name; // it may be only the gallery's so far
  const decision = { decision: name ? "is" : "same", name, groups: groups.map(({ number }) => number) };
  return ask(screen, {
    title: "Are these one person?",
    text: `${groups.map(titleOf).join(", ")} become one group${name ? `, called ${name}` : ""}.`,
    fields: (dialog) => {
      const picture = lazyPictures(dialog);
      const faces = groups.map(({ faces: [face] }) => picture("library/face", { face, size: 256 }));
      return [make("div", { className: "strip" }, ...faces)];
    },
    action: "Merge",
    work: (task) => task.change("library/decide", decision, () => "They are one group."),
  });
}
