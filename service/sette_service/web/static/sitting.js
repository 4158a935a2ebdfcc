// For a casino's support staff: the rounds of one sitting, and nothing that changes anything.

import { el } from "./dom.js";
import { roundList } from "./history.js";
import { when } from "./pages.js";
import { claims } from "./session.js";

/**
 * @param {HTMLElement} main
 * @param {import("./messages.js").GetSessionResponse} session
 */
export function showSitting(main, { view, brandName }) {
  const facts = [
    ["Casino", brandName],
    ["Player", claims().sub],
    ["Table", view.tableId ?? "None"],
    ["From", view.fromMs && when(view.fromMs)],
    ["To", view.toMs ? when(view.toMs) : "Not over when this link was made"],
  ];
  document.title = "Rounds of a sitting";
  main.replaceChildren(
    el(
      "div.lobby.sitting",
      el("h1", "Rounds of a sitting"),
      el(
        "dl",
        facts.map(([name, value]) => value && [el("dt", name), el("dd", el("bdi", value))]),
      ),
      roundList({}, "No round of this sitting has been finished."),
    ),
  );
}
