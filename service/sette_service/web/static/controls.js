// Buttons and amount fields as parts that last from one update to the next.

import { amountForm } from "./amount.js";
import { el } from "./dom.js";

/** @import { Part } from "./keyed.js" */
/** @import { Action, LegalAction } from "./messages.js" */

/** @type {(label: string, onclick: () => void, primary?: boolean) => Part} */
export function buttonPart(label, onclick, primary = false) {
  return {
    key: label,
    make: () => el("button", { class: [primary && "primary"] }, label),
    update: (button) => (button.onclick = onclick),
  };
}

/** @type {WeakMap<Element, Action>} What each field's amount is for, as last listed. */
const actions = new WeakMap();
/**
 * The latest field of each kind, so that a change of language keeps what the player chose.
 * @type {Map<string, {purpose: string, control: import("./amount.js").AmountControl}>}
 */
const latest = new Map();

/**
 * @param {string} key
 * @param {LegalAction} legal
 * @param {Omit<import("./amount.js").AmountForm, "least" | "most" | "send">} form
 * @param {(action: Action) => void} act
 * @returns {Part}
 */
export function amountPart(key, { action, range }, form, act) {
  const [least, most] = [BigInt(range.min ?? 0), BigInt(range.max ?? 0)];
  return {
    key,
    make() {
      /** @param {bigint} amount */
      const send = (amount) => act({ ...actions.get(control), amount: `${amount}` });
      const kind = [action.kind, action.faceDown, action.seat].join();
      const [before, purpose] = [latest.get(kind), location.hash + JSON.stringify(action)];
      const start = (before?.purpose === purpose ? before.control.amount() : null) ?? form.start;
      const control = amountForm({ ...form, start, least, most, send });
      latest.set(kind, { purpose, control });
      return control;
    },
    update(control) {
      actions.set(control, action);
      control.setRange(least, most);
    },
  };
}
