// All the player's money: in each wallet, at tables and on its way, and the limits on it.

import { balanceOf, readWallets } from "./balance.js";
import { dialog, el, refill } from "./dom.js";
import { depositLink } from "./exits.js";
import { limitLine } from "./limits.js";
import { money } from "./money.js";
import { explain } from "./notices.js";
import { describe, isPaying, lastPayment } from "./payment.js";
import { service } from "./service.js";
import { barring, readPlayer } from "./standing.js";
import { statement } from "./statement.js";
import { seatLine } from "./tiles.js";
import { common } from "./words/common.js";
import { paying } from "./words/paying.js";
import { wallets as words } from "./words/wallets.js";

/** @import { LimitInUse, PlatformCall, PlayerSeat, Wallet } from "./messages.js" */

const PENDING = {
  PLATFORM_CALL_KIND_BET: words.betWaits,
  PLATFORM_CALL_KIND_WIN: words.winWaits,
  PLATFORM_CALL_KIND_ROLLBACK: words.rollbackWaits,
};

export function openWallet() {
  const body = el("div.wallets");
  dialog(common.wallet(), body);

  async function load() {
    refill(body, el("p.faint", common.loading()));
    try {
      const asked = /** @type {const} */ ([readWallets(), readPlayer(), service.call("GetSeats")]);
      const [wallets, player, { seats = [] }] = await Promise.all(asked);
      const { limits = [] } = player;
      const listed = wallets.map((wallet) => wallet.currency);
      const others = [...seats, ...limits.map(({ limit }) => limit)].map((each) => each.currency);
      const sections = [...new Set([...listed, ...others])].map((currency) =>
        section(
          wallets.find((wallet) => wallet.currency === currency) ?? { currency },
          seats.filter((seat) => seat.currency === currency),
          limits.filter(({ limit }) => limit.currency === currency),
          wallets.length === 1,
        ),
      );
      refill(
        body,
        barring(player),
        isPaying() && el("p.earlier", describe(lastPayment())),
        sections,
        el("p.faint", sections.length ? words.comesBack() : words.noMoney()),
      );
    } catch (error) {
      const again = el("button", { onclick: load }, paying.tryAgain());
      refill(body, el("p.trouble", { role: "alert" }, el("span", explain(error)), again));
    }
  }

  load();
}

/** @type {(wallet: Wallet, seats: PlayerSeat[], limits: LimitInUse[], isOnly: boolean) => HTMLElement} */
function section(wallet, seats, limits, isOnly) {
  const { currency, inTransit, frozen, seamless, pending = [] } = wallet;
  const balance = balanceOf(wallet);
  // Folded where there are several, so that every balance is in sight.
  const fold = el("details", { open: isOnly }, el("summary", words.statement()));
  const unfold = () =>
    fold.open && fold.childElementCount === 1 && fold.append(statement(currency));
  fold.addEventListener("toggle", unfold);
  return el(
    "section",
    { "aria-label": currency },
    balance === null ? el("p", words.unknown()) : el("p.balance", money(balance, currency)),
    frozen && el("p.failed", words.frozen()),
    seats.length > 0 && el("ul.held", seats.map(seatLine)),
    inTransit && el("p", words.inTransit({ amount: money(inTransit, currency) })),
    pending.map((call) => pendingLine(call, currency)),
    limits.map(limitLine),
    seamless ? el("p.trouble", el("span", words.casinoKeeps()), depositLink()) : fold,
  );
}

/** @type {(call: PlatformCall, currency: string) => HTMLElement | undefined} */
function pendingLine({ kind, amount, stuck }, currency) {
  const said = amount && PENDING[kind]?.({ amount: money(amount, currency) });
  return said ? el("p", said, stuck && ` ${words.stuck()}`) : undefined;
}
