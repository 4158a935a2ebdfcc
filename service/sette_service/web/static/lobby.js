// The player's own seats, the pools and the open tables.

import { balanceOf, readWallet, refreshBalance } from "./balance.js";
import { openQuickSeat, quickSeat, usualBuyIn } from "./buyin.js";
import { cardFace } from "./cards.js";
import { el, refill } from "./dom.js";
import { depositLink, remedyFor } from "./exits.js";
import { SetteError } from "./lib/index.js";
import { money } from "./money.js";
import { explain, owedOnReturn } from "./notices.js";
import { paged } from "./pages.js";
import { gameName, highlights, stakes } from "./rules.js";
import { service } from "./service.js";
import { launch } from "./session.js";
import { addressOf, heldAt } from "./view.js";
import { currencies } from "./wallet.js";

// A seat can be cashed out while nobody watches its table.
const SEATED_READ_MS = 30_000;
const MOTTO = "Closest to 7½ wins. Every shuffle can be checked, right here in your browser.";

/** @type {(main: HTMLElement, signal: AbortSignal) => void} */
export function showLobby(main, signal) {
  const [own, list] = [el("ul.own-seats", { "aria-label": "Your seats" }), el("ul.tables")];
  const [seats, request] = [ownSeats(), { currency: launch().currency }];
  const balances = new Map();
  const balance = (currency) => {
    if (!balances.has(currency)) balances.set(currency, knownBalance(currency));
    return balances.get(currency);
  };
  const rowsOf = ({ pools = [], tables = [] }) => [
    ...pools.map((each) => poolTile(each, seats, balance(each.pool.config.currency))),
    ...tables.map(tableTile),
  ];
  seats.then((held) => {
    refill(own, held.map(seatLine));
    if (!held.length || signal.aborted) return;
    const reading = setInterval(() => document.hidden || refreshBalance(), SEATED_READ_MS);
    signal.addEventListener("abort", () => clearInterval(reading));
  });
  document.title = "Seven and a Half";
  main.replaceChildren(
    el(
      "div.lobby",
      banner(MOTTO),
      own,
      list,
      paged(list, "ListLobby", request, rowsOf, "No table is open just now."),
    ),
  );
}

/**
 * One pool, ready to buy in, unless the player has a seat there already.
 * @type {(main: HTMLElement, poolId: string, signal: AbortSignal) => Promise<void>}
 */
export async function showPool(main, poolId, signal) {
  const [seats, all] = [ownSeats(), el("p", el("a", { href: "#" }, "All games"))];
  const seat = (await seats).find((each) => each.poolId === poolId);
  if (signal.aborted) return;
  if (seat) return location.replace(addressOf(seat.tableId));
  let body;
  try {
    const found = await findPool(poolId);
    body = el("ul.tables", poolTile(found, seats, knownBalance(found.pool.config.currency)));
  } catch (error) {
    body = el("p", { role: "alert" }, explain(error));
  }
  if (signal.aborted) return;
  document.title = "Seven and a Half";
  main.replaceChildren(el("div.lobby.one-pool", banner(MOTTO), body, all));
}

/** @type {(poolId: string) => Promise<import("./messages.js").PoolView>} */
async function findPool(poolId) {
  const request = { currency: launch().currency, pageSize: 500, pageToken: "" };
  for (;;) {
    const { pools = [], tables, nextPageToken } = await service.call("ListLobby", request);
    const found = pools.find(({ pool }) => pool.poolId === poolId);
    if (found) return found;
    // The pools come before any table.
    if (tables || !nextPageToken) throw new SetteError({ code: "not_found", reason: "UNKNOWN_POOL" });
    request.pageToken = nextPageToken;
  }
}

/** A token that may only watch has no seat and no wallet, and the lobby is still of use to it. */
async function ownSeats() {
  return (await service.call("GetSeats").catch(() => null))?.seats ?? [];
}

/** @type {(currency: string) => Promise<bigint | null>} */
function knownBalance(currency) {
  return readWallet(currency).then(balanceOf, () => null);
}

export function banner(words) {
  return el(
    "div.banner",
    el(
      "div.fan",
      { "aria-hidden": "true" },
      ["As", "Qh", "7d", "Kc"].map((c) => cardFace(c)),
    ),
    el("div", el("h1", "Seven and a Half"), el("p", words)),
  );
}

/** @param {import("./messages.js").PlayerSeat} seat */
function seatLine(seat) {
  const { tableId, name, currency, leaving } = seat;
  currencies.add(currency);
  const held = money(heldAt(seat), currency);
  const link = el("a", { href: addressOf(tableId) }, el("bdi", name));
  return el("li", leaving ? "You are leaving " : "You have a seat at ", link, `, with ${held}.`);
}

/** @param {import("./messages.js").PoolView} view */
function poolTile({ pool, playerCount = 0 }, seats, balance) {
  const { poolId, config, solo } = pool;
  const way = el("div.way-in");
  Promise.all([seats, balance]).then(([held, funds]) => {
    const seat = held.find((each) => each.poolId === poolId);
    const back = seat && el("a", { href: addressOf(seat.tableId) }, "Back to your seat");
    refill(way, back || wayIn(pool, funds));
  });
  const playing = playerCount ? `${playerCount} playing now` : "Nobody is playing yet";
  return el(
    "li",
    el(
      "div.tile",
      { role: "group", "aria-label": config.name },
      about(config),
      el("p.company", solo ? "Play alone against the house" : playing),
      way,
    ),
  );
}

/** @type {(pool: import("./messages.js").Pool, balance: bigint | null) => HTMLElement[]} */
function wayIn({ poolId, config }, balance) {
  const { currency } = config;
  let amount = usualBuyIn(config, balance);
  const label = () => `Play with ${money(amount, currency)}`;
  const play = el("button.primary", { onclick }, label());
  const other = el("button", { onclick: () => openQuickSeat(poolId, config) }, "Other amount…");
  const isShort = balance !== null && balance < amount;
  const note = el(
    "p.trouble",
    { role: "status" },
    isShort && [el("span", `Your wallet holds only ${money(balance, currency)}.`), depositLink()],
  );

  async function onclick() {
    [play.disabled, other.disabled] = [true, true];
    refill(note, "Paying…");
    try {
      await quickSeat(poolId, amount, currency);
    } catch (error) {
      refill(note, el("span", explain(error, currency)), remedyFor(error));
      amount = owedOnReturn(error) ?? amount;
      play.textContent = label();
    }
    [play.disabled, other.disabled] = [false, false];
  }

  return [play, other, note];
}

function tableTile({ tableId, config, takenCount = 0, botCount = 0, paused, closing }) {
  const free = config.seats - takenCount;
  const people = takenCount - botCount - (config.houseBanked ? 1 : 0);
  const company = [
    people > 0 && `${people} ${people === 1 ? "person" : "people"}`,
    botCount && `${botCount} ${botCount === 1 ? "bot" : "bots"}`,
    closing ? "closing" : free ? `${free} ${free === 1 ? "seat" : "seats"} free` : "full",
    paused && "paused",
  ];
  const dots = Array.from({ length: config.seats }, (_, n) => el(n < takenCount ? "i.taken" : "i"));
  return el(
    "li",
    el(
      "a.tile",
      { href: addressOf(tableId) },
      about(config),
      el("p.company", el("span.dots", dots), company.filter(Boolean).join(", ")),
    ),
  );
}

function about(config) {
  currencies.add(config.currency);
  return [
    el("h2", el("bdi", config.name)),
    el("p", `${gameName(config)} · ${stakes(config)}`),
    el(
      "p.tags",
      highlights(config).map((words) => el("span", words)),
    ),
  ];
}
