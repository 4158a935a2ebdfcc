// The Verify dialog: a past round, recomputed in this browser.

import { cardFace } from "./cards.js";
import { dialog, el, refill } from "./dom.js";
import { fromBase64, toHex } from "./lib/index.js";
import { explain } from "./notices.js";
import { nameIn } from "./recalled.js";
import { receiptControl } from "./receipt.js";
import { service } from "./service.js";
import { common } from "./words/common.js";
import { words } from "./words/verify.js";

/** @import { Check, Finding, Verdict } from "./lib/checks.js" */
/** @typedef {Awaited<ReturnType<typeof service.verify>>} Found */
/** @typedef {(values?: Record<string, number>) => string} Speaker */

/** @type {Record<string, [style: string, mark: string, label: Speaker]>} By `passed`. */
const MARKS = {
  true: ["passed", "✓", words.checkPassed],
  false: ["failed", "✕", words.checkFailed],
  null: ["skipped", "–", words.checkSkipped],
};

/** @type {Record<Finding, Speaker>} */
const FINDINGS = {
  "seed/matches": words.seedMatches,
  "seed/differs": words.seedDiffers,
  "seed/missing": words.seedMissing,
  "commitment/seen": words.commitmentSeen,
  "commitment/differs": words.commitmentDiffers,
  "commitment/unseen": words.commitmentUnseen,
  "cut/used": words.cutUsed,
  "cut/dropped": words.cutDropped,
  "cut/unused": words.cutUnused,
  "cut/none": words.cutNone,
  "pack/matches": words.packMatches,
  "pack/differs": words.packDiffers,
  "deal/matches": words.dealMatches,
  "deal/differs": words.dealDiffers,
  "deal/missing": words.dealMissing,
  "deal/void": words.dealVoid,
  "hands/seen": words.handsSeen,
  "hands/differ": words.handsDiffer,
  "hands/unseen": words.handsUnseen,
  "hands/uncompared": words.handsUncompared,
};

/** @type {Record<Verdict, Speaker[]>} The verdict, and then what it means. */
const VERDICTS = {
  verified: [words.verified, words.provedWithCut, words.notProved],
  uncut: [words.uncut, words.provedWithoutCut, words.whyUncut, words.notProved],
  unwitnessed: [words.unwitnessed, words.provedConsistent, words.notProved],
  renumbered: [words.renumbered, words.provedConsistent, words.whyRenumbered, words.notProved],
  abandoned: [words.abandoned],
  failed: [words.failed],
};

/** @type {(tableId: string, round: string) => Promise<void>} */
export async function openVerify(tableId, round) {
  const verdict = el("p.verdict", { role: "status" }, words.working());
  const [body, fold] = [el("div"), el("div")];
  dialog(common.round({ round }), verdict, body, receiptControl(tableId, round), fold);
  if (!crypto.subtle) {
    verdict.textContent = words.needsHttps();
    return;
  }
  try {
    const found = await service.verify(tableId, round);
    const [headline, ...meaning] = verdictWords(found);
    verdict.classList.toggle("passed", found.verdict === "verified");
    verdict.classList.toggle("failed", found.verdict === "failed");
    verdict.textContent = headline;
    const lines = found.checks.map((check) => checkLine(check, found));
    refill(
      body,
      meaning.map((sentence) => el("p", sentence)),
      lines.length > 0 && [el("h3", words.checks()), el("ul.checks", lines)],
    );
    refill(fold, found.pack && el("details", el("summary", words.details()), report(found)));
  } catch (error) {
    verdict.textContent = words.notVerified({ cause: explain(error) });
  }
}

/** @param {Found} found */
function verdictWords({ verdict, checks }) {
  // Seeing the commitment earns a pass, but only a cut keeps the operator from choosing the pack.
  const hasCut = checks.some(({ finding }) => finding === "cut/used");
  return VERDICTS[verdict].map((say) =>
    say === words.provedWithCut && !hasCut ? words.provedWithoutCut() : say(),
  );
}

/** @param {Found} found */
function report({ draw, pack, deal, fault, recalled }) {
  const inputs = [
    [words.tableId(), draw.tableId],
    [words.commitment(), toHex(fromBase64(recalled.commitment))],
    [words.seed(), toHex(draw.seed)],
    ...draw.cuts.map((cut) => [words.cut({ seat: cut.seat }), toHex(cut.value)]),
  ];
  /** @param {string[]} cards */
  const fan = (cards) => el("span.pack", ...cards.map((card) => cardFace(card)));
  const hands = [...(deal?.hands ?? [])].map(([seat, held]) => [
    el("dt", el("bdi", nameIn(recalled, seat))),
    el("dd.dealt", held.map(fan)),
  ]);
  return [
    fault && [el("h3", words.fault()), el("code", { lang: "en" }, fault)],
    hands.length > 0 && [el("h3", words.hands()), el("dl", hands)],
    el("h3", words.pack()),
    el(
      "div.pack",
      pack.map((card, i) => el(i < deal?.dealt ? "span" : "span.undealt", cardFace(card))),
    ),
    el("h3", words.inputs()),
    el(
      "dl",
      inputs.map(([name, value]) => [el("dt", name), el("dd", el("code", value))]),
    ),
  ];
}

/** @type {(check: Check, found: Found) => HTMLElement} */
function checkLine({ finding, passed }, { deal }) {
  const [style, mark, label] = MARKS[String(passed)];
  const sign = el("b", { role: "img", "aria-label": label() }, mark);
  return el("li", { class: [style] }, sign, FINDINGS[finding]({ dealt: deal?.dealt }));
}
