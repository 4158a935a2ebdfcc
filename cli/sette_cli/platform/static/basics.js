// What every part of the site needs: its brand, its back end, and elements made of plain text.

export const BRAND = location.pathname.split("/")[1];
export const HOME = `/${BRAND}/`;

/**
 * Calls the site's own back end, which alone holds the platform's key and tokens.
 * @param {string} name
 * @param {object} [fields]
 * @returns {Promise<any>}
 */
export async function ask(name, fields = {}) {
  const answer = await fetch(`${HOME}api/${name}`, { method: "POST", body: JSON.stringify(fields) });
  if (!answer.ok) throw new Error(await answer.text());
  return answer.json();
}

/**
 * A string among the children becomes a text node, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/**
 * @param {string} selector
 * @returns {HTMLElement}
 */
export function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/**
 * The site deals only in currencies that have cents.
 * @param {number} cents
 * @param {string} currency
 * @returns {string}
 */
export function money(cents, currency) {
  return `${(cents / 100).toLocaleString("en", { minimumFractionDigits: 2 })} ${currency}`;
}

/**
 * @param {unknown} error
 * @returns {string}
 */
export function explain(error) {
  return error instanceof TypeError ? "The site cannot be reached." : Object(error).message;
}
