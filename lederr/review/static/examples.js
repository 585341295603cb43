// A strip of other labels of one class.

import { examples } from "./api.js";
import { element } from "./dom.js";
import { NEUTRAL, thumbnail } from "./painter.js";
import { HAS_PLACES } from "./sides.js";

const SHOWN = HAS_PLACES ? 5 : 6; // as in views.css
const CONTEXT = 1.3;

const latest = new WeakMap(); // strip -> its latest request

/** Fills `strip` with examples of the class `name` from other images than `judgedImage`, or with its `further` ones. */
export async function showExamples(strip, name, judgedImage, further) {
  const request = {};
  latest.set(strip, request);
  if (strip.dataset.name !== name) {
    strip.replaceChildren();
    Object.assign(strip.dataset, { name, shown: "" });
  }
  for (let more = name !== null; more;) {
    const found = await examples(name);
    if (latest.get(strip) !== request) return;
    more = found.more;
    const others = found.examples.filter((example) => example.image.number !== judgedImage.number);
    const chosen = further && others.length > SHOWN ? others.slice(SHOWN, 2 * SHOWN) : others.slice(0, SHOWN);
    const shown = JSON.stringify([more && !chosen.length, chosen.map((example) => example.image.number)]);
    if (shown === strip.dataset.shown) continue;
    strip.dataset.shown = shown;
    const heading = chosen.length ? "Examples of" : more ? "Looking for examples of" : "No other example of";
    const canvas = () => element("canvas", { role: "img", "aria-label": `An example of ${name}` });
    const frames = chosen.map(({ image }) => element("div", { class: "example", title: image.name }, canvas()));
    strip.replaceChildren(element("p", {}, `${heading} ${name}`), ...frames);
    chosen.forEach(async (example, index) => {
      const box = HAS_PLACES ? example.box : null;
      const painter = await thumbnail(frames[index].firstChild, example.image, box, CONTEXT);
      if (HAS_PLACES) painter.outline(example, NEUTRAL, { width: 1.25 });
    });
  }
}
