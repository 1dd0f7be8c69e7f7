// The stages in running order, with their wires as arcs beside them.

import { $, element, shape, tinted } from "./dom.js";

const ROW = 52, DOT_X = 57;
let stages = [], rows = [], marks = [];

export function buildGraph(given, choose) {
  stages = given;
  rows = stages.map((stage) => {
    const split = stage.name.lastIndexOf(".") + 1;
    const name = element("b", {}, element("span", {}, stage.name.slice(0, split)), stage.name.slice(split));
    const count = element("span", { className: "count" }), time = element("span"), bar = element("i");
    const cost = element("span", { className: "cost" }, bar, time);
    const button = element("button", { title: stage.name, onclick: () => choose(stage.name) });
    button.append(name, count, element("code", {}, stage.use), cost);
    return { button: tinted(button, stage.gives), count, time, bar };
  });
  $("#stages").replaceChildren(...rows.map((row) => element("li", {}, row.button)));
  marks = [...stages.flatMap(arcsInto), ...stages.map(dot)];
  $("#wires").replaceChildren(...marks.map((mark) => mark.node));
  const types = new Set(stages.map((stage) => stage.gives).filter(Boolean));
  $("#types").replaceChildren(...[...types].map((type) => tinted(element("li", {}, type), type)));
}

const middle = (position) => (position + 0.5) * ROW;

function dot(stage, position) {
  const node = shape("circle", { cx: DOT_X, cy: middle(position), r: 5 });
  return { node: tinted(node, stage.gives), stage: stage.name };
}

function arcsInto(stage, to) {
  return stage.wires.map((wire) => {
    const from = stages.findIndex((each) => each.name === wire.from);
    const span = Math.abs(to - from), isStraight = span === 1 && !wire.previous;
    const x = isStraight ? DOT_X : DOT_X - 70 * (1 - 0.78 ** Math.max(1, span));
    const d = `M${DOT_X} ${middle(from)}C${x} ${middle(from)} ${x} ${middle(to)} ${DOT_X} ${middle(to)}`;
    const node = shape("path", { d, class: wire.previous ? "previous" : "" });
    return { node: tinted(node, stages[from].gives), stage: stage.name };
  });
}

export function markChosen(name) {
  rows.forEach((row, position) => (row.button.ariaPressed = stages[position].name === name));
  for (const mark of marks) mark.node.classList.toggle("chosen", mark.stage === name);
}

export function showCounts(counts) {
  stages.forEach((stage, position) => {
    const taken = stage.wires.filter((wire) => !wire.previous && counts[wire.from] != null);
    const total = taken.reduce((sum, wire) => sum + counts[wire.from], 0), given = counts[stage.name];
    const both = taken.length && given != null && total !== given;
    rows[position].count.textContent = both ? `${total} → ${given}` : given ?? "";
  });
}

/** A live source's time is spent waiting for the camera, so it is left out. */
export function showCosts(costs, live) {
  const shown = stages.map((stage, position) => (live && !position ? undefined : costs[stage.name]));
  const most = Math.max(1e-3, ...shown.filter(Boolean));
  shown.forEach((cost, position) => {
    rows[position].time.textContent = cost?.toFixed(cost < 10 ? 2 : 1) ?? "";
    rows[position].bar.style.setProperty("--share", (cost ?? 0) / most);
  });
}
