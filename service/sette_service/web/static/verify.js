// The Verify dialog: a past round, recomputed in this browser.

import { cardFace } from "./cards.js";
import { dialog, el, refill } from "./dom.js";
import { fromBase64, toHex } from "./lib/index.js";
import { explain } from "./notices.js";
import { service } from "./service.js";

/** @import { Finding, Judgement } from "./lib/checks.js" */

const MARKS = new Map([
  [true, ["passed", "✓", "Passed"]],
  [false, ["failed", "✕", "Failed"]],
  [null, ["skipped", "–", "Not checked"]],
]);

/** @type {Record<Finding, (found: Judgement) => string>} */
const FINDINGS = {
  "seed/matches": () => "The seed matches the commitment that the service now reports.",
  "seed/differs": () => "The seed does not match the commitment that the service now reports.",
  "seed/missing": () => "The round was played out, but has no seed.",
  "commitment/seen": () => "It is the commitment that this browser saw during play.",
  "commitment/differs": () => "This browser saw another commitment during play.",
  "commitment/unseen": () => "This browser did not see the commitment.",
  "cut/used": () => "Your own random cut went into the shuffle.",
  "cut/dropped": () => "Your cut was accepted, but left out of the shuffle.",
  "cut/unused": () => "Your cut was sent, but is not in the shuffle.",
  "cut/none": () => "This browser has no cut in this round.",
  "pack/matches": () => "The seed and the cuts give the pack that the service reports.",
  "pack/differs": () => "The seed and the cuts give another pack than the service reports.",
  "deal/matches": ({ deal }) =>
    `All ${deal.dealt} cards dealt came from the top of that pack, in order.`,
  "deal/differs": ({ fault }) => fault,
  "deal/missing": () => "The record shows no deal.",
  "deal/void": () => "No cards were dealt.",
  "hands/seen": () => "They are the cards that this browser showed you.",
  "hands/differ": () => "This browser showed you cards that the pack does not give.",
  "hands/unseen": () => "This browser saw none of the cards.",
  "hands/uncompared": () => "The cards that this browser showed could not be compared.",
};

const VERDICTS = {
  verified: ["passed", "Verified in this browser."],
  uncut: [
    null,
    "Consistent, but shuffled without your cut. That happens when a cut is refused or lost on " +
      "the way, or its seat is given up. If it happens often, ask the operator.",
  ],
  unwitnessed: [null, "Consistent, but this browser did not witness this round."],
  renumbered: [
    null,
    "Consistent, but this browser saw an earlier round with this number. " +
      "That happens when a recovery loses rounds. If you were told of none, ask the operator.",
  ],
  abandoned: [
    null,
    "This round cannot be verified: its seed was lost in a recovery, which made it void.",
  ],
  failed: ["failed", "This round does not verify. Keep this page, and tell the operator."],
};

export async function openVerify(tableId, round) {
  const [verdict, body] = [el("p.verdict", { role: "status" }, "Recomputing…"), el("div")];
  dialog(`Round ${round}`, verdict, body);
  if (!crypto.subtle) {
    verdict.textContent = "Browsers allow these checks only on pages served over HTTPS.";
    return;
  }
  try {
    const found = await service.verify(tableId, round);
    const [style, words] = VERDICTS[found.verdict];
    if (style) verdict.classList.add(style);
    verdict.textContent = words;
    const lines = found.checks.map((check) => checkLine(check, found));
    refill(body, el("ul.checks", lines), found.pack && report(found));
  } catch (error) {
    verdict.textContent = `Not verified. ${explain(error)}`;
  }
}

/** @param {Awaited<ReturnType<typeof service.verify>>} found */
function report({ draw, pack, deal, recalled }) {
  const inputs = [
    ["Table", draw.tableId],
    ["Commitment", toHex(fromBase64(recalled.commitment))],
    ["Seed", toHex(draw.seed)],
    ...draw.cuts.map((cut) => [`Cut ${cut.seat}`, toHex(cut.value)]),
  ];
  const hands = [...(deal?.hands ?? [])].map(([seat, held]) => [
    el("dt", nameAt(seat, recalled)),
    el(
      "dd.dealt",
      held.map((cards) =>
        el(
          "span.pack",
          cards.map((card) => cardFace(card)),
        ),
      ),
    ),
  ]);
  return [
    hands.length > 0 && [el("h3", "The hands, dealt again"), el("dl", hands)],
    el("h3", "The pack, top card first"),
    el(
      "div.pack",
      pack.map((card, i) => el(i < deal?.dealt ? "span" : "span.undealt", cardFace(card))),
    ),
    el("h3", "What it was computed from"),
    el(
      "dl",
      inputs.map(([name, value]) => [el("dt", name), el("dd", el("code", value))]),
    ),
    el("p.faint", "This checks the shuffle and the deal. It cannot show that nobody saw the pack."),
  ];
}

/** @type {(check: import("./lib/checks.js").Check, found: Judgement) => HTMLElement} */
function checkLine({ finding, passed }, found) {
  const words = FINDINGS[finding](found);
  const [style, mark, label] = MARKS.get(passed);
  return el("li", { class: [style] }, el("b", { role: "img", "aria-label": label }, mark), words);
}

/** @type {(seat: number, recalled: import("./messages.js").GetRoundResponse) => string} */
function nameAt(seat, { summary, people = [] }) {
  const id = summary.seats.find((each) => (each.seat ?? 0) === seat)?.playerId;
  if (id === "house") return "The house";
  return people.find((person) => person.id === id)?.name ?? `Seat ${seat + 1}`;
}
