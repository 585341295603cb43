// Starts the page, and routes keys, clicks and filters to the view in front.

import { labelsRead, leaveFor, overview } from "./api.js";
import { $, $$, showNotice } from "./dom.js";
import { announceJudgedSample, describeEnd } from "./ending.js";
import { clearFilters, filters, keepToPattern, setUpFilters, showFilters, showPatternFilter } from "./filters.js";
import { GridView } from "./grid.js";
import { ImageView } from "./image.js";
import { PatternsView } from "./patterns.js";
import { showForecast, showProgress } from "./progress.js";
import { askName, whoReviews } from "./reviewer.js";
import { Session, isDrawn } from "./session.js";
import { HAS_PLACES } from "./sides.js";
import { SingleView } from "./single.js";
import { Work } from "./work.js";

const MOVE = /^(Arrow|Page)/;
const STEERING = new Set(["z", "g", "i", "p", "o", "l", "w", "[", "]"]);

document.body.classList.toggle("whole-images", !HAS_PLACES);
const address = new URL(location);
const session = new Session(await whoReviews(address));
const work = new Work(refresh);
const single = new SingleView(session, work);
const grid = new GridView(session, work, (key) => switchTo(single, key));
const image = new ImageView(session, work, (key) => switchTo(single, key));
const patterns = new PatternsView(session, work, ({ id, keys }) => {
  keepToPattern(id);
  grid.deselect();
  return switchTo(grid, keys.find((key) => !session.marks.has(key)) ?? keys[0]);
});
const views = { single, grid, image, patterns };
let view = single;

function actions() {
  const shared = { "?": () => $("#help").showModal(), z: undo };
  const toggle = (other) => () => switchView(view === other ? single : other);
  if (!overview.blind) Object.assign(shared, { g: toggle(grid), i: toggle(image), p: toggle(patterns) });
  return { ...shared, ...view.actions };
}

function switchView(next) {
  if (next === patterns) {
    keepToPattern("");
    grid.deselect();
  }
  const key = session.keys[view.position];
  return switchTo(next, next === single && session.marks.has(key) ? null : key);
}

function press(key, event) {
  const action = () => actions()[key]?.();
  // A dialog opens at once, or the keys meant for it would be verdicts.
  if (key === "?" || view.dialogKeys.includes(key)) action();
  else if (MOVE.test(key) || STEERING.has(key)) work.steer(event, action);
  else work.aim(event, action);
}

async function undo() {
  if (!session.canUndo) return;
  const key = await session.undo();
  if (view === patterns) return patterns.pointAt(key);
  if (session.keys.includes(key)) return view.show(session.keys.indexOf(key));
  if (isDrawn(key) && !session.marks.has(key)) return view.stay();
  clearFilters(); // show what was undone, wherever it is
  await switchTo(single, key);
}

/** Shows `key` in the view `next`, or else the first finding without a verdict. */
async function switchTo(next, key = null) {
  const before = session.queue;
  try {
    await session.loadQueue(filters(), next === single);
    const position = session.keys.indexOf(key);
    await next.show(position < 0 ? session.nextOpen() : position);
  } catch (error) {
    // The header, the pictures and what "all" selects must go on meaning the same findings.
    Object.assign(session, before);
    showFilters(before.filters);
    throw error;
  }
  view = next;
  address.search = new URLSearchParams({ reviewer: session.reviewer, ...filters() });
  history.replaceState(null, "", address);
}

function applyFilters() {
  for (const tiles of [grid, image]) tiles.deselect(); // they may hide what was selected
  return switchTo(view);
}

async function start() {
  if (history.state?.notice) showNotice(history.state.notice);
  (await session.loadMarks()).forEach(showNotice);
  const linked = address.searchParams.get("finding");
  const key = linked && (await session.presentKey(linked));
  if (key) clearFilters();
  else if (linked) showNotice(`This audit has no finding with the key ${linked}.`);
  await switchTo(single, key);
}

function refresh() {
  const atEnd = $$("#single, #grid, #patterns").every((section) => section.hidden);
  for (const [name, one] of Object.entries(views)) {
    if (view === one) document.body.dataset.view = atEnd ? "end" : name;
    $(`#tab-${name}`).setAttribute("aria-pressed", view === one);
  }
  showPatternFilter(session.patternTitle);
  showProgress(session, view.position);
  view.refresh();
  announceJudgedSample(session);
  $("#end").hidden = !atEnd || !$("#alert").hidden;
  if (atEnd) describeEnd(session, Object.keys(filters()).length > 0);
  return view.subject;
}

function setUpHeader() {
  document.title = `${overview.title} · lederr review`;
  $("#title").textContent = overview.title;
  $("#reviewer").textContent = session.reviewer;
  $("#reviewer").onclick = async () => {
    const name = await askName(session.reviewer);
    work.run(() => {
      address.searchParams.set("reviewer", name);
      return leaveFor(address);
    });
  };
  for (const [name, next] of Object.entries(views))
    $(`#tab-${name}`).onclick = (event) => work.steer(event, () => view !== next && switchView(next));
  $("#tabs").hidden = overview.blind; // the other views would tell which side is the label
  setUpFilters(address, () => work.run(applyFilters));
}

function onKey(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const command = event.ctrlKey || event.metaKey;
  if (event.altKey || (command && (key !== "z" || event.shiftKey))) return;
  if ($("dialog[open]") || event.target.matches("input, select")) return;
  const forButton = event.target.matches("button, a") && (key === "Enter" || key === " ");
  if (forButton ? !event.repeat : !(key in actions())) return;
  event.preventDefault();
  if (!event.repeat || MOVE.test(key)) press(key, event); // a key that is held down must not judge on and on
}

function onClick(event) {
  const { target, detail: clicks } = event;
  const button = target.closest("button");
  if (button && clicks) button.blur(); // after a click, Space and Enter belong to the view again
  const key = button?.dataset.key;
  if (key && (clicks < 2 || MOVE.test(key))) press(key, event);
  if (target.matches("#help, #picker") && clicks < 2) target.close();
}

setUpHeader();
session.order.onLearned = () => showForecast(session);
document.addEventListener("keydown", onKey);
document.addEventListener("click", onClick);
await work.run(start);
// Meanwhile a sample may have been drawn, or verdicts given in another tab.
addEventListener("focus", () => work.run(() => session.loadMarks()));
(await labelsRead()).notices.forEach(showNotice);
