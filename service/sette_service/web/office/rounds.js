// Finished rounds, newest first.

import { el, refill } from "../dom.js";
import { money, signed } from "../money.js";
import { moment } from "../times.js";
import { nodesOf, text, time, valuesOf } from "./fields.js";
import { heading, link, pagedListing, panel, person, row } from "./parts.js";

/** @import { ListRoundsRequest, ListRoundsResponse } from "../messages.js" */

/** @type {import("./main.js").Page} */
export function showRounds(main, { table, player: playerId }) {
  const fields = {
    tableId: text("Table's id", { value: table }),
    round: text("Round", { type: "number", min: 1 }),
    fromMs: time("From"),
    toMs: time("Before"),
  };
  const found = el("div");
  /** @param {Event} [event] */
  function onsubmit(event) {
    event?.preventDefault();
    const { round, ...filters } = valuesOf(fields);
    if (!round) refill(found, roundList({ ...filters, playerId }));
    else if (filters.tableId) link({ table: filters.tableId, round }).click();
    else refill(found, el("p.failed", { role: "alert" }, "A round needs its table's id too."));
  }
  refill(
    main,
    heading("Rounds", playerId && ["Only those of ", person(playerId)]),
    el("form.filters", { onsubmit, role: "search" }, nodesOf(fields), el("button.primary", "Find")),
    panel("Found", found),
  );
  onsubmit();
}

/** @param {ListRoundsRequest} filters With a player, each row has their result. */
export function roundList(filters) {
  const { playerId } = filters;
  /** @param {ListRoundsResponse} page */
  const rowsOf = ({ rounds = [], people }) =>
    rounds.map(({ tableId, tableName, round, endedMs, currency, seats = [], void: isVoid }) => {
      const own = seats.find((seat) => seat.playerId === playerId);
      const staked = seats.reduce((sum, seat) => sum + BigInt(seat.staked ?? 0), 0n);
      const players = seats.map((seat) => person(seat.playerId, people));
      return row(
        moment(endedMs),
        [link({ table: tableId, round }, `Round ${round}`), isVoid && " (void)"],
        el("bdi", tableName || tableId),
        el("div.links", players),
        playerId ? `${signed(own?.net, currency)} ${currency}` : money(staked, currency),
      );
    });
  const headings = ["Ended", "Round", "Table", "Players", playerId ? "#Result" : "#Staked"];
  const request = { ...filters, newestFirst: true, pageSize: 20 };
  return pagedListing(headings, "ListRounds", request, rowsOf, "No round was found.");
}
