// What the page tells the platform's page that frames it.

export const isFramed = parent !== window;

/** @type {string[]} */
let origins = [];

/** @param {string[]} frameOrigins The brand's, as the service gives them. Nobody else is told. */
export function trustOrigins(frameOrigins) {
  origins = frameOrigins;
}

/** @param {{type: "ready" | "leave"} | {type: "balance", currency: string, balance: number}} news */
export function tellParent(news) {
  if (!isFramed) return;
  // A browser drops a message for another origin than the parent's, but complains in its console.
  const known = location.ancestorOrigins?.[0];
  for (const origin of origins.includes(known) ? [known] : new Set(origins)) {
    parent.postMessage({ source: "sette", ...news }, origin);
  }
}
