// All the findings of one image on one screen.

import { picture } from "./api.js";
import { clamp } from "./camera.js";
import { $, $$, count, showView } from "./dom.js";
import { addClass, nameDrawing } from "./picker.js";
import { HAS_PLACES } from "./sides.js";
import { TileView } from "./tiles.js";
import { WholePicture } from "./whole.js";

const COLUMNS = 3; // as in views.css
const MOST_SHOWN = 120; // the rest of a crowded image follows as the next one does
const STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -COLUMNS, ArrowDown: COLUMNS };

export class ImageView extends TileView {
  dialogKeys = HAS_PLACES ? [] : ["d"];
  isNumbered = true;
  #trail = []; // the keys of each image that was left, for going back
  #picture = new WholePicture({
    onClick: (key, event) => this.work.aim(event, () => this.#pick(key)),
    onDrawn: (shape, event) => nameDrawing(this.work, event, (name) => this.#add({ ...shape, class: name })),
  });

  get keys() {
    return this.cards.map(({ key }) => key);
  }

  get actions() {
    if (!this.cards.length) return {};
    const moves = Object.entries(STEPS).map(([key, step]) => [key, () => this.#point(this.cursor + step)]);
    return {
      ...super.actions,
      ...Object.fromEntries(moves),
      ...this.#picture.tools.actions,
      ...(!HAS_PLACES && { d: () => addClass(this.work, this.cards[this.cursor], (edit) => this.#add(edit)) }),
      PageDown: () => this.#goOn(),
      PageUp: () => this.#goBack(),
    };
  }

  async show(position) {
    const { session } = this;
    const key = session.keys[clamp(position, 0, session.keys.length - 1)];
    if (key === undefined) {
      this.cards = [];
      return showView(null);
    }
    const { image } = await session.card(key);
    // An object that was drawn here is in the queue even where the filters would keep it out.
    const all = [...new Set([...(await session.keysIn(image)), key])];
    const start = all.indexOf(key) - (all.indexOf(key) % MOST_SHOWN);
    const keys = all.slice(start, start + MOST_SHOWN);
    const [pixels, ...cards] = await Promise.all([picture(image), ...keys.map((one) => session.card(one))]);
    for (const one of this.keys) if (!keys.includes(one) && this.isSelected(one)) this.deselect();
    Object.assign(this, { cards, cursor: keys.indexOf(key) });
    showView("grid");
    $("#grid").classList.add("one-image");
    $("#grid h1").textContent = image.name;
    const part = all.length > keys.length ? `${count(start + 1)}–${count(start + keys.length)} of ` : "";
    $("#page").textContent = `${part}${count(all.length)} in this image`;
    this.#picture.open(image, pixels);
  }

  refresh() {
    super.refresh();
    if (!this.cards.length) return;
    const findings = this.cards.map((card, index) => ({
      key: card.key,
      kind: card.kind,
      sides: this.sidesOf(card),
      mark: this.session.marks.get(card.key),
      isSelected: this.isSelected(card.key),
      hasCursor: index === this.cursor,
    }));
    this.#picture.update(findings, this.session.drawnIn(this.cards[0].image));
  }

  async judged() {
    if (this.keys.every((key) => this.session.marks.has(key))) await this.#goOn();
  }

  #point(index) {
    this.cursor = clamp(index, 0, this.cards.length - 1);
    $$(".tile")[this.cursor].scrollIntoView({ block: "nearest" });
  }

  #pick(key) {
    this.toggle(key);
    this.#point(this.cursor);
  }

  /** To the image of the best finding that waits, of those that have not been passed by. */
  async #goOn() {
    const { session, keys } = this;
    session.rearrange();
    const firstOutside = (passed) => session.keys.findIndex((key) => !session.marks.has(key) && !passed.has(key));
    let next = firstOutside(new Set([...this.#trail.flat(), ...keys]));
    if (next < 0) next = firstOutside(new Set(keys));
    if (next < 0) return;
    await this.show(next);
    this.#trail.push(keys);
  }

  async #goBack() {
    const position = this.session.keys.indexOf(this.#trail.pop()?.at(-1));
    if (position >= 0) await this.show(position);
  }

  async #add(drawing) {
    const key = this.cursorKey;
    await this.session.draw(key, drawing);
    this.#picture.tools.putDown();
    await this.show(this.session.keys.indexOf(key));
  }
}
