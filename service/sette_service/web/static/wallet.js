// The player's wallets, limits and statements.

import { balanceOf, readWallet } from "./balance.js";
import { dialog, el, grid, refill } from "./dom.js";
import { depositLink } from "./exits.js";
import { figure, money, signed } from "./money.js";
import { explain } from "./notices.js";
import { paged, when } from "./pages.js";
import { service } from "./service.js";
import { launch } from "./session.js";

const KINDS = {
  ENTRY_KIND_DEPOSIT: "Deposit",
  ENTRY_KIND_WITHDRAWAL: "Withdrawal",
  ENTRY_KIND_REFUND: "Buy-in returned",
  ENTRY_KIND_GAP: "Net of records that were lost",
  TRANSFER_KIND_BUY_IN: "Buy-in",
  TRANSFER_KIND_TOP_UP: "Top-up",
  TRANSFER_KIND_CASH_OUT: "Cash-out",
  TRANSFER_KIND_ADJUSTMENT: "Adjustment",
};
const PENDING = {
  PLATFORM_CALL_KIND_BET: (sum) => `A buy-in of ${sum} waits for the casino's answer.`,
  PLATFORM_CALL_KIND_WIN: (sum) => `${sum} is on its way to your balance.`,
  PLATFORM_CALL_KIND_ROLLBACK: (sum) => `A buy-in of ${sum} is being undone.`,
};

/** Those of the tables seen so far: a wallet is asked for by its currency. */
export const currencies = new Set();

export async function openWallet() {
  const body = el("div", el("p.faint", "Loading…"));
  dialog("Wallet", body);
  try {
    const { player } = await service.call("GetPlayer");
    const known = launch().currency ? [launch().currency] : [...currencies];
    const wallets = await Promise.all(known.map((each) => walletIn(each, player)));
    refill(body, wallets, el("p.faint", "A stack comes back here when you leave its table."));
  } catch (error) {
    refill(body, el("p", { role: "alert" }, explain(error)));
  }
}

async function walletIn(currency, { limits = [] }) {
  const list = el("tbody");
  const rowsOf = ({ lines = [] }) => lines.map((line) => statementRow(line, currency));
  const wallet = await readWallet(currency);
  const balance = balanceOf(wallet);
  return el(
    "section",
    balance === null
      ? el("p", "The casino did not give your balance just now. Your money is not affected.")
      : el("p.balance", money(balance, currency)),
    (wallet.pending ?? []).map((call) => pendingLine(call, currency)),
    limits.filter(({ limit }) => limit.currency === currency).map(limitLine),
    wallet.seamless
      ? [el("p", "The casino keeps this balance, and its statement."), depositLink()]
      : [
          grid(["When", "What", "Amount", "Balance"], list),
          paged(list, "GetStatement", { wallet: { currency } }, rowsOf, "Nothing yet."),
        ],
  );
}

/** @type {(call: import("./messages.js").PlatformCall, currency: string) => HTMLElement} */
function pendingLine({ kind, amount, stuck }, currency) {
  const words = PENDING[kind]?.(money(amount, currency));
  const advice = stuck && " The casino has not accepted it. It is kept for you; ask their support.";
  return amount && words && el("p", words, advice);
}

function limitLine({ limit: { kind, period, amount, currency }, used }) {
  const word = (name) =>
    name
      .replace(/LIMIT_KIND_|PERIOD_/, "")
      .replace("_", "-")
      .toLowerCase();
  const gone = `${figure(used, currency)} of ${figure(amount, currency)} used`;
  return el("p", `Your ${word(kind)} limit for the ${word(period)}: ${gone}.`);
}

function statementRow({ timeMs, kind, amount, balance, event }, currency) {
  const transfer = event?.transferSent ?? event?.transferReceived?.transfer;
  const what = KINDS[kind] ?? KINDS[transfer?.kind] ?? "Transfer";
  const cells = [when(timeMs), what, signed(amount, currency), figure(balance, currency)];
  return el(
    "tr",
    cells.map((cell) => el("td", cell)),
  );
}
