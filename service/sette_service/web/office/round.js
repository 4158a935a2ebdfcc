// One finished round. The page is the record that is printed for a regulator.

import { cardFace } from "../cards.js";
import { el, refill } from "../dom.js";
import { fromBase64, toHex } from "../lib/index.js";
import { figure, signed } from "../money.js";
import { configOf, nameIn } from "../recalled.js";
import { receiptControl } from "../receipt.js";
import { openRound } from "../replay.js";
import { highlights } from "../rules.js";
import { service } from "../service.js";
import { nodesOf, text } from "./fields.js";
import { describe } from "./games.js";
import { facts, listing, person, row } from "./parts.js";
import { staff } from "./staff.js";
import { namedBySeat, storyOf, utc } from "./story.js";

/** @import { GetRoundResponse, ReplayRoundResponse } from "../messages.js" */

const RESULTS = ["Seat", "Player", "#Stack before", "#Staked", "#Net", "#Rake", "#Stack after"];

let operatorName = "";

/** @type {import("./main.js").Page} */
export async function showRound(main, { table: tableId, round }, signal) {
  const [recalled, replayed] = await Promise.all([
    service.call("GetRound", { tableId, round }, { signal }),
    service.call("ReplayRound", { tableId, round }, { signal }),
  ]);
  const fields = {
    operator: text("Operator's name", { required: true, value: operatorName || staff().brandName }),
    number: text("Case number", { required: true }),
  };
  const cover = el("div");
  function oninput() {
    operatorName = fields.operator.read();
    const heads = facts([
      ["Operator", operatorName],
      ["Case", fields.number.read()],
      ["Prepared by", [el("bdi", staff().subject), `, ${utc(service.nowMs())}`]],
    ]);
    refill(cover, heads);
  }
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    print();
  }
  const replay = el("button", { onclick: () => openRound(tableId, round) }, "Replay card by card");
  refill(
    main,
    el("form.filters", { onsubmit, oninput }, nodesOf(fields), el("button.primary", "Print the record")),
    receiptControl(tableId, round, replayed.ok && replay),
    el(
      "article.record",
      el("h1", `Record of round ${round}`),
      cover,
      verdictOf(replayed),
      // If the replay fails, nothing else that the records say can be believed.
      replayed.ok ? account(recalled) : facts([["Table", tableId]]),
    ),
  );
  oninput();
}

/** @param {ReplayRoundResponse} replayed */
function verdictOf({ ok, records, fault }) {
  if (ok) {
    return el("p.verdict.passed", `The service has replayed its ${records} records. All is as recorded.`);
  }
  const where = fault.sequence ? ` at record ${fault.sequence}` : "";
  const both = fault.expected ? ` Expected ${fault.expected}, found ${fault.found}.` : "";
  return el("p.verdict.failed", `The replay failed${where}: ${fault.what}.${both} Do not rely on it.`);
}

/** @param {GetRoundResponse} recalled */
function account(recalled) {
  const [{ summary, people }, config, named] = [recalled, configOf(recalled), namedBySeat(recalled)];
  const { tableId, currency, startedMs, endedMs, seats = [] } = summary;
  /** @param {string} amount */
  const sum = (amount) => figure(amount, currency);
  const results = seats.map(({ seat = 0, playerId, banker, staked, net, rake, ...stack }) =>
    row(
      `${seat + 1}${banker ? ", banker" : ""}`,
      person(playerId, people),
      ...[sum(stack.stackBefore), sum(staked), signed(net, currency), sum(rake), sum(stack.stackAfter)],
    ),
  );
  return [
    facts([
      ["Table", [el("bdi", config.name), config.name !== tableId && [" (", el("bdi", tableId), ")"]]],
      ["Game", ["Seven and a Half", describe(config), ...highlights(config)].join(" · ")],
      ["Played", `${utc(startedMs)} to ${utc(endedMs)}${summary.void ? ", and void" : ""}`],
    ]),
    el("h2", `Results, in ${currency}`),
    listing(RESULTS, results),
    el("h2", "Step by step"),
    listing(["Time, UTC", "#Record", "What happened"], storyOf(named)),
    el("h2", "The shuffle"),
    shuffleOf(named),
  ];
}

/** @param {GetRoundResponse} recalled */
function shuffleOf(recalled) {
  const { commitment, seed, cuts = [], pack = [] } = recalled;
  if (!seed) return el("p", "The seed was lost in a recovery, so no card can be checked.");
  /** @param {string} bytes */
  const hex = (bytes) => el("code", toHex(fromBase64(bytes)));
  /** @type {[string, unknown][]} */
  const cutters = cuts.map(({ seat = 0, value }) => [`Cut by ${nameIn(recalled, seat)}`, hex(value)]);
  const faces = pack.map((card) => cardFace(card));
  return [
    facts([["Commitment", hex(commitment)], ...cutters, ["Seed", hex(seed)]]),
    el("p", "The commitment fixed the seed before play. With the cuts, it gives this pack, top first."),
    el("div.pack", faces),
    el("p", "Anyone can check all this offline, by running sette verify on the round's receipt."),
  ];
}
