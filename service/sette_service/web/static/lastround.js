// The player's last result at this table, with the reason for each hand.

import { cardFace } from "./cards.js";
import { el, refill } from "./dom.js";
import { signed } from "./money.js";
import { receivedWords, whyWords } from "./outcome.js";
import { Round } from "./round.js";
import { service } from "./service.js";
import { claims } from "./session.js";
import { openVerify } from "./verify.js";
import { common } from "./words/common.js";
import { felt } from "./words/felt.js";
import { table as words } from "./words/table.js";

/** @import { TableConfig } from "./messages.js" */

/** @typedef {{round: string, net: bigint, why?: string}} LastResult */

const SEARCHED_ROUNDS = 20;

export class LastRound {
  node = el("section.last", { hidden: true });
  /** @type {LastResult | null} */
  result = null;
  #tableId;
  /** @type {import("./chronicle.js").Bookmark["last"]} */
  #drawn;

  /** @param {string} tableId */
  constructor(tableId) {
    this.#tableId = tableId;
  }

  /** @type {(last: import("./chronicle.js").Bookmark["last"], config: TableConfig) => void} */
  draw(last, { rules, currency }) {
    if (last === this.#drawn) return;
    this.#drawn = last;
    const [round, { seat, names }] = [new Round(last.events), last];
    if (BigInt(round.number) < BigInt(this.result?.round ?? 0)) return;
    const [hands, banked] = [round.settledFor(seat), seat === round.banker];
    const rows = hands.map((hand) => {
      const own = round.handsOf(hand.seat);
      const nth = own.length > 1 && felt.nth({ hand: own.indexOf(hand) + 1 });
      const whose = [banked && names[hand.seat], nth].filter(Boolean).join(" · ");
      return el(
        "li",
        whose && el("bdi", whose),
        el(
          "div.held-cards",
          hand.cards.map((card) => cardFace(card, { wild: card === rules.wild })),
        ),
        el("p", `${whyWords(rules, hand)} ${receivedWords(hand, currency, banked)}`),
      );
    });
    const why = hands.length === 1 ? whyWords(rules, hands[0]) : "";
    this.#show({ round: round.number, net: round.netOf(seat), why }, currency, el("ul", rows));
  }

  /** The service knows of rounds that this browser never saw. A failure costs only this panel. */
  async recall() {
    const request = { tableId: this.#tableId, newestFirst: true, pageSize: SEARCHED_ROUNDS };
    const nothing = { rounds: [], people: [] };
    const { rounds = [], people = [] } = await service.call("ListRounds", request).catch(() => nothing);
    const me = people.find((person) => person.subject === claims().sub);
    for (const { round, seats = [], currency, void: isVoid } of rounds) {
      const own = seats.find((seat) => seat.playerId === me?.id);
      if (BigInt(round) <= BigInt(this.result?.round ?? 0)) return;
      if (own?.staked || (own?.banker && !isVoid)) {
        return this.#show({ round, net: BigInt(own.net ?? 0) }, currency);
      }
    }
  }

  /** @type {(result: LastResult, currency: string, details?: HTMLElement) => void} */
  #show(result, currency, details) {
    const { round, net } = result;
    const onclick = () => openVerify(this.#tableId, round);
    [this.result, this.node.hidden] = [result, false];
    refill(
      this.node,
      el("h2", words.lastRound()),
      el(
        "p.net",
        el("span", common.round({ round })),
        el("b", { class: [net > 0n && "passed"] }, net ? signed(net, currency) : felt.even()),
      ),
      details,
      el("button", { "data-key": "verify", onclick }, words.verify({ round })),
    );
  }
}
