// Keys, clicks and touches, each with the event's own time. The player says what they mean.

import { byId } from "./common.js";
import { placeOf } from "./screen.js";

/** @type {Record<string, string>} */
const SPELLINGS = {
  Enter: "return", Quote: "apostrophe", Backquote: "grave",
  ShiftLeft: "lshift", ShiftRight: "rshift", ControlLeft: "lctrl", ControlRight: "rctrl",
};
/** As in the lab, a Latin letter follows the layout, and any other key has the name of its place on a US keyboard.
 * @param {KeyboardEvent} event */
function nameOf({ code, key }) {
  if (/^[a-z]$/i.test(key)) return key.toLowerCase();
  if (code.startsWith("Key") && /^[ -~]$/.test(key)) return ""; // its letter has moved away
  return SPELLINGS[code] ?? code.replace(/^(Key|Digit|Arrow)/, "").replace("Numpad", "num_").toLowerCase();
}

const [canvas, buttons] = [byId("screen"), byId("buttons")];
const typing = /** @type {HTMLInputElement} */ (byId("typing"));
/** @type {Heard[]} */
export const heard = [];
/** @type {Phase | null} */
let phase = null;
let isTask = false;
let wantsButtons = false;
let hideCursor = 0;

/** @param {string} kind @param {Event} event @param {string} code @param {(string | number)[]} more */
const hear = (kind, event, code, ...more) => heard.push([kind, event.timeStamp / 1000, code, ...more]);
/** @param {Event} event */
const counts = (event) => event.isTrusted && document.body.dataset.state === "playing";
/** @param {PointerEvent} event */
const deviceOf = (event) => (event.pointerType === "mouse" ? "pointer" : "touch");

/** Buttons on the screen stand in for the keys, for someone who touches or clicks. @param {boolean} wanted */
export function offerButtons(wanted, inTask = isTask) {
  [wantsButtons, isTask] = [wanted, inTask];
  buttons.hidden = !(wantsButtons && isTask);
}

/** @param {Stage} stage */
export function beginStage(stage) {
  heard.length = 0;
  buttons.replaceChildren();
  offerButtons(wantsButtons, stage.is_task);
}

/** @param {Phase} next */
export function beginPhase(next) {
  phase = next;
  canvas.classList.toggle("pointing", next.pointer);
  Object.assign(canvas.dataset, { phase: next.name, accepts: next.accepts.join(" "), count: Number(canvas.dataset.count ?? 0) + 1 });
  if (next.typing) typing.focus();
  else typing.blur();
  // They stay between a trial's phases, so that nothing flickers beside the stimuli.
  if (next.buttons.length || next.pointer) {
    buttons.replaceChildren(...next.buttons.map(([role, label]) => {
      const button = Object.assign(document.createElement("div"), { textContent: label, role: "button" });
      button.dataset.role = role;
      return button;
    }));
  }
}

addEventListener("keydown", (event) => {
  const shortcut = (event.ctrlKey || event.metaKey || event.altKey) && !(phase?.typing && event.key.length === 1);
  if (!counts(event) || event.isComposing || shortcut || /^(F\d+|Escape)$/.test(event.key)) return;
  if (phase?.typing) {
    typing.focus();
    if (event.key === "Enter" && !event.repeat) hear("text", event, "\r", "keyboard");
    if (event.key === "Backspace") hear("text", event, "\b", "keyboard");
  }
  if (!phase?.typing || event.key === "Tab") event.preventDefault();
  if (!event.repeat) hear("press", event, nameOf(event), "keyboard");
});
addEventListener("keyup", (event) => counts(event) && hear("release", event, nameOf(event), "keyboard"));

// Text comes through a field, so that layouts, accents and input methods work.
/** @param {Event} event */
function takeText(event) {
  if (event instanceof InputEvent && event.isComposing) return;
  if (phase?.typing) for (const letter of typing.value.slice(0, 200)) hear("text", event, letter, "keyboard");
  typing.value = "";
}
typing.addEventListener("input", takeText);
typing.addEventListener("compositionend", takeText);

canvas.addEventListener("pointerdown", (event) => {
  if (!counts(event) || event.button) return;
  hear("click", event, "click", deviceOf(event), ...placeOf(event));
  if (!phase?.pointer) offerButtons(true);
});
buttons.addEventListener("pointerdown", (event) => {
  const { role } = /** @type {HTMLElement} */ (event.target).dataset;
  if (counts(event) && role && !event.button) hear("press", event, role, deviceOf(event));
});
canvas.addEventListener("pointermove", (event) => {
  if (counts(event) && event.buttons & 1 && phase?.pointer) hear("drag", event, "drag", deviceOf(event), ...placeOf(event));
  canvas.classList.add("moved");
  clearTimeout(hideCursor);
  hideCursor = setTimeout(() => canvas.classList.remove("moved"), 1000);
});
addEventListener("contextmenu", (event) => counts(event) && event.preventDefault());
