// One table, as a spectator sees it, with the operator's controls.

import { Chronicle } from "../chronicle.js";
import { el, refill } from "../dom.js";
import { Felt } from "../felt.js";
import { keep } from "../keyed.js";
import { News } from "../news.js";
import { service } from "../service.js";
import { isClosing, isLive, nameAt, readUpdate } from "../view.js";
import { amount } from "./fields.js";
import { describe, rulesButton } from "./games.js";
import { orderButton } from "./orders.js";
import { heading, link, panel } from "./parts.js";
import { changing } from "./settings.js";

/** @import { View } from "../view.js" */
/** @import { Order } from "./orders.js" */

// The stream shows what an order did.
const done = () => {};

/** @type {import("./main.js").Page} */
export async function showTable(main, { table: tableId }, signal) {
  const [felt, news, chronicle] = [new Felt(), new News(), new Chronicle(tableId, new Map())];
  const [top, seats] = [el("div"), el("ul.seated")];
  /** @type {View} */
  let view;
  for await (const update of service.watch(tableId, { signal })) {
    if (!view) {
      const rounds = el("p", link({ view: "rounds", table: tableId }, "Its finished rounds"));
      const side = el("div.side", panel("Seats", seats, rounds), panel("At the table", news.log));
      refill(main, top, el("div.watching", felt.node, side));
    }
    view = readUpdate(update);
    news.hear(chronicle.hear(update, view));
    felt.draw(view, null);
    // Buttons stay while they mean the same, so that play does not swallow a click.
    const key = JSON.stringify([view.config, view.paused, isClosing(view)]);
    keep(top, [{ key, make: () => controls(() => view), update: (node) => node.update() }]);
    const lines = view.seats
      .filter((seat) => !seat.house)
      .map(({ seat, playerId }) => ({
        key: playerId,
        make: () => seatLine(tableId, playerId, nameAt(view, seat)),
      }));
    keep(seats, lines);
  }
}

/** @type {(tableId: string, playerId: string) => Order} */
export function unseating(tableId, playerId) {
  return {
    title: "Unseat the player",
    about: "They play out any hand that they hold, and their stack goes back to their wallet.",
    method: "UnseatPlayer",
    request: (_, reason) => ({ tableId, player: { playerId }, reason }),
  };
}

/** @type {(tableId: string, playerId: string, name: string) => HTMLElement} */
function seatLine(tableId, playerId, name) {
  const order = () => ({ ...unseating(tableId, playerId), title: `Unseat ${name}`, done });
  return el("li", link({ player: playerId }, name), orderButton("Unseat…", order, name));
}

/** @param {() => View} now */
function controls(now) {
  const { tableId, config, paused } = now();
  const { currency, pool } = config;
  /** @type {(label: string, order: () => Order) => HTMLElement | null} */
  const button = (label, order) =>
    isClosing(now()) ? null : orderButton(label, () => ({ ...order(), done }));
  const voiding = orderButton("Void the round…", () => {
    const { round } = now();
    return {
      title: `Void round ${round}`,
      about: "Settled hands stay, and all other stakes go back. It is refused once the round is over.",
      method: "VoidLiveRound",
      request: (_, reason) => ({ tableId, round, reason }),
      done,
    };
  });
  const funding = button("Fund the house…", () => ({
    title: "Fund the house",
    about: "This adds to the bank from the house's wallet.",
    fields: { amount: amount("Amount", currency, { required: true }) },
    method: "FundHouse",
    pays: `table/${tableId}`,
    request: (values, reason) => ({ tableId, ...values, currency, reason }),
  }));
  const node = heading(
    config.name,
    [describe(config), pool && [" · ", link({ pool: pool.poolId }, `pool ${pool.poolId}`)]],
    rulesButton(config, { tableId }),
    button(paused ? "Resume…" : "Pause…", () => ({
      title: paused ? "Resume the table" : "Pause the table",
      about: "While it is paused, a live round is played out, and no other begins.",
      method: "SetTablePause",
      request: (_, reason) => ({ tableId, paused: !paused, reason }),
    })),
    voiding,
    button("Change…", () => changing({ tableId }, now().nextConfig ?? config)),
    config.houseBanked && !pool && funding,
    button("Close…", () => ({
      title: "Close the table",
      about: "It cannot be opened again. A live round is played out, and every stack goes home.",
      method: "CloseTable",
      request: (_, reason) => ({ tableId, reason }),
    })),
  );
  return Object.assign(node, { update: () => voiding?.toggleAttribute("disabled", !isLive(now())) });
}
