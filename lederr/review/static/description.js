// The words around a finding's two pictures.

import { $, $$, count, element, keyButton, percent, spaced } from "./dom.js";
import { HAS_PLACES, IS_MAP, keepsLabel, namesOf } from "./sides.js";
import { MODES, given, nameOf, question, verdictName } from "./wording.js";

const LIKELY_CLASSES_LISTED = 3;

/** `shown` has the `card`, its `sides` as they are drawn, the `mode` of asking, the `draft` and the stored `mark`.
 * It also has the `others` labels, and whether their file `holdsOne` class for each image. */
export function describe(shown, imageProblem) {
  const { card, sides, mode, draft, mark } = shown;
  const [asked, reason] = heading(shown);
  $("#single").classList.toggle("blind", card.blind);
  $("#question").replaceChildren(...asked);
  $("#reason").textContent = reason;
  const badge = draft.isSaved ? mark && verdictName(mark, card.blind) : "Not saved";
  Object.assign($("#your-verdict"), { hidden: !badge, textContent: badge ?? "" });
  $("#your-verdict").classList.toggle("unsaved", !draft.isSaved);
  $("#discard").hidden = !draft.edit && draft.isSaved;
  $$(".side").forEach((side, index) => {
    const role = index === 1 && draft.edit ? "Your edit" : mode.roles[index];
    $(".role", side).textContent = role;
    $(".name", side).textContent = $(".name", side).title = nameOf(sides[index]);
    $(".stage canvas", side).setAttribute("aria-label", `${role}: ${nameOf(sides[index])}`);
  });
  const accept = draft.edit && (isKept(shown) ? "Keep as is" : "Accept your edit");
  const buttons = mode.verdicts.map(([verdict, key, text]) => {
    const attributes = { class: `verdict ${verdict}`, "aria-pressed": draft.isSaved && mark?.verdict === verdict };
    return keyButton(key, (verdict === "accept" && accept) || text, attributes);
  });
  fill($("#verdicts"), buttons);
  showFacts(shown, imageProblem);
}

/** Leaves equal children in place: a button that is replaced loses its focus, and a click that has begun. */
function fill(parent, children) {
  const isSame = (child, index) => child.isEqualNode(parent.children[index]);
  if (children.length !== parent.children.length || !children.every(isSame)) parent.replaceChildren(...children);
}

const isKept = ({ card, sides, draft }) => Boolean(draft.edit) && !card.blind && keepsLabel(...sides);

function heading(shown) {
  const { card, sides, mode, draft, others, holdsOne } = shown;
  if (card.blind)
    return [["Which side is correct?"], "One is the label as given and one a suggestion, in random order."];
  if (isKept(shown)) {
    const reason = `Your edit changes ${IS_MAP ? "no pixel" : "nothing"}, so it is stored as a rejection.`;
    return [["Keep ", given(nameOf(sides[0])), " as it is?"], reason];
  }
  if (mode === MODES.label && !draft.edit) {
    const asked = ["Is the label ", given(nameOf(sides[0])), " wrong?"];
    return [asked, `Drawn at random, to estimate the error rate.${HAS_PLACES ? " Judge its class and its place." : ""}`];
  }
  const sentences = [
    mode === MODES.label
      ? "Drawn at random, to estimate the error rate."
      : card.label_first
        ? "You found the label wrong, and that is saved. If this fix is wrong too, correct it, or answer Neither."
        : (card.reason ?? "Drawn at random, to estimate how many labels are missing."),
    card.box_only &&
      !sides[1].isOwn &&
      mode !== MODES.label &&
      "There is no outline for it: give it one, or it is added as a box.",
    !HAS_PLACES && others.some(({ name }) => name === sides[1].name) && "The image has that class, and gets it only once.",
    holdsOne &&
      card.kind === "missing" &&
      others.length &&
      "The array holds one label a row, so the fix is written only if the row's own label is removed.",
    IS_MAP && draft.edit?.box && "Only pixels inside your box will change.",
    sides[1].added.length < card.sides[1].added.length &&
      `A part inside your ${sides[1].isOwn ? "outline" : "box"} is not added.`,
  ];
  return [question(card.kind, sides, Boolean(draft.edit)), sentences.filter(Boolean).join(" ")];
}

function showFacts({ card, sides, mode, draft }, imageProblem) {
  const likely = card.candidates?.slice(0, LIKELY_CLASSES_LISTED).map(([name, chance]) => `${name} ${percent(chance)}`);
  const isMixed = !card.blind && !draft.edit?.box && namesOf(sides[1]).length > 1;
  const writes = isMixed && sides[1].paint.map(({ name, pixels }) => `${name ?? "void"} ${count(pixels)} px`);
  const facts = {
    Kind: mode !== MODES.label && card.kind && spaced(card.kind),
    Pattern: card.pattern && spaced(String(card.pattern)),
    Score: card.score?.toFixed(2),
    Likely: HAS_PLACES && likely?.join("\n"),
    Writes: writes && writes.join("\n"),
    Image: card.image.name,
    Link: element("a", { href: `/?${new URLSearchParams({ finding: card.key })}` }, card.key),
    Pixels: imageProblem && "not available",
  };
  const rows = Object.entries(facts).filter(([, value]) => value);
  fill(
    $("#facts"),
    rows.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
  );
  $("#facts").title = imageProblem ?? "";
}
