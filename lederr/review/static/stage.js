// The two pictures of a finding, which zoom and pan together.

import { Camera, union } from "./camera.js";
import { Corners } from "./corners.js";
import { $$ } from "./dom.js";
import { fetchDetail, makeMovable } from "./lens.js";
import { FIX, GIVEN, NEUTRAL, Painter } from "./painter.js";
import { IS_MAP, boxOf, extentOf, namesOf } from "./sides.js";
import { Tags } from "./tags.js";
import { Toolbox } from "./toolbox.js";

export class Stage {
  shown = { outlines: true, others: true, whole: false };
  #canvases = $$(".stage canvas");
  #corners;
  #isHeld = false; // once the reviewer has zoomed, panned or edited, only they move the camera

  /** `listeners` has `onBox(box, gesture)`, which hears of each move of a corner, and those of the `Toolbox`. */
  constructor(listeners) {
    this.tools = new Toolbox(this.#canvases[1], this, listeners);
    this.#corners = new Corners(this.#canvases[1], listeners.onBox, (x, y) =>
      this.#steer((camera) => camera.include(x, y)),
    );
    const isTaken = (event) => event.target === this.#canvases[1] && this.tools.begin(event);
    for (const canvas of this.#canvases) makeMovable(canvas, (move) => this.#steer(move), isTaken);
    new ResizeObserver(() => this.#resized()).observe(this.#canvases[0]);
  }

  /** `scene` has the `image`, its `pixels`, the two `sides`, the `others` labels, the `drawn` ones, and `blind`. */
  open(scene) {
    this.scene = scene;
    this.shown.whole = false;
    this.#corners.letGo();
    this.tools.putDown();
    this.aim();
  }

  update(changes) {
    Object.assign(this.scene, changes);
    this.#isHeld ||= "sides" in changes;
    this.draw();
  }

  aim() {
    if (!this.scene || !this.#canvases[0].clientWidth) return;
    const { image, sides } = this.scene;
    this.camera = new Camera(this.#canvases[0], image, this.shown.whole ? null : extentOf(sides), { grabbed: true });
    this.#isHeld = false;
    this.#moved();
  }

  draw() {
    if (!this.camera) return;
    this.#canvases.forEach((canvas, index) => this.#drawSide(canvas, index));
    const { image, sides, blind } = this.scene;
    // In a label map a box only holds paint back. What stays outside it would tell which side is the label.
    const hasNoBox = IS_MAP && (blind || !(sides[1].paint.length || sides[1].edited));
    // A box stretches the fix's outline, and to show that would tell which of two it is.
    // Around a move in a label map, it would keep the old label from being cleared.
    const hasTwoOutlines = (blind || IS_MAP) && sides[0].path !== sides[1].path;
    const isEditable = this.shown.outlines && !hasNoBox && !hasTwoOutlines && !sides[1].isOwn && !this.tools.name;
    const bounds = IS_MAP ? sides[1].box : [0, 0, image.width, image.height];
    this.#corners.place(this.camera, isEditable ? boxOf(sides[1]) : null, bounds);
  }

  #drawSide(canvas, index) {
    const { pixels, detail, sides, drawn, blind } = this.scene;
    const others = this.shown.others ? this.scene.others : [];
    const [side, colour] = [sides[index], blind ? NEUTRAL : [GIVEN, FIX][index]];
    const painter = new Painter(canvas, this.camera);
    const tags = new Tags(painter, others);
    painter.pixels(pixels);
    if (pixels.problem) tags.remark("The image is not available");
    if (detail?.bitmap) painter.pixels(detail);
    if (IS_MAP)
      painter.tints([...others, ...drawn], this.shown.outlines || others.length ? side.paint : [], side.edited);
    else painter.others(others);
    for (const shape of drawn) painter.outline(shape, FIX, { width: 1.5 });
    if (this.shown.outlines || this.tools.name) (IS_MAP ? drawPaint : drawLabel)(painter, tags, side, colour);
    tags.keepClear(union(boxOf(sides[0]), boxOf(sides[1])));
    for (const shape of drawn) tags.title(`Drawn: ${shape.name}`, shape.box, NEUTRAL);
    for (const other of others) tags.caption(other);
    if (index === 1) this.tools.paint(painter);
  }

  #resized() {
    if (!this.#canvases[0].clientWidth) return;
    if (this.#isHeld) this.#steer((camera) => camera.resize(this.#canvases[0]));
    else this.aim();
  }

  #steer(move) {
    move(this.camera);
    this.#isHeld = true;
    this.#moved();
  }

  #moved() {
    this.draw();
    fetchDetail(this);
  }
}

function drawLabel(painter, tags, side, colour) {
  const absent = side.name === null;
  for (const part of side.added) painter.outline(part, colour, { filled: part.path !== null });
  const manner = absent ? { dashed: true, width: 1.75 } : { filled: side.path !== null };
  painter.outline(side, colour, { ...manner, stretch: side.edited });
  if (side.edited && side.path) painter.outline({ box: side.edited }, NEUTRAL, { width: 1, dashed: true });
  for (const part of side.added) tags.title(part.name, part.box, colour);
  if (!absent) tags.title(side.name, boxOf(side), colour);
}

/** A region of a label map, with the border and the name of each class that it gets. */
function drawPaint(painter, tags, side, colour) {
  const [limit, isMixed] = [side.edited, namesOf(side).length > 1];
  if (isMixed) for (const area of side.paint) painter.outline(area, colour, { width: 1.25, limit });
  painter.outline(side, colour, { limit, ...(side.name === null && !isMixed && { dashed: true, width: 1.75 }) });
  if (limit) painter.outline({ box: limit }, NEUTRAL, { width: 1, dashed: true });
  if (isMixed) for (const area of side.paint) tags.pin(area, limit, colour);
  else if (side.name !== null) tags.title(side.name, boxOf(side), colour);
}
