// Small helpers for the page. Text only ever goes in as text, never as markup.

export const find = (selector) => document.querySelector(selector);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** `kind` is "busy", "done", "failed" or nothing. */
export function say(status, text, kind = "") {
  status.className = `status ${kind}`;
  status.textContent = text;
}

/** Show that `work` is running, and show its error if it fails. */
export async function attempt(status, busyText, work) {
  say(status, busyText, "busy");
  try {
    await work();
  } catch (error) {
    say(status, error.message, "failed");
  }
}

/** Let a zone take files by dropping, or through its button. */
export function onFiles(zone, take) {
  const input = zone.querySelector("input");
  zone.querySelector("[data-choose]").onclick = () => input.click();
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

/** Resolves to what was typed (true, with no `value` to edit), or to null if the user cancels. */
export function ask({ title, text, action, value, type = "text" }) {
  const dialog = find("#question");
  const input = Object.assign(dialog.querySelector("input"), { type, value: value ?? "" });
  input.hidden = input.disabled = value === undefined;
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector("span").textContent = text;
  dialog.querySelector(".primary").textContent = action;
  dialog.returnValue = "";
  dialog.showModal();
  if (input.hidden) dialog.querySelector("[formnovalidate]").focus();
  else input.select();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? input.hidden || input.value : null);
  });
}

/** A square canvas of the face in `box`. It stays blank for a format that the browser can't show. */
export function faceCrop(picture, box) {
  const canvas = make("canvas", { width: 240, height: 240 });
  if (picture) {
    const [x0, y0, x1, y1] = box ?? [0, 0, picture.width, picture.height];
    const side = Math.max(x1 - x0, y1 - y0) * (box ? 1.55 : 1);
    const [left, top] = [(x0 + x1 - side) / 2, (y0 + y1 - side * (box ? 1.14 : 1)) / 2];
    canvas.getContext("2d").drawImage(picture, left, top, side, side, 0, 0, 240, 240);
  }
  return canvas;
}

export const decoded = (blob) => createImageBitmap(blob).catch(() => null);
