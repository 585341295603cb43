// What to run next, once the sample or the whole queue is judged.

import { overview } from "./api.js";
import { $, count, showNotice } from "./dom.js";

const folder = /^[\w./\\:-]+$/.test(overview.folder)
  ? overview.folder
  : `'${overview.folder.replaceAll("'", "'\\''")}'`;
const ESTIMATE = `lederr estimate ${folder}`;

let sampleNotice = null;

export function announceJudgedSample(session) {
  if (session.hasJudgedSample) {
    sampleNotice ??= showNotice(`You have judged the whole sample. For the share of wrong labels, run: ${ESTIMATE}`);
  } else {
    sampleNotice?.remove();
    sampleNotice = null;
  }
}

export function describeEnd(session, filtered) {
  const done = session.keys.length > 0;
  $("#end h1").textContent = done
    ? `All ${count(session.keys.length)} judged`
    : filtered
      ? "No finding matches"
      : "Nothing to review here";
  const more = session.unlisted ? `Reload the page for the next of ${count(session.unlisted)} more. ` : "";
  const scope = more || (filtered ? "That is all that the filters let through. " : "");
  $("#end p").textContent = done
    ? `${scope}Every verdict is saved. To write the corrected labels:`
    : "Labels of a random sample are shown only one by one, and without filters.";
  $("#end pre").textContent = done ? `lederr fix ${folder} --out PATH` : "";
}
