// Why a table was paused before the player came. Only its records say.

import { Client } from "./lib/index.js";
import { currentToken } from "./session.js";

const SEARCHED_RECORDS = 200n;

/**
 * @param {import("./view.js").View} view
 * @param {AbortSignal} signal
 * @returns {Promise<string>} Empty if the whole service is paused, or the pause is long past.
 */
export async function findPauseReason({ tableId, sequence }, signal) {
  // A client of its own, so as to leave the table's socket alone.
  const url = new URL(".", import.meta.url);
  const reader = new Client({ url, token: currentToken(), WebSocket: null });
  const head = BigInt(sequence);
  const afterSequence = head > SEARCHED_RECORDS ? head - SEARCHED_RECORDS : 0n;
  let reason = "";
  for await (const update of reader.watch(tableId, { afterSequence, signal })) {
    for (const { controlled } of (update.changes ?? []).flatMap(({ events = [] }) => events)) {
      if (controlled?.what === "pause_table") reason = controlled.reason;
      if (controlled?.what === "resume_table") reason = "";
    }
    if (BigInt(update.sequence) >= head) break;
  }
  return reason;
}
