// Finding people by name, as users type: without accents, and with whichever apostrophe their keyboard has.
import { button, make } from "./dom.js";

const MAX_SUGGESTIONS = 6;
// Letters that Unicode doesn't take apart into a base and an accent.
const PLAIN = { ł: "l", ø: "o", đ: "d", ð: "d", þ: "th", ß: "ss", æ: "ae", œ: "oe", ı: "i", ħ: "h", ς: "σ" };

function folded(text) {
  const bare = text
    .replace(/['’‘ʼ`´]/g, "")
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\p{M}\p{Cf}]/gu, "");
  return bare.replace(/[^ -~]/gu, (letter) => PLAIN[letter] ?? letter).replace(/\p{Pd}/gu, " ");
}

const alphabet = new Intl.Collator(undefined, { numeric: true });

/** Everyone in the gallery, in the order of the user's alphabet. */
export async function loadPeople(scope) {
  return searchable(await scope.call("list")).sort((a, b) => alphabet.compare(a.name, b.name));
}

/** Things with a `name`, made ready for `matching`. */
export const searchable = (people) => people.map((person) => ({ ...person, key: folded(person.name ?? "") }));

/** The people whom a text may mean: the one with that very name, those whose names read so, or all that it finds. */
function meantPeople(people, text) {
  const typed = cleanName(text);
  const found = matching(people, typed);
  const exact = found.filter(({ name }) => name === typed);
  const whole = found.filter(({ key }) => key === folded(typed));
  return [exact, whole, found].find((each) => each.length) ?? [];
}

/** The name that is meant by what was typed: the only one that the text finds, or else the text itself. */
export function meantName(people, text) {
  const [only, another] = meantPeople(people, text);
  return only && !another ? only.name : cleanName(text);
}

/** The same, for a name that is about to be used. It throws if the text is empty, or could mean several people. */
export function chosenName(people, text) {
  if (!cleanName(text)) throw new Error("Type a name first.");
  const { length } = meantPeople(people, text);
  if (length > 1) throw new Error(`“${cleanName(text)}” fits ${length} people. Choose one, or type more of the name.`);
  return meantName(people, text);
}

/** The people whose names hold every word of `query`. */
export function matching(people, query) {
  const words = folded(query).split(/\s+/);
  return people.filter(({ key }) => words.every((word) => key.includes(word)));
}

/** A name as the server stores it. */
export const cleanName = (text) =>
  text
    .replace(/[\ufeff\u200b]/g, "")
    .trim()
    .replace(/\s+/g, " ")
    .normalize("NFC");

/** What names share that the server takes for one, as `name_key` in support/text.py has it. */
export function nameKey(name) {
  const caseless = name.normalize("NFKC").toLowerCase().toUpperCase().normalize("NFKC"); // upper, so that ß is SS
  const visible = caseless.replace(/[\p{Cf}\p{Default_Ignorable_Code_Point}\u2800]/gu, "");
  return cleanName(visible.replace(/[’‘ʼ]/g, "'").replace(/\u2010/g, "-"));
}

/**
 * Offer names under a labelled input. Returns a function that sets the people to offer.
 * A <datalist> won't do: it would filter again by the browser's own rules, and hide Łukasz from "lukasz".
 */
export function suggestNames(input, { whenEmpty = false, chosen = () => {} } = {}) {
  const list = make("ul", { className: "suggestions", ariaLabel: "Enrolled people" });
  let people = [];

  function choose(name) {
    input.value = name;
    input.focus();
    for (const kind of ["input", "change"]) input.dispatchEvent(new Event(kind, { bubbles: true }));
    chosen();
  }

  function draw() {
    const typed = cleanName(input.value);
    const offered = typed || whenEmpty ? matching(people, typed).filter(({ name }) => name !== typed) : [];
    list.replaceChildren(
      ...offered.slice(0, MAX_SUGGESTIONS).map(({ name }) =>
        make(
          "li",
          {},
          button(name, () => choose(name)),
        ),
      ),
    );
  }

  input.closest("label").after(list);
  input.addEventListener("input", draw);
  return (offered) => {
    people = offered.filter((person) => !person.expired);
    draw();
  };
}
