// Where the player sets limits and a reality check, takes a break or excludes themselves.

import { readWallets } from "./balance.js";
import { confirm, dialog, el, picker, refill } from "./dom.js";
import { limitForm, limitRow } from "./limits.js";
import { explain } from "./notices.js";
import { service } from "./service.js";
import { launch } from "./session.js";
import { askAbout, barring, knownPlayer, readPlayer } from "./standing.js";
import { DAY_MS, HOUR_MS, MINUTE_MS, moment, span } from "./times.js";
import { care as words } from "./words/care.js";
import { common } from "./words/common.js";
import { limiting } from "./words/limiting.js";

/** @import { GetSessionResponse, Player, RealityCheck, Restriction, SetLimit } from "./messages.js" */
/** @typedef {(call: Promise<{player?: Player}>) => Promise<void>} Save */

// A month and a year are as long as they can be, so that nobody is let back early.
const UNITS_MS = { hour: HOUR_MS, day: DAY_MS, month: 31 * DAY_MS, year: 366 * DAY_MS };
const CHECK_MINUTES = [5, 15, 30, 60, 120];

/** @param {GetSessionResponse} session */
export async function openResponsiblePlay({ seamless }) {
  const [body, barred, limits] = [
    el("div.care", el("p.faint", common.loading())),
    el("div"),
    el("div"),
  ];
  const box = dialog(words.title(), body);

  function draw() {
    refill(barred, barring(knownPlayer()));
    const rows = (knownPlayer().limits ?? []).map((each) => limitRow(each, change));
    refill(limits, rows.length ? rows : el("p", limiting.none()));
  }

  /** @type {(title: string, make: (save: Save) => unknown) => HTMLElement} */
  function section(title, make) {
    const said = el("p", { role: "status" });
    /** @type {Save} */
    const save = async (call) => {
      refill(said, el("span.faint", words.saving()));
      try {
        const before = knownPlayer().restriction;
        const { restriction } = await askAbout(call);
        refill(said, el("span.passed", words.saved()));
        draw();
        if (restriction !== before) box.scrollTo(0, 0);
      } catch (error) {
        // That is how the service refuses a player's own reprieve.
        const isShorter = error.reason === "WRONG_ROLE" && knownPlayer().restriction;
        refill(said, el("span.failed", isShorter ? words.alreadyLonger() : explain(error)));
      }
    };
    return el("section", { "aria-label": title }, el("h3", title), make(save), said);
  }

  /** @type {Save} */
  let saveLimit;
  /** @param {SetLimit} limit */
  const change = (limit) => saveLimit(service.call("SetPlayerLimit", { limit }));

  try {
    const [player, currencies] = await Promise.all([readPlayer(), ownCurrencies()]);
    const form = { currencies, hasDeposits: !seamless, player: knownPlayer, change };
    refill(
      body,
      barred,
      section(limiting.title(), (save) => {
        saveLimit = save;
        return [limits, currencies.length > 0 && limitForm(form)];
      }),
      section(words.check(), (save) => checkForm(player.realityCheck ?? {}, save)),
      section(words.breakTitle(), (save) => restrictionForm("RESTRICTION_SUSPENDED", save)),
      section(words.exclusionTitle(), (save) => restrictionForm("RESTRICTION_EXCLUDED", save)),
    );
    draw();
  } catch (error) {
    refill(body, el("p", { role: "alert" }, explain(error)));
  }
}

/** Those of the player's wallets or, before their first deposit, those of the lobby. */
async function ownCurrencies() {
  if (launch().currency) return [launch().currency];
  const wallets = await readWallets();
  if (wallets.length) return wallets.map((wallet) => wallet.currency);
  const { pools = [], tables = [] } = await service.call("ListLobby");
  const games = [...pools.map(({ pool }) => pool), ...tables];
  return [...new Set(games.map(({ config }) => config.currency))];
}

/** @type {(check: RealityCheck, save: Save) => unknown[]} */
function checkForm({ brandIntervalMs, ownIntervalMs }, save) {
  const [brandMs, ownMs] = [Number(brandIntervalMs ?? 0), Number(ownIntervalMs ?? 0)];
  const usual = CHECK_MINUTES.map((n) => n * MINUTE_MS).filter((ms) => !brandMs || ms < brandMs);
  /** @param {number} ms */
  const spelt = (ms) =>
    ms % MINUTE_MS ? span(ms / 1000, "second") : span(ms / MINUTE_MS, "minute");
  const otherwise = brandMs ? words.casinoInterval({ time: spelt(brandMs) }) : words.never();
  const choices = [...new Set([0, ownMs, ...usual])].sort((a, b) => a - b);
  const interval = picker(words.interval(), choices, (ms) => (ms ? spelt(ms) : otherwise));
  interval.control.value = String(ownMs);
  const onclick = () =>
    save(service.call("ChooseRealityCheck", { check: { intervalMs: interval.control.value } }));
  return [
    el("p.faint", words.aboutCheck()),
    el("div.fields", interval, el("button", { onclick }, words.save())),
  ];
}

/** @type {(restriction: Restriction, save: Save) => unknown[]} */
function restrictionForm(restriction, save) {
  const isBreak = restriction === "RESTRICTION_SUSPENDED";
  const [terms, about, ask, warning, agree] = isBreak
    ? [
        ["1 hour", "1 day", "7 day", "30 day"],
        words.aboutBreak,
        words.takeBreak,
        words.breakWarning,
        words.startBreak,
      ]
    : [
        ["6 month", "1 year", "5 year"],
        words.aboutExclusion,
        words.exclude,
        words.exclusionWarning,
        words.startExclusion,
      ];
  const label = isBreak ? words.breakLength() : words.exclusionLength();
  const term = picker(label, terms, (each) => span(Number.parseInt(each, 10), each.split(" ")[1]));

  async function onclick() {
    const [count, unit] = term.control.value.split(" ");
    const untilMs = service.nowMs() + Number(count) * UNITS_MS[unit];
    const said = [el("p", el("b", warning({ time: moment(untilMs) }))), words.moneyGoesBack()];
    const title = isBreak ? words.breakTitle() : words.exclusionTitle();
    if (!(await confirm(title, said, agree()))) return;
    save(service.call("RestrictPlayer", { restriction, untilMs }));
  }

  return [el("p.faint", about()), el("div.fields", term, el("button", { onclick }, ask()))];
}
