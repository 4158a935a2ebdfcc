// A player's past rounds.

import { dialog, el, grid } from "./dom.js";
import { figure, signed } from "./money.js";
import { paged, when } from "./pages.js";
import { claims } from "./session.js";
import { openVerify } from "./verify.js";

/** @import { Input, ListRoundsRequest, ListRoundsResponse, RoundSummary } from "./messages.js" */

export function openHistory() {
  dialog("History", roundList({ newestFirst: true }, "No rounds played yet."));
}

/** @type {(request: Input<ListRoundsRequest>, whenEmpty: string) => HTMLElement[]} */
export function roundList(request, whenEmpty) {
  const list = el("tbody");
  const footer = paged(list, "ListRounds", { pageSize: 20, ...request }, rowsOf, whenEmpty);
  return [grid(["Round", "Ended", "Result", "Proof"], list), footer];
}

/** @param {ListRoundsResponse} page */
function rowsOf({ rounds = [], people = [] }) {
  const me = people.find((person) => person.subject === claims().sub);
  return rounds.map((round) => rowOf(round, me?.id));
}

/** @type {(summary: RoundSummary, playerId?: string) => HTMLElement} */
function rowOf({ tableId, round, endedMs, currency, seats, void: isVoid }, playerId) {
  const own = seats.find((seat) => seat.playerId === playerId);
  const net = own && `${signed(own.net, currency)} ${currency}`;
  const part = own?.banker ? "as banker" : own?.staked && `staked ${figure(own.staked, currency)}`;
  const label = `Verify round ${round} at ${tableId}`;
  const onclick = () => openVerify(tableId, round);
  return el(
    "tr",
    el("td", `No. ${round}`, el("small", el("bdi", tableId))),
    el("td", when(endedMs)),
    el("td", net, el("small", isVoid ? "void" : part)),
    el("td", el("button", { "aria-label": label, onclick }, "Verify")),
  );
}
