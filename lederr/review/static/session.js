// One reviewer's queue and verdicts.

import { Refusal, cached, get, overview, post } from "./api.js";
import { areaOf } from "./camera.js";
import { LearnedOrder } from "./order.js";

// A label of the sample must be looked at, even if it was in a group that was judged before it was drawn.
const stands = (mark) => Boolean(mark.verdict) && !(mark.bulk && mark.sampled);

export const isDrawn = (key) => key.startsWith("drawn-");

export class Session {
  keys = [];
  filters = {};
  sampled = 0; // how many of the first keys are the random sample
  marks = new Map(); // key -> this reviewer's verdict, oldest first
  seen = new Set(); // keys that were shown singly; one that was skipped must not come straight back
  patternTitle = null; // of the pattern that the queue is kept to
  order = new LearnedOrder();
  undone = null; // the step that was just taken back
  #shown = new Map(); // key -> the key of the fix on its card, which may be an earlier audit's
  #undo = []; // for each step, the marks that it replaced; a bare key where there was none

  constructor(reviewer) {
    this.reviewer = reviewer;
    this.card = cached(80, async (key) => {
      const card = await get(`cards/${encodeURIComponent(key)}`, { reviewer });
      this.#shown.set(key, card.shown);
      return card;
    });
  }

  /** Returns the server's notices about the verdict file. */
  async loadMarks() {
    const { marks, undo, notices } = await get("verdicts", { reviewer: this.reviewer });
    this.marks = new Map(marks.filter(stands).map((mark) => [mark.key, mark]));
    this.#undo = undo;
    return notices;
  }

  async loadQueue(filters, withSample) {
    const parameters = { ...filters, reviewer: this.reviewer };
    const { keys, sampled, unlisted, pattern } = await get("queue", withSample ? { ...parameters, sample: 1 } : parameters);
    Object.assign(this, { keys, sampled, unlisted, filters, patternTitle: pattern });
    this.rearrange();
    this.order.ask(parameters);
  }

  /** All that `loadQueue` replaces. */
  get queue() {
    const { keys, sampled, unlisted, filters, patternTitle } = this;
    return { keys, sampled, unlisted, filters, patternTitle };
  }

  /** Those of the queue's findings that lie in one image, best first. */
  async keysIn(image) {
    return (await get("queue", { ...this.filters, image: image.number, reviewer: this.reviewer })).keys;
  }

  /** The objects that this reviewer has added to an image, other than `key`. Where they overlap, the smaller is last. */
  drawnIn(image, key = null) {
    const marks = [...this.marks.values()].filter((mark) => mark.drawn?.image === image.number && mark.key !== key);
    return marks.map((mark) => mark.drawn).sort((one, other) => areaOf(other.box) - areaOf(one.box));
  }

  /** Puts the waiting findings into the learned order, behind the `promised` ones. Positions change. */
  rearrange(promised = []) {
    const isSettled = (key, at) =>
      at < this.sampled || this.marks.has(key) || this.seen.has(key) || promised.includes(key);
    this.keys = this.order.arrange(this.keys, isSettled);
  }

  /** What this audit calls the finding that has or had `key`; null if it has none. */
  presentKey(key) {
    return get("present-key", { key });
  }

  get hasJudgedSample() {
    return overview.sampled > 0 && [...this.marks.values()].filter((mark) => mark.sampled).length >= overview.sampled;
  }

  /** The first position from `start` on that has no verdict, going round; past the end if there is none. */
  nextOpen(start = 0) {
    const { length } = this.keys;
    for (let step = 0; step < length; step++) {
      const position = (start + step) % length;
      if (!this.marks.has(this.keys[position])) return position;
    }
    return length;
  }

  /** Changes whenever the verdict on `key` does. */
  stateOf(key) {
    return JSON.stringify(this.marks.get(key));
  }

  /** Resolves once the answers are on the server's disk. */
  async record(answers) {
    const replaced = answers.map(({ key }) => this.marks.get(key) ?? { key });
    await this.#save(answers, [...this.#undo, replaced]);
    this.undone = null;
  }

  /** Stores a new object in the image of the finding `beside`. In the queue it comes just before that. Returns its key. */
  async draw(beside, edit) {
    try {
      const mark = await post(`drawings/${encodeURIComponent(beside)}`, { reviewer: this.reviewer, edit });
      this.#undo.push([this.marks.get(mark.key) ?? { key: mark.key }]);
      this.#take(mark);
    } catch (error) {
      const before = this.marks;
      await this.loadMarks().catch(() => {});
      const key = this.lastStep?.[0].key;
      if (error instanceof Refusal || !key || !isDrawn(key) || before.has(key))
        throw new Error(`Not saved. ${error.message}`);
    }
    const [{ key }] = this.lastStep;
    if (!this.keys.includes(key)) this.keys.splice(Math.max(this.keys.indexOf(beside), this.sampled), 0, key);
    this.undone = null;
    return key;
  }

  /** Gives each of the card's sides its `rings`. */
  async loadPoints({ key, sides }) {
    if (sides[0].rings) return;
    const points = await get(`points/${encodeURIComponent(key)}`, { reviewer: this.reviewer });
    sides.forEach((side, index) => (side.rings = points[index]));
  }

  /** The outline after a stroke of the brush on `edit`, or null if it is as before. */
  brush(key, edit, stroke) {
    return post(`strokes/${encodeURIComponent(key)}`, { reviewer: this.reviewer, edit, stroke });
  }

  get canUndo() {
    return this.#undo.length > 0;
  }

  /** What an undo would bring back. */
  get lastStep() {
    return this.#undo.at(-1);
  }

  /** Takes the latest step back, and returns the first key that it had judged. */
  async undo() {
    const replaced = this.lastStep;
    // By the withdrawal, review/history.py tells an undo from a change of mind.
    const answers = replaced.flatMap(({ key, verdict, edit, cause, bulk }) => [
      { key, verdict: null, takes_back: this.marks.get(key)?.time },
      ...(verdict ? [{ key, verdict, edit, cause, bulk }] : []),
    ]);
    await this.#save(answers, this.#undo.slice(0, -1));
    this.undone = replaced;
    this.keys = this.keys.filter((key) => !isDrawn(key) || this.marks.has(key));
    return replaced[0].key;
  }

  #take(mark) {
    this.marks.delete(mark.key);
    if (stands(mark)) this.marks.set(mark.key, mark);
  }

  async #save(answers, undoAfterwards) {
    answers = answers.map((answer) => ({ ...answer, shown: this.#shown.get(answer.key) }));
    try {
      for (const mark of await post("verdicts", { reviewer: this.reviewer, answers })) this.#take(mark);
      this.#undo = undoAfterwards;
      this.order.count(answers.length);
    } catch (error) {
      // It may be only the server's reply that was lost.
      const before = answers.map(({ key }) => this.stateOf(key));
      await this.loadMarks().catch(() => {});
      if (error instanceof Refusal || answers.every(({ key }, at) => this.stateOf(key) === before[at]))
        throw new Error(`Not saved. ${error.message}`);
    }
  }
}
