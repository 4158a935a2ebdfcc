// Saving a round's signed receipt.

import { el, refill } from "./dom.js";
import { fromBase64 } from "./lib/index.js";
import { explain } from "./notices.js";
import { service } from "./service.js";
import { words } from "./words/history.js";

// A browser may read the file only once its user has chosen where to put it.
const KEPT_MS = 600_000;

/** @type {(tableId: string, round: string, ...beside: HTMLElement[]) => HTMLElement} */
export function receiptControl(tableId, round, ...beside) {
  const file = `receipt-${tableId.replace(/[^\w-]/g, "_")}-${round}.sette`;
  const [state, fallback] = [el("p.faint", { role: "status" }), el("div")];

  async function save() {
    try {
      const { receipt } = await service.call("GetReceipt", { tableId, round });
      download(file, fromBase64(receipt));
      state.textContent = words.receipt({ file });
      // A sandbox without allow-downloads drops the file, and does not tell the page.
      if (parent !== window) refill(fallback, asText(receipt));
    } catch (error) {
      state.textContent = explain(error);
    }
  }

  const button = el("button", { onclick: save }, words.save());
  return el("div.receipt", el("div.ways-out", beside, button), state, fallback);
}

/** @type {(name: string, bytes: BlobPart) => void} */
export function download(name, bytes) {
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
}

/** @param {string} base64 */
function asText(base64) {
  const text = el("textarea", { readonly: true, rows: 4, onfocus: () => text.select() }, base64);
  return el("details", el("summary", words.unsaved()), el("label", words.asText(), text));
}
