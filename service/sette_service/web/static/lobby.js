// The player's own seats, the pools and the open tables, kept current.

import { balanceOf, readWallet, refreshBalance } from "./balance.js";
import { banner } from "./banner.js";
import { deliberate, el, refill } from "./dom.js";
import { SetteError } from "./lib/index.js";
import { explain } from "./notices.js";
import { payments } from "./payment.js";
import { service } from "./service.js";
import { launch } from "./session.js";
import { barring, knownPlayer, readPlayer, standing } from "./standing.js";
import { noteRound } from "./tally.js";
import { PoolTile, seatLine, tableTile } from "./tiles.js";
import { every } from "./times.js";
import { addressOf } from "./view.js";
import { lobby as words } from "./words/lobby.js";

/** @import { GetSessionResponse, PlayerSeat, PoolView, TableSummary } from "./messages.js" */
/** @typedef {{pools: PoolView[], tables: TableSummary[], hasMore: boolean}} Games */

const READ_MS = 10_000;
const PAGE_SIZE = 50;

/** @type {(main: HTMLElement, session: GetSessionResponse, signal: AbortSignal) => void} */
export function showLobby(main, session, signal) {
  const lobby = new Lobby(session, signal, "");
  main.replaceChildren(el("div.lobby", banner(words.motto()), lobby.nodes));
}

/**
 * One pool, ready to buy in, unless the player has a seat there already.
 * @type {(main: HTMLElement, poolId: string, session: GetSessionResponse, signal: AbortSignal) => void}
 */
export function showPool(main, poolId, session, signal) {
  const lobby = new Lobby(session, signal, poolId);
  const all = el("p", el("a", { href: "#" }, words.allGames()));
  main.replaceChildren(el("div.lobby.one-pool", banner(words.motto()), lobby.nodes, all));
}

class Lobby {
  #barred = el("div");
  #own = el("ul.own-seats", { "aria-label": words.yourSeats() });
  #list = deliberate(el("ul.tables"));
  #state = el("p.faint", { role: "status" }, words.finding());
  #more = el("button", { hidden: true, onclick: () => this.#showMore() }, words.more());
  nodes = [this.#barred, this.#own, this.#list, this.#state, this.#more];
  #wanted = PAGE_SIZE;
  /** @type {Games | undefined} */
  #games;
  /** @type {PlayerSeat[]} */
  #seats = [];
  /** @type {Map<string, bigint | null>} */
  #balances = new Map();
  /** @type {Map<string, PoolTile>} */
  #tiles = new Map();
  #reading = new AbortController();
  #isReading = false;

  /**
   * @param {GetSessionResponse} session
   * @param {AbortSignal} signal
   * @param {string} poolId The only one to show, if any.
   */
  constructor({ seamless }, signal, poolId) {
    this.seamless = seamless;
    this.signal = signal;
    this.poolId = poolId;
    const read = () => document.hidden || this.#read();
    // The player may have been at the cashier.
    const onReturn = () => document.hidden || this.#read({ hasCause: true });
    every(READ_MS, signal, () => this.#isReading || read());
    addEventListener("online", read, { signal });
    document.addEventListener("visibilitychange", onReturn, { signal });
    payments.addEventListener("change", () => this.#draw(), { signal });
    payments.addEventListener("settled", () => this.#read({ hasCause: true }), { signal });
    standing.addEventListener("change", () => this.#draw(), { signal });
    signal.addEventListener("abort", () => this.#reading.abort());
    this.#read();
  }

  #showMore() {
    this.#wanted += PAGE_SIZE;
    this.#read();
  }

  async #read({ hasCause = false } = {}) {
    this.#reading.abort();
    this.#reading = new AbortController();
    const { signal } = this.#reading;
    this.#isReading = true;
    try {
      const [games, seats] = await Promise.all([
        this.poolId ? findPool(this.poolId, signal) : listGames(this.#wanted, signal),
        ownSeats(signal),
        readPlayer().catch(() => {}),
      ]);
      const hasMoved = this.#games && idsOf(seats) !== idsOf(this.#seats);
      const currencies = new Set(games.pools.map(({ pool }) => pool.config.currency));
      // Reading a balance that a platform keeps is a call to it, which needs a cause.
      const isKnown = (/** @type {string} */ currency) =>
        this.seamless && !hasMoved && !hasCause && (this.#balances.get(currency) ?? null) !== null;
      const unknown = [...currencies].filter((currency) => !isKnown(currency));
      const balances = await Promise.all(unknown.map(knownBalance));
      signal.throwIfAborted();
      const seat = !this.#games && seats.find((each) => this.poolId && each.poolId === this.poolId);
      if (seat) return location.replace(addressOf(seat.tableId));
      if (hasMoved) refreshBalance({ expectChange: true });
      if (hasMoved) noteRound();
      for (const [n, currency] of unknown.entries()) this.#balances.set(currency, balances[n]);
      [this.#games, this.#seats] = [games, seats];
      const isEmpty = !(games.pools.length || games.tables.length);
      this.#state.textContent = isEmpty ? words.noneOpen() : "";
    } catch (error) {
      if (signal.aborted) return;
      this.#state.textContent = error.mayPass ? words.outOfReach() : explain(error);
      if (!error.mayPass) this.#games = { pools: [], tables: [], hasMore: false };
    }
    this.#isReading = false;
    this.#draw();
  }

  #draw() {
    const player = knownPlayer();
    const { pools = [], tables = [], hasMore = false } = this.#games ?? {};
    const tiles = pools.map((view) => {
      const { poolId, config } = view.pool;
      const tile = this.#tiles.get(poolId) ?? new PoolTile(this.signal);
      const seat = this.#seats.find((each) => each.poolId === poolId);
      tile.draw(view, seat, this.#balances.get(config.currency) ?? null, player);
      return /** @type {const} */ ([poolId, tile]);
    });
    const places = new Map([...this.#tiles.values()].map((tile) => [tile, tile.place()]));
    this.#tiles = new Map(tiles);
    const seatAt = (/** @type {string} */ id) => this.#seats.find((seat) => seat.tableId === id);
    renew(this.#barred, [barring(player)].filter(Boolean));
    renew(this.#own, this.#seats.map(seatLine));
    renew(this.#list, [
      ...tiles.map(([, tile]) => tile.node),
      ...tables.map((table) => tableTile(table, seatAt(table.tableId))),
    ]);
    this.#more.hidden = !hasMore;
    // Another pool's button may now be under the player's finger.
    for (const [, tile] of tiles) if (places.size && places.get(tile) !== tile.place()) tile.hold();
  }
}

/** @type {(parent: HTMLElement, nodes: HTMLElement[]) => void} Leaves alone what has not changed. */
function renew(parent, nodes) {
  const present = [...parent.children];
  if (present.length !== nodes.length) return refill(parent, nodes);
  const isSame = (/** @type {number} */ n) =>
    present[n] === nodes[n] || (!nodes[n].isConnected && present[n].isEqualNode(nodes[n]));
  if (!nodes.every((_, n) => isSame(n))) refill(parent, nodes);
}

/** @type {(wanted: number, signal: AbortSignal, isEnough?: (games: Games) => boolean) => Promise<Games>} */
async function listGames(wanted, signal, isEnough) {
  const games = { pools: [], tables: [], hasMore: true };
  const request = { currency: launch().currency, pageSize: Math.min(wanted, 500), pageToken: "" };
  while (games.hasMore && games.pools.length + games.tables.length < wanted && !isEnough?.(games)) {
    const page = await service.call("ListLobby", request, { signal });
    games.pools.push(...(page.pools ?? []));
    games.tables.push(...(page.tables ?? []));
    [games.hasMore, request.pageToken] = [Boolean(page.nextPageToken), page.nextPageToken];
  }
  return games;
}

/** @type {(poolId: string, signal: AbortSignal) => Promise<Games>} */
async function findPool(poolId, signal) {
  /** @param {Games} games */
  const among = ({ pools }) => pools.filter(({ pool }) => pool.poolId === poolId);
  /** @param {Games} games The pools come before any table. */
  const isEnough = (games) => games.tables.length > 0 || among(games).length > 0;
  const pools = among(await listGames(Number.POSITIVE_INFINITY, signal, isEnough));
  if (!pools.length) throw new SetteError({ code: "not_found", reason: "UNKNOWN_POOL" });
  return { pools, tables: [], hasMore: false };
}

/** @type {(signal: AbortSignal) => Promise<PlayerSeat[]>} */
async function ownSeats(signal) {
  try {
    return (await service.call("GetSeats", {}, { signal })).seats ?? [];
  } catch (error) {
    if (error.mayPass) throw error;
    // A token that may only watch has no seat and no wallet, and the lobby is still of use to it.
    return [];
  }
}

/** @type {(currency: string) => Promise<bigint | null>} */
function knownBalance(currency) {
  return readWallet(currency).then(balanceOf, () => null);
}

/** @param {PlayerSeat[]} seats */
function idsOf(seats) {
  return seats.map((seat) => seat.tableId).join();
}
