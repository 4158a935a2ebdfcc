// Updating the page in place, so that typing, focus and a half-made click all survive.

/** @type {(node: Element, text: string) => void} A live region speaks whenever it is written. */
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * @typedef {object} Part
 * @property {string} key A part lasts as long as its key does.
 * @property {() => HTMLElement} make
 * @property {(node: any) => void} [update]
 */

/** @type {WeakMap<Element, string>} */
const keys = new WeakMap();

/** @type {(parent: HTMLElement, parts: Part[]) => void} */
export function keep(parent, parts) {
  const kept = new Map([...parent.children].map((node) => [keys.get(node), node]));
  for (const [key, node] of kept) if (!parts.some((part) => part.key === key)) node.remove();
  parts.forEach(({ key, make, update }, index) => {
    const node = kept.get(key) ?? make();
    keys.set(node, key);
    update?.(node);
    if (parent.children[index] !== node) parent.insertBefore(node, parent.children[index] ?? null);
  });
}
