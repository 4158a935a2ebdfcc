// The open tables.

import { cardFace } from "./cards.js";
import { el } from "./dom.js";
import { paged } from "./pages.js";
import { gameName, highlights, stakes } from "./rules.js";
import { currencies } from "./wallet.js";

export function showLobby(main) {
  const list = el("ul.tables");
  const rowsOf = ({ tables = [] }) => tables.map(tile);
  document.title = "Seven and a Half";
  main.replaceChildren(
    el(
      "div.lobby",
      banner("Closest to 7½ wins. Every shuffle can be checked, right here in your browser."),
      list,
      paged(list, "TableService/ListTables", {}, rowsOf, "No table is open just now."),
    ),
  );
}

export function banner(words) {
  return el(
    "div.banner",
    el(
      "div.fan",
      { "aria-hidden": "true" },
      ["As", "Qh", "7d", "Kc"].map((c) => cardFace(c)),
    ),
    el("div", el("h1", "Seven and a Half"), el("p", words)),
  );
}

function tile({ tableId, config, seats = [], paused, closing }) {
  currencies.add(config.currency);
  const [free, bots] = [config.seats - seats.length, seats.filter((seat) => seat.bot).length];
  const people = seats.filter((seat) => !seat.bot && !seat.house).length;
  const company = [
    people && `${people} ${people === 1 ? "person" : "people"}`,
    bots && `${bots} ${bots === 1 ? "bot" : "bots"}`,
    closing ? "closing" : free ? `${free} ${free === 1 ? "seat" : "seats"} free` : "full",
    paused && "paused",
  ];
  const dots = Array.from({ length: config.seats }, (_, n) =>
    el(n < seats.length ? "i.taken" : "i"),
  );
  return el(
    "li",
    el(
      "a.tile",
      { href: `#${new URLSearchParams({ table: tableId })}` },
      el("h2", el("bdi", config.name)),
      el("p", `${gameName(config)} · ${stakes(config)}`),
      el(
        "p.tags",
        highlights(config).map((words) => el("span", words)),
      ),
      el("p.company", el("span.dots", dots), company.filter(Boolean).join(", ")),
    ),
  );
}
