// Whatever changes the books. Each order asks for a reason, and takes effect at most once.

import { dialog, el } from "../dom.js";
import { announce } from "../notices.js";
import { service } from "../service.js";
import { Mistake, nodesOf, text, valuesOf } from "./fields.js";
import { reload, told } from "./parts.js";
import { mayOperate, staff } from "./staff.js";

/**
 * @typedef {object} Order
 * @property {string} title Also the words of the button that gives it.
 * @property {string} about What it will do.
 * @property {Record<string, import("./fields.js").Field>} [fields]
 * @property {keyof import("../messages.js").Calls} method
 * @property {(values: Record<string, any>, reason: string) => object} request
 * @property {(answer: any) => unknown} [done] By default, the page is shown afresh.
 * @property {string} [pays] Names the wallet or bank, if a second such order would pay again.
 */

const ON_REASONS = "It is kept for ever, and players may see it. Leave personal data out.";
const IN_DOUBT = "It may have been done.";

/** @type {Map<string, () => void>} Each shows the form of a payment that is under way or in doubt. */
const unconfirmed = new Map();

/**
 * Nothing, for an auditor. The order is made when the button is pressed, so that a dialog stays
 * about what was on the page then.
 * @type {(label: string, make: () => Order, about?: string) => HTMLElement | null}
 */
export function orderButton(label, make, about = "") {
  const name = `${label} ${about}`.trim();
  const attributes = { onclick: () => ask(make()), "data-key": name, "aria-label": name };
  return mayOperate() ? el("button", attributes, label) : null;
}

/** @param {Order} order */
function ask({ title, about, fields = {}, method, request, done = reload, pays }) {
  const key = pays && `${staff().playerId} ${pays}`;
  if (unconfirmed.has(key)) return unconfirmed.get(key)();
  const reason = text("Reason", { required: true, maxlength: 500 }, ON_REASONS);
  const inputs = el("fieldset", nodesOf({ ...fields, reason }));
  const [failure, button] = [el("p.failed", { role: "alert" }), el("button.primary", title)];
  /** @type {object | undefined} One whose outcome is unknown, which must be sent again as it was. */
  let unsettled;
  /** @type {HTMLDialogElement} */
  let box;
  let address = "";

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    try {
      if (!reason.read()) throw new Mistake("Give a reason.");
      const sending = unsettled ?? request(valuesOf(fields), reason.read());
      [button.disabled, inputs.disabled, failure.textContent] = [true, true, ""];
      if (key) unconfirmed.set(key, show);
      await succeed(await service.call(method, sending));
    } catch (error) {
      const saysNothing = error.mayPass || error.code === "unauthenticated";
      unsettled = error.outcomeUnknown || (unsettled && saysNothing) ? error.request : undefined;
      if (!unsettled) unconfirmed.delete(key);
      fail(error instanceof Mistake ? error.message : told(error));
    }
  }

  /** @param {any} answer */
  async function succeed(answer) {
    unconfirmed.delete(key);
    box.close();
    // A late answer must not disturb another page, where a report may be running.
    if (location.hash === address) await done(answer);
    const warnings = (answer.warnings ?? []).map((words) => el("p", words));
    if (warnings.length) dialog("Done, with a warning", warnings);
    else announce(`Done: ${title}.`);
  }

  /** @param {string} words */
  function fail(words) {
    const again = `${IN_DOUBT} Press the button again to find out; it is done only once.`;
    failure.textContent = unsettled ? `${words} ${again}` : words;
    [button.disabled, inputs.disabled] = [false, Boolean(unsettled)];
    if (!box.open) dialog(`Not confirmed: ${title}`, el("p", words, unsettled && ` ${IN_DOUBT}`));
  }

  function show() {
    [box, address] = [dialog(title, el("p", about), form), location.hash];
  }

  const signed = el("p.faint", "It is recorded under ", el("bdi", staff().subject), ".");
  const form = el("form.order", { onsubmit }, inputs, signed, failure, button);
  show();
  inputs.querySelector("input, select").focus();
}
