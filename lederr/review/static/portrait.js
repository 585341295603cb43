// The one picture of a finding on a whole image, with its labels and the references' scores. It stands in for the Stage.

import { picture } from "./api.js";
import { Camera } from "./camera.js";
import { $, $$, element, percent } from "./dom.js";
import { fetchDetail, makeMovable } from "./lens.js";
import { Painter } from "./painter.js";

const SCORES_LISTED = 5;
const GREATEST_SCALE = 10; // larger, a tiny picture gets harder to make out

/** One picture that zooms and pans. */
class Frame {
  scene = null;

  constructor(figure) {
    Object.assign(this, { figure, canvas: $("canvas", figure) });
    makeMovable(
      this.canvas,
      (move) => this.#steer(move),
      () => false,
    );
    new ResizeObserver(() => this.#aim()).observe(this.canvas);
  }

  open(image, pixels, caption) {
    this.scene = { image, pixels };
    this.figure.hidden = false;
    this.canvas.hidden = !pixels.bitmap;
    Object.assign($("figcaption", this.figure), { textContent: caption, title: caption });
    $(".absent", this.figure).hidden = Boolean(pixels.bitmap);
    const [maxWidth, maxHeight] = [image.width, image.height].map((side) => `${GREATEST_SCALE * side}px`);
    Object.assign(this.canvas.style, { maxWidth, maxHeight });
    this.#aim();
  }

  draw() {
    const { pixels, detail } = this.scene;
    const painter = new Painter(this.canvas, this.camera);
    for (const part of [pixels, detail]) if (part?.bitmap) painter.pixels(part);
  }

  #aim() {
    if (!this.scene || !this.canvas.clientWidth) return;
    this.camera = new Camera(this.canvas, this.scene.image, null);
    this.#steer(() => {});
  }

  #steer(move) {
    move(this.camera);
    this.draw();
    fetchDetail(this);
  }
}

export class Portrait {
  shown = {};
  tools = { actions: {}, offer() {}, putDown() {} };
  #frames = $$("#portrait figure").map((figure) => new Frame(figure));

  /** `scene` is as for the Stage, with the `card`. */
  open(scene) {
    this.scene = scene;
    const [own, other] = this.#frames;
    const { image, twin, candidates = [] } = scene.card;
    other.figure.hidden = true;
    own.open(image, scene.pixels, image.name && `Image ${image.name}`);
    const showTwin = (pixels) => this.scene === scene && other.open(twin, pixels, `The same picture: ${twin.name}`);
    if (twin) picture(twin).then(showTwin);
    $("#scores").replaceChildren(...candidates.slice(0, SCORES_LISTED).flatMap(scoreRow));
    this.update({});
  }

  update(changes) {
    const { sides, others, drawn, blind } = Object.assign(this.scene, changes);
    const chip = (name, manner = "") => element("span", { class: `chip ${manner}` }, name);
    const chips = [
      ...(blind || sides[0].name === null ? [] : [chip(sides[0].name, "given")]),
      ...others.map(({ name }) => chip(name)),
      ...drawn.map(({ name }) => chip(`added: ${name}`, "fix")),
    ];
    $("#classes").replaceChildren(blind ? "Other labels" : "Labels", ...(chips.length ? chips : [chip("none", "none")]));
  }
}

function scoreRow([name, score]) {
  const bar = element("i");
  bar.style.width = percent(score);
  return [element("span", {}, name), bar, element("span", {}, percent(score))];
}
