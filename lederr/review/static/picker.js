// Choosing a class by typing a part of its name.

import { overview } from "./api.js";
import { $, element } from "./dom.js";

const MOST_LISTED = 200;

let lastDrawn = null;

/** Asks for the class of what was drawn at `event`, and has `add(name)` store it. Resolves once that is over. */
export function nameDrawing(work, event, add) {
  return new Promise((resolve) => {
    let added = null;
    $("#picker").addEventListener("close", () => resolve(added), { once: true });
    pickClass([lastDrawn], (name) => {
      lastDrawn = name;
      added = work.finish(event, () => add(name));
    });
  });
}

/** Asks for a class that a whole image lacks, and has `add(edit)` store it. */
export const addClass = (work, card, add) =>
  pickClass(likelyClasses(card), (name, event) => work.aim(event, () => add({ class: name })));

export const likelyClasses = (card) => (card.candidates ?? []).map(([name]) => name);

/** Calls `onChoice(name, event)`, unless the reviewer closes the list. `likely` classes come first. */
export function pickClass(likely, onChoice) {
  const dialog = $("#picker");
  const [input, list] = [$("input", dialog), $("[role=listbox]", dialog)];
  const names = [...new Set([...likely.filter(Boolean), ...overview.classes])];
  let matches = [];
  let cursor = 0;

  const close = () => {
    dialog.close();
    input.blur(); // or it would keep the next key
  };
  const choose = (name, event) => {
    close();
    onChoice(name, event);
  };
  const moveTo = (index) => {
    cursor = index;
    [...list.children].forEach((option, at) => option.setAttribute("aria-selected", at === cursor));
    list.children[cursor]?.scrollIntoView({ block: "nearest" });
  };
  input.oninput = () => {
    const typed = input.value.trim().toLowerCase();
    const closeness = (name) => (name.toLowerCase() === typed) + name.toLowerCase().startsWith(typed);
    matches = names.filter((name) => name.toLowerCase().includes(typed));
    matches = matches.sort((one, other) => closeness(other) - closeness(one)).slice(0, MOST_LISTED);
    const options = matches.map((name) =>
      Object.assign(element("div", { role: "option" }, name), { onclick: (event) => choose(name, event) }),
    );
    list.replaceChildren(...options);
    moveTo(0);
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const isMeant = event.key === "Escape" || (matches.length && (step || event.key === "Enter"));
    if (event.isComposing || !isMeant) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Escape") close();
    else if (step) moveTo((cursor + step + matches.length) % matches.length);
    else choose(matches[cursor], event);
  };
  input.value = "";
  dialog.showModal();
  input.oninput();
}
