import { make } from "./dom.js";
import { fileOf } from "./pictures.js";

const PAUSE_MS = 60;

/**
 * Make a button start and stop the camera, as one of `tasks`, so that it also stops when they do.
 *
 * `watch(task, frames)` gets the frames, each a JPEG `file` with its `time` in seconds, and takes the next when it is
 * ready for it. The camera stops when it returns. However it stops, `stopped` is called.
 */
export function cameraSwitch(button, video, tasks, watch, stopped = () => {}) {
  let running = null;
  const show = (task) => {
    running = task;
    button.textContent = task ? "Stop the camera" : "Use the camera";
  };

  async function film(task) {
    if (!navigator.mediaDevices) throw new Error("Browsers allow the camera only on localhost or over HTTPS.");
    show(task);
    try {
      return await task.wait(watch(task, framesOf(task, video)));
    } finally {
      if (running === task) show(null);
      stopped();
    }
  }

  button.onclick = () => (running ? tasks.stop() : tasks.run("Starting the camera…", film));
  return { isOn: () => Boolean(running), stop: () => running && tasks.stop() };
}

async function* framesOf(task, video) {
  // Not `task.wait`: a camera that is granted after the task has ended must still be turned off.
  const stream = await navigator.mediaDevices
    .getUserMedia({ video: { width: 960, facingMode: "user" } })
    .catch(({ name }) => {
      throw new Error(
        name === "NotAllowedError" ? "The browser was not allowed to use the camera." : "No camera could be started.",
      );
    });
  const [track] = stream.getVideoTracks();
  task.onEnd(() => track.stop());
  track.onended = () => task.end(new Error("The camera was disconnected."));
  try {
    await task.wait(); // throws if it has ended
    video.srcObject = stream;
    await task.wait(video.play());
    while (true) {
      const canvas = make("canvas", { width: video.videoWidth, height: video.videoHeight });
      canvas.getContext("2d", { willReadFrequently: true }).drawImage(video, 0, 0);
      // Not `toBlob`, which waits for idle time: on a busy machine, long enough to end every track.
      yield { file: fileOf(canvas.toDataURL("image/jpeg", 0.92), "Camera"), time: performance.now() / 1000 };
      await task.wait(new Promise((resolve) => setTimeout(resolve, PAUSE_MS)));
    }
  } finally {
    track.stop();
    if (video.srcObject === stream) video.srcObject = null;
  }
}
