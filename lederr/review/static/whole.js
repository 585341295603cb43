// A whole image with its labels, and its findings by their numbers.

import { imageLabels } from "./api.js";
import { Camera, areaOf } from "./camera.js";
import { $ } from "./dom.js";
import { fetchDetail, makeMovable } from "./lens.js";
import { FIX, GIVEN, NEUTRAL, Painter } from "./painter.js";
import { HAS_PLACES, IS_MAP, extentOf } from "./sides.js";
import { Tags } from "./tags.js";
import { outlineFinding } from "./thumbnails.js";
import { Toolbox } from "./toolbox.js";

const LONGEST_CLICK = 4; // canvas pixels; a longer move pans

function showClasses(labels, added) {
  const names = [...labels.map(({ name }) => name), ...added.map(({ name }) => `${name} (added)`)];
  $("#grid .hint").textContent = `Labels: ${names.join(", ") || "none"}`;
}

export class WholePicture {
  scene = null;
  camera = null;
  #canvas = $("#whole canvas");
  #numbers = []; // each finding's key, with the box of its number on the canvas

  /** `listeners` has `onClick(key, event)`, and `onDrawn` for the `Toolbox`. */
  constructor(listeners) {
    this.tools = new Toolbox(this.#canvas, this, listeners);
    this.tools.offer(HAS_PLACES ? ["draw"] : []);
    let pressed = null;
    const isTaken = (event) => {
      pressed = this.tools.name ? null : event;
      return this.tools.begin(event);
    };
    makeMovable(this.#canvas, (move) => this.#steer(move), isTaken);
    this.#canvas.addEventListener("click", (event) => {
      if (!HAS_PLACES || !pressed || Math.hypot(event.x - pressed.x, event.y - pressed.y) > LONGEST_CLICK) return;
      const key = this.#findingAt(event.offsetX, event.offsetY);
      if (key) listeners.onClick(key, event);
    });
    new ResizeObserver(() => this.#aim()).observe(this.#canvas);
  }

  /** Keeps the zoom if it is the image that is shown. */
  open(image, pixels) {
    if (this.scene?.image.number === image.number) return;
    const scene = (this.scene = { image, pixels, labels: [], findings: [], drawn: [] });
    this.tools.putDown();
    this.#aim();
    const showLabels = (labels) => {
      scene.labels = labels;
      this.draw();
    };
    imageLabels(image.number).then(showLabels, () => {});
  }

  update(findings, drawn) {
    Object.assign(this.scene, { findings, drawn });
    this.draw();
  }

  draw() {
    if (!this.camera || !this.#canvas.clientWidth) return;
    const { pixels, detail, labels, findings, drawn } = this.scene;
    const painter = new Painter(this.#canvas, this.camera);
    const tags = new Tags(painter, labels);
    painter.pixels(pixels);
    if (pixels.problem) tags.remark("The image is not available");
    if (detail?.bitmap) painter.pixels(detail);
    if (!HAS_PLACES) return showClasses(labels, drawn);
    if (IS_MAP) painter.tints([...labels, ...drawn], []);
    else painter.others(labels);
    for (const shape of drawn) painter.outline(shape, FIX, { width: 1.5 });
    for (const { kind, sides, mark, isSelected, hasCursor } of findings) {
      if (isSelected) painter.shade(sides[kind === "missing" ? 1 : 0], FIX);
      // What was rejected would only hide the rest.
      if (hasCursor || isSelected || mark?.verdict !== "reject")
        outlineFinding(painter, kind, sides, hasCursor ? 3 : 1.6);
    }
    this.#numbers = findings.map(({ key, kind, sides, mark, isSelected }, index) => {
      const colour = isSelected ? NEUTRAL : mark ? "#9ba3b1" : kind === "missing" ? FIX : GIVEN;
      return [key, tags.number(`${index + 1}${isSelected ? " ✓" : ""}`, extentOf(sides), colour)];
    });
    for (const label of labels) tags.caption(label);
    this.tools.paint(painter);
  }

  /** The one whose number lies there, or else the smallest around the point. */
  #findingAt(x, y) {
    const holds = (box, [across, down]) =>
      box && box[0] <= across && across <= box[2] && box[1] <= down && down <= box[3];
    const numbered = this.#numbers.findLast(([, box]) => holds(box, [x, y]));
    const extents = this.scene.findings.map(({ key, sides }) => [key, extentOf(sides)]);
    const around = extents.filter(([, box]) => holds(box, this.camera.toImage(x, y)));
    return (numbered ?? around.sort((one, other) => areaOf(one[1]) - areaOf(other[1]))[0])?.[0];
  }

  #aim() {
    if (!this.scene || !this.#canvas.clientWidth) return;
    this.camera = new Camera(this.#canvas, this.scene.image, null);
    this.#steer(() => {});
  }

  #steer(move) {
    move(this.camera);
    this.draw();
    fetchDetail(this);
  }
}
