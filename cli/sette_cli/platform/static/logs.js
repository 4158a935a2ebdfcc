// The panel's two lists: calls to the wallet, and messages from the frame.

import { find, HOME, make, money } from "./basics.js";
import { WAYS } from "./faults.js";

/**
 * The status is empty if the books never saw the call.
 * @typedef {object} Call
 * @property {number} time_ms
 * @property {string} call
 * @property {string} status
 * @property {string | null} fault
 * @property {Record<string, any>} fields
 */

const KEPT_LINES = 200;
const WIRE_UNITS_PER_CENT = 1000;

/** @param {Call[]} calls Oldest first. */
export function showCalls(calls) {
  for (const call of calls) prepend("#calls", callLine(call));
}

/** @param {import("./frame.js").GameMessage} message */
export function showMessage({ type, balance, currency = "" }) {
  const amount = typeof balance === "number" ? money(balance, currency) : "";
  const parts = [clock(Date.now()), make("strong", {}, type), " ", make("span", {}, amount)];
  prepend("#messages", make("li", { className: "line" }, ...parts));
}

/**
 * @param {Call} call
 * @returns {HTMLElement}
 */
function callLine({ time_ms, call, status, fault, fields }) {
  const { amount, currency, round, supplier_user: user = "" } = fields;
  const sum = typeof amount === "number" ? money(amount / WIRE_UNITS_PER_CENT, currency) : "";
  const outcome = status.replace(/^RS_(ERROR_)?/, "") || "NOT HEARD";
  const summary = make(
    "summary",
    { className: "line" },
    clock(time_ms),
    make("strong", {}, call),
    " ",
    make("span", {}, sum),
    " ",
    make("b", { className: status === "RS_OK" ? "good" : "bad" }, outcome),
  );
  const notes = make("p", {}, String(user));
  if (fault) notes.append(" ", make("em", {}, WAYS[fault]));
  if (round && call !== "rollback" && status === "RS_OK") {
    const href = `${HOME}round/${encodeURIComponent(round)}?${new URLSearchParams({ user })}`;
    notes.append(" ", make("a", { href, target: "_blank" }, "Rounds"));
  }
  const body = make("pre", {}, JSON.stringify(fields, null, 1));
  return make("li", { className: call }, make("details", {}, summary, body), notes);
}

/**
 * @param {number} time_ms
 * @returns {HTMLElement}
 */
function clock(time_ms) {
  return make("time", {}, `${new Date(time_ms).toLocaleTimeString("en-GB")} `);
}

/**
 * @param {string} selector
 * @param {HTMLElement} line
 */
function prepend(selector, line) {
  const list = find(selector);
  list.prepend(line);
  list.children[KEPT_LINES]?.remove();
}
