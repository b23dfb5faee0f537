import { find } from "./dom.js";
import "./enrol.js";
import { openHead } from "./head.js";
import "./identify.js";
import { openPeople } from "./people.js";

const PAGES = { enrol: null, identify: null, head: openHead, people: openPeople };

function show() {
  const asked = location.hash.slice(1);
  const page = Object.hasOwn(PAGES, asked) ? asked : "enrol";
  for (const name in PAGES) {
    find(`#${name}-page`).hidden = name !== page;
    find(`nav a[href="#${name}"]`).ariaCurrent = name === page ? "page" : null;
  }
  PAGES[page]?.();
  return page;
}

addEventListener("hashchange", () => find(`#${show()}-page h1`).focus());
// A photo dropped beside a zone would otherwise replace the page.
for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => event.preventDefault());
show();
