// The pools and the tables.

import { el, refill } from "../dom.js";
import { money } from "../money.js";
import { gameName, highlights, openRules, stakes } from "../rules.js";
import { service } from "../service.js";
import { orderButton } from "./orders.js";
import { facts, heading, link, pagedListing, panel, row } from "./parts.js";
import { changing, opening } from "./settings.js";
import { staff } from "./staff.js";

/** @import { ListPoolsResponse, TableConfig, TableSummary, TableView } from "../messages.js" */

/** @type {import("./main.js").Page} */
export function showGames(main) {
  /** @param {ListPoolsResponse} page */
  const rowsOf = ({ pools = [] }) =>
    pools.map(({ pool: { poolId, config }, tableCount = 0, playerCount = 0 }) =>
      row(named({ pool: poolId }, config), describe(config), tableCount, playerCount),
    );
  const headings = ["Pool", "Game", "#Tables", "#Players"];
  refill(
    main,
    heading(
      "Pools and tables",
      staff().brand && "These are the ones that are for your brand alone.",
      orderButton("New pool…", () => opening("pool")),
      orderButton("New table…", () => opening("table")),
    ),
    panel("Pools", pagedListing(headings, "ListPools", {}, rowsOf, "No pool is open.")),
    tableList("ListTables", {}),
  );
}

/** @type {import("./main.js").Page} */
export async function showPool(main, { pool: poolId }, signal) {
  const answer = await service.call("GetPool", { poolId, pageSize: 1 }, { signal });
  const { pool, playerCount = 0 } = answer.pool;
  const { config, closed, houseStack } = pool;
  const buyIns = [config.minBuyIn, config.maxBuyIn].map((each) => money(each, config.currency));
  const orders = [
    orderButton("Change…", () => changing({ poolId }, config)),
    orderButton("Close…", () => ({
      title: "Close the pool",
      about: "It cannot be opened again. Live rounds are played out, and every stack goes home.",
      method: "ClosePool",
      request: (_, reason) => ({ poolId, reason }),
    })),
  ];
  refill(
    main,
    heading(config.name, describe(config), rulesButton(config, { poolId }), !closed && orders),
    panel(
      "Settings",
      facts([
        ["Id", poolId],
        ["State", closed ? "Closed" : "Open"],
        ["Players", String(playerCount)],
        ["Seats", pool.solo ? "One player against the house" : String(config.seats)],
        ["Buy-in", buyIns.join(" to ")],
        ["Bank at each table", houseStack && money(houseStack, config.currency)],
        ["Rules", highlights(config).join(" · ")],
        ["Brands", config.brands?.join(", ") ?? "All"],
      ]),
    ),
    tableList("GetPool", { poolId }),
  );
}

/** @param {TableConfig} config */
export function describe(config) {
  return `${gameName(config)} · ${stakes(config)}`;
}

/** @type {(config: TableConfig, game: import("../messages.js").GetOddsRequest) => HTMLElement} */
export function rulesButton(config, game) {
  return el("button", { onclick: () => openRules(config, game) }, "Rules");
}

/** @type {(method: string, request: object) => HTMLElement} */
function tableList(method, request) {
  /** @param {{tables?: (TableSummary & TableView)[]}} page */
  const rowsOf = ({ tables = [] }) =>
    tables.map(({ tableId, config, seats = [], takenCount = seats.length, paused, closing }) =>
      row(
        named({ table: tableId }, config),
        describe(config),
        `${takenCount} of ${config.seats}`,
        closing ? "Closing" : paused ? "Paused" : "Open",
      ),
    );
  const headings = ["Table", "Game", "#Seats taken", "State"];
  return panel("Tables", pagedListing(headings, method, request, rowsOf, "No table is open."));
}

/** @type {(place: Record<string, string>, config: TableConfig) => unknown[]} */
function named(place, { name }) {
  const [id] = Object.values(place);
  return [link(place, name), id !== name && el("small", el("bdi", id))];
}
