import { call } from "./api.js";
import { cameraSwitch } from "./camera.js";
import { attempt, decoded, faceCrop, find, make, onFiles, say } from "./dom.js";
import { rotationColumns } from "./rotation.js";

const MAX_CANVAS = 1400;
const PORTRAITS = 6; // each one fits a head
const LIVE_CARD_MS = 1500;
const status = find("#identify-status");
const canvas = find("#identify-stage canvas");
const results = find("#identify-results");
let latest = 0;
let cardsDrawn = 0;

function reason({ reason: why, candidates: [first, second], score, threshold }) {
  if (why === "empty_gallery") return "Nobody is enrolled yet.";
  if (why === "too_close") return `${first.name} and ${second.name} are too close to tell apart.`;
  const figures = `${score.toFixed(2)}, and a name needs ${threshold.toFixed(2)}.`;
  return why ? `Nobody is close enough: the best score is ${figures}` : `The score is ${figures}`;
}

function drawPicture(picture, matches) {
  find("#identify-stage").hidden = !picture;
  if (!picture) return;
  const zoom = Math.min(MAX_CANVAS / Math.max(picture.width, picture.height), 4);
  Object.assign(canvas, { width: picture.width * zoom, height: picture.height * zoom });
  const pen = canvas.getContext("2d");
  const unit = Math.max(canvas.width, canvas.height) / 260;
  pen.drawImage(picture, 0, 0, canvas.width, canvas.height);
  Object.assign(pen, { lineWidth: unit, lineCap: "round", font: `600 ${9 * unit}px system-ui`, textBaseline: "middle" });
  for (const { box, pose, name } of matches) {
    const [x0, y0, x1, y1] = box.map((value) => value * zoom);
    const [x, y, length] = [(x0 + x1) / 2, (y0 + y1) / 2, (y1 - y0) * 0.3];
    rotationColumns(pose).forEach(([dx, dy], axis) => {
      const sign = axis ? -1 : 1; // the head's left, up and forward
      pen.strokeStyle = ["#ef4444", "#22c55e", "#3b82f6"][axis];
      pen.stroke(new Path2D(`M${x} ${y}l${sign * dx * length} ${sign * dy * length}`));
    });
    pen.strokeStyle = pen.fillStyle = name ? "#0f766e" : "#b4530a";
    pen.strokeRect(x0, y0, x1 - x0, y1 - y0);
    const [label, top] = [name ?? "unknown", Math.max(y0 - 13 * unit, 0)];
    pen.fillRect(x0 - unit / 2, top, pen.measureText(label).width + 6 * unit, 13 * unit);
    pen.fillStyle = "#fff";
    pen.fillText(label, x0 + 2.5 * unit, top + 7 * unit);
  }
}

async function drawCandidate(target, name, { yaw, pitch, roll }) {
  const portrait = await createImageBitmap(await call("portrait", { name, yaw, pitch, size: target.width }));
  const pen = target.getContext("2d");
  const middle = target.width / 2;
  pen.fillStyle = "#e2e2e2"; // the portrait's own backdrop
  pen.fillRect(0, 0, target.width, target.height);
  pen.translate(middle, middle);
  pen.rotate((roll * Math.PI) / 180);
  pen.drawImage(portrait, -middle, -middle);
}

async function cardOf(picture, match, withPortrait) {
  const figure = (content, caption) => make("figure", {}, content, make("figcaption", {}, caption));
  const pair = make("div", { className: "pair" }, figure(faceCrop(picture, match.box), "This face"));
  const [best] = match.candidates;
  if (best && withPortrait) {
    const head = faceCrop(null);
    await drawCandidate(head, best.name, match.pose);
    pair.append(figure(head, `${match.name ? "" : "Nearest: "}${best.name}, at this pose`));
  }
  const angles = Object.entries(match.pose).map(([angle, degrees]) => `${angle} ${Math.round(degrees) + 0}°`);
  return make(
    "li",
    {},
    make("h2", { className: match.name ? "" : "unknown" }, match.name ?? "Unknown"),
    make("p", {}, reason(match)),
    pair,
    make("small", {}, [...angles, match.method].join(" · ")),
  );
}

async function identify(photo, live) {
  const own = ++latest;
  const [matches, picture] = await Promise.all([call("identify", { photo }), decoded(photo)]);
  if (own !== latest) return;
  drawPicture(picture, matches);
  if (live && performance.now() - cardsDrawn < LIVE_CARD_MS) return;
  const cards = [];
  for (const [place, match] of matches.entries()) cards.push(await cardOf(picture, match, place < (live ? 1 : PORTRAITS)));
  if (own !== latest) return;
  cardsDrawn = performance.now();
  results.replaceChildren(...cards);
  say(status, matches.length ? `${matches.length} ${matches.length === 1 ? "face" : "faces"} found.` : "No face was found.");
}

const camera = cameraSwitch({
  button: find("#identify-camera"),
  video: find("#identify-video"),
  look: (frame) => identify(frame, true),
  changed: (on) => on && say(status, "Looking…", "busy"),
  failed: (error) => say(status, error.message, "failed"),
});

onFiles(find("#identify-drop"), ([file]) => {
  camera.stop();
  results.replaceChildren();
  drawPicture(null);
  if (file.type.startsWith("video/")) return say(status, "For a video, use the command: enface identify.", "failed");
  attempt(status, "Looking…", () => identify(file, false));
});
