// Amounts are whole minor units, held as BigInt so that no digit is ever lost.

import { EXPONENTS } from "./currencies.js";
import { language, locale } from "./language.js";

/**
 * A code that is no national currency, such as CHIPS, is shown in its minor units.
 * @param {string} currency
 */
export function decimals(currency) {
  return EXPONENTS.get(currency) ?? 0;
}

/**
 * @param {bigint | number | string} amount JSON gives a string, and nothing for zero.
 * @param {string} currency
 */
export function figure(amount = 0, currency) {
  const [units, places] = [BigInt(amount), decimals(currency)];
  const [size, scale] = [units < 0n ? -units : units, 10n ** BigInt(places)];
  const { group, point } = separators();
  const whole = String(size / scale).replace(/\B(?=(\d{3})+$)/g, group);
  const fraction = places ? point + String(size % scale).padStart(places, "0") : "";
  return `${units < 0n ? "−" : ""}${whole}${fraction}`;
}

/**
 * @param {bigint | number | string} amount
 * @param {string} currency
 */
export function signed(amount = 0, currency) {
  return `${BigInt(amount) > 0n ? "+" : ""}${figure(amount, currency)}`;
}

/** @type {(amount: bigint | number | string | undefined, currency: string) => string} */
export function money(amount, currency) {
  return `${figure(amount, currency)} ${currency}`;
}

/**
 * @typedef {object} Reading
 * @property {bigint[]} amounts What the text may mean: one amount, two if its separator may mark
 *   either decimals or thousands (the decimal reading is first), or none.
 * @property {boolean} [isTooFine] It is a number, but has more decimals than the currency.
 * @property {boolean} [isLocal] The first amount is written just as the page would write it.
 */

/**
 * Reads "1,250.50", "1.250,5", "1 250", "€20" or "20 EUR", whatever the page's language.
 * @type {(typed: string, currency: string) => Reading}
 */
export function interpret(typed, currency) {
  const [text, places] = [withoutUnit(typed, currency), decimals(currency)];
  const { point } = separators();
  const [own, foreign] = [point, point === "." ? "," : "."].map((mark) => split(text, mark));
  /** @type {(parts: string[] | null) => bigint | null} */
  const exact = (parts) =>
    parts && /^0*$/.test(parts[1].slice(places))
      ? BigInt(parts[0] + parts[1].slice(0, places).padEnd(places, "0"))
      : null;
  let amounts = [exact(own ?? foreign)];
  if (own && foreign && own[1] !== foreign[1]) {
    // One separator before three digits. A slip in the decimals must not be taken for thousands.
    if (own[1]) amounts = exact(own) === null ? [] : [exact(own), exact(foreign)];
    else if (places >= 3) amounts = [exact(foreign), exact(own)];
  }
  amounts = amounts.filter((amount) => amount !== null);
  if (!amounts.length) return { amounts, isTooFine: Boolean(own ?? foreign) };
  return { amounts, isLocal: figure(amounts[0], currency) === text };
}

/** @type {(typed: string, currency: string) => bigint | null} Null unless it means one amount. */
export function readAmount(typed, currency) {
  const { amounts } = interpret(typed, currency);
  return amounts.length === 1 ? amounts[0] : null;
}

/** @type {(amount: bigint, least: bigint, most: bigint) => bigint} */
export function clamp(amount, least, most) {
  if (amount < least) return least;
  // biome-ignore lint/complexity/useMathMinMax: Math.min takes no BigInt
  return amount > most ? most : amount;
}

function separators() {
  return language() === "en" ? { group: ",", point: "." } : { group: ".", point: "," };
}

/** @type {(text: string, point: string) => string[] | null} The whole digits and the decimals. */
function split(text, point) {
  const group = point === "." ? "," : ".";
  const grouped = `[1-9]\\d{0,2}(?:[${group} '’]\\d{3})+`;
  const match = new RegExp(`^(${grouped}|\\d*)(?:[${point}](\\d*))?$`).exec(text);
  return match && /\d/.test(text) ? [match[1].replace(/\D/g, "") || "0", match[2] ?? ""] : null;
}

/** @type {(typed: string, currency: string) => string} Another currency's sign stays, and spoils it. */
function withoutUnit(typed, currency) {
  const text = typed.normalize("NFKC").replace(/\s+/g, " ").trim().toLowerCase();
  const units = [currency, ...namesOf(currency)].map((unit) => unit.toLowerCase());
  for (const unit of units.sort((a, b) => b.length - a.length)) {
    if (text.startsWith(unit)) return text.slice(unit.length).trim();
    if (text.endsWith(unit)) return text.slice(0, -unit.length).trim();
  }
  return text;
}

/** @type {(currency: string) => string[]} */
function namesOf(currency) {
  if (!EXPONENTS.has(currency)) return ["chip", "chips", "fiche", "fiches", "ficha", "fichas"];
  return /** @type {const} */ (["symbol", "narrowSymbol", "name"]).flatMap((currencyDisplay) => {
    const style = { currency, currencyDisplay, minimumFractionDigits: 0 };
    const format = new Intl.NumberFormat(locale(), { style: "currency", ...style });
    return [1, 2].map((n) => format.formatToParts(n).find((p) => p.type === "currency").value);
  });
}
