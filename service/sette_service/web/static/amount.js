// A button that needs an amount: steps down and up, a field, and the limits in sight.

import { el } from "./dom.js";
import { clamp, figure, readAmount } from "./money.js";

/**
 * @typedef {object} AmountForm
 * @property {string} label
 * @property {bigint} least
 * @property {bigint} most
 * @property {bigint} step
 * @property {string} [typed] The field starts as near to this as it may.
 * @property {string} currency
 * @property {boolean} [primary]
 * @property {(amount: bigint) => void} send Gets only an amount within the limits.
 */

/** @param {AmountForm} form */
export function amountForm({ label, least, most, step, typed = "", currency, primary, send }) {
  const show = (amount) => figure(amount, currency);
  const read = () => readAmount(input.value, currency);
  const limits = `${show(least)} to ${show(most)}`;
  const input = el("input", {
    value: show(clamp(readAmount(typed, currency) ?? least, least, most)),
    inputmode: "decimal",
    autocomplete: "off",
    "aria-label": `${label}: amount, ${limits}`,
    "data-key": `${label}/amount`,
    oninput: check,
    onkeydown(event) {
      const direction = { ArrowUp: 1n, ArrowDown: -1n }[event.key];
      if (!direction) return;
      event.preventDefault();
      nudge(direction);
    },
  });
  const button = el("button", { "data-key": label, class: [primary && "primary"] });

  function check() {
    const fits = read() !== null && read() >= least && read() <= most;
    input.setCustomValidity(fits ? "" : `Choose an amount from ${limits}.`);
    button.textContent = fits ? `${label} ${show(read())}` : label;
  }

  function nudge(direction) {
    input.value = show(clamp((read() ?? least) + direction * step, least, most));
    check();
  }

  function stepper(sign, name, direction) {
    const attributes = { type: "button", "aria-label": name, "data-key": `${label}/${name}` };
    return el("button", { ...attributes, onclick: () => nudge(direction) }, sign);
  }

  function onsubmit(event) {
    event.preventDefault();
    send(read());
  }

  check();
  const field = el("label", input, el("small", limits));
  return el(
    "form.amount",
    { onsubmit },
    least < most && el("div.stepper", stepper("−", "Less", -1n), field, stepper("+", "More", 1n)),
    button,
  );
}
