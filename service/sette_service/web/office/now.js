// How the service stands at this moment.

import { el } from "../dom.js";
import { money } from "../money.js";
import { service } from "../service.js";
import { DAY_MS, HOUR_MS, MINUTE_MS, moment } from "../times.js";
import { choice } from "./fields.js";
import { orderButton } from "./orders.js";
import { heading, link, listing, live, panel, row } from "./parts.js";
import { pendingCalls } from "./pending.js";
import { plots } from "./plots.js";
import { staff } from "./staff.js";

/** @import { GetOverviewResponse, GetStatusResponse } from "../messages.js" */

const EVERY_MS = 5000;
const SPANS = {
  hour: { periodMs: MINUTE_MS, periodCount: 60 },
  day: { periodMs: HOUR_MS, periodCount: 24 },
  month: { periodMs: DAY_MS, periodCount: 30 },
};

/** @type {import("./main.js").Page} */
export function showNow(main, _, signal) {
  const span = choice("Plots", { hour: "Last hour", day: "Last 24 hours", month: "Last 30 days" });
  const readStatus = () => service.call("GetStatus", {}, { signal }).then(statusOf);
  const status = staff().brand
    ? el("p.faint", "These are your brand's players. The service's status is for staff of no brand.")
    : live(readStatus, EVERY_MS, signal).node;
  async function readOverview() {
    const asked = SPANS[span.read()];
    const seen = await service.call("GetOverview", asked, { signal });
    return [el("div.pair", seated(seen), held(seen)), panel("Rounds and revenue", plots(seen, asked))];
  }
  const overview = live(readOverview, EVERY_MS, signal);
  span.input.addEventListener("change", overview.renew);
  main.replaceChildren(heading("Now", null, span.node), status, overview.node, pendingCalls());
}

/** @param {GetStatusResponse} status */
function statusOf({ problems = [], attention, servicePaused, ...named }) {
  const reasons = problems.map(({ what, remedy, warning }) =>
    el("li", el("b", { class: [!warning && "failed"] }, what), el("small", remedy)),
  );
  const { overdueTables = [], unfundedTables = [], pausedTables = [] } = named;
  const ids = new Set([...overdueTables.map(({ tableId }) => tableId), ...unfundedTables, ...pausedTables]);
  const tables = [...ids].map((table) => link({ table }, table));
  const title = servicePaused ? "Resume the service" : "Pause the service";
  return el(
    "section.panel.status",
    { "aria-label": "Status" },
    el(
      "div.heading",
      attention ? el("h2.failed", "Needs attention") : el("h2.passed", "All is well"),
      orderButton(`${title}…`, () => ({
        title,
        about: "While it is paused, live rounds are played out, and no table begins another.",
        method: "SetServicePause",
        request: (_, reason) => ({ paused: !servicePaused, reason }),
      })),
    ),
    reasons.length > 0 && el("ul", reasons),
    tables.length > 0 && el("p.links", "Tables to look at:", tables),
  );
}

/** @param {GetOverviewResponse} overview */
function seated({ playerCount = 0, tableCount = 0, unreadTableCount, countedMs }) {
  /** @type {(count: number, noun: string) => HTMLElement} */
  const tile = (count, noun) =>
    el("p.count", el("b", count.toLocaleString("en")), ` ${noun}${count === 1 ? "" : "s"}`);
  return panel(
    "Seated",
    el("div.counts", tile(playerCount, "player"), tile(tableCount, "table")),
    el("small", `Counted at ${moment(countedMs)}.`),
    unreadTableCount && el("p.failed", `Tables that could not be read: ${unreadTableCount}.`),
  );
}

/** @param {GetOverviewResponse} overview */
function held({ money: sums = [] }) {
  const columns = {
    atTables: "#Players' stacks",
    pending: "#Pending on platforms",
    ...(!staff().brand && { houseAtTables: "#The house's banks" }),
  };
  const rows = sums.map((sum) => row(...Object.keys(columns).map((key) => money(sum[key], sum.currency))));
  const none = el("p.faint", "No money is at a table.");
  return panel("Money", rows.length ? listing(Object.values(columns), rows) : none);
}
