// All that staff need of one player, on one page.

import { el, refill } from "../dom.js";
import { limitLine } from "../limits.js";
import { money } from "../money.js";
import { service } from "../service.js";
import { statement } from "../statement.js";
import { moment } from "../times.js";
import { heldAt } from "../view.js";
import { orderButton } from "./orders.js";
import { facts, heading, link, listing, panel, row } from "./parts.js";
import { adjusting, erasing, limiting, restricting } from "./remedies.js";
import { roundList } from "./rounds.js";
import { unseating } from "./table.js";

/** @import { Player, PlayerSeat, Wallet } from "../messages.js" */

/** @type {import("./main.js").Page} */
export async function showPlayer(main, { player: playerId }, signal) {
  const named = { player: { playerId } };
  const [{ player }, { wallets = [] }, { seats = [] }, { people = [] }] = await Promise.all([
    service.call("GetPlayer", named, { signal }),
    service.call("ListWallets", named, { signal }),
    service.call("GetSeats", named, { signal }),
    service.call("GetPeople", { ids: [playerId] }, { signal }),
  ]);
  const [{ subject, name, brand }, currency] = [people[0] ?? {}, wallets[0]?.currency];
  const limits = (player.limits ?? []).map(limitLine);
  const isExcluded = player.restriction === "RESTRICTION_EXCLUDED";
  const search = link({ view: "rounds", player: playerId }, "Search by table or time");
  const standing = facts([
    ["Subject", subject ? el("bdi", subject) : "Unknown, or erased"],
    ["Id", el("code", playerId)],
    ["Brand", brand],
    ["Restriction", restrictionOf(player)],
  ]);
  refill(
    main,
    heading(
      name || subject || playerId,
      null,
      !isExcluded && orderButton("Suspend…", () => restricting(playerId, "SUSPENDED")),
      orderButton("Exclude…", () => restricting(playerId, "EXCLUDED")),
      player.restriction && orderButton("Reinstate…", () => restricting(playerId, "UNSPECIFIED")),
      orderButton("Limit…", () => limiting(playerId, currency)),
      orderButton("Adjust…", () => adjusting(playerId, currency)),
      subject && orderButton("Erase…", () => erasing(playerId)),
    ),
    el(
      "div.pair",
      panel("Standing", standing, limits.length ? limits : el("p.faint", "No limit is set.")),
      panel("Seats", seatList(playerId, seats)),
    ),
    panel("Wallets and payments", wallets.map(walletOf), !currency && el("p.faint", "There are none.")),
    panel("Rounds", el("p", search), roundList({ playerId })),
  );
}

/** @param {Player} player */
function restrictionOf({ restriction, untilMs }) {
  if (!restriction) return "None";
  const words =
    restriction === "RESTRICTION_EXCLUDED"
      ? `Excluded${untilMs ? ` until at least ${moment(untilMs)}` : ""}`
      : `Suspended until ${untilMs ? moment(untilMs) : "reinstated"}`;
  return el("b.failed", words);
}

/** @type {(playerId: string, seats: PlayerSeat[]) => HTMLElement} */
function seatList(playerId, seats) {
  if (!seats.length) return el("p.faint", "The player sits at no table.");
  const rows = seats.map((seat) => {
    const unseat = orderButton("Unseat…", () => unseating(seat.tableId, playerId), seat.name);
    const state = seat.leaving ? "Leaving" : (unseat ?? "Seated");
    return row(link({ table: seat.tableId }, seat.name), money(heldAt(seat), seat.currency), state);
  });
  return listing(["Table", "#Money there", "Seat"], rows);
}

/** @param {Wallet} wallet */
function walletOf({ ownerId, currency, balance, inTransit, pendingAmount, frozen, ...platform }) {
  const notes = [
    platform.seamless && "The platform keeps this balance.",
    inTransit && `${money(inTransit, currency)} is on its way to a table.`,
    pendingAmount && `${money(pendingAmount, currency)} waits on the platform.`,
    frozen && "A recovery has frozen this wallet.",
  ];
  const unknown = `${currency}, unknown (${platform.platformTrouble})`;
  return el(
    "div.wallet",
    el("h3", platform.platformTrouble ? unknown : money(balance, currency)),
    el("p.faint", notes.filter(Boolean).join(" ")),
    statement(currency, ownerId),
  );
}
