// Drawing. Each item is painted once, beforehand, so that a frame only copies pixels.
// Lengths are in screen heights, from the centre, with y upwards.

import { byId, download, settings } from "./common.js";
import { decodeSound } from "./sound.js";

const LINE_HEIGHT = 1.4;
const RIGHT_TO_LEFT = /^\P{L}*[\p{sc=Hebrew}\p{sc=Arabic}\p{sc=Syriac}\p{sc=Thaana}]/u;
const canvas = /** @type {HTMLCanvasElement} */ (byId("screen"));
const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));

/** @type {Map<string, Promise<ArrayBuffer>>} */
const files = new Map();
/** @type {Map<string, ImageBitmap>} */
let pictures = new Map();
/** @type {Sprite[]} */
let sprites = [];
/** @type {OffscreenCanvas[]} */
let painted = [];
/** @type {Placed[]} */
let shown = [];
/** @type {[left: number, top: number, width: number, height: number][]} */
let covered = [];
let fonts = ["", ""];
let textScale = 1;
let unit = 1;

/** @param {string} name */
export function fetchOnce(name) {
  if (!files.has(name)) files.set(name, download(name));
  return /** @type {Promise<ArrayBuffer>} */ (files.get(name));
}

/** Decode all that a stage can show. @param {Stage} stage */
export async function prepare(stage) {
  const decoded = new Map();
  await Promise.all(stage.files.map(async (name) => {
    const bytes = await fetchOnce(name);
    if (name.endsWith(".wav")) await decodeSound(name, bytes);
    else if (!stage.fonts.includes(name)) decoded.set(name, pictures.get(name) ?? (await createImageBitmap(new Blob([bytes]))));
    else if (!fonts.includes(name)) document.fonts.add(await new FontFace(name.replace(/\W/g, ""), bytes).load());
  }));
  [pictures, fonts, textScale, sprites, painted] = [decoded, stage.fonts, stage.text_scale, [], []];
  show([]);
}

/** @param {Sprite[]} more */
export function define(more) {
  sprites.push(...more);
  painted.push(...more.map(paint));
}

/** Only what was covered is wiped, which spares a computer with no graphics card. @param {Placed[]} screen */
export function show(screen) {
  shown = screen;
  context.fillStyle = settings.background;
  for (const area of covered) context.fillRect(...area);
  covered = screen.map(([number, x, y]) => {
    const { width, height } = painted[number];
    const [left, top] = [(canvas.width - width) / 2 + x * unit, (canvas.height - height) / 2 - y * unit].map(Math.round);
    context.drawImage(painted[number], left, top);
    return [left, top, width, height];
  });
  canvas.ariaLabel = screen.map(([number]) => sprites[number]).flatMap((one) => (one.kind === "Text" ? [one.text] : [])).join("\n");
}

/** Give the canvas the device's own pixels. Returns its size if that has changed. */
export function fit() {
  const size = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.max(1, Math.round(side * devicePixelRatio)));
  if (unit > 1 && size[0] === canvas.width && size[1] === canvas.height) return null;
  [canvas.width, canvas.height] = size;
  unit = Math.min(canvas.height, (canvas.width * 3) / 4);
  painted = sprites.map(paint);
  covered = [[0, 0, canvas.width, canvas.height]];
  show(shown);
  return size;
}

export const size = () => [canvas.width, canvas.height];

/** @param {MouseEvent} event @returns {Point} */
export function placeOf({ clientX, clientY }) {
  const box = canvas.getBoundingClientRect();
  const height = (unit * box.height) / canvas.height;
  return [(clientX - box.left - box.width / 2) / height, (box.top + box.height / 2 - clientY) / height];
}

/** @param {number} width @param {number} height */
function blank(width, height) {
  const [across, down] = [width, height].map((length) => Math.max(2, 2 * Math.round((length * unit) / 2)));
  return /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(across, down).getContext("2d"));
}

/** @param {Sprite} sprite */
function paint(sprite) {
  const pen = sprite.kind === "Text" ? paintText(sprite) : sprite.kind === "Box" ? paintBox(sprite) : paintPicture(sprite);
  // A browser puts off painting until the pixels are first wanted.
  context.drawImage(pen.canvas, 0, 0, 1, 1, 0, 0, 1, 1);
  context.fillStyle = settings.background;
  context.fillRect(0, 0, 1, 1);
  return pen.canvas;
}

/** @param {Extract<Sprite, {kind: "Picture"}>} sprite */
function paintPicture({ file, height }) {
  const picture = /** @type {ImageBitmap} */ (pictures.get(file));
  const pen = blank((height * picture.width) / picture.height, height);
  pen.imageSmoothingQuality = "high";
  pen.drawImage(picture, 0, 0, pen.canvas.width, pen.canvas.height);
  return pen;
}

/** @param {Extract<Sprite, {kind: "Box"}>} sprite */
function paintBox({ size, fill, outline, line, radius }) {
  const pen = blank(...size);
  const inset = outline ? (line * unit) / 2 : 0;
  pen.roundRect(inset, inset, pen.canvas.width - 2 * inset, pen.canvas.height - 2 * inset, Math.max(0, radius * unit - inset));
  if (fill) {
    pen.fillStyle = fill;
    pen.fill();
  }
  if (outline) {
    pen.strokeStyle = outline;
    pen.lineWidth = 2 * inset;
    pen.stroke();
  }
  return pen;
}

/** As large as it was asked for, or as its box allows. @param {Extract<Sprite, {kind: "Text"}>} sprite */
function paintText({ text, size, colour, box, bold }) {
  /** @param {number} pixels */
  const font = (pixels) => `${pixels}px ${fonts[Number(bold)].replace(/\W/g, "")}, sans-serif`;
  context.font = font(100);
  for (let em = size * textScale; ; em *= 0.95) {
    const lines = text.replace(/\r?\n$/, "").split(/\r?\n/).flatMap((paragraph) => wrap(paragraph, box[0] / em));
    const [width, height] = [Math.max(...lines.map((line) => emsOf(line.text))) * em, lines.length * em * LINE_HEIGHT];
    if (em >= size / 5 && (width > box[0] || height > box[1])) continue;
    const pen = blank(width + em, height);
    Object.assign(pen, { font: font(em * unit), fillStyle: colour, textAlign: "center" });
    const { fontBoundingBoxAscent: above, fontBoundingBoxDescent: below } = pen.measureText("x");
    for (const [number, line] of lines.entries()) {
      pen.direction = line.backwards ? "rtl" : "ltr";
      pen.fillText(line.text, pen.canvas.width / 2, Math.round((number + 0.5) * em * unit * LINE_HEIGHT + (above - below) / 2));
    }
    return pen;
  }
}

/** @param {string} text */
const emsOf = (text) => context.measureText(text).width / 100;

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;

/** Lines break after spaces and hyphens, and between the words of a script that has no spaces.
 * @param {string} paragraph @param {number} ems */
function wrap(paragraph, ems) {
  const pieces = [""];
  for (const { segment, isWordLike } of new Intl.Segmenter(undefined, { granularity: "word" }).segment(paragraph.replaceAll("\t", " "))) {
    const before = pieces[pieces.length - 1];
    const afterGap = / $/.test(before) ? segment.trim() !== "" : isWordLike && /\p{L}-$/u.test(before);
    if (afterGap || (isWordLike && UNSPACED.test(segment) && !/[\p{Ps}\p{Pi}]$/u.test(before))) pieces.push("");
    pieces[pieces.length - 1] += segment;
  }
  const lines = [""];
  for (const piece of pieces) {
    if (lines[lines.length - 1] && emsOf(lines[lines.length - 1] + piece.trimEnd()) > ems) lines.push("");
    lines[lines.length - 1] += piece;
  }
  return lines.map((line) => ({ text: line.trimEnd(), backwards: RIGHT_TO_LEFT.test(paragraph) }));
}
