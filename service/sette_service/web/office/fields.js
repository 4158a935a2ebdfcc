// The fields of the console's forms. Each reads its own value, and names what is wrong with it.

import { el, picker } from "../dom.js";
import { decimals, figure, interpret, money } from "../money.js";

/** @typedef {{node: HTMLElement, read: () => any, input: HTMLInputElement}} Field */

export class Mistake extends Error {}

/** @type {(label: string, attributes?: object, hint?: string) => Field} Undefined when empty. */
export function text(label, attributes = {}, hint = "") {
  const input = el("input", { autocomplete: "off", "aria-label": label, ...attributes });
  const read = () => input.value.trim() || undefined;
  return { node: el("label", label, input, el("small", hint)), input, read };
}

/** @type {(label: string, names: Record<string, string>, value?: string) => Field} */
export function choice(label, names, value) {
  const node = picker(label, Object.keys(names), (key) => names[key]);
  const input = /** @type {any} */ (node.control);
  if (Object.hasOwn(names, value)) input.value = value;
  return { node, input, read: () => input.value || undefined };
}

/** @type {(label: string) => Field} */
export function tick(label) {
  const input = el("input", { type: "checkbox" });
  return { node: el("label.tick", input, label), input, read: () => input.checked || undefined };
}

/** @type {(value?: string) => Field} */
export function currencyField(value = "") {
  const field = text("Currency", { value, required: true, maxlength: 8, size: 8 });
  return { ...field, read: () => field.read()?.toUpperCase() ?? "" };
}

/**
 * Typed in major units, and read in minor ones. What it is taken to mean is shown under it.
 * @param {string} label
 * @param {string | Field} unit The currency, or the field that names it.
 * @param {{value?: string, required?: boolean}} [options]
 * @returns {Field}
 */
export function amount(label, unit, { value, required } = {}) {
  const currency = typeof unit === "string" ? () => unit : unit.read;
  const typed = value === undefined ? "" : figure(value, currency());
  const field = text(label, { value: typed, required, inputmode: "decimal" });
  function read() {
    if (!field.read()) return undefined;
    if (field.read() === typed) return value;
    const { amounts } = interpret(field.read(), currency());
    if (amounts.length === 1) return String(amounts[0]);
    const meanings = amounts.map((each) => money(each, currency())).join(" or ");
    const example = figure(1250n * 10n ** BigInt(decimals(currency())), currency());
    const doubt = meanings && `could be ${meanings}, so it `;
    throw new Mistake(`${label} ${doubt}must be written like ${example}.`);
  }
  function echo() {
    const { amounts } = interpret(field.input.value, currency());
    field.node.lastChild.textContent = amounts.length === 1 ? money(amounts[0], currency()) : "";
  }
  for (const each of [field, unit]) typeof each === "string" || each.input.addEventListener("input", echo);
  return { ...field, read };
}

/** @type {(label: string, valueMs?: string) => Field} Read in milliseconds. */
export function seconds(label, valueMs) {
  const value = valueMs && Number(valueMs) / 1000;
  const field = text(`${label}, in seconds`, { type: "number", min: 0.05, step: "any", value });
  return { ...field, read: () => field.read() && String(Math.round(Number(field.read()) * 1000)) };
}

/** @type {(label: string, hint?: string) => Field} In this browser's time zone. */
export function time(label, hint) {
  const field = text(label, { type: "datetime-local", max: "9999-12-31T23:59" }, hint);
  return { ...field, read: () => field.read() && new Date(field.read()).getTime() };
}

/** @type {(fields: Record<string, Field>) => Record<string, any>} */
export function valuesOf(fields) {
  const shown = Object.entries(fields).filter(([, field]) => !field.node.hidden);
  return Object.fromEntries(shown.map(([name, field]) => [name, field.read()]));
}

/** @type {(fields: Record<string, Field>) => HTMLElement[]} */
export function nodesOf(fields) {
  return Object.values(fields).map((field) => field.node);
}
