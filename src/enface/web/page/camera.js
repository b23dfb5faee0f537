const PAUSE_MS = 60;

/** A button that starts and stops the camera. `look` gets one frame at a time, as a JPEG. */
export function cameraSwitch({ button, video, look, changed, failed }) {
  let stream = null;

  function stop() {
    if (!stream) return;
    stream.getTracks().forEach((track) => track.stop());
    stream = video.srcObject = null;
    button.textContent = "Use the camera";
    changed(false);
  }

  async function run() {
    if (!navigator.mediaDevices) throw new Error("Browsers allow the camera only on localhost or over HTTPS.");
    button.disabled = true;
    const own = await navigator.mediaDevices
      .getUserMedia({ video: { width: 960, facingMode: "user" } })
      .catch(({ name }) => {
        throw new Error(name === "NotAllowedError" ? "The browser was not allowed to use the camera." : "No camera could be started.");
      })
      .finally(() => (button.disabled = false));
    stream = video.srcObject = own;
    button.textContent = "Stop the camera";
    changed(true);
    await video.play();
    while (stream === own && !button.closest("section").hidden) {
      const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
      canvas.getContext("2d").drawImage(video, 0, 0);
      try {
        await look(await canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 }), () => stream === own);
      } catch (error) {
        if (error.code !== "busy") throw error;
      }
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    }
    if (stream === own) stop();
  }

  button.onclick = () => (stream ? stop() : run().catch((error) => (stop(), failed(error))));
  return { stop };
}
