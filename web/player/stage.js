// Giving the player each frame, and pausing while the participant is away.

import { byId, fullScreen, handheld, settings } from "./common.js";
import { beginPhase, beginStage, heard, offerButtons } from "./input.js";
import { offer, stop, stopped, tell } from "./notice.js";
import * as screen from "./screen.js";
import { playSound, silence } from "./sound.js";

const { words } = settings;
const now = () => performance.now() / 1000;
/** @type {((frame: number) => void) | null} */
let step = null;
/** @type {string | null} */
let away = null;
let watching = false;
let whenBack = () => {};

/** The name of the text that says why the screen will not do, if it will not. */
export function sizeFault() {
  const [across, down] = settings.smallestWindow;
  const sides = [window.screen.width, window.screen.height];
  if (handheld) {
    sides.sort((a, b) => b - a); // iOS never swaps them
    if (sides[0] < across || sides[1] < down) return "small_screen";
    if (innerHeight > innerWidth && sides[1] < across) return "turn";
  }
  const [width, height] = fullScreen ? sides : [innerWidth, innerHeight];
  return width < across || height < down ? "small_window" : null;
}

/** Wait for a click on the button, which is also what a browser needs to go to full screen.
 * @param {string} state @param {string} text @param {string} label @param {Promise<unknown>} [loading] */
export function invite(state, text, label, loading) {
  return new Promise((resolve, reject) => {
    function ask() {
      const fault = sizeFault();
      if (fault) return tell("too small", words[fault]);
      tell(loading ? "loading" : state, text);
      if (!loading) offer(label, accept);
    }
    /** @param {MouseEvent} event */
    async function accept(event) {
      if (handheld || (event instanceof PointerEvent && ["touch", "pen"].includes(event.pointerType))) offerButtons(true);
      try {
        if (fullScreen && !document.fullscreenElement) await document.documentElement.requestFullscreen();
      } catch {
        tell(state, text, words.old_browser);
        return offer(label, accept);
      }
      navigator.wakeLock?.request().catch(() => {}); // or a phone would sleep while someone only watches
      removeEventListener("resize", ask);
      resolve(null);
    }
    addEventListener("resize", ask);
    ask();
    loading?.then(() => {
      loading = undefined;
      ask();
    }, reject);
  });
}

/** @param {string} reason */
async function pause(reason) {
  if (!watching) return;
  heard.push(["away", now(), reason]);
  step?.(now()); // a hidden tab gets no more frames
  if (away) return;
  away = reason;
  await invite("paused", words.paused, words.go_on);
  away = null;
  heard.push(["back", now(), ""]);
  tell("playing", "");
  whenBack();
}

/** @param {boolean} on */
export function watch(on) {
  watching = on;
  if (document.hidden) pause("hidden");
  else if (fullScreen && !document.fullscreenElement) pause("left_full_screen");
}

document.addEventListener("visibilitychange", () => document.hidden && pause("hidden"));
document.addEventListener("fullscreenchange", () => !document.fullscreenElement && pause("left_full_screen"));
addEventListener("blur", () => pause("lost_focus"));
new ResizeObserver(() => {
  const size = screen.fit();
  if (size) heard.push(["resized", now(), "", ...size]);
  if (sizeFault()) pause("too_small");
}).observe(byId("screen"));

/** The times of recent frames. @type {number[]} */
const frames = [];
/** @param {number} time */
function everyFrame(time) {
  requestAnimationFrame(everyFrame);
  if (frames.push(time) > 240) frames.shift();
  step?.(time / 1000);
}
requestAnimationFrame(everyFrame);

/** From the frames that came on time. A median alone would be as coarse as the browser's clock. */
function refreshRate() {
  const gaps = frames.slice(1).map((time, at) => time - frames[at]).sort((a, b) => a - b);
  const usual = gaps[Math.floor(gaps.length / 4)];
  const regular = gaps.filter((gap) => Math.abs(gap - usual) < 0.4 * usual);
  return Math.round((1e5 * regular.length) / regular.reduce((sum, gap) => sum + gap)) / 100;
}

export async function whenPresent() {
  while (away) {
    await new Promise((resolve) => {
      whenBack = () => resolve(null);
    });
  }
}

/** @param {Player} player @param {Stage} stage @param {(log: string, lines: string[]) => void} keep */
export async function play(player, stage, keep) {
  await screen.prepare(stage);
  while (frames.length < 40) await new Promise(requestAnimationFrame);
  await whenPresent();
  beginStage(stage);
  screen.fit();
  tell("playing", "");
  const about = { refresh_rate: refreshRate(), size: screen.size(), handheld, browser: navigator.userAgent.slice(0, 500) };
  player.launch(now(), JSON.stringify(about));
  await new Promise((resolve) => {
    /** @param {string} text */
    function obey(text) {
      /** @type {Orders} */
      const orders = JSON.parse(text || "{}");
      if (orders.log && orders.lines) keep(orders.log, orders.lines);
      if (orders.sprites) screen.define(orders.sprites);
      if (orders.screen) screen.show(orders.screen);
      if (orders.silence) silence();
      if (orders.sound) heard.push(playSound(...orders.sound));
      if (orders.phase) beginPhase(orders.phase);
      if (orders.over) {
        step = null;
        byId("screen").dataset.accepts = "";
        resolve(null);
      }
    }
    step = (frame) => {
      if (stopped()) return;
      try {
        obey(player.frame(frame, now(), heard.length ? JSON.stringify(heard.splice(0)) : ""));
      } catch (error) {
        stop(error);
        obey(player.take_orders()); // the log's last line says what went wrong
      }
    };
  });
}
