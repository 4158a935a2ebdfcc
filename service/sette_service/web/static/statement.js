// A wallet's statement, newest first.

import { el, grid } from "./dom.js";
import { figure, signed } from "./money.js";
import { paged } from "./pages.js";
import { moment } from "./times.js";
import { wallets as words } from "./words/wallets.js";

/** @import { GetStatementResponse, StatementLine } from "./messages.js" */

const KINDS = {
  ENTRY_KIND_DEPOSIT: words.deposit,
  ENTRY_KIND_WITHDRAWAL: words.withdrawal,
  ENTRY_KIND_REFUND: words.refund,
  ENTRY_KIND_GAP: words.gap,
  TRANSFER_KIND_BUY_IN: words.buyIn,
  TRANSFER_KIND_TOP_UP: words.topUp,
  TRANSFER_KIND_CASH_OUT: words.cashOut,
  TRANSFER_KIND_ADJUSTMENT: words.adjustment,
};

/** @type {(currency: string, ownerId?: string) => HTMLElement} Staff name an owner, and see references. */
export function statement(currency, ownerId) {
  const list = el("tbody");
  const request = { wallet: { currency, ownerId }, newestFirst: true, pageSize: 10 };
  /** @param {GetStatementResponse} page */
  const rowsOf = ({ lines = [], tableNames = {} }) =>
    lines.map((line) => {
      const payment = ownerId && (line.event?.deposited ?? line.event?.withdrawn ?? transferOf(line));
      const table = new Map(Object.entries(tableNames)).get(tableOf(line));
      return rowOf(line, table ?? payment?.reference, currency);
    });
  return el(
    "div.statement",
    grid([words.when(), words.what(), words.amount(), words.balance()], list),
    paged(list, "GetStatement", request, rowsOf, words.nothingYet()),
  );
}

/** @type {(line: StatementLine) => string | undefined} The table that the money went to or came from. */
export function tableOf(line) {
  const { source, destination } = transferOf(line) ?? {};
  return [source, destination].find((book) => book?.startsWith("table/"))?.slice("table/".length);
}

/** @param {StatementLine} line */
function transferOf({ event }) {
  return event?.transferSent ?? (event?.transferReceived ?? event?.transferResolved)?.transfer;
}

/** @type {(line: StatementLine, detail: string | undefined, currency: string) => HTMLElement} */
function rowOf(line, detail, currency) {
  const what = KINDS[line.kind] ?? KINDS[transferOf(line)?.kind] ?? words.transfer;
  return el(
    "tr",
    el("td", moment(line.timeMs)),
    el("td", what(), detail && el("small", el("bdi", detail))),
    el("td", signed(line.amount, currency)),
    el("td", figure(line.balance, currency)),
  );
}
