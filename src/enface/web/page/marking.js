// Marking a box on a picture: by a drag, or with the arrow keys.
import { make } from "./dom.js";
import { placeBox } from "./results.js";

const LEAST_DRAG = 6; // pixels of the screen; less is a click
const KEY_STEP = 0.01; // of the picture's longer side
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** Call `take(box)` after each drag over an element, in the pixels of a picture whose size is `size()`. */
export function onDrag(element, size, take) {
  const outline = make("div", { className: "dragged" });
  let start = null;

  function boxTo(event) {
    const { left, top, width, height } = element.getBoundingClientRect();
    const xs = [start, event].map(({ clientX }) => clamp((clientX - left) / width, 0, 1) * size()[0]);
    const ys = [start, event].map(({ clientY }) => clamp((clientY - top) / height, 0, 1) * size()[1]);
    return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)].map(Math.round);
  }

  function end() {
    start = null;
    outline.remove();
  }

  element.ondragstart = () => false; // or the browser would drag the image away
  element.onpointerdown = (event) => {
    if (event.button === 0) start = event;
  };
  element.onpointermove = (event) => {
    if (!event.buttons) end();
    if (!start || Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) < LEAST_DRAG) return;
    element.setPointerCapture(event.pointerId); // which also keeps the click from a button under it
    placeBox(outline, { box: boxTo(event), size: size() });
    element.append(outline);
  };
  element.onpointerup = (event) => {
    const box = outline.isConnected && boxTo(event);
    end();
    if (box && box[0] < box[2] && box[1] < box[3]) take(box);
  };
  element.onpointercancel = end;
}

/** The box after an arrow key, which moves it, or with Shift resizes it. Any other key gives null. */
export function boxAfterKey({ key, shiftKey }, box, size) {
  if (!Object.hasOwn(ARROWS, key)) return null;
  const step = Math.ceil(KEY_STEP * Math.max(...size));
  const moved = [...box];
  for (const axis of [0, 1]) {
    const [start, end] = [box[axis], box[axis + 2]];
    const shift = clamp(step * ARROWS[key][axis], shiftKey ? start - end + 1 : -start, size[axis] - end);
    moved[axis] += shiftKey ? 0 : shift;
    moved[axis + 2] += shift;
  }
  return moved;
}
