// The banker's offer of the bank.

import { amountForm } from "./amount.js";
import { dialog, el } from "./dom.js";
import { figure } from "./money.js";
import { nameAt } from "./view.js";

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
