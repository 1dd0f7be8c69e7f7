// Talks to the run: asks for one scene at a time, and passes on changed options.

import { sendCamera } from "./camera.js";
import { $, element } from "./dom.js";
import { buildGraph, markChosen, showCosts, showCounts } from "./graph.js";
import { inspect, showDetails, showNotice, showValues } from "./inspector.js";
import { clearMeters, showMeters } from "./meters.js";
import { showScene } from "./picture.js";

const SILENT_SECONDS = 2, REGIONS_SECONDS = 0.4;
const connect = (path) => new WebSocket(new URL(path, location.href.replace(/^http/, "ws")));
const socket = Object.assign(connect("watch"), { binaryType: "arraybuffer" });
const send = (message) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));

let pipeline, chosen, input = 0, frozen = false, asked = false, cameraTrouble = "";
let lastScan = { regions: [], time: 0 };
const heldStages = new Set();
const stageCalled = (name) => pipeline.stages.find((stage) => stage.name === name);

socket.onmessage = async ({ data }) => {
  if (typeof data !== "string") return onScene(data);
  const message = JSON.parse(data), isFirst = !pipeline;
  if (message.refused) return showNotice(message.refused);
  pipeline = message;
  if (isFirst) begin();
  showValues(stageCalled(chosen));
};

socket.onclose = () => setStatus("Ended", false, asked && !$("#position").textContent ? "The run has ended." : "");

function begin() {
  document.title = `${pipeline.name} · streamface`;
  $("#pipeline").textContent = pipeline.name;
  $("#about").textContent = pipeline.about;
  const tab = (label, position) => element("button", { onclick: () => chooseInput(position) }, label);
  $("#inputs").replaceChildren(...pipeline.inputs.map(tab));
  buildGraph(pipeline.stages, chooseStage);
  const last = (type) => pipeline.stages.findLast((stage) => stage.gives === type);
  chooseStage((last("Detections") ?? last("Picture") ?? pipeline.stages.at(-1)).name);
  chooseInput(0);
  if (pipeline.camera) sendCamera(pipeline.camera, connect, (text) => (cameraTrouble = text));
}

function ask() {
  if (!asked) send({ show: chosen, input, frozen });
  asked = true;
}

function chooseStage(name) {
  chosen = name;
  markChosen(name);
  inspect(stageCalled(name), pipeline.locked, (option, value) => {
    showNotice("");
    freeze(false);
    send({ stage: name, option, value });
  });
  ask();
}

function chooseInput(position) {
  input = position;
  [...$("#inputs").children].forEach((tab, each) => (tab.ariaPressed = each === position));
  clearMeters();
  freeze(false);
}

function freeze(wanted) {
  $("#freeze").ariaPressed = frozen = wanted;
}

async function onScene(data) {
  const headEnd = 4 + new DataView(data).getUint32(0);
  const { stage, state, scene, jpeg } = JSON.parse(new TextDecoder().decode(data.slice(4, headEnd)));
  if (scene) {
    const parts = [data.slice(headEnd, headEnd + jpeg), data.slice(headEnd + jpeg)];
    const [picture, mask] = await Promise.all(parts.map((part) => part.byteLength ? createImageBitmap(new Blob([part])) : null));
    if (scene.held) heldStages.add(stage);
    const type = stageCalled(stage).gives || "Detections", isHeldBetweenScans = heldStages.has(stage);
    showScene({ ...scene, regions: steadyRegions(scene), picture, mask, type, isHeldBetweenScans, private: pipeline.private });
    showDetails(scene);
    showCounts(scene.counts);
    $("#position").textContent = `${scene.size.join(" × ")} · frame ${scene.frame} · ${scene.time.toFixed(1)} s`;
  }
  showState(state);
  asked = false;
  requestAnimationFrame(ask); // which never comes in a hidden tab, so that costs the run nothing
}

/** Only some frames are scanned; the regions would otherwise blink. */
function steadyRegions({ regions, time }) {
  if (regions?.length || Math.abs(time - lastScan.time) > REGIONS_SECONDS) lastScan = { regions: regions ?? [], time };
  return regions && lastScan.regions;
}

function showState(state) {
  const isSilent = state.idle > SILENT_SECONDS && !state.finished;
  if (pipeline.inputs.length === 1) $("#inputs button").textContent = state.label;
  showCosts(state.costs ?? {}, pipeline.live);
  if (!state.finished) showMeters(isSilent ? { ...state, rate: 0 } : state);
  if (state.finished) setStatus("Finished", true);
  else if (state.idle === undefined) setStatus("Waiting", false, cameraTrouble || `Waiting for ${state.label}…`);
  else if (isSilent) setStatus("No signal", false, cameraTrouble || `No frame for ${Math.round(state.idle)} s. Still trying…`);
  else setStatus(frozen ? "Frozen" : pipeline.live ? "Live" : "Running", !frozen);
}

function setStatus(text, good, curtain = "") {
  Object.assign($("#status"), { textContent: text, className: good ? "good" : "" });
  Object.assign($("#curtain"), { textContent: curtain, hidden: !curtain });
}

$("#freeze").onclick = () => freeze(!frozen);

$("#open-yaml").onclick = async () => {
  $("#yaml-text").textContent = pipeline.yaml;
  $("#copied").textContent = "";
  $("#yaml").showModal();
  await navigator.clipboard.writeText(pipeline.yaml);
  $("#copied").textContent = "It is on your clipboard.";
};

addEventListener("keydown", (event) => {
  if (!pipeline || event.target.closest("aside, dialog, header")) return;
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const next = pipeline.stages[pipeline.stages.indexOf(stageCalled(chosen)) + step];
  if (next) chooseStage(next.name);
  else if (event.key === " ") freeze(!frozen);
  else return;
  event.preventDefault();
});
