// A player's past rounds, newest first.

import { dialog, el } from "./dom.js";
import { figure, signed } from "./money.js";
import { paged } from "./pages.js";
import { ownOutcome } from "./recalled.js";
import { openRound } from "./replay.js";
import { moment } from "./times.js";
import { openVerify } from "./verify.js";
import { common } from "./words/common.js";
import { words } from "./words/history.js";

/** @import { ListRoundsResponse, Person, RoundSummary, SeatOutcome } from "./messages.js" */

export function openHistory() {
  dialog(words.title(), roundList(words.none()));
}

/** @type {(whenEmpty: string) => HTMLElement[]} */
export function roundList(whenEmpty) {
  const list = el("ol.past-rounds");
  /** @param {ListRoundsResponse} page */
  const rowsOf = ({ rounds = [], people }) => rounds.map((round) => rowOf(round, people));
  return [list, paged(list, "ListRounds", { pageSize: 20, newestFirst: true }, rowsOf, whenEmpty)];
}

/** @type {(summary: RoundSummary, people?: Person[]) => HTMLElement} */
function rowOf(summary, people) {
  const { tableId, tableName, round, endedMs, currency } = summary;
  const own = ownOutcome({ summary, people });
  const place = { round, table: tableName || tableId };
  /** @type {(text: string, label: string, open: typeof openRound) => HTMLElement} */
  const button = (text, label, open) =>
    el("button", { "aria-label": label, onclick: () => open(tableId, round) }, text);
  return el(
    "li",
    el("div", el("bdi", place.table), el("small", `${common.round(place)} · ${moment(endedMs)}`)),
    el(
      "div.past-net",
      own && el("b", `${signed(own.net, currency)} ${currency}`),
      el("small", summary.void ? words.isVoid() : own && partWords(own, currency)),
    ),
    el(
      "div.past-buttons",
      button(words.view(), words.viewAt(place), openRound),
      button(words.verify(), words.verifyAt(place), openVerify),
    ),
  );
}

/** @type {(own: SeatOutcome, currency: string) => string} */
function partWords({ banker, staked }, currency) {
  if (banker) return common.banker();
  return staked ? words.stake({ amount: figure(staked, currency) }) : words.noBet();
}
