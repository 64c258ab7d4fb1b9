// A visit from the link to the completion code. The study itself is played by player.py.

import { fullScreen, Refusal, settings } from "./common.js";
import { KEEPERS } from "./keepers.js";
import { stop, tell, tellEnding, welcome } from "./notice.js";
import { Outbox } from "./outbox.js";
import { loadPlayer } from "./python.js";
import { fetchOnce } from "./screen.js";
import { invite, play, sizeFault, watch, whenPresent } from "./stage.js";
import { Storage } from "./storage.js";

const { words } = settings;
const SETTLE_MS = 12; // storing a line would hold up the frame that it came with

function checkBrowser() {
  if (!isSecureContext) throw new Refusal("fault", "the study must be served over HTTPS");
  const needed = [window.WebAssembly, window.OffscreenCanvas, window.DecompressionStream, Intl.Segmenter, navigator.locks];
  if (sizeFault() === "small_screen") throw new Refusal("small_screen");
  if (!needed.every(Boolean) || (fullScreen && !document.fullscreenEnabled)) throw new Refusal("old_browser");
}

/** @returns {Promise<Link>} */
async function readLink() {
  if (settings.keeper === "jatos") await new Promise((loaded) => jatos.onLoad(() => loaded(null)));
  const query = new URLSearchParams(settings.keeper === "jatos" ? jatos.urlQueryParameters : location.search);
  const id = settings.idParameters.map((name) => query.get(name)?.trim()).find(Boolean) ?? "";
  if ((id || settings.idRequired) && !new RegExp(settings.idPattern).test(id)) throw new Refusal("bad_link");
  const given = Object.entries(settings.given).map(([name, levels]) => {
    const level = levels.find((own) => own.toLowerCase() === query.get(name)?.toLowerCase());
    if (!level) throw new Refusal("bad_link", name);
    return [name, level];
  });
  return { recruitment_id: id, given: Object.fromEntries(given) };
}

/** Wait until no other tab has this record, and then hold it for as long as this one lives. @param {string} name */
function beTheOnlyTab(name) {
  const telling = setTimeout(() => tell("waiting", words.other_tab), 700);
  return new Promise((resolve, reject) => {
    const hold = () => {
      clearTimeout(telling);
      tell("loading", welcome);
      resolve(null);
      return new Promise(() => {});
    };
    navigator.locks.request(name, hold).catch(() => reject(new Refusal("no_storage")));
  });
}

/** @param {Player} player @param {Keeper} keeper @param {Storage} storage @param {Seat} seat @param {Outbox} outbox */
async function visit(player, keeper, storage, seat, outbox) {
  for (const file of JSON.parse(player.begin(JSON.stringify(seat), JSON.stringify(Object.fromEntries(storage.logs))))) {
    fetchOnce(file).catch(stop); // now, so that a lost connection holds up no later step
  }
  const commit = () => storage.commit().then(() => (document.hidden ? outbox.sendNow() : outbox.send())).catch(stop);
  addEventListener("pagehide", commit);
  /** @param {string} log @param {string[]} lines */
  function keep(log, lines) {
    storage.add(log, lines);
    if (document.hidden) commit(); // its timers may never run
    else setTimeout(commit, SETTLE_MS);
  }
  watch(true);
  /** @type {Stage} */
  let stage = JSON.parse(player.next_stage());
  while (!stage.ended) {
    await play(player, stage, keep);
    stage = JSON.parse(player.next_stage());
  }
  await whenPresent();
  watch(false);
  tell("saving", words.saving);
  await storage.commit();
  await outbox.makeSure();
  return keeper.finish(seat, stage.ended);
}

async function main() {
  checkBrowser();
  const link = await readLink();
  const name = `sociolab/${settings.site}/${link.recruitment_id.toLowerCase()}`;
  await beTheOnlyTab(name);
  const storage = await Storage.open(name).catch(() => Promise.reject(new Refusal("no_storage")));
  const keeper = KEEPERS[settings.keeper](storage, link);
  /** @type {Promise<Player> | undefined} */
  let loading;
  const loaded = () => (loading ??= loadPlayer());

  // Nobody is enrolled by merely opening the link.
  const returning = Boolean(storage.identity.seat);
  if (!returning) {
    await invite("welcome", welcome, words.start, loaded());
    tell("loading", "");
  }
  let standing = await keeper.enter(loaded);
  const { seat } = standing;
  if (seat) {
    if (returning && storage.identity.seat?.visit !== seat.visit) await storage.forgetLines();
    await storage.remember({ seat });
    const outbox = new Outbox(keeper, seat, storage.logs);
    outbox.send().catch(stop);
    if (returning) await invite("welcome", welcome, words.go_on, loaded());
    standing = await visit(await loaded(), keeper, storage, seat, outbox);
  }
  if (!standing.file) await storage.forgetLines();
  tellEnding(standing);
}

main().catch(stop);
