// The header's controls for a player who is signed in.

import { balanceOf, followBalance } from "./balance.js";
import { el, refill } from "./dom.js";
import { depositLink, exitLink } from "./exits.js";
import { openHistory } from "./history.js";
import { figure, money } from "./money.js";
import { tellParent } from "./parent.js";
import { claims, launch } from "./session.js";
import { openWallet } from "./wallet.js";

/**
 * @param {HTMLElement} nav
 * @param {AbortSignal} signal Ends with the sign-in.
 */
export function showAccount(nav, signal) {
  const wallet = el("button.wallet", { onclick: openWallet }, "Wallet");
  refill(
    nav,
    el("span", { id: "whoami" }, claims().name),
    wallet,
    el("button", { onclick: openHistory }, "History"),
    depositLink(),
    exitLink("Exit"),
  );
  signal.addEventListener("abort", () => refill(nav));

  let reported = null;
  followBalance((found) => {
    const [balance, { currency }] = [balanceOf(found), launch()];
    const { pendingAmount } = found;
    refill(
      wallet,
      el("span.unseen", "Wallet: "),
      balance === null ? "Balance unknown" : money(balance, currency),
      pendingAmount && el("small", ` +${figure(pendingAmount, currency)} on its way`),
    );
    if (balance === null || balance === reported) return;
    reported = balance;
    // No balance is over 10^15, so a number holds it exactly.
    tellParent({ type: "balance", currency, balance: Number(balance) });
  }, signal);
}
