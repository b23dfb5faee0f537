// The 3D head: its panel, which a person's page has too, and its screen.
import { download, fromTemplate, onFiles } from "./dom.js";
import { cleanName, loadPeople, suggestNames } from "./names.js";
import { Tasks } from "./scope.js";
import { headViewer } from "./viewer.js";

export function openHead(screen) {
  const { root, columns, form, drop, status } = fromTemplate("head");
  const panel = headPanel(screen);
  const offerNames = suggestNames(form.elements.name, { whenEmpty: true, chosen: () => form.requestSubmit() });
  const loading = new Tasks(screen, status);
  const loadNames = () => loading.run("", async (task) => offerNames(await loadPeople(task)));
  columns.append(panel.element);
  form.onsubmit = (event) => {
    event.preventDefault();
    if (status.textContent) loadNames(); // they failed before
    panel.showPerson(cleanName(form.elements.name.value));
  };
  onFiles(drop, (photos) => {
    form.reset();
    panel.showPhotos(photos);
  });
  screen.onChange(loadNames);
  screen.onChange(panel.refresh);
  loadNames();
  return root;
}

export function headPanel(screen) {
  const { root, canvas, empty, tools, hint, status, retry, saveHead, saveFront } = fromTemplate("head-panel");
  const [fits, saving] = [new Tasks(screen, status), new Tasks(screen, status)];
  let showMesh = null;
  let refresh = () => {};

  function show(name, meshCommand, frontCommand, fields) {
    refresh = () => show(name, meshCommand, frontCommand, fields);
    saving.stop();
    fits.run("Fitting the head…", async (task) => {
      canvas.hidden = tools.hidden = hint.hidden = retry.hidden = true;
      empty.hidden = false;
      const mesh = await task.call(meshCommand, fields).catch((error) => {
        if (error.name !== "AbortError") retry.hidden = Boolean(error.isFinal);
        throw error;
      });
      saveHead.onclick = () => download(mesh, `${name}.glb`);
      saveFront.onclick = () =>
        saving.run("Drawing the front view…", async (own) =>
          download(await own.call(frontCommand, fields), `${name}.png`),
        );
      tools.hidden = false;
      showMesh ??= headViewer(screen, canvas);
      await showMesh(task, mesh);
      canvas.hidden = hint.hidden = false;
      empty.hidden = true;
    });
  }

  retry.onclick = () => refresh();
  return {
    element: root,
    showPerson: (name) => show(name, "head", "portrait", { name }),
    showPhotos: (photos) => show("head", "reconstruct", "frontalize", { photos }),
    refresh: () => refresh(),
  };
}
