// One finding at a time.

import { labelsRead, picture, surroundings } from "./api.js";
import { describe } from "./description.js";
import { $, $$, count, keyButton, showView } from "./dom.js";
import { Draft } from "./draft.js";
import { showExamples } from "./examples.js";
import { addClass, likelyClasses, nameDrawing, pickClass } from "./picker.js";
import { Portrait } from "./portrait.js";
import { HAS_PLACES, HAS_POLYGONS, IS_MAP, difference, editOf, editToSend, edited, sameBox } from "./sides.js";
import { Stage } from "./stage.js";
import { CAUSES, MODES } from "./wording.js";

const PREFETCHED = 3;
const EXAMPLES_DELAY_MS = 100;
const TOOLS = [
  "draw",
  ...(HAS_POLYGONS ? ["points", "trace"] : []),
  ...(HAS_POLYGONS || IS_MAP ? ["brush", "eraser"] : []),
];

const ignore = () => {}; // a prefetch that fails is tried again when it is needed

export class SingleView {
  dialogKeys = HAS_PLACES ? ["c"] : ["c", "d"];
  position = 0;
  card = null; // none past the end of the queue
  #draft = null;
  #shownState = null; // of the stored verdict that the draft began with
  #unsaved = new Map(); // key -> the `draft` that was left there, and the `state` that it began with
  #drawnAfter = new Map(); // the key of an object that was drawn here -> the steps that the draft had by then
  #cause = null;
  #fixHidden = false;
  #examplesTimer = null;
  #holdsOne = false; // whether the labels' file has no room for a second class
  #stage = new (HAS_PLACES ? Stage : Portrait)({
    onBox: (box, gesture) => this.#edit({ box }, gesture),
    onOutline: (outline, gesture) => this.#edit({ outline }, gesture),
    onStroke: (stroke, event) => this.work.finish(event, () => this.#brush(stroke)),
    onDrawn: (shape, event) => nameDrawing(this.work, event, (name) => this.#add({ ...shape, class: name })),
  });

  constructor(session, work) {
    Object.assign(this, { session, work });
    $("#causes").append(...CAUSES.map(([, text], index) => keyButton(`${index + 1}`, text)));
    if (!HAS_PLACES) labelsRead().then(({ holds_one: holdsOne }) => this.#noteRoom(holdsOne), ignore);
  }

  get subject() {
    return `${this.card?.key} ${this.#fixHidden}`;
  }

  /** Key -> what it does now. */
  get actions() {
    const moves = { ArrowLeft: () => this.#step(-1), ArrowRight: () => this.#step(1) };
    if (!this.card) return moves;
    const { tools } = this.#stage;
    return {
      ...moves,
      ...Object.fromEntries(this.#mode.verdicts.map(([verdict, key]) => [key, () => this.#judge(verdict)])),
      ...Object.fromEntries(CAUSES.map(([cause], index) => [index + 1, () => this.#tag(cause)])),
      c: () =>
        pickClass(likelyClasses(this.card), (name, event) =>
          this.work.aim(event, () => this.card && this.#edit({ name })),
        ),
      Escape: () => this.#redraft(() => this.#draft.discard()),
      ...(this.#isMoved && { s: () => this.#edit({ box: this.card.sides[0].box, outline: null }) }),
      ...tools.actions,
      ...(this.#isEditLatest && { z: () => this.#redraft(() => this.#draft.undo()) }),
      ...(tools.actions.v && { v: () => this.#togglePoints() }),
      ...(HAS_PLACES && {
        o: () => this.#toggle("outlines"),
        l: () => this.#toggle("others"),
        w: () => this.#toggle("whole"),
      }),
      ...(!HAS_PLACES && !this.card.blind && { d: () => addClass(this.work, this.card, (edit) => this.#add(edit)) }),
    };
  }

  async show(position) {
    const key = this.session.keys[position];
    const card = key === undefined ? null : await this.session.card(key);
    const pixels = card && (await picture(card.image));
    // A whole image's other labels are part of the question, so they come with it.
    const others = card && !HAS_PLACES ? await surroundings(key).catch(() => []) : [];
    if (this.card && !this.#draft.isSaved)
      this.#unsaved.set(this.card.key, { draft: this.#draft, state: this.#shownState });
    Object.assign(this, { position, card });
    showView(card && "single");
    if (!card) return;

    this.session.seen.add(key);
    this.#takeUpVerdict();
    const { image, blind } = card;
    const scene = { card, image, pixels, sides: this.#sides, others, drawn: this.#drawn, blind };
    $("#single").classList.toggle("no-pixels", !HAS_PLACES && !pixels.bitmap);
    this.#describe(scene);
    this.#stage.open(scene);
    $("#single").dataset.key = key;
    this.#prefetch();
    this.#showExtras(scene);
  }

  refresh() {
    if (!this.card) return;
    const drawn = this.#drawn;
    if (JSON.stringify(drawn) !== JSON.stringify(this.#stage.scene.drawn)) this.#stage.update({ drawn });
    if (this.#shownState !== this.session.stateOf(this.card.key)) this.#redraft(() => this.#takeUpVerdict());
    else this.#describe();
  }

  get #mark() {
    return this.session.marks.get(this.card.key);
  }

  get #mode() {
    return this.card.blind ? MODES.blind : this.#fixHidden ? MODES.label : MODES.fix;
  }

  get #drawn() {
    return this.session.drawnIn(this.card.image, this.card.key);
  }

  /** Whether the last thing to undo is a step of the edit. */
  get #isEditLatest() {
    return this.#draft.steps > (this.#drawnAfter.get(this.session.lastStep?.[0].key) ?? 0);
  }

  get #isMoved() {
    return !IS_MAP && !this.card.blind && !sameBox(this.card.sides[0].box, this.#base.box);
  }

  /** The side that an edit is made on. */
  get #base() {
    return this.card.sides[this.#fixHidden ? 0 : 1];
  }

  get #sides() {
    return [this.card.sides[0], edited(this.card, this.#base, this.#draft.edit)];
  }

  #takeUpVerdict() {
    const { card } = this;
    this.#fixHidden = card.label_first && !(card.has_fix && ["accept", "neither"].includes(this.#mark?.verdict));
    this.#shownState = this.session.stateOf(card.key);
    const left = this.#unsaved.get(card.key);
    this.#unsaved.delete(card.key);
    this.#draft = left && left.state === this.#shownState ? left.draft : new Draft(editOf(this.#mark, this.#base));
    this.#drawnAfter.clear();
    this.#cause = this.#mark?.cause ?? null;
  }

  async #judge(verdict) {
    const { card, session } = this;
    const edit = verdict === "accept" && this.#draft.edit ? editToSend(card, this.#base, this.#draft.edit) : null;
    // That the label is wrong does not yet say that its fix, which is shown next, is right.
    const fixFollows = verdict === "accept" && this.#fixHidden && card.has_fix && !edit;
    await session.record([{ key: card.key, verdict: fixFollows ? "neither" : verdict, edit, cause: this.#cause }]);
    this.#draft = new Draft(this.#draft.edit); // so that none is left unsaved
    session.rearrange(this.#upcoming);
    this.position = session.keys.indexOf(card.key);
    await this.show(fixFollows ? this.position : session.nextOpen(this.position + 1));
  }

  /** A cause goes with the next verdict, or at once with one that is already given. */
  async #tag(tagged) {
    const cause = this.#cause === tagged ? null : tagged;
    if (this.#mark) {
      const { key, verdict, edit, bulk } = this.#mark;
      await this.session.record([{ key, verdict, edit, cause, bulk }]);
      this.#shownState = this.session.stateOf(key); // an edit that is under way stays
    }
    this.#cause = cause;
  }

  async #step(by) {
    const position = this.position + by;
    if (position >= 0 && position < this.session.keys.length) await this.show(position);
  }

  #edit(change, gesture) {
    this.#redraft(() => this.#draft.change(difference({ ...this.#draft.edit, ...change }, this.#base), gesture));
  }

  async #togglePoints() {
    await this.session.loadPoints(this.card);
    this.#stage.update({ sides: this.#sides });
    this.#stage.tools.toggle("points");
  }

  async #brush(stroke) {
    const edit = editToSend(this.card, this.#base, this.#draft.edit ?? {});
    const outline = await this.session.brush(this.card.key, edit, stroke);
    if (outline) this.#edit({ outline });
  }

  async #add(drawing) {
    this.#drawnAfter.set(await this.session.draw(this.card.key, drawing), this.#draft.steps);
    this.position = this.session.keys.indexOf(this.card.key);
    this.#stage.tools.putDown();
  }

  /** After an undo that took a drawn object out of the queue. */
  async stay() {
    const position = this.session.keys.indexOf(this.card?.key);
    if (position < 0) await this.show(this.session.nextOpen(this.position));
    else this.position = position;
  }

  #redraft(change) {
    const name = this.#sides[1].name;
    change();
    const sides = this.#sides;
    this.#describe();
    this.#stage.update({ sides });
    if (sides[1].name !== name) this.#showExamples();
  }

  #toggle(overlay) {
    this.#stage.shown[overlay] = !this.#stage.shown[overlay];
    if (overlay === "whole") this.#stage.aim();
    else this.#stage.draw();
  }

  #noteRoom(holdsOne) {
    this.#holdsOne = holdsOne;
    if (this.card) this.#describe();
  }

  #describe({ pixels, others } = this.#stage.scene) {
    const { card, session } = this;
    const shown = { card, sides: this.#sides, mode: this.#mode, draft: this.#draft, mark: this.#mark };
    describe({ ...shown, others, holdsOne: this.#holdsOne }, pixels.problem);
    $("#position").textContent = `${count(this.position + 1)} of ${count(session.keys.length)}`;
    $("#undo").disabled = !this.#isEditLatest && (!session.canUndo || Boolean(this.#stage.tools.name));
    for (const [overlay, on] of Object.entries(this.#stage.shown))
      $(`#show-${overlay}`).setAttribute("aria-pressed", on);
    this.#stage.tools.offer(card.blind ? [] : TOOLS); // what a tool starts from would tell which side is the fix
    $("#from-label").hidden = !this.#isMoved;
    $$("#causes button").forEach((button, index) =>
      button.setAttribute("aria-pressed", CAUSES[index][0] === this.#cause),
    );
  }

  /** The labels around the finding and the examples, which never hold up the finding itself. */
  #showExtras(scene) {
    const { key } = this.card;
    surroundings(key).then((others) => this.#stage.scene === scene && this.#stage.update({ others }), ignore);
    clearTimeout(this.#examplesTimer);
    this.#examplesTimer = setTimeout(() => this.card && this.#showExamples(), EXAMPLES_DELAY_MS);
  }

  #showExamples() {
    const [first, second] = this.#sides.map((side) => side.name);
    const names = [first ?? second, second ?? first];
    $$(".examples").forEach((strip, index) => {
      showExamples(strip, names[index], this.card.image, index === 1 && names[0] === names[1]).catch(ignore);
    });
  }

  get #upcoming() {
    const start = this.session.nextOpen(this.position + 1);
    return this.session.keys.slice(start, start + PREFETCHED);
  }

  async #prefetch() {
    const { card, session } = this;
    for (const key of this.#upcoming) {
      if (this.card !== card) return;
      await session.card(key).then(({ image }) => picture(image), ignore);
      surroundings(key).catch(ignore);
    }
  }
}
