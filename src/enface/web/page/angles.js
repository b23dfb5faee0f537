// The five angles that make a full enrolment, as in gallery/enrolment.py, and guiding a user through them.
import { make } from "./dom.js";

// Turning to one's right shows the left side. `take` is the yaw at which the camera keeps a frame.
const ANGLES = [
  {
    name: "right profile",
    covers: [-180, -62],
    take: [-100, -66],
    order: 4,
    hint: "Further to your left, as far as you can",
  },
  { name: "right three-quarter", covers: [-62, -20], take: [-55, -30], order: 3, hint: "Now turn slowly to your left" },
  { name: "front", covers: [-20, 20], take: [-10, 10], order: 0, hint: "Look straight at the camera" },
  { name: "left three-quarter", covers: [20, 62], take: [30, 55], order: 1, hint: "Turn slowly to your right" },
  {
    name: "left profile",
    covers: [62, 180],
    take: [66, 100],
    order: 2,
    hint: "Further to your right, as far as you can",
  },
];
const STEADY_DEGREES = 6;
const MAX_PITCH = 25;

const within = (yaw, [low, high]) => yaw >= low && yaw <= high;
const lacking = (poses) => ANGLES.filter((angle) => !poses.some(({ yaw }) => within(yaw, angle.covers)));

export const angleName = ({ yaw }) => ANGLES.find((angle) => within(yaw, angle.covers)).name;

export function showAngles(list, poses) {
  const missing = lacking(poses);
  list.replaceChildren(
    ...ANGLES.map((angle) => make("li", { className: missing.includes(angle) ? "" : "covered" }, angle.name)),
  );
}

/** Whether a head is at an angle that `poses` lack, and has hardly moved since the frame before, so is sharp. */
export function isWorthTaking(pose, before, poses) {
  const isSteady = before && Math.abs(pose.yaw - before.yaw) < STEADY_DEGREES && Math.abs(pose.pitch) < MAX_PITCH;
  return isSteady && lacking(poses).some((angle) => within(pose.yaw, angle.take));
}

/** What to tell the user next, or undefined when every angle is covered. */
export const nextHint = (poses) => lacking(poses).sort((a, b) => a.order - b.order)[0]?.hint;
