// Which screen is open. A person's name is kept in the history's state, since an address would be listed and synced.
import { notify } from "./dom.js";
import { Scope } from "./scope.js";

let screens = {};
let current = null;

/** Each of `openers` takes a scope and a person's name, and returns its screen's element. The first is the default. */
export function start(openers) {
  screens = openers;
  history.scrollRestoration = "manual"; // a screen's content comes too late for the browser's
  addEventListener("popstate", () => {
    notify("");
    show().focus();
  });
  show();
}

export function go(screen, name) {
  history.pushState({ name }, "", `#${screen}`);
  notify("");
  show().focus();
}

/** Go, from a screen whose subject is gone. The notice that says so stays. */
export function replace(screen, name) {
  history.replaceState({ name }, "", `#${screen}`);
  show().focus();
}

/** Returns the new screen's heading. */
function show() {
  const [asked, name] = [location.hash.slice(1), history.state?.name];
  const tab = asked === "person" ? "people" : Object.hasOwn(screens, asked) ? asked : Object.keys(screens)[0];
  current?.end();
  current = new Scope();
  const element = screens[asked === "person" && name ? asked : tab](current, name);
  document.querySelector("main").replaceChildren(element);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
  document.title = `${document.querySelector("[aria-current]").textContent} · enface`;
  scrollTo(0, 0);
  return Object.assign(element.querySelector("h1"), { tabIndex: -1 });
}
