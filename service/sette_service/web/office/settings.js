// Opening pools and tables, and changing their settings.

import { Mistake, amount, choice, currencyField, seconds, text } from "./fields.js";
import { staff } from "./staff.js";

/** @import { TableConfig } from "../messages.js" */
/** @import { Order } from "./orders.js" */

const PRESETS = {
  basic: "Basic",
  italian: "Italian",
  spanish: "Spanish",
  brazilian: "Brazilian",
  casino: "Casino",
};
const AMOUNTS = {
  minBet: "Least bet",
  maxBet: "Greatest bet",
  minBuyIn: "Least buy-in",
  maxBuyIn: "Greatest buy-in",
};
const CLOCKS = { startMs: "Time to deal", betMs: "Time to bet", turnMs: "Time for a turn" };

/** @type {(kind: "pool" | "table") => Order} */
export function opening(kind) {
  const [isPool, currency] = [kind === "pool", currencyField()];
  const solo = isPool && { solo: "The house, for one player at a table" };
  const fields = {
    id: text("Id", { required: isPool, maxlength: 64 }),
    name: text("Name", { maxlength: 80 }),
    currency,
    preset: choice("Rules", PRESETS),
    minBet: amount(AMOUNTS.minBet, currency, { required: true }),
    maxBet: amount(AMOUNTS.maxBet, currency, { required: true }),
    bank: choice("Who banks", { players: "The players", house: "The house", ...solo }),
    seats: text("Seats", { type: "number", min: 2, max: 10 }, "Default: 7, with the house's."),
    rake: text("Rake, in percent", { type: "number", min: 0, max: 10, step: 0.01 }),
    ...(!staff().brand && { brands: text("Brands", {}, "Ids, parted by commas. Default: all.") }),
  };
  const first = isPool ? "Its tables open and close with demand." : "If the house banks, fund it next.";
  return {
    title: `Open the ${kind}`,
    about: `${first} Its rules, currency and brands cannot be changed.`,
    fields,
    method: isPool ? "CreatePool" : "CreateTable",
    request({ id, preset, bank, rake, brands, seats, ...settings }, reason) {
      const config = {
        ...settings,
        seats: seats && Number(seats),
        houseBanked: bank !== "players",
        rules: { preset, rakeBps: rake && Math.round(Number(rake) * 100) },
        brands: brands?.split(/[\s,;]+/).filter(Boolean),
      };
      return { ...(isPool ? { poolId: id, solo: bank === "solo" } : { tableId: id }), config, reason };
    },
    done({ pool, table }) {
      // A change of page closes every dialog, so a warning must wait for it.
      const shown = new Promise((drawn) => addEventListener("hashchange", drawn, { once: true }));
      location.hash = `${new URLSearchParams({ [kind]: pool?.pool.poolId ?? table.tableId })}`;
      return shown;
    },
  };
}

/** @type {(game: {poolId: string} | {tableId: string}, config: TableConfig) => Order} */
export function changing(game, config) {
  const before = { ...config, ...config.timeLimits };
  const fields = { name: text("Name", { value: config.name, required: true, maxlength: 80 }) };
  for (const [name, label] of Object.entries(AMOUNTS)) {
    fields[name] = amount(label, config.currency, { value: before[name], required: true });
  }
  for (const [name, label] of Object.entries(CLOCKS)) fields[name] = seconds(label, before[name]);
  return {
    title: "Change the settings",
    about: "They apply from the next round, and the players are told.",
    fields,
    method: "poolId" in game ? "ChangePool" : "ChangeTable",
    request(values, reason) {
      // Only what was edited, so as not to undo what a colleague has changed meanwhile.
      const edits = Object.entries(values).filter(([name, value]) => value && value !== before[name]);
      if (!edits.length) throw new Mistake("Nothing has been changed.");
      const change = { config: { timeLimits: {} }, fields: [], reason };
      for (const [name, value] of edits) {
        const path = name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
        (name in CLOCKS ? change.config.timeLimits : change.config)[name] = value;
        change.fields.push(name in CLOCKS ? `time_limits.${path}` : path);
      }
      return { ...game, change };
    },
  };
}
