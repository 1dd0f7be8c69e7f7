// Paints a scene: the picture, and over it what the chosen stage gave.

import { $, colourOf, element, tinted } from "./dom.js";

const FEW_BOXES = 24, CROWD = 100, NO_TRACK = -1, PASSED_OVER = "#c9d2e3";
const canvas = $("#picture"), pen = canvas.getContext("2d");
let current = null;

new ResizeObserver(() => {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  if (current) paint(current);
}).observe(canvas);

export function showScene(scene) {
  current?.picture?.close();
  current?.mask?.close();
  paint((current = scene));
}

function paint(scene) {
  const [width, height] = scene.size;
  const room = [canvas.clientWidth, canvas.clientHeight];
  const scale = Math.min(room[0] / width, room[1] / height), whole = [0, 0, width * scale, height * scale];
  const placed = (rows) => rows.map((row) => row.map((value, column) => (column < 4 ? value * scale : value)));
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.translate((room[0] - whole[2]) / 2, (room[1] - whole[3]) / 2);
  pen.rect(...whole);
  pen.clip();
  if (scene.mask) paintMask(scene, whole);
  else if (scene.picture) pen.drawImage(scene.picture, ...whole);
  const legend = scene.mask ? [["Mask", "the mask: brighter where it is surer"]] : [];
  if (scene.regions) legend.push(...paintSearch(placed(scene.regions), placed(scene.expected)));
  if (scene.boxes) legend.push(...paintBoxes(placed(scene.boxes), placed(scene.offered ?? []), scene.type, whole));
  if (scene.isHeldBetweenScans) legend.push(["", "held from the last frame that was scanned"]);
  if (scene.private) legend.push(["", "every stage is shown over the redacted picture"]);
  $("#legend").replaceChildren(
    ...legend.map(([type, text]) => tinted(element("li", { className: type ? "" : "plain" }, text), type)),
  );
}

/** What the mask keeps stays lit and tinted; the rest is dimmed to grey. */
function paintMask({ picture, mask }, whole) {
  pen.save();
  pen.drawImage(mask, ...whole);
  pen.globalCompositeOperation = "source-in";
  pen.drawImage(picture, ...whole);
  pen.globalCompositeOperation = "source-atop";
  pen.fillStyle = colourOf("Mask") + "80";
  pen.fillRect(...whole);
  pen.globalCompositeOperation = "destination-over";
  pen.fillStyle = "#070a10c4";
  pen.fillRect(...whole);
  pen.drawImage(picture, ...whole);
  pen.restore();
}

function paintSearch(regions, expected) {
  pen.fillStyle = colourOf("Search") + "22";
  for (const region of regions) pen.fillRect(...region);
  outline(regions, colourOf("Search"), 2, 0.9);
  pen.setLineDash([6, 5]);
  outline(expected, colourOf("Detections"), 2, 1);
  return [["Search", "where it last scanned for new ones"], ["Detections", "where known ones should be"]];
}

function paintBoxes(boxes, offered, type, whole) {
  const colour = colourOf(type), hasChosen = offered.length > 0;
  if (Math.max(offered.length, boxes.length) > CROWD) {
    pen.fillStyle = "#070a1088";
    pen.fillRect(...whole);
  }
  if (hasChosen) outline(offered, PASSED_OVER, 1, 0.7 * faintness(offered));
  if (boxes.length > FEW_BOXES) {
    glow(boxes, colour, whole);
    outline(boxes, colour, 1, faintness(boxes));
  } else {
    outline(boxes, "#000", 4, 0.35);
    outline(boxes, colour, 2, 1);
    for (const box of boxes) tag(box, colour);
  }
  const given = [type, `${boxes.length} ${boxes.length === 1 ? "box" : "boxes"} given`];
  return hasChosen ? [["Frame", `${offered.length} taken in at the last scan`], given] : [given];
}

const faintness = (boxes) => Math.min(0.9, 6 / Math.sqrt(boxes.length));

/** Hundreds of outlines are a thicket; this shows where the smaller boxes gather. */
function glow(boxes, colour, [, , , height]) {
  pen.fillStyle = colour;
  for (const [x, y, w, h] of boxes) {
    pen.globalAlpha = Math.min(0.15, ((0.03 * height) / h) ** 2 * faintness(boxes));
    if (pen.globalAlpha > 0.01) pen.fillRect(x, y, w, h);
  }
}

function outline(boxes, colour, width, opacity) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, globalAlpha: opacity });
  for (const [x, y, w, h] of boxes) {
    if (width === 1) pen.strokeRect(x, y, w, h);
    else {
      pen.beginPath();
      pen.roundRect(x, y, w, h, 4);
      pen.stroke();
    }
  }
  pen.globalAlpha = 1;
}

function tag([x, y, , , score, track], colour) {
  const text = (track === NO_TRACK ? "" : `#${track}  `) + score.toFixed(2);
  pen.font = `600 11px ${getComputedStyle(canvas).fontFamily}`;
  const left = Math.max(0, x - 1), top = Math.max(0, y - 20);
  pen.fillStyle = colour;
  pen.beginPath();
  pen.roundRect(left, top, pen.measureText(text).width + 10, 17, 4);
  pen.fill();
  pen.fillStyle = "#0b0e14";
  pen.fillText(text, left + 5, top + 12.5);
}
