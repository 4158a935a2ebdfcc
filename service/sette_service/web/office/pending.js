// The calls that wait on platforms, and what an operator can do about them.

import { el } from "../dom.js";
import { money } from "../money.js";
import { moment } from "../times.js";
import { orderButton } from "./orders.js";
import { link, pagedListing, panel, row } from "./parts.js";

/** @import { ListPendingResponse, PendingCall } from "../messages.js" */

export function pendingCalls() {
  /** @param {ListPendingResponse} page */
  const rowsOf = ({ calls = [], subjects = {} }) =>
    calls.map((each) => {
      const { ownerId, brand, currency, call } = each;
      const kind = call.kind.replace("PLATFORM_CALL_KIND_", "").toLowerCase();
      return row(
        moment(call.sinceMs),
        [link({ player: ownerId }, subjects[ownerId] ?? ownerId), el("small", brand)],
        [kind, el("small", call.transactionId)],
        money(call.amount, currency),
        el("span", { class: [call.stuck && "failed"] }, call.status ?? "on its way"),
        !call.transfer && el("div.orders", attend(each, false), attend(each, true)),
      );
    });
  const headings = ["Since", "Player", "Call", "#Amount", "Last answer", "Orders"];
  const none = "Nothing waits on a platform.";
  return panel("Waiting on platforms", pagedListing(headings, "ListPending", {}, rowsOf, none));
}

/** @type {(pending: PendingCall, settle: boolean) => HTMLElement | null} */
function attend({ ownerId, currency, call: { transactionId, amount } }, settle) {
  const what = `the call ${transactionId}, for ${money(amount, currency)}`;
  return orderButton(
    settle ? "Settle…" : "Retry…",
    () => ({
      title: settle ? "Settle the call" : "Retry the call",
      about: settle
        ? `This records that you have settled ${what}, with the platform. It is never sent again.`
        : `This sends ${what}, again now.`,
      method: "AttendPending",
      request: (_, reason) => ({
        wallet: { ownerId, currency },
        attend: { transactionId, settle, reason },
      }),
    }),
    transactionId,
  );
}
