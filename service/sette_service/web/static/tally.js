// The time played and the net result since signing in. The result is what has come back from
// tables, less what went to them, and what lies there now. So it holds rake, bank sales and rounds
// that ended while the page was away, and no deposit.

import { el, refill } from "./dom.js";
import { openHistory } from "./history.js";
import { signed } from "./money.js";
import { pin } from "./notices.js";
import { service } from "./service.js";
import { keep, kept, launch } from "./session.js";
import { tableOf } from "./statement.js";
import { MINUTE_MS, elapsed, every, sleep } from "./times.js";
import { heldAt } from "./view.js";
import { care as words } from "./words/care.js";
import { shell } from "./words/shell.js";

/** @import { PlayerSeat, StatementLine } from "./messages.js" */

/**
 * One currency's count. Amounts are text, so that they can be stored.
 * @typedef {object} Count
 * @property {string} moved From tables to the wallet, less the other way and the stacks at the start.
 * @property {number} seen The last line of the statement that is counted.
 * @property {string[]} tables Those that are known to hold money of the player's.
 * @property {string} net
 */
/**
 * @typedef {object} Tally
 * @property {string} playerId
 * @property {number} startedMs
 * @property {Record<string, Count>} [counts] Absent until the stacks at the start are known.
 * @property {boolean} [isOver] A later sign-in has begun.
 */

// A stack reaches its wallet a moment after the seat has gone, and an empty one never does.
const WAITS_MS = [200, 500, 1000, 2000];

export const tallyLine = el("p");
/** @type {Tally | null} */
let tally = null;
let [isStale, isQueued] = [false, false];
let counting = Promise.resolve();

/** @type {(session: import("./messages.js").GetSessionResponse, signal: AbortSignal) => void} */
export function startTally({ playerId, nowMs }, signal) {
  const before = kept().tally?.playerId === playerId ? kept().tally : null;
  tally = before && !before.isOver ? before : { playerId, startedMs: Number(nowMs ?? Date.now()) };
  keep({ tally });
  [isStale, isQueued, counting] = [false, false, Promise.resolve()];
  signal.addEventListener("abort", () => (tally = null));
  signal.addEventListener("abort", service.on("found", noteRound));
  every(1000, signal, drawTally);
  every(MINUTE_MS, signal, () => document.hidden || noteRound());
  noteRound();
  if (before?.isOver && before.counts) tellOfAbsence(before, signal).catch(() => {});
}

/** Counts again, since a round or a sale of the bank has ended. */
export function noteRound() {
  const own = tally;
  if (!own || isQueued) return counting;
  isQueued = true;
  counting = counting.then(async () => {
    if (own !== tally) return;
    isQueued = false;
    const failure = await count(own).catch((error) => error);
    if (own !== tally) return;
    isStale = Boolean(failure);
    keep({ tally });
    drawTally();
  });
  return counting;
}

/** @param {string} currency Money may have moved in it, with no seat to show for it now. */
export function noteCurrency(currency) {
  if (tally?.counts) tally.counts[currency] ??= freshCount();
  noteRound();
}

/** @returns {{time: string, net: string}} */
export function tallied() {
  const counts = Object.entries(tally?.counts ?? {});
  const moved = counts.filter(([, { net }]) => net !== "0");
  const net = listed((moved.length ? moved : counts.slice(0, 1)).map(([c, { net }]) => [c, net]));
  const time = elapsed(service.nowMs() - (tally?.startedMs ?? service.nowMs()));
  if (!tally?.counts) return { time, net: "…" };
  return { time, net: isStale ? words.stale({ net: net || "0" }) : net || "0" };
}

export function drawTally() {
  const { time, net } = tallied();
  const parts = [words.played({ time }), words.net({ net })];
  if (tallyLine.textContent === parts.join(" ")) return;
  refill(tallyLine, el("span", parts[0]), " ", el("span", parts[1]));
}

/** @param {Tally} own */
async function count(own) {
  const waits = [...WAITS_MS];
  for (;;) {
    const { seats = [] } = await service.call("GetSeats");
    const isFirst = !own.counts;
    own.counts ??= {};
    for (const currency of [launch().currency, ...seats.map((seat) => seat.currency)]) {
      if (currency) own.counts[currency] ??= freshCount(isFirst ? -heldIn(seats, currency) : 0n);
    }
    const counts = Object.entries(own.counts);
    const news = await Promise.all(counts.map((each) => follow(...each, own.startedMs)));
    // The seats may have been read before that money moved.
    if (news.includes(true)) continue;
    const seated = seats.map((seat) => seat.tableId);
    const isOnItsWay = counts.some(([, { tables }]) => tables.some((id) => !seated.includes(id)));
    if (isOnItsWay && waits.length) {
      await sleep(waits.shift());
      continue;
    }
    for (const [currency, each] of counts) {
      const holding = seats.filter((seat) => seat.currency === currency && heldAt(seat));
      each.tables = holding.map((seat) => seat.tableId);
      each.net = String(BigInt(each.moved) + heldIn(seats, currency));
    }
    return;
  }
}

/**
 * Counts the statement's new lines, and says whether there were any.
 * @type {(currency: string, count: Count, fromMs: number) => Promise<boolean>}
 */
async function follow(currency, count, fromMs) {
  /** @type {StatementLine[]} */
  const fresh = [];
  const request = { wallet: { currency }, newestFirst: true, pageSize: 2, pageToken: "" };
  do {
    const { lines = [], nextPageToken } = await service.call("GetStatement", request);
    const unseen = lines.filter(
      (l) => Number(l.sequence) > count.seen && Number(l.timeMs) >= fromMs,
    );
    fresh.push(...unseen);
    [request.pageSize, request.pageToken] = [50, unseen.length === lines.length && nextPageToken];
  } while (request.pageToken);
  for (const line of fresh.reverse()) {
    const [tableId, amount] = [tableOf(line), BigInt(line.amount)];
    count.seen = Number(line.sequence);
    if (!tableId) continue;
    count.moved = String(BigInt(count.moved) + amount);
    count.tables = count.tables.filter((id) => id !== tableId).concat(amount < 0n ? tableId : []);
  }
  return fresh.length > 0;
}

/** @type {(before: Tally, signal: AbortSignal) => Promise<void>} */
async function tellOfAbsence(before, signal) {
  const { counts } = structuredClone(before);
  await count(before);
  /** @type {[string, bigint][]} */
  const changes = Object.entries(counts).map(([currency, { net }]) => [
    currency,
    BigInt(before.counts[currency].net) - BigInt(net),
  ]);
  const moved = changes.filter(([, change]) => change);
  if (signal.aborted || !moved.length) return;
  pin("absence", () => [
    words.whileAway({ net: listed(moved) }),
    el("button", { onclick: () => openHistory() }, shell.history()),
  ]);
}

/** @type {(results: [string, string | bigint][]) => string} */
function listed(results) {
  return results.map(([currency, net]) => `${signed(net, currency)} ${currency}`).join("; ");
}

/** @type {(moved?: bigint) => Count} */
function freshCount(moved = 0n) {
  return { moved: String(moved), seen: 0, tables: [], net: "0" };
}

/** @type {(seats: PlayerSeat[], currency: string) => bigint} */
function heldIn(seats, currency) {
  return seats.reduce((sum, seat) => sum + (seat.currency === currency ? heldAt(seat) : 0n), 0n);
}
