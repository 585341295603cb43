// How far the reviewer has come, and whether going on still pays.

import { overview } from "./api.js";
import { $, $$, count, percent } from "./dom.js";
import { isDrawn } from "./session.js";
import { HAS_PLACES } from "./sides.js";

const TREND_POINTS = 120;
const TREND_HEIGHT = 30;

const tellsOfTheRanking = (mark) => !mark.sampled && !mark.bulk && !isDrawn(mark.key);

export function showProgress(session, position) {
  const inSample = position < session.sampled;
  const keys = inSample ? session.keys.slice(0, session.sampled) : session.keys;
  const tally = [0, 0, 0]; // accepted, rejected, other
  for (const key of keys) {
    const mark = session.marks.get(key);
    if (mark) tally[overview.blind ? 2 : mark.accepted ? 0 : ["accept", "reject"].includes(mark.verdict) ? 1 : 2]++;
  }
  $("#judged").textContent = count(tally[0] + tally[1] + tally[2]);
  $("#total").textContent = `of ${count(keys.length)} ${inSample ? "in the sample" : "judged"}`;
  $$("#bar i").forEach((part, index) => (part.style.width = `${(100 * tally[index]) / (keys.length || 1)}%`));
  $("#tally").textContent = `${count(tally[0])} accepted · ${count(tally[1])} rejected · ${count(tally[2])} other`;
  showUndo(session);
  // Each verdict that they count would tell which side was the label.
  $("#tally").hidden = $("#lately").hidden = overview.blind;
  if (overview.blind) return;
  showShare([...session.marks.values()].filter(tellsOfTheRanking), inSample);
}

/** An undo can reach what is not on the screen, so it says how much. */
function showUndo({ canUndo, undone }) {
  $("#undo").disabled = !canUndo;
  Object.assign($("#undone"), { hidden: !undone, textContent: undone ? `Took back ${stepName(undone)}.` : "" });
}

function stepName(step) {
  if (step.length > 1) return `${count(step.length)} verdicts`;
  if (!isDrawn(step[0].key) || step[0].verdict) return "one verdict";
  return HAS_PLACES ? "an object that you drew" : "a class that you added";
}

export function showForecast({ order: { forecast }, marks }) {
  const judged = [...marks.values()].filter(tellsOfTheRanking).length;
  const isKnown = Boolean(forecast?.reviews) && judged >= overview.recent;
  $("#forecast").hidden = !isKnown;
  if (!isKnown) return;
  const [soon, left] = [forecast.in_reviews, forecast.remaining].map((errors) => count(Math.round(errors)));
  $("#forecast").textContent =
    `Real errors to expect, without filters: about ${soon} in the next ${forecast.reviews}, of roughly ${left} left.`;
}

function showShare(marks, inSample) {
  const { recent, stop_share: limit } = overview;
  let accepted = 0;
  const shares = marks.map((mark, index) => {
    accepted += mark.accepted - (marks[index - recent]?.accepted ?? 0);
    return accepted / Math.min(index + 1, recent);
  });
  const stop = !inSample && marks.length >= recent && shares.at(-1) < limit;
  $("#share").textContent = marks.length ? percent(shares.at(-1)) : "–";
  $("#share-of").textContent = marks.length ? `of your last ${Math.min(marks.length, recent)}` : "nothing yet";
  $("#advice").classList.toggle("stop", stop);
  $("#advice").textContent = inSample
    ? "The random sample does not count here."
    : stop
      ? `Under ${percent(limit)}: a good place to stop.`
      : `Worth going on until it falls under ${percent(limit)}.`;

  const height = (share) => (TREND_HEIGHT * (1 - share)).toFixed(2);
  const steps = Math.max(Math.min(shares.length, TREND_POINTS) - 1, 1);
  const points = Array.from({ length: shares.length && steps + 1 }, (_, step) => {
    return `${(100 * step) / steps} ${height(shares[Math.round((step / steps) * (shares.length - 1))])}`;
  }).join(" ");
  $("#trend .line").setAttribute("d", points && `M${points}`);
  $("#trend .area").setAttribute("d", points && `M0 ${TREND_HEIGHT} ${points} V${TREND_HEIGHT}Z`);
  $("#trend .limit").setAttribute("d", `M0 ${height(limit)}H100`);
}
