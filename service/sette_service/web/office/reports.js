// Running a report, following its progress, and saving it as CSV.

import { el, refill } from "../dom.js";
import { fromBase64 } from "../lib/index.js";
import { download } from "../receipt.js";
import { service } from "../service.js";
import { choice, nodesOf, text, tick, time, valuesOf } from "./fields.js";
import { heading, listing, panel, row, trouble } from "./parts.js";
import { staff } from "./staff.js";

/** @import { ReportProgress, ReportSheet } from "../messages.js" */

/** @type {Record<string, [name: string, ...filters: string[]]>} */
export const KINDS = {
  revenue: ["Revenue", "table", "by"],
  settlement: ["Settlement between brands", "by", "transactions"],
  collusion: ["Leads on collusion", "table", "player"],
  flow: ["Flow between players", "table", "player"],
  daily: ["Play by day", "table"],
  return: ["Return to players", "table", "player"],
  balance: ["Trial balance", "table"],
  statement: ["One player's statement", "player"],
  sales: ["Sales of the bank", "table", "player"],
  voids: ["Void rounds", "table", "player"],
  events: ["Significant events", "table", "player", "large"],
};
const STAGES = { exporting: "Exporting the trail", verifying: "Verifying it", adding_up: "Adding up" };
const ROWS_TO_A_PAGE = 50;
const OPAQUE_ID = /^([\w-]+\.)?p[0-9a-f]{24}$/;

/** @type {import("./main.js").Page} */
export function showReports(main, asked, signal) {
  const names = Object.fromEntries(Object.entries(KINDS).map(([kind, [name]]) => [kind, name]));
  const ownZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const optional = {
    by: choice("Rows for", { "": "The whole period", day: "Each day", month: "Each month" }),
    table: text("Table's id"),
    player: text("Player's subject or id"),
    large: text("Also payments of at least", { type: "number", min: 1 }, "In minor units."),
    transactions: tick("List the transactions"),
  };
  const fields = {
    kind: choice("Report", names, asked.kind),
    fromMs: time("From"),
    toMs: time("Before"),
    zone: choice("Days and times in", { [ownZone]: ownZone, UTC: "UTC" }),
    currency: text("Currency", { size: 8 }),
    ...(!staff().brand && { brand: text("Brand", { size: 10 }) }),
    ...optional,
  };
  function fit() {
    const [, ...filters] = KINDS[fields.kind.read()];
    for (const [name, { node }] of Object.entries(optional)) node.hidden = !filters.includes(name);
  }
  const [result, button] = [el("div"), el("button.primary", "Run")];

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    const { table, player, currency, ...values } = valuesOf(fields);
    const named = player && (OPAQUE_ID.test(player) ? { playerId: player } : { player });
    const request = { ...values, tableId: table, player: named, currency: currency?.toUpperCase() };
    button.disabled = true;
    await run(request, result, signal);
    button.disabled = false;
  }

  fields.kind.input.addEventListener("change", fit);
  fit();
  refill(
    main,
    heading("Reports", "Each is made from a trail that is verified first. Leaving this page stops it."),
    el("form.filters", { onsubmit }, nodesOf(fields), button),
    result,
  );
}

/** @type {(request: Record<string, any>, result: HTMLElement, left: AbortSignal) => Promise<void>} */
async function run(request, result, left) {
  const [stop, bar, stage] = [new AbortController(), el("progress"), el("span", "Starting")];
  const signal = AbortSignal.any([left, stop.signal]);
  const stopper = el("button", { onclick: () => stop.abort() }, "Stop");
  refill(result, el("div.progress", el("label", stage, bar), stopper));
  /** @param {ReportProgress} progress */
  function show({ stage: name, done, total }) {
    const words = STAGES[name] ?? name;
    stage.textContent = total || !done ? words : `${words}: ${(Number(done) / 1e6).toFixed(0)} MB`;
    if (total) bar.value = Number(done ?? 0) / Number(total);
    else bar.removeAttribute("value");
  }
  try {
    const pieces = [];
    let made;
    for await (const { progress, sheet, csv } of service.stream("RunReport", request, { signal })) {
      if (progress) show(progress);
      if (csv) pieces.push(fromBase64(csv));
      made = sheet ?? made;
    }
    // A spreadsheet needs the mark to read the names as UTF-8.
    const save = () => download(`sette-${request.kind}.csv`, new Blob(["\ufeff", ...pieces]));
    refill(result, sheetOf(made, save));
  } catch (error) {
    refill(result, signal.aborted ? el("p.faint", "It was stopped.") : trouble(error));
  }
}

/** @type {(sheet: ReportSheet, save: () => void) => HTMLElement} */
function sheetOf({ title, columns, rows = [], rowCount = "0", totals = [], notes = [] }, save) {
  const headings = columns.map(({ name, numeric }) => {
    const words = name.replaceAll("_", " ");
    return `${numeric ? "#" : ""}${words[0].toUpperCase()}${words.slice(1)}`;
  });
  /** @param {import("../messages.js").ReportRow} each */
  const line = ({ cells }) => row(...cells.map((cell) => el("bdi", cell)));
  const [body, count] = [el("tbody"), el("span.faint")];
  const more = el("button", { onclick: showMore }, "Show more");
  function showMore() {
    const shown = body.childElementCount;
    body.append(...rows.slice(shown, shown + ROWS_TO_A_PAGE).map(line));
    more.hidden = body.childElementCount === rows.length;
    count.textContent = `Rows shown: ${body.childElementCount} of ${rowCount}.`;
  }
  showMore();
  const table = listing(headings, body);
  table.firstElementChild.append(el("tfoot", totals.map(line)));
  return panel(
    title,
    rows.length ? table : el("p", "Nothing to report."),
    el("div.orders", el("button.primary", { onclick: save }, "Save all as CSV"), more, count),
    notes.map((note) => el("p.faint", note)),
  );
}
