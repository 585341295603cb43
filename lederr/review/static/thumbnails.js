// A finding in one small picture.

import { surroundings } from "./api.js";
import { FIX, GIVEN, thumbnail } from "./painter.js";
import { HAS_PLACES, IS_MAP, editOf, edited, extentOf, namesOf } from "./sides.js";
import { Tags } from "./tags.js";

const CONTEXT = 1.6;

/** A card's sides, with the edit of the reviewer's `mark`. */
export function judgedSides(card, mark) {
  const [before, after] = card.sides;
  return [before, edited(card, after, editOf(mark, after))];
}

/** The label and its fix in one picture. */
export function outlineFinding(painter, kind, [before, after], width = 2) {
  const manner = { width, [IS_MAP ? "limit" : "stretch"]: after.edited };
  if (kind !== "missing") painter.outline(before, GIVEN, { width });
  if (kind === "missing" || kind === "misplaced" || after.edited || after.isOwn) painter.outline(after, FIX, manner);
  if (namesOf(after).length > 1) for (const area of after.paint) painter.outline(area, FIX, { ...manner, width: 1 });
  for (const part of after.added) painter.outline(part, FIX, { width });
}

export async function paintFinding(canvas, { key, image, kind }, sides) {
  const painter = await thumbnail(canvas, image, HAS_PLACES ? extentOf(sides) : null, CONTEXT);
  if (!HAS_PLACES) return painter.hasPixels || new Tags(painter, []).remark(`Image ${image.name}`);
  outlineFinding(painter, kind, sides);
  if (IS_MAP) return;
  // A label is missing, or one too many, only in the light of its neighbours.
  const others = await surroundings(key).catch(() => []);
  if (painter.outdated) return;
  painter.others(others);
  outlineFinding(painter, kind, sides);
}

/** Has `paint(canvas)` draw each canvas that it watches whenever that is in view and has a new size. */
export class Easel {
  #paints = new Map();
  #inView = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting) continue;
      this.#inView.unobserve(target);
      this.#paints.get(target)?.(target);
    }
  });
  #resized = new ResizeObserver((entries) => entries.forEach(({ target }) => this.#inView.observe(target)));

  watch(canvas, paint) {
    this.#paints.set(canvas, paint);
    this.#resized.observe(canvas);
  }

  clear() {
    for (const observer of [this.#inView, this.#resized]) observer.disconnect();
    this.#paints.clear();
  }
}
