// The dialog of a past round. It opens on the result, and steps through the round card by card.

import { cardFace } from "./cards.js";
import { dialog, el, refill } from "./dom.js";
import { figure, signed } from "./money.js";
import { explain } from "./notices.js";
import { rankWords } from "./outcome.js";
import { configOf, nameIn, ownOutcome } from "./recalled.js";
import { receiptControl } from "./receipt.js";
import { points, scoreOf } from "./score.js";
import { service } from "./service.js";
import { outcomeWords, stepsOf } from "./steps.js";
import { moment } from "./times.js";
import { openVerify } from "./verify.js";
import { common } from "./words/common.js";
import { words } from "./words/history.js";

/** @import { GetRoundResponse, Rules, SeatOutcome } from "./messages.js" */
/** @import { StepHand } from "./steps.js" */

/** @type {(tableId: string, round: string) => Promise<void>} */
export async function openRound(tableId, round) {
  const body = el("div", el("p.faint", { role: "status" }, common.loading()));
  const box = dialog(common.round({ round }), body);
  box.classList.add("past");
  try {
    const recalled = await service.call("GetRound", { tableId, round });
    const { tableName, endedMs } = recalled.summary;
    const name = tableName || configOf(recalled).name || tableId;
    const verify = el("button", { onclick: () => openVerify(tableId, round) }, words.verify());
    refill(
      body,
      el("p.faint.past-place", el("bdi", name), ` · ${moment(endedMs)}`),
      replay(recalled, box),
      receiptControl(tableId, round, verify),
    );
  } catch (error) {
    refill(body, el("p", { role: "alert" }, explain(error)));
  }
}

/** @type {(recalled: GetRoundResponse, box: HTMLElement) => HTMLElement[]} */
function replay(recalled, box) {
  const [steps, { rules }] = [stepsOf(recalled), configOf(recalled)];
  const last = steps.length - 1;
  let at = last;
  const [told, count] = [el("p", { role: "status" }), el("small")];
  const seats = el("ul.past-seats");
  const moves = [
    { key: "Home", sign: "⇤", label: words.start(), to: () => 0 },
    { key: "ArrowLeft", sign: "←", label: words.previous(), to: () => Math.max(at - 1, 0) },
    { key: "ArrowRight", sign: "→", label: words.next(), to: () => Math.min(at + 1, last) },
    { key: "End", sign: "⇥", label: words.end(), to: () => last },
  ];
  const buttons = moves.map(({ key, sign, label, to }) => {
    const names = { "aria-label": label, title: label, "aria-keyshortcuts": key };
    return el("button", { ...names, onclick: () => show(to()) }, sign);
  });

  /** @param {number} index */
  function show(index) {
    at = index;
    told.textContent = steps[at].words;
    count.textContent = words.step({ step: at + 1, steps: steps.length });
    // A button that is really disabled would drop the keyboard's focus.
    for (const [i, { to }] of moves.entries()) buttons[i].ariaDisabled = String(to() === at);
    const rows = (recalled.summary.seats ?? []).map((outcome) =>
      seatRow(recalled, rules, outcome, steps[at].hands, at === last),
    );
    refill(seats, rows);
  }

  box.addEventListener("keydown", (event) => {
    const move = moves.find(({ key }) => key === event.key);
    const isTaken = event.altKey || event.metaKey || event.target instanceof HTMLTextAreaElement;
    if (!move || isTaken) return;
    event.preventDefault();
    show(move.to());
  });
  show(last);
  const title = el("div", el("b", words.replay()), count);
  return [
    el("div.past-replay", { role: "group", "aria-label": words.replay() }, title, buttons, told),
    seats,
  ];
}

/**
 * @param {GetRoundResponse} recalled
 * @param {Rules} rules
 * @param {SeatOutcome} outcome
 * @param {StepHand[]} hands Everyone's.
 * @param {boolean} isOver
 */
function seatRow(recalled, rules, outcome, hands, isOver) {
  const { seat = 0, banker, net, rake, stackBefore, stackAfter } = outcome;
  const { currency } = recalled.summary;
  const held = hands.filter((hand) => hand.seat === seat);
  const [before, after] = [stackBefore, stackAfter].map((stack) => figure(stack, currency));
  const raked = rake ? ` ${words.rakePaid({ rake: figure(rake, currency) })}` : "";
  return el(
    "li",
    { class: [outcome === ownOutcome(recalled) && "past-own"] },
    el(
      "div.heading",
      el("span", el("bdi", nameIn(recalled, seat)), banker && ` · ${common.banker()}`),
      isOver && el("b.past-net", `${signed(net, currency)} ${currency}`),
    ),
    held.map((hand, index) => handRow(rules, currency, hand, held.length > 1 ? index + 1 : 0)),
    isOver && !banker && !held.length && el("p", words.noBet()),
    isOver && el("small", words.stacks({ before, after }), raked),
  );
}

/** @type {(rules: Rules, currency: string, hand: StepHand, number: number) => HTMLElement} */
function handRow(rules, currency, hand, number) {
  const { cards, secret, stake, settled, moved } = hand;
  const score = scoreOf(rules, cards);
  const facts = [
    number && words.handNumber({ hand: number }),
    stake && words.stake({ amount: figure(stake, currency) }),
    score && words.total({ total: rankWords(rules, cards) }),
    score?.wildHalves && words.wildCounts({ value: points(score.wildHalves) }),
  ];
  const faces = cards.map((card, i) =>
    cardFace(card, { secret: secret[i], wild: card === rules.wild }),
  );
  return el(
    "div.past-hand",
    { class: [moved && "past-moved"] },
    el("div.pack", faces),
    el(
      "div",
      el("p", facts.filter(Boolean).join(" · ")),
      settled && el("p.faint", outcomeWords(rules, hand, currency)),
    ),
  );
}
