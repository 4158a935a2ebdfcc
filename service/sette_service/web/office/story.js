// A finished round in order of time: the play, what the operator did, and what was refused.

import { el } from "../dom.js";
import { figure } from "../money.js";
import { nameIn, recordsOf } from "../recalled.js";
import { stepsOf } from "../steps.js";
import { row } from "./parts.js";

/** @import { Event, GetRoundResponse, RefusedAction } from "../messages.js" */
/** @import { Recorded } from "../recalled.js" */

/** @param {string | number} timeMs */
export function utc(timeMs) {
  return `${new Date(Number(timeMs)).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

/** @type {(recalled: GetRoundResponse) => GetRoundResponse} Two players can take one name. */
export function namedBySeat(recalled) {
  const people = recalled.people?.map((person) => {
    const held = recalled.summary.seats?.find(({ playerId }) => playerId === person.id);
    if (!held || !person.name) return person;
    return { ...person, name: `Seat ${(held.seat ?? 0) + 1} (${person.name})` };
  });
  return { ...recalled, people };
}

/** @type {(recalled: GetRoundResponse) => HTMLElement[]} */
export function storyOf(recalled) {
  const records = recordsOf(recalled);
  const steps = stepsOf(recalled, { records, namesAll: true });
  /** @param {import("../messages.js").RoundEnded} ended */
  const over = (ended) => `The round is ${ended.void ? "void" : "over"}.`;
  const play = new Map(steps.map(({ event, words }) => [event, event.roundEnded ? over(event.roundEnded) : words]));
  const moments = records.map((record) => ({
    ...record,
    lines: record.events.map((event) => play.get(event) ?? aside(recalled, record, event)),
    isRefusal: false,
  }));
  const refusals = (recalled.refused ?? []).map((refused) => ({
    sequence: Number(refused.afterSequence) + 0.5,
    timeMs: Number(refused.timeMs),
    lines: [refusal(recalled, refused)],
    isRefusal: true,
  }));
  return [...moments, ...refusals]
    .filter(({ lines }) => lines.some(Boolean))
    .sort((a, b) => a.sequence - b.sequence)
    .map(({ sequence, timeMs, lines, isRefusal }) =>
      row(
        // To the millisecond, on which a dispute can turn.
        new Date(timeMs).toISOString().slice(11, 23),
        isRefusal ? "none" : String(sequence),
        lines.map((line) => line && el("p", { class: [isRefusal && "failed"] }, el("bdi", line))),
      ),
    );
}

/** @type {(recalled: GetRoundResponse, record: Recorded, event: Event) => string | undefined} */
function aside(recalled, { actor }, { cutGiven, controlled, offerEnded, ...event }) {
  if (cutGiven) return `${nameIn(recalled, cutGiven.seat ?? 0)} cuts.`;
  if (event.deadlineRenewed) return "The service missed a deadline, so the clock starts again.";
  if (event.seedRevealed) return "The table reveals the seed.";
  if (offerEnded?.end === "OFFER_END_ACCEPTED") {
    const { sellerId, buyerId, offer: { price } = {} } = offerEnded;
    // By id, as either may have left before the deal, and another taken their seat.
    const [from, to] = [sellerId, buyerId].map((id) => {
      const held = recalled.summary.seats?.find(({ playerId }) => playerId === id);
      return held ? nameIn(recalled, held.seat ?? 0) : `Player ${id}`;
    });
    return `${to} buys the bank from ${from} for ${figure(price, recalled.summary.currency)}.`;
  }
  if (!controlled) return undefined;
  const who = recalled.people?.find(({ id }) => id === actor.id)?.subject ?? actor.id ?? "the service";
  return `The order “${spelt(controlled.what)}” is given by ${who}. Reason: ${controlled.reason}`;
}

/** @type {(recalled: GetRoundResponse, refused: RefusedAction) => string} */
function refusal(recalled, { seat = 0, action: { kind = "nothing", amount }, reason }) {
  const asked = [spelt(kind), amount && figure(amount, recalled.summary.currency)].filter(Boolean);
  return `${nameIn(recalled, seat)} asks for “${asked.join(" ")}”, and is refused: ${spelt(reason)}.`;
}

/** @param {string} name */
function spelt(name) {
  return name
    .replace(/^(ACTION_KIND|REASON)_/, "")
    .toLowerCase()
    .replaceAll("_", " ");
}
