// The two sides of a finding, and what an edit makes of the second.
//
// A side is a shape with a `name`. In a label map it has areas of `paint`, and a merged label's fix has `added` labels.
// An edit has another `name`, and another `box` or an `outline`: a shape with the `segmentation` that is stored.

import { overview } from "./api.js";
import { areaOf, union } from "./camera.js";

export const HAS_POLYGONS = overview.task === "instances";
export const IS_MAP = overview.task === "semantic";
export const HAS_PLACES = overview.task !== "classes"; // otherwise every box is the frame, and says nothing
const TAKEN_IN = 0.7; // of a part's box; as in fixes/edits.py
const BOX_TOLERANCE = 0.02; // as there
const PROBE = 128; // the side of the canvas on which paint is looked for

export const sameBox = (one, other) => one.every((side, index) => Math.abs(side - other[index]) <= BOX_TOLERANCE);
const fromXywh = ([x, y, width, height]) => [x, y, x + width, y + height];
export const toXywh = ([left, top, right, bottom]) =>
  [left, top, right - left, bottom - top].map((side) => +side.toFixed(2));
const shared = (one, other) => one.map((side, index) => (index < 2 ? Math.max : Math.min)(side, other[index]));

/** The box that the corners of a side hold. */
export const boxOf = (side) => side.edited ?? side.box;

/** The box around all that some sides show. */
export const extentOf = (sides) =>
  sides.flatMap((side) => [side, ...side.added].map(boxOf)).reduce((all, box) => union(all, box));

/** Every class that a side shows. */
export const namesOf = (side) => [
  ...new Set((side.paint.length ? side.paint : [side, ...side.added]).map(({ name }) => name)),
];

/** Whether a side moves a label map's region. It then also paints the place that the `label` leaves. */
export const isMove = (label, side) => IS_MAP && !side.isOwn && side.path !== label.path;

/** Of `edit`, what differs from the side that it is made on; null for nothing. */
export function difference({ name, box, outline }, side) {
  const edit = {};
  if (name && namesOf(side).some((own) => own !== name)) edit.name = name;
  if (outline) edit.outline = outline;
  else if (box && !sameBox(box, side.box)) edit.box = fromXywh(toXywh(box));
  return Object.keys(edit).length ? edit : null;
}

export function editOf(mark, side) {
  if (!mark?.edit) return null;
  const { class: name, bbox } = mark.edit;
  return difference({ name, box: bbox && fromXywh(bbox), outline: mark.outline }, side);
}

/** The outline that some rings of x, y, x, y, ... make. */
export function outlineOf(rings) {
  rings = rings.map((ring) => ring.map((value) => +value.toFixed(2)));
  const box = rings
    .flatMap((ring) => ring.flatMap((x, at) => (at % 2 ? [] : [[x, ring[at + 1], x, ring[at + 1]]])))
    .reduce((all, point) => union(all, point));
  return { box, path: rings.map((ring) => `M${ring.join(" ")}Z`).join(""), rings, segmentation: rings };
}

/** The points of a side as it is shown. */
export function ringsOf({ rings, box, edited }) {
  if (!edited) return rings;
  const stretched = (value, axis) =>
    edited[axis] + ((value - box[axis]) * (edited[axis + 2] - edited[axis])) / (box[axis + 2] - box[axis] || 1);
  return rings.map((ring) => ring.map((value, at) => stretched(value, at % 2)));
}

/** The one class that an edit writes; null where the side's own several stay. Editing a removal keeps the label. */
function classOf(edit, base, first) {
  return edit.name ?? (namesOf(base).length > 1 ? null : (base.name ?? (IS_MAP ? null : first.name)));
}

export const editToSend = (card, base, edit) => ({
  class: classOf(edit, base, card.sides[0]),
  ...(edit.outline ? { segmentation: edit.outline.segmentation } : { bbox: toXywh(edit.box ?? base.box) }),
});

/** What accepting `edit`, made on the side `base`, writes. It mirrors fixes/edits.py. */
export function edited(card, base, edit) {
  if (!edit) return base;
  const [first, second] = card.sides;
  const { outline } = edit;
  const [name, box] = [classOf(edit, base, first), outline?.box ?? edit.box ?? base.box];
  if (IS_MAP && outline) {
    const paint = name ? [{ ...outline, name }] : outline.paint;
    return { ...outline, name: paint[0].name, paint, added: [], isOwn: true };
  }
  if (isMove(first, base) && !edit.box) {
    const paint = base.paint.map((area) => (area.name === first.name ? { ...area, name } : area));
    return { ...base, name: paint[0].name, paint };
  }
  if (IS_MAP) {
    const paint = (name ? [{ ...base, name }] : base.paint).filter((area) => hasPixelsIn(box, area));
    return { ...base, name: paint.length ? paint[0].name : name, paint, edited: edit.box };
  }
  const takesIn = (box, part) => areaOf(shared(box, part.box)) >= TAKEN_IN * areaOf(part.box);
  const split = card.sides.find((side) => side.added.length);
  const added = (split?.added ?? []).filter((part) => takesIn(split.box, part) || !takesIn(box, part));
  const stretched = sameBox(box, first.box) && !sameBox(box, second.box) ? first : second;
  const shape = outline ? { ...outline, paint: [], isOwn: true } : stretched;
  return {
    ...shape,
    name: name ?? base.name,
    added: added.map((part) => ({ ...part, name: name ?? part.name })),
    edited: sameBox(box, shape.box) ? undefined : box,
  };
}

/** Whether an edited side is the label over again. */
export function keepsLabel(label, side) {
  if (side.isOwn && !side.beneath?.length) return false;
  if (IS_MAP) return side.paint.every(({ name }) => (side.beneath ?? namesOf(label)).every((own) => own === name));
  return side.name === label.name && sameBox(boxOf(side), label.box);
}

const probe = new OffscreenCanvas(PROBE, PROBE).getContext("2d", { willReadFrequently: true });

function hasPixelsIn(box, area) {
  const [left, top, right, bottom] = shared(box, area.box).map(Math.round);
  if (right <= left || bottom <= top) return false;
  if (sameBox([left, top, right, bottom], area.box)) return true;
  probe.reset();
  probe.scale(Math.min(PROBE / (right - left), 1), Math.min(PROBE / (bottom - top), 1));
  probe.translate(-left, -top);
  probe.fill(new Path2D(area.path));
  const { data } = probe.getImageData(0, 0, Math.min(right - left, PROBE), Math.min(bottom - top, PROBE));
  return data.some((value) => value > 127);
}
