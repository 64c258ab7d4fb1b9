// The browser's own copy of a participant's logs. A line is sent only once it is here, so the server
// never knows more than a reloaded page does.

import { Refusal } from "./common.js";

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
const result = (request) => new Promise((resolve, reject) => {
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(new Refusal("no_storage", String(request.error)));
});

export class Storage {
  /** @type {Map<string, string[]>} */
  logs = new Map();
  /** Fulfilled once all that was committed is on the disk. */
  settled = Promise.resolve();
  /** @type {{log: string, lines: string[]}[]} */
  #unwritten = [];

  /** @param {IDBDatabase} database @param {Identity} identity */
  constructor(database, identity) {
    this.database = database;
    this.identity = identity;
  }

  /** @param {string} name */
  static async open(name) {
    const opening = indexedDB.open(name);
    opening.onupgradeneeded = () => {
      opening.result.createObjectStore("identity");
      opening.result.createObjectStore("lines", { autoIncrement: true });
    };
    const database = await result(opening);
    const identity = await result(database.transaction("identity").objectStore("identity").get(0));
    const storage = new Storage(database, identity ?? { key: crypto.randomUUID().replaceAll("-", "") });
    for (const { log, lines } of await result(database.transaction("lines").objectStore("lines").getAll())) {
      storage.#hold(log, lines);
    }
    await storage.remember({});
    return storage;
  }

  /** @param {Partial<Identity>} changes */
  remember(changes) {
    Object.assign(this.identity, changes);
    return this.#write("identity", (store) => store.put(this.identity, 0), () => {});
  }

  /** @param {string} log @param {string[]} lines */
  add(log, lines) {
    this.#unwritten.push({ log, lines });
  }

  commit() {
    const records = this.#unwritten.splice(0);
    if (!records.length) return this.settled;
    return this.#write("lines", (store) => records.map((one) => store.add(one)), () => {
      for (const { log, lines } of records) this.#hold(log, lines);
    });
  }

  forgetLines() {
    return this.#write("lines", (store) => store.clear(), () => this.logs.clear());
  }

  /** @param {string} log @param {string[]} lines */
  #hold(log, lines) {
    if (!this.logs.has(log)) this.logs.set(log, []);
    this.logs.get(log)?.push(...lines);
  }

  /** @param {string} name @param {(store: IDBObjectStore) => void} change @param {() => void} then */
  #write(name, change, then) {
    const transaction = this.database.transaction(name, "readwrite", { durability: "strict" });
    change(transaction.objectStore(name));
    transaction.commit(); // now, since the tab may be closing
    const written = new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => reject(new Refusal("no_storage", String(transaction.error)));
    });
    this.settled = Promise.all([this.settled, written]).then(then);
    return this.settled;
  }
}
