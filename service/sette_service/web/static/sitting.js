// For a casino's support staff: the rounds of one sitting, and nothing that changes anything.

import { el } from "./dom.js";
import { roundList } from "./history.js";
import { claims } from "./session.js";
import { moment } from "./times.js";
import { words } from "./words/history.js";

/**
 * @param {HTMLElement} main
 * @param {import("./messages.js").GetSessionResponse} session
 */
export function showSitting(main, { view, brandName }) {
  const facts = [
    [words.casino(), brandName],
    [words.player(), claims().sub],
    [words.table(), view.tableId ?? words.noTable()],
    [words.from(), view.fromMs && moment(view.fromMs)],
    [words.to(), view.toMs ? moment(view.toMs) : words.notOver()],
  ];
  document.title = words.sitting();
  main.replaceChildren(
    el(
      "div.lobby.sitting",
      el("h1", words.sitting()),
      el(
        "dl",
        facts.map(([name, value]) => value && [el("dt", name), el("dd", el("bdi", value))]),
      ),
      roundList(words.noneInSitting()),
    ),
  );
}
