// Sending stored lines until the keeper has them. Nothing on the screen ever waits for this.

import { persist, sleep } from "./common.js";

const MOST_CHARACTERS = 300_000;
const GAP_MS = 1000;

export class Outbox {
  /** How many lines of each log the keeper is known to have. @type {Map<string, number>} */
  #confirmed = new Map();
  /** @type {Promise<void> | null} */
  #sending = null;
  #hurry = () => {};

  /** @param {Keeper} keeper @param {Seat} seat @param {Map<string, string[]>} logs */
  constructor(keeper, seat, logs) {
    this.keeper = keeper;
    this.seat = seat;
    this.logs = logs;
  }

  send() {
    this.#sending ??= this.#sendAll();
    return this.#sending;
  }

  sendNow() {
    this.#hurry();
    return this.send();
  }

  /** Ask afresh what the keeper has, in case it has been put back from a backup. */
  async makeSure() {
    await this.sendNow();
    if (this.keeper.counts) this.#confirmed.clear();
    await this.sendNow();
  }

  async #sendAll() {
    await null;
    while (this.#waiting().length) {
      const counts = await persist(() => this.keeper.save(this.seat, this.#waiting()));
      for (const [log, count] of Object.entries(counts)) this.#confirmed.set(log, count);
      await new Promise((go) => {
        this.#hurry = () => go(null);
        sleep(document.hidden || document.body.dataset.state === "saving" ? 100 : GAP_MS).then(go);
      });
    }
    this.#sending = null;
  }

  /** @returns {Chunk[]} */
  #waiting() {
    const chunks = [];
    let room = MOST_CHARACTERS;
    for (const [log, all] of this.logs) {
      const confirmed = this.#confirmed.get(log);
      if (confirmed === undefined && this.keeper.counts) {
        chunks.push({ log, first: 0, lines: [] }); // its answer says where to go on
        continue;
      }
      const first = confirmed ?? 0;
      let end = first;
      while (end < all.length && room > 0) room -= all[end++].length;
      if (end > first) chunks.push({ log, first, lines: all.slice(first, end) });
    }
    return chunks;
  }
}
