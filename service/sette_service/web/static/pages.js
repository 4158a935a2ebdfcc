// A list that the service gives a page at a time.

import { el } from "./dom.js";
import { explain } from "./notices.js";
import { service } from "./service.js";
import { common } from "./words/common.js";
import { words } from "./words/history.js";

/**
 * Appends `rowsOf(page)` to `list`. Gives the footer, with its button for the next page.
 * @param {HTMLElement} list
 * @param {any} method The name of a call that takes a `pageToken`.
 * @param {object} request
 * @param {(page: any) => Node[]} rowsOf
 * @param {string} whenEmpty
 * @param {(error: unknown) => string} [spell]
 * @returns {HTMLElement}
 */
export function paged(list, method, request, rowsOf, whenEmpty, spell = explain) {
  let pageToken = "";
  const state = el("p.faint", { role: "status" }, common.loading());
  const more = el("button", { hidden: true, onclick: load });

  async function load() {
    more.disabled = true;
    try {
      const page = await service.call(method, { ...request, pageToken });
      list.append(...rowsOf(page));
      pageToken = page.nextPageToken;
      [more.hidden, more.textContent] = [!pageToken, words.more()];
      state.textContent = list.childElementCount || pageToken ? "" : whenEmpty;
    } catch (error) {
      [more.hidden, more.textContent] = [false, words.again()];
      state.textContent = spell(error);
    }
    more.disabled = false;
  }

  load();
  return el("div", state, more);
}
