// Pictures are data URLs, which need no releasing: one goes when its element does.
import { make } from "./dom.js";
import { queue } from "./scope.js";

const LOADING_AT_ONCE = 2;

/** Resolves to an <img> of a blob or a data URL, once it can be shown without a flicker. */
export async function imageOf(source, alt) {
  const image = make("img", { src: source instanceof Blob ? await dataUrl(source) : source, alt });
  await new Promise((onload, reject) =>
    Object.assign(image, { onload, onerror: () => reject(new Error("The picture can't be shown.")) }),
  );
  return image;
}

export function fileOf(url, name) {
  const bytes = Uint8Array.from(atob(url.split(",")[1]), (character) => character.charCodeAt(0));
  return new File([bytes], name, { type: "image/jpeg" });
}

/** Returns a function that makes a square, which asks the server for its picture once it scrolls into view. */
export function lazyPictures(scope) {
  const [inTurn, loaders] = [queue(LOADING_AT_ONCE), new WeakMap()];
  const observer = new IntersectionObserver(
    (entries) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        observer.unobserve(target);
        inTurn(() => target.isConnected && loaders.get(target)()).catch(() => target.append("No picture"));
      }
    },
    { rootMargin: "150px" },
  );
  scope.onEnd(() => observer.disconnect());
  return (command, fields, alt = "") => {
    const square = make("span", { className: "square" });
    loaders.set(square, async () => square.append(await imageOf(await scope.call(command, fields), alt)));
    observer.observe(square);
    return square;
  };
}

function dataUrl(blob) {
  const reader = new FileReader();
  reader.readAsDataURL(blob);
  return new Promise((resolve) => (reader.onload = () => resolve(reader.result)));
}
