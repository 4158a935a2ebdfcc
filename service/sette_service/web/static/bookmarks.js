// Where this browser left off at each of a player's last few tables. Without storage, nowhere.

import { claims } from "./session.js";

/** @import { Bookmark } from "./chronicle.js" */

const KEPT_TABLES = 8;

export class Bookmarks {
  // Fixed now, since another player may have signed in by the time of a write.
  #key = `sette/1/tables/${JSON.stringify([claims().sub, claims().brand ?? ""])}`;

  /** @type {(tableId: string) => Bookmark | undefined} */
  get(tableId) {
    return this.#all().find(([id]) => id === tableId)?.[1];
  }

  /** @type {(tableId: string, bookmark: Bookmark) => void} */
  set(tableId, bookmark) {
    const all = [[tableId, bookmark], ...this.#all().filter(([id]) => id !== tableId)];
    try {
      localStorage.setItem(this.#key, JSON.stringify(all.slice(0, KEPT_TABLES)));
    } catch {
      // Storage is switched off, or full.
    }
  }

  /** @returns {[string, Bookmark][]} */
  #all() {
    try {
      return JSON.parse(localStorage.getItem(this.#key)) ?? [];
    } catch {
      return [];
    }
  }
}
