// Draws an image and its labels on a canvas. A shape is a `box`, and an SVG `path` where it has an outline.

import { overview, picture } from "./api.js";
import { Camera, clamp } from "./camera.js";

const style = getComputedStyle(document.documentElement);
export const [GIVEN, FIX, NEUTRAL, INK] = ["--given", "--fix", "--text", "--ink"].map((name) =>
  style.getPropertyValue(name),
);

// From Paul Tol's schemes for colour-blind eyes. Classes outnumber safe colours, so regions also carry their names.
const TINTS = [
  "#4477aa",
  "#228833",
  "#ee6677",
  "#aa3377",
  "#ccbb44",
  "#44aa99",
  "#332288",
  "#ffaabb",
  "#882255",
  "#bbcc33",
  "#eeeeee",
  "#cc3311",
];
const TINT_OPACITY = 0.2;
const classIndices = new Map(overview.classes.map((name, index) => [name, index]));
const tintOf = (name) => TINTS[(classIndices.get(name) ?? 0) % TINTS.length];

const parsed = new WeakMap();

function pathOf(shape) {
  const [left, top, right, bottom] = shape.box;
  if (!parsed.has(shape)) parsed.set(shape, new Path2D(shape.path ?? `M${left} ${top}H${right}V${bottom}H${left}Z`));
  return parsed.get(shape);
}

const latest = new WeakMap(); // canvas -> its painter
const scratch = document.createElement("canvas");
const probe = new OffscreenCanvas(1, 1).getContext("2d");

export class Painter {
  constructor(canvas, camera) {
    const [width, height] = [camera.width, camera.height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    latest.set(canvas, this);
    this.camera = camera;
    this.pen = canvas.getContext("2d");
    this.pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.pen.clearRect(0, 0, camera.width, camera.height);
    this.pen.lineJoin = "round";
    this.toCanvas = new DOMMatrix().translate(...camera.toCanvas(0, 0)).scale(camera.scale);
  }

  /** Whether its canvas has been drawn afresh since. */
  get outdated() {
    return latest.get(this.pen.canvas) !== this;
  }

  pixels({ bitmap, window }) {
    const { image } = this.camera;
    const [left, top, right, bottom] = this.onCanvas(window ?? [0, 0, image.width, image.height]);
    this.hasPixels = Boolean(bitmap);
    this.pen.fillStyle = "#33373f";
    this.pen.imageSmoothingQuality = "medium";
    if (bitmap) this.pen.drawImage(bitmap, left, top, right - left, bottom - top);
    else this.pen.fillRect(left, top, right - left, bottom - top);
  }

  /** A label map, in which later regions replace earlier ones. Those of `painted` keep inside `limit`. */
  tints(regions, painted, limit) {
    const { pen } = this;
    Object.assign(scratch, { width: pen.canvas.width, height: pen.canvas.height });
    const map = scratch.getContext("2d");
    map.setTransform(pen.getTransform().multiply(this.toCanvas));
    const fill = (region) => {
      map.globalCompositeOperation = region.name === null ? "destination-out" : "source-over";
      map.fillStyle = tintOf(region.name);
      map.fill(pathOf(region));
    };
    regions.forEach(fill);
    Object.assign(map, {
      globalCompositeOperation: "source-over",
      strokeStyle: "#fff",
      lineWidth: 1.5 / this.camera.scale,
    });
    for (const region of regions) map.stroke(pathOf(region));
    if (limit) map.clip(pathOf({ box: limit }));
    painted.forEach(fill);
    pen.globalAlpha = TINT_OPACITY;
    pen.drawImage(scratch, 0, 0, this.camera.width, this.camera.height);
    pen.globalAlpha = 1;
  }

  /** `stretch` is a box to stretch the shape into, and `limit` one to cut it to. */
  outline(
    shape,
    colour,
    { width = 2.5, dashed = false, filled = false, opacity = 1, stretch = null, limit = null } = {},
  ) {
    const { pen } = this;
    const path = this.#pathOnCanvas(shape, stretch);
    pen.save();
    if (limit) pen.clip(this.#pathOnCanvas({ box: limit }));
    if (filled) {
      Object.assign(pen, { globalAlpha: 0.07, fillStyle: colour });
      pen.fill(path);
    }
    pen.setLineDash(dashed ? [5, 6] : []);
    Object.assign(pen, { globalAlpha: width > 1.5 ? 0.6 : 0.3, strokeStyle: "#000", lineWidth: width + 2 });
    pen.stroke(path);
    Object.assign(pen, { globalAlpha: opacity, strokeStyle: colour, lineWidth: width });
    pen.stroke(path);
    pen.restore();
  }

  shade(shape, colour) {
    Object.assign(this.pen, { globalAlpha: 0.35, fillStyle: colour });
    this.pen.fill(this.#pathOnCanvas(shape));
    this.pen.globalAlpha = 1;
  }

  /** A disc at a point of the image. Its `radius` is on the canvas. */
  dot(point, radius, fillStyle, strokeStyle) {
    const pen = Object.assign(this.pen, { fillStyle, strokeStyle, lineWidth: 1 });
    pen.beginPath();
    pen.arc(...this.camera.toCanvas(...point), radius, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }

  /** What a brush covers along some points of the image. */
  trail(points, radius, strokeStyle) {
    const { pen, camera } = this;
    pen.save();
    Object.assign(pen, { strokeStyle, lineWidth: 2 * radius * camera.scale, lineCap: "round", globalAlpha: 0.5 });
    pen.beginPath();
    for (const point of [points[0], ...points]) pen.lineTo(...camera.toCanvas(...point));
    pen.stroke();
    pen.restore();
  }

  /** Labels other than the finding's own. */
  others(shapes) {
    for (const shape of shapes) this.outline(shape, "#fff", { width: 1.25, opacity: 0.8, dashed: shape.crowd });
  }

  /** Whether a point of the canvas lies in `shape`. */
  covers(shape, x, y) {
    return probe.isPointInPath(pathOf(shape), ...this.camera.toImage(x, y));
  }

  onCanvas([left, top, right, bottom]) {
    return [...this.camera.toCanvas(left, top), ...this.camera.toCanvas(right, bottom)];
  }

  #pathOnCanvas(shape, stretch = null) {
    let matrix = this.toCanvas;
    if (stretch) {
      const { box } = shape;
      const [x, y] = [0, 1].map((axis) => (stretch[axis + 2] - stretch[axis]) / (box[axis + 2] - box[axis] || 1));
      matrix = matrix.translate(stretch[0], stretch[1]).scale(x, y).translate(-box[0], -box[1]);
    }
    const path = new Path2D();
    path.addPath(pathOf(shape), matrix);
    return path;
  }
}

/** Draws the part of `image` around `box` on a small canvas, and returns the painter for outlines. */
export async function thumbnail(canvas, image, box, context) {
  const camera = new Camera(canvas, image, box, { context });
  const pixels = await picture(
    image,
    camera.window,
    Math.ceil(Math.max(camera.width, camera.height) * devicePixelRatio),
  );
  const painter = new Painter(canvas, camera);
  painter.pixels(pixels);
  return painter;
}
