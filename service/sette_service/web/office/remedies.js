// What an operator can order for one player.

import { uuid } from "../lib/bytes.js";
import { amount, choice, currencyField, text, time } from "./fields.js";

/** @import { Order } from "./orders.js" */

const RESTRICTIONS = {
  SUSPENDED: ["Suspend", "They finish any hand, leave every table, and can still withdraw."],
  EXCLUDED: ["Exclude", "It never ends by itself, and nobody can lift it before its time."],
  UNSPECIFIED: ["Reinstate", "They may play again, once any break that they chose is over."],
};
const KINDS = {
  LIMIT_KIND_LOSS: "Losses",
  LIMIT_KIND_BUY_IN: "Buy-ins",
  LIMIT_KIND_DEPOSIT: "Deposits",
};

/** @type {(playerId: string, kind: keyof typeof RESTRICTIONS) => Order} */
export function restricting(playerId, kind) {
  const [[verb, about], restriction] = [RESTRICTIONS[kind], `RESTRICTION_${kind}`];
  const label = kind === "EXCLUDED" ? "Until at least" : "Until";
  return {
    title: `${verb} the player`,
    about,
    fields: kind === "UNSPECIFIED" ? {} : { untilMs: time(label, "Empty for no set time.") },
    method: "RestrictPlayer",
    request: (values, reason) => ({ player: { playerId }, restriction, ...values, reason }),
  };
}

/** @type {(playerId: string, usual?: string) => Order} */
export function limiting(playerId, usual) {
  const currency = currencyField(usual);
  return {
    title: "Set the limit",
    about: "A lower limit applies at once, and a higher one after 24 hours. To remove it, leave the amount empty.",
    fields: {
      kind: choice("Limit on", KINDS),
      period: choice("For each", { PERIOD_DAY: "Day", PERIOD_WEEK: "Week", PERIOD_MONTH: "Month" }),
      currency,
      amount: amount("Amount", currency),
    },
    method: "SetPlayerLimit",
    request: (values, reason) => ({ player: { playerId }, limit: { ...values, reason } }),
  };
}

/** @type {(ownerId: string, usual?: string) => Order} */
export function adjusting(ownerId, usual) {
  const currency = currencyField(usual);
  return {
    title: "Adjust the wallet",
    about: "This moves money between the player's wallet and the house's.",
    fields: {
      way: choice("Direction", { credit: "Pay the player", debit: "Take from the player" }),
      currency,
      amount: amount("Amount", currency, { required: true }),
      reference: text("Reference", { maxlength: 255 }, "Such as a case number. Each pays only once."),
    },
    method: "AdjustWallet",
    pays: `wallet/${ownerId}`,
    request: ({ way, reference = `office-${uuid()}`, ...sum }, reason) => ({
      wallet: { ownerId, currency: sum.currency },
      amount: way === "debit" ? `-${sum.amount}` : sum.amount,
      reference,
      reason,
    }),
  };
}

/** @type {(playerId: string) => Order} */
export function erasing(playerId) {
  return {
    title: "Erase the player",
    about: "Their subject and name are removed for good. Their records and any exclusion stay.",
    method: "ErasePlayer",
    request: (_, reason) => ({ player: { playerId }, reason }),
  };
}
