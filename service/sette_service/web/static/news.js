// The table's log, and the notices of what a player missed and of why their seat has gone.

import { el, refill } from "./dom.js";
import { money } from "./money.js";
import { barredNotice } from "./standing.js";
import { common } from "./words/common.js";
import { table as words } from "./words/table.js";

/** @import { Line } from "./chronicle.js" */
/** @import { SeatLeft } from "./messages.js" */

const LOG_LINES = 200;
const MISSED_LINES = 20;

export class News {
  log = el("div.log", { role: "log", "aria-label": words.log(), tabindex: 0 });
  missed = el("div.missed", { role: "status" });
  farewell = el("div.farewell", { role: "status" });
  /** What happened up to this time, by the service's clock, happened while the player was away. */
  awayUntilMs = 0;
  /** @type {string[]} */
  #missed = [];
  /** @type {SeatLeft | null} */
  #gone = null;

  /** @param {Line[]} lines */
  hear(lines) {
    const [{ log }, told] = [this, lines.filter((line) => line.text)];
    const following = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    log.append(...told.map(({ text, event }) => el(event.roundStarted ? "p.opening" : "p", text)));
    while (log.childElementCount > LOG_LINES) log.firstChild.remove();
    if (following) log.scrollTop = log.scrollHeight;
    // The going of the seat has a notice of its own.
    const missed = told.filter((l) => l.isOwn && l.timeMs <= this.awayUntilMs && !l.event.seatLeft);
    if (missed.length) this.#showMissed([...this.#missed, ...missed.map((line) => line.text)]);
  }

  dismiss() {
    this.#showMissed([]);
  }

  /** @type {(gone: SeatLeft | null, currency: string) => Promise<void>} */
  async seeOff(gone, currency) {
    if (gone === this.#gone) return;
    this.#gone = gone;
    if (!gone) return refill(this.farewell);
    const why = (words[gone.cause] ?? words.seatGone)();
    const back = gone.cause && words.stackBack({ amount: money(gone.stack, currency) });
    refill(this.farewell, el("p", `${why} ${back || words.stackWentBack()}`));
    // The table keeps a bar private, by recording that the player asked to leave.
    const barred = await barredNotice().catch(() => null);
    if (barred && gone === this.#gone) refill(this.farewell, barred, back && el("p", back));
  }

  /** @param {string[]} texts */
  #showMissed(texts) {
    this.#missed = texts.slice(-MISSED_LINES);
    const close = el("button.quiet", { onclick: () => this.dismiss() }, common.close());
    const story = el("p", el("b", words.meanwhile()), ` ${this.#missed.join(" ")}`);
    refill(this.missed, texts.length > 0 && [story, close]);
  }
}
