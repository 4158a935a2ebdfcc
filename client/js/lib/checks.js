// Judges a finished round.

import { fromBase64, toBase64 } from "./bytes.js";
import { Mismatch, fits, redeal } from "./redeal.js";
import { commitmentOf, packOf } from "./shuffle.js";
import { decode } from "./wire.js";

/** @import { GetRoundResponse, RoundSummary } from "../messages.js" */
/** @import { Deal } from "./redeal.js" */
/** @import { OwnCut, Sighting } from "./witness.js" */

const RECORD = { 6: ["timeMs", "int"] };

/** Whether each finding is a pass, a failure or, with null, a check that could not be made. */
const FINDINGS = /** @type {const} */ ({
  "seed/matches": true,
  "seed/differs": false,
  "seed/missing": false,
  "commitment/seen": true,
  "commitment/differs": false,
  "commitment/unseen": null,
  "cut/used": true,
  "cut/dropped": false,
  "cut/unused": null,
  "cut/none": null,
  "pack/matches": true,
  "pack/differs": false,
  "deal/matches": true,
  "deal/differs": false,
  "deal/missing": false,
  "deal/void": null,
  "hands/seen": true,
  "hands/differ": false,
  "hands/unseen": null,
  "hands/uncompared": null,
});

/** @typedef {keyof typeof FINDINGS} Finding */
/** @typedef {{finding: Finding, passed: boolean | null}} Check */
/** @typedef {"verified" | "uncut" | "unwitnessed" | "renumbered" | "abandoned" | "failed"} Verdict */

/**
 * @typedef {object} Judgement
 * @property {Verdict} verdict
 * @property {Check[]} checks
 * @property {import("./shuffle.js").Draw} [draw] Absent if the round has no seed.
 * @property {string[]} [pack] As worked out here, top card first.
 * @property {Deal} [deal] The hands, dealt again.
 * @property {string} [fault] With "deal/differs", where the records part from the pack, in English.
 */

/**
 * It needs WebCrypto, which a browser gives only to HTTPS and loopback pages.
 * @param {string} tableId
 * @param {string | number | bigint} number The round's.
 * @param {GetRoundResponse} recalled The service's account of the round.
 * @param {Sighting[]} sightings The player's own.
 * @returns {Promise<Judgement>}
 */
export async function checkRound(tableId, number, recalled, sightings = []) {
  if (!recalled.seed) {
    return recalled.summary?.void
      ? { verdict: "abandoned", checks: [] }
      : { verdict: "failed", checks: [check("seed/missing")] };
  }
  const cuts = (recalled.cuts ?? []).map((c) => ({
    seat: c.seat ?? 0,
    value: fromBase64(c.value),
  }));
  const draw = { tableId, number, seed: fromBase64(recalled.seed), cuts };
  const [commitment, pack] = [toBase64(await commitmentOf(draw)), await packOf(draw)];
  let deal;
  let fault;
  try {
    deal = await redeal(draw, recalled.records ?? []);
  } catch (error) {
    if (!(error instanceof Mismatch)) throw error;
    fault = error.message;
  }
  const others = sightings.filter((each) => each.commitment !== commitment);
  const lost = others.filter((each) => wasLost(each, recalled));
  const kept = sightings.filter((each) => !lost.includes(each));
  // Of two that are kept, one fails the check of the commitment.
  const seen = kept.find((each) => each.commitment === commitment) ?? kept.at(0);
  const checks = [
    check(commitment === recalled.commitment ? "seed/matches" : "seed/differs"),
    check(ofCommitment(commitment, kept)),
    check(ofCut(seen?.cut, recalled)),
    check(String(pack) === String(recalled.pack) ? "pack/matches" : "pack/differs"),
    check(ofDeal(deal, recalled.summary)),
    check(ofHands(deal, seen)),
  ];
  return { draw, pack, deal, fault, checks, verdict: verdictOf(checks, seen, lost) };
}

/** @type {(finding: Finding) => Check} */
function check(finding) {
  return { finding, passed: FINDINGS[finding] };
}

/**
 * Whether a sighting is of an earlier round: over before this one opened, and no part of it.
 * @type {(sighting: Sighting, recalled: GetRoundResponse) => boolean}
 */
function wasLost({ lastMs, cut }, recalled) {
  const { timeMs = 0 } = decode(fromBase64(recalled.opening?.body ?? ""), RECORD);
  return lastMs < timeMs && !wasUsed(cut, recalled);
}

/** @type {(own: OwnCut | undefined, recalled: GetRoundResponse) => boolean} */
function wasUsed(own, { cuts = [] }) {
  return Boolean(own?.value) && cuts.some(({ value }) => value === own?.value);
}

/** @type {(checks: Check[], seen: Sighting | undefined, lost: Sighting[]) => Verdict} */
function verdictOf(checks, seen, lost) {
  if (checks.some(({ passed }) => passed === false)) return "failed";
  // A cut that went astray looks the same as one that the service chose to ignore.
  if (checks.some(({ finding }) => finding === "cut/unused")) return "uncut";
  // Only the service vouches for the loss, so the player is told of it.
  if (lost.length) return "renumbered";
  return seen ? "verified" : "unwitnessed";
}

/** @type {(commitment: string, sightings: Sighting[]) => Finding} */
function ofCommitment(commitment, sightings) {
  if (!sightings.length) return "commitment/unseen";
  const isSame = sightings.every((each) => each.commitment === commitment);
  return isSame ? "commitment/seen" : "commitment/differs";
}

/** @type {(own: OwnCut | undefined, recalled: GetRoundResponse) => Finding} */
function ofCut(own, recalled) {
  if (wasUsed(own, recalled)) return "cut/used";
  if (own?.binding) return "cut/dropped";
  return own?.value ? "cut/unused" : "cut/none";
}

/** @type {(deal: Deal | undefined, summary: RoundSummary | undefined) => Finding} */
function ofDeal(deal, summary) {
  if (!deal) return "deal/differs";
  if (deal.dealt) return "deal/matches";
  return summary?.void ? "deal/void" : "deal/missing";
}

/** @type {(deal: Deal | undefined, seen: Sighting | undefined) => Finding} */
function ofHands(deal, seen) {
  if (!seen?.hands.length) return "hands/unseen";
  if (!deal) return "hands/uncompared";
  const dealtSo = seen.hands.every((hand) => {
    const [seat, ...cards] = hand.split(" ");
    return deal.everHeld.some((held) => held.seat === Number(seat) && fits(held.cards, cards));
  });
  return dealtSo ? "hands/seen" : "hands/differ";
}
