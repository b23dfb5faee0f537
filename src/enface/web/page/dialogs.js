import { fromTemplate, make } from "./dom.js";
import { Scope, Tasks } from "./scope.js";

/**
 * Open a dialog around `build(scope)`, and return that scope. The dialog and its scope end together.
 * If the user closes it while `unsaved()` names something, they are asked whether to discard that.
 */
export function openDialog(owner, title, build, unsaved = () => "") {
  const scope = new Scope(owner);
  const { root, heading, close } = fromTemplate("dialog");
  heading.textContent = root.ariaLabel = title;
  async function leave() {
    if (!root.isConnected) return;
    if (!unsaved()) return scope.end();
    if (!root.open) root.showModal(); // the browser has closed it, as for a phone's Back
    const question = { title: `Discard ${unsaved()}?`, action: "Discard", work: () => true };
    if (await ask(scope, question)) scope.end();
  }
  root.onclose = close.onclick = leave;
  root.onkeydown = (event) => {
    if (event.key !== "Escape" || event.isComposing) return;
    event.preventDefault(); // or one Escape would close both the question and the dialog that it is about
    leave();
  };
  root.append(build(scope));
  document.body.append(root);
  root.showModal();
  const input = root.querySelector("input:not([hidden], [readonly])");
  input?.focus();
  input?.select();
  scope.onEnd(() => {
    root.close(); // which gives the focus back
    root.remove();
  });
  return scope;
}

/**
 * Ask, and then run `work(task, forced)`. Resolves to its result, or to null if the user leaves.
 * A failure is shown in the dialog, which stays open. One with the code `forceable` may be overruled.
 */
export function ask(owner, { title, text = "", fields = () => [], action, forceable, work }) {
  const { root: form, explanation, confirm, force, cancel, status } = fromTemplate("question");
  explanation.textContent = text;
  confirm.textContent = action;
  force.textContent = `${action} anyway`;
  const dialog = openDialog(owner, title, (scope) => {
    explanation.after(...fields(scope));
    return form;
  });
  const tasks = new Tasks(dialog, status);
  let working = false;
  cancel.onclick = () => dialog.end();
  form.oninput = () => {
    force.hidden = true;
    if (!working) tasks.stop();
  };
  return new Promise((resolve) => {
    dialog.onEnd(() => resolve(null));
    form.onsubmit = async (event) => {
      event.preventDefault();
      if (working) return;
      working = true;
      const typed = () => String([...form.elements].map((element) => element.value));
      const asked = typed();
      await tasks.run("Working…", async (task) => {
        try {
          resolve(await work(task, event.submitter === force));
          dialog.end();
        } catch (error) {
          force.hidden = !forceable || error.code !== forceable || typed() !== asked;
          throw error;
        }
      });
      working = false;
    };
  });
}

/** A required line of text. Returns its `label` and its `input`. */
export function textField(text, properties = {}) {
  const input = make("input", { required: true, autocomplete: "off", ...properties });
  return { label: make("label", {}, text, input), input };
}
