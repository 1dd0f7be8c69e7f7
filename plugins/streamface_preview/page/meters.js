// Frame rate, latency and drops, each with its last half minute.

import { $ } from "./dom.js";

const POINTS = 60, EVERY_MS = 500;
let history = [], lastSample = -Infinity;

export function clearMeters() {
  history = [];
  lastSample = -Infinity;
}

export function showMeters({ rate, latency, dropped }) {
  if (rate === undefined || performance.now() - lastSample < EVERY_MS) return;
  lastSample = performance.now();
  const fresh = dropped - (history.at(-1)?.dropped ?? dropped);
  history = [...history.slice(-POINTS), { rate, latency, dropped, fresh: Math.max(0, fresh) }];
  meter("#rate", rate.toFixed(1), history.map((each) => each.rate));
  meter("#latency", `${latency.toFixed(latency < 100 ? 1 : 0)} ms`, history.map((each) => each.latency));
  meter("#dropped", dropped.toLocaleString(), history.map((each) => each.fresh));
}

function meter(id, text, values) {
  const top = 1.15 * Math.max(1, ...values), step = 100 / Math.max(1, values.length - 1);
  const line = values.map((value, index) => `${index * step} ${28 - (26 * value) / top}`).join("L");
  $(`${id} output`).textContent = text;
  $(`${id} path`).setAttribute("d", `M0 30L${line}V30z`);
  $(`${id} path + path`).setAttribute("d", `M${line}`);
}
