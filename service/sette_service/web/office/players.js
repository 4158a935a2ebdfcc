// Finding a player.

import { el, refill } from "../dom.js";
import { text } from "./fields.js";
import { heading, link, pagedListing, panel, row } from "./parts.js";

/** @import { FindPlayersResponse } from "../messages.js" */

/** @type {import("./main.js").Page} */
export function showPlayers(main) {
  // Not in the address, which the browser's history would keep after an erasure.
  const field = text("Subject, name or id", { type: "search", size: 32 });
  const found = el("div");
  /** @param {FindPlayersResponse} page */
  const rowsOf = ({ people = [] }) =>
    people.map(({ id, subject, name, brand }) =>
      row(link({ player: id }, subject || id), el("bdi", name), brand, el("code", id)),
    );
  /** @param {Event} [event] */
  function onsubmit(event) {
    event?.preventDefault();
    const [headings, none] = [["Subject", "Name", "Brand", "Id"], "No player was found."];
    refill(found, pagedListing(headings, "FindPlayers", { query: field.read() }, rowsOf, none));
  }
  refill(
    main,
    heading("Players", "The start of a subject or of a name is enough."),
    el("form.filters", { onsubmit, role: "search" }, field.node, el("button.primary", "Find")),
    panel("Found", found),
  );
  onsubmit();
  field.input.focus();
}
