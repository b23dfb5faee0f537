import { cameraSwitch } from "./camera.js";
import { counted, fromTemplate, make, onFiles, say, setChildren } from "./dom.js";
import { enrolInDialog } from "./enrol.js";
import { fileOf, lazyPictures } from "./pictures.js";
import { Result } from "./results.js";
import { Tasks } from "./scope.js";

export function openIdentify(screen) {
  const { root, drop, status, results, video, camera: cameraButton } = fromTemplate("identify");
  const tasks = new Tasks(screen, status); // the camera and chosen files share it, so each ends the other
  const camera = cameraSwitch(cameraButton, video, tasks, watch);
  const context = { scope: screen, lazyPicture: lazyPictures(screen), enrol };
  let shown = []; // each `file` on the screen, with the `element` that holds its answers

  function enrol(file, point) {
    camera.stop();
    enrolInDialog(screen, "Enrol this face", { file, point });
  }

  function makeRoomFor(files) {
    shown = files.map((file) => ({ file, element: make("div", { className: "stack" }) }));
    results.replaceChildren(...shown.map(({ element }) => element));
  }

  async function identifyShown(task) {
    let faces = 0;
    for (const [place, { file, element }] of shown.entries()) {
      if (shown.length > 1) say(status, `Looking at ${place + 1} of ${shown.length}…`, "busy");
      try {
        const { pictures, omitted } = await task.call("preview/identify", { photo: file });
        const views = await Promise.all(pictures.map((picture) => viewOf(task, file, picture)));
        const remark = omitted
          ? `${counted(omitted, "more face")} not shown.`
          : views.length
            ? ""
            : "No face was found.";
        const hadFocus = element.contains(document.activeElement);
        element.replaceChildren(...views, ...(remark ? [aside(file, remark)] : []));
        if (hadFocus) element.querySelector("[tabindex]")?.focus({ preventScroll: true });
        faces += pictures.flatMap((picture) => picture.faces).length;
      } catch (error) {
        if (error.name === "AbortError") throw error;
        element.replaceChildren(aside(file, error.message, "failed"));
      }
    }
    return faces ? `${counted(faces, "face")} found.` : "";
  }

  async function viewOf(task, file, { picture, faces }) {
    const time = faces[0]?.time;
    const title = time === undefined ? file.name : `${file.name}, at ${time.toFixed(1)} s`;
    const result = new Result(title, context);
    await result.show(task, picture, faces, time === undefined ? file : fileOf(picture, title));
    return result.element;
  }

  async function watch(task, frames) {
    const [id, result] = [crypto.randomUUID(), new Result("Camera", context)];
    makeRoomFor([]);
    try {
      for await (const { file, time } of frames) {
        const matches = await task.call("track", { camera: id, photo: file, time });
        await result.show(task, file, matches, file);
        if (!shown.length) makeRoomFor([file]);
        setChildren(shown[0].element, [result.element]);
        shown[0].file = file;
        say(
          status,
          matches
            .map(({ name }) => name ?? "Unknown")
            .sort()
            .join(", "),
        );
      }
    } catch (error) {
      if (error.name !== "AbortError") makeRoomFor([]); // a frozen frame would pass for a live one
      throw error;
    }
  }

  onFiles(drop, (files) => {
    makeRoomFor(files);
    tasks.run("Looking…", identifyShown);
  });
  screen.onChange(() => camera.isOn() || tasks.run("Looking again…", identifyShown));
  return root;
}

function aside(file, text, kind) {
  const status = make("p", { className: "status", role: "status" });
  say(status, text, kind);
  return make("div", { className: "card" }, make("h2", { className: "file" }, file.name), status);
}
