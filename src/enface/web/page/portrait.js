import { make } from "./dom.js";
import { imageOf } from "./pictures.js";

const PORTRAIT_SIZE = 240;
const PORTRAIT_DEGREES = 6; // it is drawn again once the head has turned so far

/** An enrolled head that follows a pose. It asks for one picture at a time, and only while it is in view. */
export function followingPortrait(scope) {
  const [square, caption] = [make("span", { className: "square portrait" }), make("figcaption")];
  const element = make("figure", { hidden: true }, square, caption);
  const observer = new IntersectionObserver(
    (entries) => {
      isInView = entries.at(-1).isIntersecting;
      catchUp();
    },
    { rootMargin: "150px" },
  );
  let [wanted, drawn, isInView, isDrawing] = [{}, {}, false, false];
  observer.observe(element);

  async function catchUp() {
    const isNear = ["yaw", "pitch"].every((angle) => Math.abs(wanted[angle] - drawn[angle]) < PORTRAIT_DEGREES);
    if (isDrawing || !isInView || !wanted.name || (isNear && wanted.name === drawn.name)) return;
    const { name, yaw, pitch } = (drawn = wanted);
    isDrawing = true;
    try {
      const picture = await scope.call("portrait", { name, yaw, pitch, size: PORTRAIT_SIZE });
      const image = await scope.wait(imageOf(picture, ""));
      if (name === wanted.name) square.replaceChildren(image);
    } catch (error) {
      if (error.code === "forbidden") return (element.hidden = true); // and it never asks again
      if (error.name !== "AbortError") square.replaceChildren("No picture");
    }
    isDrawing = false;
    catchUp();
  }

  function show(name, pose, whose) {
    if (name !== wanted.name) {
      square.replaceChildren();
      element.hidden = !name;
    }
    wanted = { name, ...pose };
    square.style.setProperty("--roll", `${pose.roll}deg`);
    caption.textContent = name ? `${whose}, at this pose` : "";
    catchUp();
  }
  return { element, show };
}
