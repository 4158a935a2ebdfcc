// A button that needs an amount: steps down and up, a field, and the limits in sight. Only the
// player ever changes what the field holds.

import { el, refill } from "./dom.js";
import { clamp, decimals, figure, interpret, money } from "./money.js";
import { amounts as words } from "./words/amounts.js";

/**
 * @typedef {object} AmountForm
 * @property {string} label The button's words while there is no amount.
 * @property {(amount: string) => string} [labelWith] Its words with one. By default it follows `label`.
 * @property {string} [key] For `data-key`. By default, the label.
 * @property {bigint} least
 * @property {bigint} most
 * @property {bigint} step
 * @property {bigint} [start] The field starts as near to this as it may.
 * @property {string} currency
 * @property {boolean} [primary]
 * @property {boolean} [isOpen] It starts empty, and its limits are too wide to be worth showing.
 * @property {(amount: bigint) => void} send Gets only an amount within the limits.
 */

/**
 * Keep the element in the page while its decision lasts, and call `setRange` when the limits move.
 * `amount` gives what the button would send, or null.
 * @typedef {HTMLFormElement & {
 *   setRange: (least: bigint, most: bigint) => void,
 *   amount: () => bigint | null,
 * }} AmountControl
 */

/** @type {(form: AmountForm) => AmountControl} */
export function amountForm({ label, key = label, least, most, step, currency, ...form }) {
  const { labelWith = (amount) => `${label} ${amount}`, primary, isOpen, send } = form;
  /** @param {bigint} amount */
  const show = (amount) => figure(amount, currency);
  /** @type {bigint | null} What the field means, if the control wrote it or has asked. */
  let settled = null;
  let isComplaining = false;
  const input = el("input", {
    inputmode: "decimal",
    autocomplete: "off",
    maxlength: 40,
    "data-key": `${key}/amount`,
    oninput() {
      [settled, isComplaining] = [null, false];
      check();
    },
    /** @param {KeyboardEvent} event */
    onkeydown(event) {
      const direction = { ArrowUp: 1n, ArrowDown: -1n }[event.key];
      if (!direction) return;
      event.preventDefault();
      nudge(direction);
    },
  });
  const [limits, fault] = [el("small"), el("p.fault", { role: "alert" })];
  const button = el("button", { "data-key": key, class: [primary && "primary"] });
  const field = el(
    "div.stepper",
    { hidden: true },
    stepper("−", words.less(), -1n),
    el("label", input, limits),
    stepper("+", words.more(), 1n),
  );

  /** @param {bigint} amount */
  const fits = (amount) => amount >= least && amount <= most;

  /** @returns {import("./money.js").Reading} */
  function read() {
    if (settled !== null) return { amounts: [settled] };
    const reading = interpret(input.value, currency);
    const [first, second] = reading.amounts;
    // Otherwise every amount with three decimals would bring a question.
    const isPlain = reading.isLocal && fits(first) && !fits(second);
    return isPlain ? { amounts: [first] } : reading;
  }

  function amount() {
    const { amounts } = read();
    return amounts.length === 1 && fits(amounts[0]) ? amounts[0] : null;
  }

  function check() {
    const [chosen, range] = [amount(), { least: show(least), most: show(most) }];
    limits.textContent = isOpen ? currency : words.range(range);
    input.setAttribute("aria-label", (isOpen ? words.openField : words.field)({ label, ...range }));
    input.setAttribute("aria-invalid", String(chosen === null));
    button.textContent = chosen === null ? label : labelWith(show(chosen));
    if (least < most || chosen === null) field.hidden = false;
    refill(fault, chosen === null && isComplaining && complaint());
  }

  function complaint() {
    const { amounts, isTooFine } = read();
    if (amounts.length > 1) return [words.which(), amounts.map(choice)];
    if (amounts.length) return words.outOfRange({ least: show(least), most: show(most) });
    const places = decimals(currency);
    if (places) return words.format({ example: show(125n * 10n ** BigInt(places + 1)), places });
    if (!isTooFine) return words.formatWhole({ example: show(1250n) });
    return currency === "CHIPS" ? words.wholeChips() : words.wholeUnits({ currency });
  }

  /** @type {(meant: bigint, index: number) => HTMLElement} */
  function choice(meant, index) {
    const onclick = () => {
      put(meant);
      button.focus();
    };
    const said = (index ? words.thousands : words.decimals)({ amount: money(meant, currency) });
    return el("button", { type: "button", "data-key": `${key}/${index}`, onclick }, said);
  }

  /** @param {bigint} value */
  function put(value) {
    [settled, input.value] = [value, show(value)];
    check();
  }

  /** @param {bigint} direction */
  function nudge(direction) {
    put(clamp((read().amounts[0] ?? least) + direction * step, least, most));
  }

  /** @type {(sign: string, name: string, direction: bigint) => HTMLElement} */
  function stepper(sign, name, direction) {
    const attributes = { type: "button", "aria-label": name, "data-key": `${key}/${sign}` };
    return el("button", { ...attributes, onclick: () => nudge(direction) }, sign);
  }

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    isComplaining = true;
    check();
    if (amount() !== null) send(amount());
  }

  /** @type {AmountControl["setRange"]} */
  function setRange(newLeast, newMost) {
    if (newLeast === least && newMost === most) return;
    const fitted = amount() !== null;
    [least, most] = [newLeast, newMost];
    isComplaining ||= fitted;
    check();
  }

  if (isOpen) check();
  else put(clamp(form.start ?? least, least, most));
  return Object.assign(el("form.amount", { onsubmit }, field, button, fault), { setRange, amount });
}
