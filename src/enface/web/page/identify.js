import { answerView, failureView } from "./answers.js";
import { access, NO_ANSWER } from "./api.js";
import { cameraSwitch } from "./camera.js";
import { counted, fromTemplate, make, onFiles, say, setChildren } from "./dom.js";
import { enrolInDialog } from "./enrol.js";
import { lazyPictures } from "./pictures.js";
import { Result } from "./results.js";
import { checkReviews, closeFinishedReviews, enrolledNames, hasReviews, reviewList } from "./review.js";
import { Scope, Tasks } from "./scope.js";

const STALE_MS = 1500;
const RETRY_MS = 1500;
const STOPPED = "The camera has stopped. This is its last frame.";

// Each `file` on the screen, with its `answer` or its `error` once it has one. They outlive a visit.
// An answer `isOld` once the gallery has changed. It then stays in view until the next comes, unless a name has gone.
let shown = [];
new Scope().onChange(() => shown.forEach((each) => (each.isOld = true)));

export function openIdentify(screen) {
  const { root, drop, status, progress, cancel, results, video, camera: cameraButton } = fromTemplate("identify");
  const tasks = new Tasks(screen, status); // the camera and chosen files share it, so each ends the other
  const camera = cameraSwitch(cameraButton, video, tasks, watch);
  const context = { scope: screen, lazyPicture: lazyPictures(screen), enrol };
  const drawn = new WeakMap(); // by entry: its `element`, and the `answer` that this shows
  let running = null;

  function enrol(file, point) {
    camera.stop();
    enrolInDialog(screen, "Enrol this face", { files: [file], point });
  }

  const look = (text = "Looking…") => camera.isOn() || tasks.run(text, identifyShown);

  function tryAgain(entries) {
    for (const entry of entries) entry.error = null;
    look();
  }

  function replace(entry, ...views) {
    const { element } = drawn.get(entry);
    drawn.get(entry).answer = null;
    const hadFocus = element.contains(document.activeElement);
    element.replaceChildren(...views);
    if (hadFocus) element.querySelector("[tabindex], button")?.focus({ preventScroll: true });
  }

  const showFailure = (entry) =>
    replace(
      entry,
      failureView(entry.file, entry.error, () => tryAgain([entry])),
    );

  async function identifyShown(task) {
    for (const entry of shown)
      if (!drawn.has(entry)) drawn.set(entry, { element: make("div", { className: "stack" }) });
    setChildren(
      results,
      shown.map((entry) => drawn.get(entry).element),
    );
    running = task;
    cancel.hidden = !shown.length;
    try {
      await dropGoneNames(task);
      for (const entry of shown.filter(({ answer, error }) => !answer && !error)) replace(entry);
      for (const [place, entry] of shown.entries()) {
        if (shown.length > 1) say(status, `Looking at ${place + 1} of ${shown.length}…`, "busy");
        await identify(task, entry);
      }
    } finally {
      if (running === task) cancel.hidden = progress.hidden = true;
    }
    return tally();
  }

  async function identify(task, entry) {
    const onProgress = (value) => Object.assign(progress, { value, hidden: false });
    progress.hidden = true;
    try {
      if (entry.error) return showFailure(entry);
      if (!entry.answer || entry.isOld) {
        entry.answer = await task.callSlow("preview/identify", { photo: entry.file }, onProgress);
        entry.isOld = false;
      }
      const { answer } = entry;
      if (drawn.get(entry).answer !== answer) replace(entry, await answerView(task, context, entry.file, answer));
      drawn.get(entry).answer = answer;
    } catch (error) {
      if (error.name === "AbortError") throw error;
      entry.answer = null;
      entry.error = error;
      showFailure(entry);
    }
  }

  async function watch(task, frames) {
    const id = crypto.randomUUID();
    const result = new Result("Camera", context);
    let timer;
    try {
      for await (const { file, time } of frames) {
        const matches = await tracked(task, { camera: id, photo: file, time }, () => clearTimeout(timer));
        if (!matches) continue;
        await result.show(task, file, matches, file);
        const age = performance.now() - 1000 * time;
        const markLate = () => {
          result.markStale("This is not live: the server is slow to answer.");
          say(status, "Waiting for the server…", "busy");
        };
        clearTimeout(timer);
        timer = setTimeout(markLate, STALE_MS);
        shown = [{ file: new File([file], "The camera's last frame") }];
        setChildren(results, [result.element]);
        if (age > STALE_MS) markLate();
        else {
          result.markStale("");
          say(
            status,
            matches
              .map(({ name }) => name ?? "Unknown")
              .sort()
              .join(", "),
          );
        }
      }
    } catch (error) {
      if (error.name !== "AbortError" && result.element.isConnected) setChildren(results, (shown = []));
      throw error;
    } finally {
      clearTimeout(timer);
      result.markStale(STOPPED);
    }
  }

  /** Resolves to a frame's matches, or after a pause to null if the server is away. So a kiosk resumes by itself. */
  async function tracked(task, fields, onOutage) {
    try {
      return await task.call("track", fields);
    } catch (error) {
      if (!error.mayPass) throw error;
      onOutage();
      shown = [];
      setChildren(results, []);
      say(status, `${error.message} The camera stays on, and goes on when it can.`, "failed");
      await task.wait(new Promise((resolve) => setTimeout(resolve, RETRY_MS)));
      return null;
    }
  }

  cancel.onclick = () => {
    for (const entry of shown) entry.isOld = false;
    for (const entry of shown.filter(({ answer, error }) => !answer && !error)) entry.error = new Error("Cancelled.");
    look();
    drop.querySelector("button").focus();
  };
  onFiles(drop, (files) => {
    closeFinishedReviews();
    shown = files.map((file) => ({ file }));
    tasks.run("Looking…", identifyShown);
  });
  screen.onChange(() => look("Looking again…"));
  screen.onReturn(() => tryAgain(shown.filter(({ error }) => error?.message === NO_ANSWER)));
  for (const entry of shown) if (!entry.answer?.people) entry.answer = null; // a photo is quick to ask about afresh
  results.before(reviewList);
  look();
  return root;
}

/** Drop the answers that name someone who has been forgotten or has expired, whether here or by another program. */
async function dropGoneNames(task) {
  const answered = shown.filter(({ answer }) => answer);
  if (access.onlyIdentifies) return; // it can't ask, and has no other screen to return from
  if (!answered.length && !hasReviews()) return;
  const names = await enrolledNames(task).catch(() => null);
  await task.wait(); // throws if it has ended
  const namesIn = ({ pictures }) => pictures.flatMap(({ faces }) => faces.flatMap(({ near, name }) => [name ?? [], near].flat()));
  for (const entry of answered) if (namesIn(entry.answer).some((name) => !names?.includes(name))) entry.answer = null;
  if (names) checkReviews(names);
}

function tally() {
  const answers = shown.flatMap(({ answer }) => answer ?? []);
  const faces = answers.reduce((sum, { people, pictures }) => sum + (people ?? pictures[0].faces).length, 0);
  const failed = shown.filter(({ error }) => error).length;
  const parts = [
    answers.length && `${counted(faces, "face")} found.`,
    failed && `${counted(failed, "file")} not read.`,
  ];
  return parts.filter(Boolean).join(" ");
}
