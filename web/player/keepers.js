// Who keeps the answers: sociolab's own server, JATOS, or for a preview nobody.

import { isPassing, persist, Refusal, settings } from "./common.js";

/** @typedef {import("./storage.js").Storage} Storage */

const PATIENCE_MS = 60_000;

/** @param {string} text */
async function digest(text) {
  const bytes = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text)));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** @param {Storage} storage @param {Link} link @returns {Keeper} */
function server({ identity }, link) {
  /** @param {string} name @param {object} values */
  async function ask(name, values) {
    const body = JSON.stringify(values);
    const response = await fetch(`api/${name}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${identity.key}` },
      body,
      keepalive: document.hidden && body.length < 20_000, // it may then outlive a closing tab
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (isPassing(response)) throw new Error(response.statusText);
    if (response.ok) return response.json();
    const reply = await response.json().catch(() => ({ error: `error ${response.status}` }));
    throw new Refusal(reply.word ?? "fault", reply.word ? "" : reply.error);
  }
  return {
    counts: true,
    enter: () => persist(() => ask("enter", { ...link, returning: Boolean(identity.seat) })),
    save: async ({ visit }, chunks) => (await ask("save", { visit, chunks })).lines,
    finish: ({ visit }) => persist(() => ask("finish", { visit })),
  };
}

/** One line of the results that `sociolab study import` reads, in ASCII so that no database can alter it.
 * @param {Storage} storage @param {Link} link @param {Seat} seat @param {Chunk[]} chunks */
async function parcel({ identity }, { recruitment_id }, seat, chunks) {
  const text = JSON.stringify({ sociolab: 1, site: settings.site, key: await digest(identity.key), recruitment_id, seat, chunks });
  return `${text.replace(/[^ -~]/g, (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`)}\n`;
}

/** @param {Chunk[]} chunks */
const allOf = (chunks) => Object.fromEntries(chunks.map(({ log, first, lines }) => [log, first + lines.length]));

/** Every participant can read the batch's session, so it holds only levels and digests.
 * @param {Storage} storage @param {Link} link @returns {Keeper} */
function viaJatos(storage, link) {
  const { identity } = storage;
  const name = digest(`${settings.site}/${link.recruitment_id.toLowerCase() || identity.key}`).then((own) => own.slice(0, 16));
  const key = digest(`place/${identity.key}`).then((own) => own.slice(0, 16));
  let heard = Date.now();

  /** JATOS refuses the change if another came first. @param {Omit<Place, "key" | "heard">} place */
  const hold = async ({ factors, number, ended }) => {
    const [ownName, ownKey] = [await name, await key];
    heard = Date.now();
    await jatos.batchSession.set(ownName, { key: ownKey, factors, number, heard, ended });
  };

  /** @param {Player} player */
  async function takePlace(player) {
    const [ownName, ownKey] = [await name, await key];
    const places = jatos.batchSession.getAll();
    if (places[ownName]?.key === ownKey) return places[ownName];
    if (places[ownName]) throw new Refusal("other_browser");
    if (Object.keys(places).length >= settings.maxParticipants) throw new Refusal("full");
    const since = Date.now() - 60_000 * settings.abandonMinutes;
    const counted = Object.values(places).filter((one) => (one.ended ? one.ended === "completed" : one.heard > since));
    const place = JSON.parse(player.assign(JSON.stringify(link.given), JSON.stringify(counted)));
    await hold(place);
    return place;
  }

  /** @param {Ended} ended @returns {Promise<Standing>} */
  async function leave(ended) {
    if (ended === "declined") await jatos.endStudyAjax(false, "no consent");
    else jatos.endStudy(true); // JATOS goes on to the page with the code, or to the link
    return { ended };
  }

  return {
    counts: false,
    async enter(loaded) {
      if (identity.ended) return leave(identity.ended);
      if (identity.seat) return { seat: identity.seat };
      const player = await loaded();
      const { factors, number } = await persist(() => takePlace(player));
      const subject = `${settings.prefix}j${String(jatos.studyResultId).padStart(4, "0")}`;
      return { seat: { subject, visit: settings.firstVisit, factors, number } };
    },
    async save(seat, chunks) {
      await jatos.appendResultData(await parcel(storage, link, seat, chunks));
      if (Date.now() - heard > 20_000 * settings.abandonMinutes) hold(seat).catch(() => {}); // the next save tries again
      return allOf(chunks);
    },
    async finish(seat, ended) {
      await persist(() => hold({ ...seat, ended }));
      await storage.remember({ ended });
      await storage.forgetLines();
      return leave(ended);
    },
  };
}

/** @param {Storage} storage @param {Link} link @returns {Keeper} */
function preview(storage, link) {
  return {
    counts: false,
    async enter(loaded) {
      const subject = `${settings.prefix}p${(await digest(storage.identity.key)).slice(0, 8)}`;
      const assigned = async () => JSON.parse((await loaded()).assign(JSON.stringify(link.given), "[]"));
      return { seat: storage.identity.seat ?? { subject, visit: settings.firstVisit, ...(await assigned()) } };
    },
    save: async (_, chunks) => allOf(chunks),
    async finish(seat, ended) {
      const parcels = [...storage.logs].map(([log, lines]) => parcel(storage, link, seat, [{ log, first: 0, lines }]));
      return { ended, file: URL.createObjectURL(new Blob(await Promise.all(parcels))) };
    },
  };
}

export const KEEPERS = { server, jatos: viaJatos, file: preview };
