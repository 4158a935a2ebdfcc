// A list that the service gives a page at a time.

import { el } from "./dom.js";
import { explain } from "./notices.js";
import { service } from "./service.js";

/** Appends `rowsOf(page)` to `list`. Gives the footer, with its button for the next page. */
export function paged(list, method, request, rowsOf, whenEmpty) {
  let pageToken = "";
  const state = el("p.faint", { role: "status" }, "Loading…");
  const more = el("button", { hidden: true, onclick: load }, "Show more");

  async function load() {
    more.disabled = true;
    try {
      const page = await service.call(method, { ...request, pageToken });
      list.append(...rowsOf(page));
      pageToken = page.nextPageToken;
      more.hidden = !pageToken;
      state.textContent = list.childElementCount || pageToken ? "" : whenEmpty;
    } catch (error) {
      state.textContent = explain(error);
    }
    more.disabled = false;
  }

  load();
  return el("div", state, more);
}

export function when(timeMs) {
  return new Date(Number(timeMs)).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
}
