// What every part of the page uses.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Settings} */
export const settings = JSON.parse(byId("settings").textContent ?? "");

/** A phone or a tablet. */
export const handheld = matchMedia("(pointer: coarse)").matches;
/** An iPhone has no full screen, in any browser. */
export const fullScreen = settings.fullScreen && (document.fullscreenEnabled || !handheld);

/** Trying again will not help. `word` names the text that the participant is shown. */
export class Refusal extends Error {
  /** @param {string} word @param {string} [detail] */
  constructor(word, detail = "") {
    super(detail);
    this.word = word;
  }
}

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

/**
 * Try until it works or is refused. The waits vary, so that a crowd does not come back all at once.
 * @template T
 * @param {() => PromiseLike<T>} attempt
 * @returns {Promise<T>}
 */
export async function persist(attempt) {
  for (let wait = 250; ; wait = Math.min(2 * wait, 4000)) {
    try {
      const result = await attempt();
      dispatchEvent(new Event("reached"));
      return result;
    } catch (error) {
      if (error instanceof Refusal) throw error;
      dispatchEvent(new Event("unreached"));
      await sleep(wait * (0.5 + Math.random()));
    }
  }
}

/** @param {Response} response */
export const isPassing = ({ status }) => status >= 500 || status === 408 || status === 429;

/** @param {string} file */
export const download = (file) => persist(async () => {
  const response = await fetch(file);
  if (response.ok) return response.arrayBuffer();
  throw isPassing(response) ? new Error(file) : new Refusal("fault", `${file}: error ${response.status}`);
});
