// What the console's pages are made of.

import { el, grid, refill } from "../dom.js";
import { SetteError } from "../lib/index.js";
import { paged } from "../pages.js";
import { every } from "../times.js";

/** @import { Person } from "../messages.js" */

/** @type {(place: Record<string, string>, ...children: unknown[]) => HTMLAnchorElement} */
export function link(place, ...children) {
  return el("a", { href: `#${new URLSearchParams(place)}` }, el("bdi", ...children));
}

/** @type {(id: string, people?: Person[]) => HTMLElement} Anyone can choose any name. */
export function person(id, people = []) {
  if (id === "house") return el("span", "The house");
  const { name, subject } = people.find((each) => each.id === id) ?? {};
  if (!name) return link({ player: id }, subject || id);
  return el("span", link({ player: id }, name), el("small", el("bdi", subject || id)));
}

/** @type {(title: string, about?: unknown, ...buttons: unknown[]) => HTMLElement} */
export function heading(title, about, ...buttons) {
  const words = el("div", el("h1", el("bdi", title)), about && el("p.faint", about));
  return el("div.heading", words, el("div.orders", buttons));
}

/** @type {(title: string, ...children: unknown[]) => HTMLElement} */
export function panel(title, ...children) {
  return el("section.panel", { "aria-label": title }, el("h2", title), ...children);
}

/** @type {(...cells: unknown[]) => HTMLElement} */
export function row(...cells) {
  return el(
    "tr",
    cells.map((cell) => el("td", typeof cell === "number" ? cell.toLocaleString("en") : cell)),
  );
}

/**
 * A heading that begins with "#" is that of a column of figures.
 * @param {string[]} headings
 * @param {HTMLElement | HTMLElement[]} rows Or the body that will hold them.
 */
export function listing(headings, rows) {
  const titles = headings.map((text) => text.replace(/^#/, ""));
  const table = grid(titles, Array.isArray(rows) ? el("tbody", rows) : rows);
  function align() {
    for (const cell of table.querySelectorAll("th, td")) {
      cell.classList.toggle("figure", headings[/** @type {any} */ (cell).cellIndex][0] === "#");
    }
  }
  // Rows may come later, a page at a time.
  new MutationObserver(align).observe(table, { childList: true, subtree: true });
  align();
  return el("div.listing", { tabindex: 0 }, table);
}

/**
 * @param {string[]} headings
 * @param {string} method
 * @param {object} request
 * @param {(page: any) => Node[]} rowsOf
 * @param {string} whenEmpty
 */
export function pagedListing(headings, method, request, rowsOf, whenEmpty) {
  const body = el("tbody");
  return [listing(headings, body), paged(body, method, request, rowsOf, whenEmpty, told)];
}

/** @type {(pairs: [string, unknown][]) => HTMLElement} A pair with no value is left out. */
export function facts(pairs) {
  return el(
    "dl",
    pairs.map(([name, value]) => value && [el("dt", name), el("dd", value)]),
  );
}

/** @param {unknown} error Staff are given the service's own words. */
export function told(error) {
  if (!(error instanceof SetteError)) {
    reportError(error);
    return "This page has met a fault of its own. Reload it.";
  }
  const words = error.message.replace(/^./, (first) => first.toUpperCase()).replace(/\.$/, "");
  return `${words}${error.reason && ` (${error.reason})`}.`;
}

/** @param {unknown} error */
export function trouble(error) {
  return el("p.failed", { role: "alert" }, told(error));
}

/**
 * Fills a node now, and again while the page is in view.
 * @param {() => Promise<unknown>} make
 * @param {number} everyMs
 * @param {AbortSignal} signal
 * @returns {{node: HTMLElement, renew: () => Promise<void>}}
 */
export function live(make, everyMs, signal) {
  const node = el("div", el("p.faint", "Loading…"));
  let [asked, shown] = [0, 0];
  async function renew() {
    const number = ++asked;
    const made = await make().catch((error) => signal.aborted || trouble(error));
    if (number < shown || signal.aborted) return;
    shown = number;
    refill(node, made);
  }
  every(everyMs, signal, () => document.hidden || shown < asked || renew());
  renew();
  return { node, renew };
}

/** Shows the present page afresh. */
export function reload() {
  dispatchEvent(new Event("hashchange"));
}
