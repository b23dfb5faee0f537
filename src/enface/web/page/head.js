// The 3D head: its panel, which a person's page has too, and its screen.
import { sentence } from "./api.js";
import { download, fromTemplate, onFiles, say } from "./dom.js";
import { followSwitch } from "./follow.js";
import { chosenName, loadPeople, suggestNames } from "./names.js";
import { Tasks } from "./scope.js";
import { headViewer } from "./viewer.js";

export function openHead(screen) {
  const { root, columns, form, drop, status } = fromTemplate("head");
  const panel = headPanel(screen);
  const offerNames = suggestNames(form.elements.name, { whenEmpty: true, chosen: () => form.requestSubmit() });
  const loading = new Tasks(screen, status);
  let people = [];
  const loadNames = () => loading.run("", async (task) => offerNames((people = await loadPeople(task))));
  columns.append(panel.element);
  form.onsubmit = (event) => {
    event.preventDefault();
    if (!people.length) loadNames(); // they may have failed before
    else say(status, "");
    try {
      form.elements.name.value = chosenName(people, form.elements.name.value);
    } catch (error) {
      return say(status, error.message, "failed");
    }
    panel.showPerson(form.elements.name.value);
  };
  onFiles(drop, (photos) => {
    form.reset();
    panel.showPhotos(photos);
  });
  screen.onChange(loadNames);
  screen.onReturn(loadNames);
  screen.onChange(panel.refresh);
  loadNames();
  return root;
}

export function headPanel(screen) {
  const parts = fromTemplate("head-panel");
  const { root, canvas, empty, tools, hint, status, leftOut, retry, saveHead, saveFront, follow, play, video } = parts;
  const [fits, saving] = [new Tasks(screen, status), new Tasks(screen, status)];
  let viewer = null;
  let refresh = () => {};
  let showRigged = null;
  const camera = followSwitch({ button: follow, video, status }, fits, (task) => showRigged(task));

  function setPlaying(isPlaying) {
    play.textContent = isPlaying ? "Pause" : "Play";
    play.onclick = () => setPlaying(!isPlaying);
    if (!isPlaying) return viewer?.pause();
    camera.stop();
    viewer.play();
  }

  function show(name, meshCommand, frontCommand, fields) {
    refresh = () => show(name, meshCommand, frontCommand, fields);
    saving.stop();
    fits.run("Fitting the head…", async (task) => {
      canvas.hidden = tools.hidden = follow.hidden = play.hidden = hint.hidden = retry.hidden = true;
      setPlaying(false);
      empty.hidden = false;
      say(leftOut, fields.photos ? leftOut.textContent : "");
      const mesh = await withUsablePhotos(task, meshCommand, fields).catch((error) => {
        if (error.name !== "AbortError") retry.hidden = Boolean(error.isFinal);
        throw error;
      });
      saveHead.onclick = () => download(mesh, `${name}.glb`);
      saveFront.onclick = () =>
        saving.run("Drawing the front view…", async (own) =>
          download(await own.call(frontCommand, { name: fields.name, photos: fields.photos }), `${name}.png`),
        );
      showRigged = async (own) => {
        setPlaying(false);
        if (!fields.rig) await viewer.show(own, await own.call(meshCommand, { ...fields, rig: true }));
        return viewer;
      };
      tools.hidden = false;
      viewer ??= headViewer(screen, canvas);
      play.hidden = !(await viewer.show(task, mesh));
      setPlaying(!play.hidden && !matchMedia("(prefers-reduced-motion)").matches);
      canvas.hidden = follow.hidden = hint.hidden = false;
      empty.hidden = true;
    });
  }

  /** A photo that the server refuses is named and taken out of `fields`, and the rest are tried. */
  async function withUsablePhotos(task, command, fields) {
    try {
      return await task.call(command, fields);
    } catch (error) {
      const [, number, cause] = /^Photo (\d+): (.*)\.$/.exec(error.message) ?? [];
      if (!number || !fields.photos) throw error;
      const { name } = fields.photos[number - 1];
      if (fields.photos.length === 1) throw Object.assign(error, { message: `${name}: ${sentence(cause)}` });
      fields.photos.splice(number - 1, 1);
      say(leftOut, `${leftOut.textContent}${name} is left out. ${sentence(cause)}\n`);
      return withUsablePhotos(task, command, fields);
    }
  }

  retry.onclick = () => refresh();
  screen.onReturn(() => retry.hidden || refresh());
  return {
    element: root,
    showPerson: (name) => show(name, "head", "portrait", { name }),
    showPhotos: (photos) => {
      say(leftOut, "");
      const isClip = photos.length === 1 && photos[0].type.startsWith("video/");
      show("head", "reconstruct", "frontalize", { photos, ...(isClip && { rig: true, animate: true }) });
    },
    refresh: () => refresh(),
  };
}
