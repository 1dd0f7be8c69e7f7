// The chosen stage: what it is for, and a control for each option that can be changed.

import { $, element, tinted } from "./dom.js";

const EVENTS_KEPT = 6, LOCKED = "Options are locked while the redacted result is being written.";
let updaters = [];

export function inspect(stage, locked, change) {
  tinted($("#inspector"), stage.gives);
  $("#gives").textContent = stage.gives ? `gives ${stage.gives}` : "";
  $("#stage-name").textContent = stage.name;
  $("#stage-use").textContent = stage.use;
  $("#stage-about").replaceChildren(...stage.about.split("\n\n").map(paragraph));
  $("#events").replaceChildren();
  const controls = stage.options.filter((option) => option.control).map((option) => control(option, change));
  updaters = controls.map(({ update }) => update);
  const none = locked ? [] : [element("div", { className: "option" }, paragraph("Nothing here changes while it runs."))];
  $("#options").replaceChildren(...(controls.length ? controls.map(({ row }) => row) : none));
  $("#fixed").replaceChildren(...stage.options.filter((each) => !each.control && each.value !== null).flatMap(fixed));
  showNotice(locked ? LOCKED : "");
  showValues(stage);
}

export const showValues = (stage) => updaters.forEach((update) => update(stage.options));

export function showNotice(text) {
  Object.assign($("#notice"), { textContent: text, hidden: !text });
}

export function showDetails({ vector = [], events = [] }) {
  $("#vector").hidden = !vector.length;
  const tallest = Math.max(1e-9, ...vector.map(Math.abs));
  const bars = vector.map((value, x) => `M${x} 1v${-Math.abs(value) / tallest}h.8V1z`);
  $("#vector svg").setAttribute("viewBox", `0 0 ${vector.length} 1`);
  $("#vector path").setAttribute("d", bars.join(""));
  for (const [event, zone, track] of events) {
    $("#events").prepend(element("li", {}, [event, zone, track && `#${track}`].filter(Boolean).join(" ")));
    $("#events").children[EVENTS_KEPT]?.remove();
  }
}

/** `Backticks` become code. */
const paragraph = (text) =>
  element("p", {}, ...text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part)));

function fixed({ name, help, value }) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const short = name === "model" ? text.split(/[\\/]/).at(-1) : text;
  return [element("dt", { title: help }, name), element("dd", { title: text }, short)];
}

function control(option, change) {
  const send = (value) => change(option.name, value), id = `option-${option.name}`;
  const { inputs, show } = (CONTROLS[option.control] ?? numeric)(option, send);
  inputs[0].id = id;
  const reset = element("button", { className: "reset", onclick: () => send(option.untuned) }, "reset");
  const label = element("label", { htmlFor: id }, option.name);
  const row = element("div", { className: "option" }, label, reset, ...inputs, paragraph(option.help));
  function update(options) {
    const { value } = options.find((each) => each.name === option.name);
    row.classList.toggle("changed", value !== option.untuned);
    row.classList.toggle("auto", value === null);
    show(value);
  }
  return { row, update };
}

const CONTROLS = {
  switch(option, send) {
    const box = element("input", { type: "checkbox", onchange: () => send(box.checked) });
    return { inputs: [box], show: (value) => (box.checked = value) };
  },
  choice(option, send) {
    const menu = element("select", { onchange: () => send(menu.value) });
    menu.append(...option.choices.map((choice) => element("option", {}, choice)));
    return { inputs: [menu], show: (value) => (menu.value = value) };
  },
};

function numeric(option, send) {
  const field = element("input", { type: "number", step: "any", placeholder: "auto" });
  const slider = element("input", { type: "range", ariaLabel: `${option.name} slider`, ...sliderRange(option) });
  const fill = () => {
    const share = (slider.value - slider.min) / (slider.max - slider.min);
    slider.style.setProperty("--filled", `${100 * share}%`);
  };
  field.onchange = () => send(field.value === "" ? null : Number(field.value));
  slider.oninput = () => {
    fill();
    send(Number((field.value = slider.value)));
  };
  function show(value) {
    if (slider.matches(":active")) return; // an answer to an earlier position must not pull it back
    field.value = value === null ? "" : Number(value.toPrecision(4));
    slider.value = value ?? slider.min;
    fill();
  }
  return { inputs: [field, slider], show };
}

/** An open end is put a few times as far out as the value; the field takes anything beyond. */
function sliderRange({ control, limits, value, untuned }) {
  const size = Math.max(Math.abs(value), Math.abs(untuned)) || (value === null ? 50 : 0.5);
  const reach = Number((4 * size).toPrecision(1));
  const low = limits.ge ?? limits.gt ?? -reach, high = limits.le ?? limits.lt ?? Math.max(0, low) + reach;
  const step = control === "whole" ? 1 : 10 ** Math.floor(Math.log10((high - low) / 50));
  return { min: low + ("gt" in limits ? step : 0), max: high - ("lt" in limits ? step : 0), step };
}
