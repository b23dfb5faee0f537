// The head follows the camera: its pose, its eyes and its expression.
import { cameraSwitch } from "./camera.js";
import { say } from "./dom.js";

const OPPOSITE = { Left: "Right", Right: "Left", In: "Out", Out: "In" };
const TAKEOVER_RATIO = 1.3; // by which another face must be taller than the one that is followed
const swapped = (name, part) => name.replace(part, (word) => OPPOSITE[word]);

/** The weights as a mirror shows them. A hidden side moves with the other: as one eye looks in, the other looks out. */
function mirroredExpression(expression) {
  const weightOf = (name) =>
    expression[swapped(name, /(Left|Right)$/)] ?? expression[swapped(name, /(?<=eyeLook)(In|Out)/)] ?? 0;
  return Object.fromEntries(Object.keys(expression).map((name) => [name, weightOf(name)]));
}

/** The largest face, or the one followed so far if it is nearly as large: two side by side would take turns. */
function faceToFollow(faces, track) {
  const height = ({ box }) => box[3] - box[1];
  const followed = faces.find((face) => face.track === track);
  return followed && height(faces[0]) < TAKEOVER_RATIO * height(followed) ? followed : faces[0];
}

/**
 * Make a button start and stop following, as one of `tasks`. `rigged(task)` resolves to a viewer that shows the head
 * with its expressions. It moves as a mirror image does, since that is what people expect of a camera.
 */
export function followSwitch({ button, video, status }, tasks, rigged) {
  async function watch(task, frames) {
    const viewer = await rigged(task);
    const camera = crypto.randomUUID();
    task.onEnd(() => viewer.follow({ yaw: 0, pitch: 0 }, {}));
    let face;
    for await (const { file, time } of frames) {
      const faces = await task.call("pose/track", { camera, photo: file, time, expression: true });
      face = faceToFollow(faces, face?.track);
      say(status, face ? "The head follows you, as in a mirror." : "No face is in view.");
      if (!face) continue;
      const { yaw, pitch, roll } = face.pose;
      viewer.follow({ yaw: -yaw, pitch, roll: -roll }, mirroredExpression(face.expression));
    }
  }

  return cameraSwitch(button, video, tasks, watch);
}
