// The header's controls for a player who is signed in.

import { balanceOf, followBalance } from "./balance.js";
import { el, refill } from "./dom.js";
import { depositLink, exitLink } from "./exits.js";
import { openHistory } from "./history.js";
import { figure, money } from "./money.js";
import { tellParent } from "./parent.js";
import { openResponsiblePlay } from "./responsible.js";
import { claims, launch } from "./session.js";
import { drawTally, tallyLine } from "./tally.js";
import { openWallet } from "./wallet.js";
import { common } from "./words/common.js";
import { shell } from "./words/shell.js";

const [nav, gauges] = ["account", "tally"].map((id) => document.getElementById(id));
const walletButton = el("button.wallet", { onclick: openWallet });
/** @type {import("./messages.js").Wallet | null} That of the launch. */
let wallet = null;

/** @param {import("./messages.js").GetSessionResponse} session */
export function showAccount(session) {
  refill(
    nav,
    el("span", { id: "whoami" }, claims().name),
    walletButton,
    el("button", { onclick: () => openHistory() }, shell.history()),
    depositLink(),
    exitLink(shell.exit()),
  );
  const onclick = () => openResponsiblePlay(session);
  refill(gauges, tallyLine, el("button.quiet", { onclick }, shell.limits()));
  drawWallet();
  drawTally();
}

/** @param {AbortSignal} signal Ends with the sign-in. */
export function followAccount(signal) {
  wallet = null;
  for (const node of [nav, gauges]) signal.addEventListener("abort", () => refill(node));
  let reported = null;
  followBalance((found) => {
    wallet = found;
    drawWallet();
    const balance = balanceOf(found);
    if (balance === null || balance === reported) return;
    reported = balance;
    // No balance is over 10^15, so a number holds it exactly.
    tellParent({ type: "balance", currency: launch().currency, balance: Number(balance) });
  }, signal);
}

function drawWallet() {
  if (!wallet) return refill(walletButton, common.wallet());
  const [balance, { currency }, { pendingAmount }] = [balanceOf(wallet), launch(), wallet];
  refill(
    walletButton,
    el("span.unseen", `${common.wallet()}: `),
    balance === null ? shell.balanceUnknown() : money(balance, currency),
    pendingAmount && el("small", " ", shell.onItsWay({ amount: figure(pendingAmount, currency) })),
  );
}
