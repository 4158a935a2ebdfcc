// What a seat sends to its table: actions, with their cut.

import { kindOf } from "./actions.js";
import { amountForm } from "./amount.js";
import { nowMs } from "./clock.js";
import { command } from "./connect.js";
import { dialog, el } from "./dom.js";
import { figure } from "./money.js";
import { nameAt } from "./view.js";
import { cutFor, noteCut } from "./witness.js";

const CARRY_A_CUT = ["START", "BET", "CUT"];

export async function send(view, method, fields) {
  const request = { tableId: view.tableId, issuedMs: String(nowMs()), ...fields };
  return (await command(`TableService/${method}`, request)).update;
}

export function cutIn(view) {
  return view.legal.find(({ action }) => kindOf(action) === "CUT")?.action;
}

export async function act(view, action) {
  // Whoever takes the seat next, before the deal, replaces its cut.
  if (kindOf(action) === "LEAVE") noteCut(view, { binding: false });
  const cutting = CARRY_A_CUT.includes(kindOf(action)) && cutIn(view);
  if (!cutting) return send(view, "Act", { action });
  const cut = { ...cutting.cut, value: cutFor(view) };
  try {
    const update = await send(view, "Act", { action: { ...action, cut } });
    noteCut(view, { value: cut.value, binding: true });
    return update;
  } catch (error) {
    if (error.reason !== "CUT_CLOSED" || kindOf(action) === "CUT") throw error;
    // The seat has cut meanwhile, from another tab.
    return send(view, "Act", { action });
  }
}

export function openSale(view, offers, offer) {
  const { currency, minBet } = view.config;
  const forms = offers.map(({ action, range }) =>
    amountForm({
      label: `Offer to ${nameAt(view, action.seat)} for`,
      least: BigInt(range.min ?? 0),
      most: BigInt(range.max ?? 0),
      step: BigInt(minBet),
      typed: figure(minBet, currency),
      currency,
      send: (amount) => {
        box.close();
        offer({ ...action, amount: String(amount) });
      },
    }),
  );
  const box = dialog(
    "Sell the bank",
    el("p", "Name a buyer and a price. Your clock runs on."),
    forms,
  );
}
