// The ways back to the casino that launched the page. They leave its frame.

import { around, dialog, el } from "./dom.js";
import { legal } from "./lib/index.js";
import { money } from "./money.js";
import { explain } from "./notices.js";
import { isFramed, tellParent } from "./parent.js";
import { service } from "./service.js";
import { currentToken, launch } from "./session.js";
import { heldAt } from "./view.js";
import { shell } from "./words/shell.js";

/** @import { PlayerSeat } from "./messages.js" */

// A service that is out of reach must not keep the player here.
const SEATS_WAIT_MS = 2000;
// A page that is replaced at once may never get its message.
const MESSAGE_WAIT_MS = 300;

/** @returns {HTMLElement | undefined} */
export function depositLink() {
  const href = launch().depositUrl;
  return href ? el("a.action", { href, target: "_top" }, shell.deposit()) : undefined;
}

/** @type {(label: string) => HTMLElement | undefined} Without a `lobby_url`, the parent acts. */
export function exitLink(label) {
  const href = launch().lobbyUrl;
  if (href) return el("a.action", { href, target: "_top", onclick: askToExit }, label);
  return isFramed ? el("button", { onclick: askToExit }, label) : undefined;
}

/** @type {(error: {reason?: string}) => HTMLElement | undefined} What may cure a refused buy-in. */
export function remedyFor({ reason }) {
  if (reason === "WALLET_SHORT") return depositLink();
  return reason === "NOT_LAUNCHED" ? exitLink(shell.backToCasino()) : undefined;
}

/** @param {PlayerSeat[]} seats */
export async function leaveAll(seats) {
  for (const { tableId } of seats) {
    const { update } = await service.call("GetTable", { tableId });
    const leave = legal(update, "LEAVE");
    if (leave) await service.act(update, leave);
  }
}

/** @param {Event} event */
async function askToExit(event) {
  event.preventDefault();
  const signal = AbortSignal.timeout(SEATS_WAIT_MS);
  const answer = currentToken() && (await service.call("GetSeats", {}, { signal }).catch(() => {}));
  const kept = answer ? (answer.seats ?? []).filter((seat) => !seat.leaving) : [];
  if (kept.length) offerCashOut(kept);
  else exit();
}

/** @param {PlayerSeat[]} seats */
function offerCashOut(seats) {
  const trouble = el("p.failed", { role: "alert" });
  const choices = el(
    "div.ways-out",
    el("button.primary", { onclick: cashOut }, shell.cashOutAndExit()),
    el("button", { onclick: exit }, shell.keepAndExit()),
  );
  dialog(
    shell.exitTitle(),
    seats.map((seat) => {
      const amount = money(heldAt(seat), seat.currency);
      return el(
        "p",
        around((table) => shell.youHave({ amount, table }), el("bdi", seat.name)),
      );
    }),
    el("p.faint", shell.exitTerms()),
    choices,
    trouble,
  );

  async function cashOut() {
    choices.inert = true;
    try {
      await leaveAll(seats);
      exit();
    } catch (error) {
      trouble.textContent = explain(error);
    }
    choices.inert = false;
  }
}

function exit() {
  for (const box of document.querySelectorAll("dialog")) box.close();
  tellParent({ type: "leave" });
  const { lobbyUrl } = launch();
  if (lobbyUrl) setTimeout(() => open(lobbyUrl, "_top"), MESSAGE_WAIT_MS);
}
