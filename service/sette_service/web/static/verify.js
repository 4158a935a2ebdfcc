// The Verify dialog: a past round, recomputed in this browser.

import { fromBase64, toHex } from "./bytes.js";
import { cardFace } from "./cards.js";
import { checkRound } from "./checks.js";
import { call } from "./connect.js";
import { dialog, el, refill } from "./dom.js";
import { explain } from "./notices.js";
import { seenOf } from "./witness.js";

const MARKS = new Map([
  [true, ["passed", "✓", "Passed"]],
  [false, ["failed", "✕", "Failed"]],
  [null, ["skipped", "–", "Not checked"]],
]);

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
    const recalled = await call("AuditService/GetRound", { tableId, round });
    const found = await checkRound(tableId, round, recalled, seenOf(tableId, round));
    const [style, words] = VERDICTS[found.verdict];
    if (style) verdict.classList.add(style);
    verdict.textContent = words;
    const checks = el("ul.checks", found.checks.map(checkLine));
    refill(body, checks, found.pack && report(found.draw, found.pack, found.deal, recalled));
  } catch (error) {
    verdict.textContent = `Not verified. ${explain(error)}`;
  }
}

function report(draw, pack, deal, recalled) {
  const inputs = [
    ["Table", draw.tableId],
    ["Commitment", toHex(fromBase64(recalled.commitment))],
    ["Seed", toHex(draw.seed)],
    ...draw.cuts.map((cut) => [`Cut ${cut.seat}`, toHex(cut.value)]),
  ];
  const hands = [...(deal.hands ?? [])].map(([seat, held]) => [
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
      pack.map((card, i) => el(i < deal.dealt ? "span" : "span.undealt", cardFace(card))),
    ),
    el("h3", "What it was computed from"),
    el(
      "dl",
      inputs.map(([name, value]) => [el("dt", name), el("dd", el("code", value))]),
    ),
    el("p.faint", "This checks the shuffle and the deal. It cannot show that nobody saw the pack."),
  ];
}

function checkLine([passed, words]) {
  const [style, mark, label] = MARKS.get(passed);
  return el("li", { class: [style] }, el("b", { role: "img", "aria-label": label }, mark), words);
}

function nameAt(seat, { summary, people = [] }) {
  const id = summary.seats.find((each) => (each.seat ?? 0) === seat)?.playerId;
  if (id === "house") return "The house";
  return people.find((person) => person.id === id)?.name ?? `Seat ${seat + 1}`;
}
