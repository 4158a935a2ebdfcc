// Judges a finished round. Each check passes (true), fails (false) or cannot be made here (null).

import { fromBase64, toBase64 } from "./bytes.js";
import { Mismatch, fits, redeal } from "./redeal.js";
import { commitmentOf, packOf } from "./shuffle.js";
import { decode } from "./wire.js";

const RECORD = { 6: ["timeMs", "int"] };

/**
 * `recalled` is the service's account of the round, and `sightings` are this browser's own.
 * The verdict is "verified", "uncut", "unwitnessed", "renumbered", "abandoned" or "failed".
 */
export async function checkRound(tableId, number, recalled, sightings) {
  if (!recalled.seed) {
    return recalled.summary?.void
      ? { verdict: "abandoned", checks: [] }
      : { verdict: "failed", checks: [[false, "The round was played out, but has no seed."]] };
  }
  const cuts = (recalled.cuts ?? []).map((c) => ({
    seat: c.seat ?? 0,
    value: fromBase64(c.value),
  }));
  const draw = { tableId, number, seed: fromBase64(recalled.seed), cuts };
  const [commitment, pack] = [toBase64(await commitmentOf(draw)), await packOf(draw)];
  const deal = await redeal(draw, recalled.records ?? []).catch((error) => {
    if (error instanceof Mismatch) return { fault: error.message };
    throw error;
  });
  const others = sightings.filter((each) => each.commitment !== commitment);
  const lost = others.filter((each) => wasLost(each, recalled));
  const kept = sightings.filter((each) => !lost.includes(each));
  // Of two that are kept, one fails the check of the commitment.
  const seen = kept.find((each) => each.commitment === commitment) ?? kept[0];
  const checks = [
    commitment === recalled.commitment
      ? [true, "The seed matches the commitment that the service now reports."]
      : [false, "The seed does not match the commitment that the service now reports."],
    checkCommitment(commitment, kept),
    checkCut(seen?.cut, recalled),
    String(pack) === String(recalled.pack)
      ? [true, "The seed and the cuts give the pack that the service reports."]
      : [false, "The seed and the cuts give another pack than the service reports."],
    checkDeal(deal, recalled.summary),
    checkHands(deal, seen),
  ];
  return { draw, pack, deal, checks, verdict: verdictOf(checks, recalled, seen, lost) };
}

/** Whether a sighting is of an earlier round: over before this one opened, and no part of it. */
function wasLost({ lastMs, cut }, recalled) {
  const { timeMs = 0 } = decode(fromBase64(recalled.opening?.body ?? ""), RECORD);
  return lastMs < timeMs && !wasUsed(cut, recalled);
}

function wasUsed(own, { cuts = [] }) {
  return Boolean(own?.value) && cuts.some(({ value }) => value === own.value);
}

function verdictOf(checks, recalled, seen, lost) {
  if (checks.some(([passed]) => passed === false)) return "failed";
  // A cut that went astray looks the same as one that the service chose to ignore.
  if (seen?.cut?.value && !wasUsed(seen.cut, recalled)) return "uncut";
  // Only the service vouches for the loss, so the player is told of it.
  if (lost.length) return "renumbered";
  return seen ? "verified" : "unwitnessed";
}

function checkCommitment(commitment, sightings) {
  if (!sightings.length) return [null, "This browser did not see the commitment."];
  return sightings.every((each) => each.commitment === commitment)
    ? [true, "It is the commitment that this browser saw during play."]
    : [false, "This browser saw another commitment during play."];
}

function checkCut(own, recalled) {
  if (wasUsed(own, recalled)) return [true, "Your own random cut went into the shuffle."];
  if (own?.binding) return [false, "Your cut was accepted, but left out of the shuffle."];
  return own?.value
    ? [null, "Your cut was sent, but is not in the shuffle."]
    : [null, "This browser has no cut in this round."];
}

/** @param {{fault?: string, dealt?: number}} deal */
function checkDeal({ fault, dealt }, summary) {
  if (fault) return [false, fault];
  if (dealt) return [true, `All ${dealt} cards dealt came from the top of that pack, in order.`];
  return summary?.void ? [null, "No cards were dealt."] : [false, "The record shows no deal."];
}

/** @param {{fault?: string, everHeld?: {seat: number, cards: string[]}[]}} deal */
function checkHands({ everHeld }, seen) {
  if (!seen?.hands.length) return [null, "This browser saw none of the cards."];
  if (!everHeld) return [null, "The cards that this browser showed could not be compared."];
  const dealtSo = seen.hands.every((hand) => {
    const [seat, ...cards] = hand.split(" ");
    return everHeld.some((held) => held.seat === Number(seat) && fits(held.cards, cards));
  });
  return dealtSo
    ? [true, "They are the cards that this browser showed you."]
    : [false, "This browser showed you cards that the pack does not give."];
}
