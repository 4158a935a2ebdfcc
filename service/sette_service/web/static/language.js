// The page's language, and catalogues of words that are whole in every language.

/** @typedef {"en" | "it" | "es" | "pt"} Language */
/** @typedef {string | {one: string, other: string}} Phrase With `{name}` where a value goes. */

/** @type {Record<Language, {name: string, locale: string}>} */
export const LANGUAGES = {
  en: { name: "English", locale: "en" },
  it: { name: "Italiano", locale: "it" },
  es: { name: "Español", locale: "es" },
  pt: { name: "Português", locale: "pt-BR" },
};

/** @type {Language} */
let chosen = "en";

export function language() {
  return chosen;
}

/** For numbers, dates and lists. */
export function locale() {
  return LANGUAGES[chosen].locale;
}

/**
 * Takes the first that the page speaks, of tags such as `it`, `pt-BR` or `es_MX`.
 * @param {(string | null | undefined)[]} tags
 */
export function chooseLanguage(tags) {
  const codes = tags.map((tag) => tag?.toLowerCase().split(/[-_]/)[0]);
  chosen = /** @type {Language} */ (codes.find((code) => Object.hasOwn(LANGUAGES, code)) ?? "en");
  document.documentElement.lang = locale();
}

/**
 * Each phrase becomes a function of its values. `count` chooses between `one` and `other`.
 * @template {string} Key
 * @param {Record<Key, Record<Language, Phrase>>} phrases
 * @returns {Record<Key, (values?: Record<string, string | number>) => string>}
 */
export function catalogue(phrases) {
  const speakers = Object.entries(phrases).map(([key, each]) => [
    key,
    Object.assign((values = {}) => say(each[chosen], values), { phrases: each }),
  ]);
  return Object.fromEntries(speakers);
}

/** @type {(phrase: Phrase, values: Record<string, string | number>) => string} */
function say(phrase, values) {
  const text = typeof phrase === "string" ? phrase : phrase[values.count === 1 ? "one" : "other"];
  return text.replace(/\{(\w+)\}/g, (_, name) => {
    if (values[name] === undefined) throw new TypeError(`no value for {${name}} in "${text}"`);
    return values[name].toLocaleString(locale());
  });
}
