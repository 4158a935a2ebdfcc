// The player's limits: what is left of them, and changing them.

import { amountForm } from "./amount.js";
import { confirm, el, picker, refill } from "./dom.js";
import { decimals, money } from "./money.js";
import { moment } from "./times.js";
import { limiting as words } from "./words/limiting.js";

/** @import { Limit, LimitInUse, Player, SetLimit } from "./messages.js" */
/** @typedef {(change: SetLimit) => void} Change */

const KINDS = ["LOSS", "BUY_IN", "DEPOSIT"];
const PERIODS = ["DAY", "WEEK", "MONTH"];
const GREATEST = 10n ** 15n;

/** @type {(each: LimitInUse) => bigint} */
export function leftOf({ limit, used }) {
  const left = BigInt(limit.amount ?? 0) - BigInt(used ?? 0);
  return left > 0n ? left : 0n;
}

/** @type {(player: Player, currency: string) => LimitInUse | undefined} Of those on a buy-in. */
export function tightestLimit({ limits = [] }, currency) {
  return limits
    .filter(({ limit }) => limit.currency === currency && limit.kind !== "LIMIT_KIND_DEPOSIT")
    .sort((a, b) => Number(leftOf(a) - leftOf(b)))[0];
}

/** @type {(each: LimitInUse) => HTMLElement} */
export function limitLine(each) {
  const { amount, currency, setByPlayer, easesMs, easesTo } = each.limit;
  const eased = easesMs && { time: moment(easesMs), amount: money(easesTo, currency) };
  const notes = [
    words.left({ left: money(leftOf(each), currency), time: moment(each.resetsMs) }),
    eased && (easesTo === undefined ? words.endsAt(eased) : words.risesAt(eased)),
    !setByPlayer && words.byCasino(),
  ];
  return el(
    "p.limit",
    el("b", `${nameOf(each.limit)}: ${money(amount, currency)}`),
    el("small", notes.filter(Boolean).join(" ")),
  );
}

/** @type {(each: LimitInUse, change: Change) => HTMLElement} */
export function limitRow(each, change) {
  const { kind, period, currency, setByPlayer, easesMs, easesTo } = each.limit;
  const name = nameOf(each.limit);
  async function onclick() {
    const said = [el("p", el("b", name)), words.removalWaits()];
    if (await confirm(words.removeTitle(), said, words.remove()))
      change({ kind, period, currency });
  }
  const isGoing = easesMs && easesTo === undefined;
  const label = `${words.remove()}: ${name}, ${currency}`;
  const remove = el("button", { "aria-label": label, onclick }, words.remove());
  return el("div.trouble", limitLine(each), setByPlayer && !isGoing && remove);
}

/**
 * @param {object} form
 * @param {string[]} form.currencies
 * @param {boolean} form.hasDeposits A platform that keeps the balance limits its own.
 * @param {() => Player} form.player
 * @param {Change} form.change
 */
export function limitForm({ currencies, hasDeposits, player, change }) {
  const kinds = KINDS.filter((each) => hasDeposits || each !== "DEPOSIT");
  const [kind, period, unit] = [
    picker(words.kind(), kinds, (each) => words[each]()),
    picker(words.period(), PERIODS, (each) => words[each]()),
    picker(words.currency(), currencies, String),
  ];
  const [about, holder] = [el("p.faint"), el("div")];
  const explainKind = () => refill(about, words[`about_${kind.control.value}`]());

  function offerAmount() {
    const currency = unit.control.value;
    const step = 10n ** BigInt(decimals(currency) + 1);
    const range = { least: 0n, most: GREATEST, step, currency, isOpen: true };
    /** @param {string} amount */
    const labelWith = (amount) => words.setTo({ amount });
    refill(holder, amountForm({ label: words.set(), labelWith, ...range, send }));
  }

  /** @param {bigint} amount */
  async function send(amount) {
    const wanted = /** @type {SetLimit} */ ({
      kind: `LIMIT_KIND_${kind.control.value}`,
      period: `PERIOD_${period.control.value}`,
      currency: unit.control.value,
      amount: String(amount),
    });
    const present = player().limits?.find(
      ({ limit }) =>
        limit.setByPlayer && ["kind", "period", "currency"].every((k) => limit[k] === wanted[k]),
    );
    const isRaised = present && amount > BigInt(present.limit.amount ?? 0);
    const said = [
      el("p", el("b", `${nameOf(wanted)}: ${money(amount, wanted.currency)}`)),
      isRaised ? words.raiseWaits() : words.appliesNow(),
    ];
    if (await confirm(words.setTitle(), said, words.confirm())) change(wanted);
  }

  kind.addEventListener("change", explainKind);
  unit.addEventListener("change", offerAmount);
  unit.hidden = currencies.length === 1;
  explainKind();
  offerAmount();
  return el("div", el("div.fields", kind, period, unit), about, holder);
}

/** @type {(limit: Pick<Limit, "kind" | "period">) => string} */
function nameOf({ kind, period }) {
  const key = `${kind}_${period}`.replace(/LIMIT_KIND_|PERIOD_/g, "");
  return (words[key] ?? words.limit)();
}
