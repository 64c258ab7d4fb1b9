// The page's own messages, which cover the study's screen.

import { byId, Refusal, settings } from "./common.js";

const { words } = settings;
const [notice, message, detail] = ["notice", "message", "detail"].map(byId);
const go = /** @type {HTMLButtonElement} */ (byId("go"));
const link = /** @type {HTMLAnchorElement} */ (byId("link"));
export const welcome = message.textContent ?? "";

export const stopped = () => document.body.dataset.state === "stopped";

/** @param {string} state @param {string} text @param {string} [more] */
export function tell(state, text, more = "") {
  if (stopped()) return;
  document.body.dataset.state = state;
  notice.hidden = state === "playing";
  [message.textContent, detail.textContent] = [text, more];
  go.hidden = state !== "loading";
  go.disabled = true;
  go.textContent = words.loading;
}

/** Offer the button. @param {string} label @param {(event: MouseEvent) => void} then */
export function offer(label, then) {
  if (!stopped()) Object.assign(go, { hidden: false, disabled: false, textContent: label, onclick: then }).focus();
}

/** @param {Standing} standing */
export function tellEnding({ ended, code, link: address, file }) {
  if (ended === "declined") tell("declined", words.declined);
  else tell("completed", file ? words.preview : code ? `${words.done}\n\n${words.code}` : words.done, code);
  if (file) Object.assign(link, { hidden: false, href: file, download: "results.txt", textContent: words.download });
  else if (address) Object.assign(link, { hidden: false, href: address, textContent: words.hand_in });
  if (document.fullscreenElement) document.exitFullscreen();
}

/** @param {unknown} error */
export function stop(error) {
  if (!(error instanceof Refusal)) console.error(error);
  const cause = String(error instanceof Error ? error.message : error).trim().split("\n").at(-1);
  tell("stopped", words[error instanceof Refusal ? error.word : "fault"], cause);
  if (document.fullscreenElement) document.exitFullscreen();
}

const waitsForTheNetwork = () => ["loading", "saving"].includes(document.body.dataset.state ?? "");
addEventListener("unreached", () => {
  if (waitsForTheNetwork()) detail.textContent = words.offline;
});
addEventListener("reached", () => {
  if (waitsForTheNetwork()) detail.textContent = "";
});
