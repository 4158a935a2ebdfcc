// The player's past rounds, newest first.

import { dialog, el, grid } from "./dom.js";
import { signed } from "./money.js";
import { paged, when } from "./pages.js";
import { claims } from "./session.js";
import { openVerify } from "./verify.js";

export function openHistory() {
  const list = el("tbody");
  const request = { newestFirst: true, pageSize: 20 };
  const footer = paged(list, "ListRounds", request, rowsOf, "No rounds played yet.");
  dialog("History", grid(["Round", "Ended", "Result", "Proof"], list), footer);
}

function rowsOf({ rounds = [], people = [] }) {
  const me = people.find((person) => person.subject === claims().sub);
  return rounds.map(({ tableId, round, endedMs, currency, seats, void: isVoid }) => {
    const own = seats.find((seat) => seat.playerId === me?.id);
    const net = own && `${signed(own.net, currency)} ${currency}`;
    const label = `Verify round ${round} at ${tableId}`;
    const onclick = () => openVerify(tableId, round);
    return el(
      "tr",
      el("td", `No. ${round}`, el("small", el("bdi", tableId))),
      el("td", when(endedMs)),
      el("td", net, el("small", isVoid ? "void" : own?.banker && "as banker")),
      el("td", el("button", { "aria-label": label, onclick }, "Verify")),
    );
  });
}
