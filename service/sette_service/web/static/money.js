// Amounts are whole minor units, held as BigInt so that no digit is ever lost.

import { EXPONENTS } from "./currencies.js";

/** A code that is no national currency, such as CHIPS, is shown in its minor units. */
function decimals(currency) {
  return EXPONENTS.get(currency) ?? 0;
}

/**
 * @param {bigint | number | string} amount JSON gives a string, and nothing for zero.
 * @param {string} currency
 */
export function figure(amount = 0, currency) {
  const [units, places] = [BigInt(amount), decimals(currency)];
  const [size, scale] = [units < 0n ? -units : units, 10n ** BigInt(places)];
  const fraction = places ? `.${String(size % scale).padStart(places, "0")}` : "";
  return `${units < 0n ? "−" : ""}${(size / scale).toLocaleString("en")}${fraction}`;
}

/**
 * @param {bigint | number | string} amount
 * @param {string} currency
 */
export function signed(amount = 0, currency) {
  return `${BigInt(amount) > 0n ? "+" : ""}${figure(amount, currency)}`;
}

export function money(amount, currency) {
  return `${figure(amount, currency)} ${currency}`;
}

/** Reads "1,250.50", "1250,5" or " 12 ". Gives null for anything that is not an exact amount. */
export function readAmount(typed, currency) {
  const text = typed.normalize("NFKC").replace(/\s/g, "");
  const match =
    /^([1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d*))?$/.exec(text) ?? /^(\d*)(?:[.,](\d*))?$/.exec(text);
  const [, whole = "", fraction = ""] = match ?? [];
  const places = decimals(currency);
  if (!(whole || fraction) || fraction.length > places) return null;
  return BigInt(whole.replaceAll(",", "") + fraction.padEnd(places, "0"));
}

export function clamp(amount, least, most) {
  if (amount < least) return least;
  // biome-ignore lint/complexity/useMathMinMax: Math.min takes no BigInt
  return amount > most ? most : amount;
}
