// The player's own seats, the pools and the open tables.

import { openQuickSeat, quickSeat, usualBuyIn } from "./buyin.js";
import { cardFace } from "./cards.js";
import { el, refill } from "./dom.js";
import { money } from "./money.js";
import { explain, owedOnReturn } from "./notices.js";
import { paged } from "./pages.js";
import { gameName, highlights, stakes } from "./rules.js";
import { service } from "./service.js";
import { addressOf } from "./view.js";
import { balanceIn, currencies } from "./wallet.js";

export function showLobby(main) {
  const [own, list] = [el("ul.own-seats", { "aria-label": "Your seats" }), el("ul.tables")];
  // A token that may only watch has no seat and no wallet, and the lobby is still of use to it.
  const seats = service.call("GetSeats").then(
    (answer) => answer.seats ?? [],
    () => [],
  );
  const balances = new Map();
  const balance = (currency) => {
    if (!balances.has(currency)) {
      balances.set(
        currency,
        balanceIn(currency).catch(() => null),
      );
    }
    return balances.get(currency);
  };
  const rowsOf = ({ pools = [], tables = [] }) => [
    ...pools.map((each) => poolTile(each, seats, balance(each.pool.config.currency))),
    ...tables.map(tableTile),
  ];
  seats.then((held) => refill(own, held.map(seatLine)));
  document.title = "Seven and a Half";
  main.replaceChildren(
    el(
      "div.lobby",
      banner("Closest to 7½ wins. Every shuffle can be checked, right here in your browser."),
      own,
      list,
      paged(list, "ListLobby", {}, rowsOf, "No table is open just now."),
    ),
  );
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
function seatLine({ tableId, name, currency, stack, inPlay, pending, leaving }) {
  currencies.add(currency);
  const held = money(BigInt(stack ?? 0) + BigInt(inPlay ?? 0) + BigInt(pending ?? 0), currency);
  const link = el("a", { href: addressOf(tableId) }, el("bdi", name));
  return el("li", leaving ? "You are leaving " : "You have a seat at ", link, `, with ${held}.`);
}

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

/** `balance` is null if it is not known. */
function wayIn({ poolId, config }, balance) {
  const { currency } = config;
  let amount = usualBuyIn(config, balance ?? BigInt(config.maxBuyIn));
  const label = () => `Play with ${money(amount, currency)}`;
  const play = el("button.primary", { onclick }, label());
  const other = el("button", { onclick: () => openQuickSeat(poolId, config) }, "Other amount…");
  const isShort = balance !== null && balance < amount;
  const note = el(
    "p",
    { role: "status" },
    isShort && `Your wallet holds only ${money(balance, currency)}.`,
  );

  async function onclick() {
    play.disabled = true;
    try {
      await quickSeat(poolId, amount, currency);
    } catch (error) {
      note.textContent = explain(error, currency);
      amount = owedOnReturn(error) ?? amount;
      play.textContent = label();
    }
    play.disabled = false;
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
