// What the page says about a finding.

import { element } from "./dom.js";
import { HAS_PLACES, IS_MAP, boxOf, isMove, namesOf, sameBox } from "./sides.js";

export const given = (name) => element("span", { class: "given" }, name);
export const fix = (name) => element("span", { class: "fix" }, name);

const NAMES_LISTED = 3;
const listed = new Intl.ListFormat("en-GB");

export function nameOf(side) {
  if (side.name === null && side.without) return `not ${side.without}`;
  if (side.name === null && !side.paint.length) return IS_MAP ? "no object" : "no label";
  const names = namesOf(side).map((name) => name ?? "void");
  const more = names.length - NAMES_LISTED;
  return listed.format(more > 1 ? [...names.slice(0, NAMES_LISTED), `${more} more`] : names);
}

const keepsClass = (before, after) =>
  isMove(before, after) ? namesOf(after).includes(before.name) : nameOf(before) === nameOf(after);

const parts = (side) => fix(`${side.added.length + 1} labels`);

/** What accepting does, as a list of text and elements. */
export function change(kind, [before, after]) {
  if (kind === "missing") return ["Add ", fix(nameOf(after))];
  if (after.added.length) return [given(nameOf(before)), " → ", parts(after)];
  if (keepsClass(before, after)) return [after.isOwn ? "Reshape " : "Move ", given(nameOf(before))];
  if (namesOf(after).every((name) => name === null)) return ["Remove ", given(nameOf(before))];
  return [given(nameOf(before)), " → ", fix(nameOf(after))];
}

export function question(kind, [before, after], isEdited) {
  const [from, to] = [given(nameOf(before)), fix(nameOf(after))];
  if (kind === "missing") return HAS_PLACES ? ["Add a label for this ", to, "?"] : ["Add the class ", to, " to this image?"];
  const isRenamed = !keepsClass(before, after);
  if (after.added.length) return ["Split this ", from, " into ", parts(after), ...(isRenamed ? [" of ", to] : []), "?"];
  if (!isRenamed) return [after.isOwn ? "Reshape the label of this " : "Move the label of this ", from, "?"];
  if (IS_MAP && after.isOwn) return ["Paint the outlined pixels as ", to, "?"];
  if (namesOf(after).every((name) => name === null)) return ["Remove the label ", from, "?"];
  if (after.isOwn) return ["Change ", from, " to ", to, ", and reshape it?"];
  const isMoved = isEdited && !sameBox(boxOf(after), before.box);
  return isMoved && IS_MAP
    ? ["Change a part of ", from, " to ", to, "?"]
    : ["Change ", from, " to ", to, isMoved ? ", and move it?" : "?"];
}

const OTHER_VERDICTS = [
  ["both", "b", "Both"],
  ["neither", "n", "Neither"],
  ["unsure", "u", "Unsure"],
];

/** For each way of asking: the two sides' roles, and each verdict with its key and its button's text. */
export const MODES = {
  fix: {
    roles: ["As labelled", "Suggested"],
    verdicts: [["reject", "r", "Reject: keep as is"], ...OTHER_VERDICTS, ["accept", "a", "Accept the fix"]],
  },
  blind: {
    roles: ["Left", "Right"],
    verdicts: [["reject", "f", "Left is correct"], ...OTHER_VERDICTS, ["accept", "j", "Right is correct"]],
  },
  label: {
    roles: ["As labelled", "Correct it, if you can"],
    verdicts: [["reject", "r", "No, it is right"], ...OTHER_VERDICTS, ["accept", "a", "Yes, it is wrong"]],
  },
};

export const CAUSES = [
  ["unclear_image", "Unclear image"],
  ["unclear_guideline", "Unclear guideline"],
  ["wrong_label", "Wrong label"],
  ["several_answers", "Several right answers"],
];

export function verdictName(mark, blind = false) {
  if (mark.drawn) return HAS_PLACES ? "Drawn" : "Added";
  if (mark.edit) return "Edited";
  const names = blind ? { accept: "Right", reject: "Left" } : { accept: "Accepted", reject: "Rejected" };
  const name = names[mark.verdict] ?? OTHER_VERDICTS.find(([verdict]) => verdict === mark.verdict)[2];
  return mark.bulk ? `${name} in bulk` : name;
}
