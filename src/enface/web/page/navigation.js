// Which screen is open. A person's name is kept in the history's state, since an address would be listed and synced.
import { notify } from "./dom.js";
import { Scope } from "./scope.js";

let screens = {};
let current = null;
let kept = null; // the place in the history that Back returns to while a dialog is open

/** Each of `openers` takes a scope and a subject, such as a name, and returns an element. The first is the default. */
export function start(openers) {
  screens = openers;
  history.scrollRestoration = "manual"; // a screen's content comes too late for the browser's
  addEventListener("popstate", () => {
    const dialog = [...document.querySelectorAll("dialog[open]")].at(-1);
    if (dialog && kept) {
      history.pushState(kept.state, "", kept.hash);
      dialog.close();
      return;
    }
    notify("");
    show().focus();
  });
  // A screen with a subject may share its address with its tab, whose link the browser then takes for no change.
  document.querySelector("nav").addEventListener("click", (event) => {
    if (event.target.hash !== location.hash || !history.state?.name) return;
    event.preventDefault();
    go(location.hash.slice(1));
  });
  show();
}

/** Let Back close this screen's dialogs one by one, as on a phone it seems that it should, before it leaves. */
export function closeDialogsOnBack(screen) {
  kept = { state: history.state, hash: location.hash };
  screen.onEnd(() => (kept = null));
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
  const asked = location.hash.slice(1);
  const name = history.state?.name;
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
