// Small helpers for building the page. Text only ever goes in as text, never as markup.

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const button = (text, onclick, properties = {}) =>
  make("button", { type: "button", onclick, ...properties }, text);

/** A new copy of a template in index.html: its `root`, and each element that has a `data-part`, by that name. */
export function fromTemplate(id) {
  const root = document.importNode(document.getElementById(id).content.firstElementChild, true);
  return {
    root,
    ...Object.fromEntries([...root.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part])),
  };
}

/** Like `replaceChildren`, but those that stay are left in place, and keep the focus and a click in progress. */
export function setChildren(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach(
    (child, place) => parent.children[place] === child || parent.insertBefore(child, parent.children[place] ?? null),
  );
}

/** Show a message. `kind` is "busy", "done", "failed" or nothing. */
export function say(status, text, kind = "") {
  status.dataset.kind = text && kind;
  if (status.textContent !== text) status.textContent = text; // a screen reader would speak a repeat
}

/** Show a message that stays in view, whichever screen is open and however far it is scrolled. */
export const notify = (text, kind) => say(document.getElementById("notice"), text, kind);

export const counted = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

/** Let a zone take files by dropping, or through its first button. */
export function onFiles(zone, take) {
  const input = make("input", {
    type: "file",
    accept: "image/*,video/*,.heic,.heif,.pgm,.ppm,.mkv,.mts",
    multiple: true,
    hidden: true,
  });
  zone.append(input);
  zone.querySelector("button").onclick = () => input.click();
  input.onchange = () => {
    if (input.files.length) take([...input.files]);
    input.value = "";
  };
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = ({ dataTransfer }) => {
    zone.classList.remove("over");
    if (dataTransfer.files.length) take([...dataTransfer.files]);
  };
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10000);
}

/** Let a button lengthen a list through `grow`, and move the focus to the first new item. */
export function onShowMore(more, list, grow) {
  more.onclick = () => {
    const before = list.children.length;
    grow();
    list.children[before].querySelector("button").focus();
  };
}
