// Signs a member of staff in, and chooses the page that the address's fragment names.

import { el, refill } from "../dom.js";
import { service } from "../service.js";
import { showGames, showPool } from "./games.js";
import { showNow } from "./now.js";
import { link, trouble } from "./parts.js";
import { showPlayer } from "./player.js";
import { showPlayers } from "./players.js";
import { showReports } from "./reports.js";
import { showRound } from "./round.js";
import { showRounds } from "./rounds.js";
import { holdToken, signIn, staff } from "./staff.js";
import { showTable } from "./table.js";

/** @typedef {(main: HTMLElement, asked: Record<string, string>, signal: AbortSignal) => any} Page */

/** @type {Record<string, Page>} */
const SECTIONS = {
  now: showNow,
  games: showGames,
  players: showPlayers,
  rounds: showRounds,
  reports: showReports,
};
/** @type {[key: string, section: string, page: Page][]} The first that the fragment has is shown. */
const ITEMS = [
  ["round", "rounds", showRound],
  ["table", "games", showTable],
  ["pool", "games", showPool],
  ["player", "players", showPlayer],
];

const [main, nav, who] = ["main", "nav", "#staff"].map((name) => document.querySelector(name));
const connection = document.getElementById("connection");
let page = new AbortController();

/** @param {string} [complaint] Why the last token was dropped. */
async function route(complaint) {
  page.abort();
  page = new AbortController();
  const { signal } = page;
  for (const open of document.querySelectorAll("dialog")) open.close();
  const asked = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (asked.token) {
    holdToken(asked.token);
    delete asked.token;
    history.replaceState(null, "", `#${new URLSearchParams(asked)}`);
  }
  const body = el("div.page", el("p.faint", "Loading…"));
  refill(main, body);
  try {
    if (!(await signIn(listen))) return askForToken(body, complaint);
  } catch (error) {
    return signal.aborted || askForToken(body, error.message);
  }
  if (signal.aborted) return;
  const item = !asked.view && ITEMS.find(([key]) => asked[key]);
  const section = item ? item[1] : Object.hasOwn(SECTIONS, asked.view) ? asked.view : "now";
  drawHeader(section);
  try {
    await (item ? item[2] : SECTIONS[section])(body, asked, signal);
  } catch (error) {
    if (!signal.aborted) refill(body, trouble(error));
  }
}

function listen() {
  const client = service;
  client.on("lost", ({ message }) => (connection.textContent = `Trying again: ${message}`));
  client.on("found", () => (connection.textContent = ""));
  client.on("rejected", ({ message }) => client === service && signOut(message));
}

/** @param {string} [complaint] */
function signOut(complaint) {
  holdToken("");
  route(complaint);
}

/** @param {string} section */
function drawHeader(section) {
  const links = Object.keys(SECTIONS).map((view) => {
    const each = link({ view }, view[0].toUpperCase() + view.slice(1));
    if (view === section) each.setAttribute("aria-current", "page");
    return each;
  });
  refill(nav, links);
  const { subject, role, brand, brandName } = staff();
  const job = role === "ROLE_OPERATOR" ? "operator" : "auditor";
  refill(
    who,
    el("span", el("bdi", subject), el("small", job, brand && ` of ${brandName || brand}`)),
    el("button.quiet", { onclick: () => signOut() }, "Sign out"),
  );
}

/** @type {(body: HTMLElement, complaint?: string) => void} */
function askForToken(body, complaint) {
  for (const part of [nav, who, connection]) refill(part);
  const input = el("input", { type: "password", autocomplete: "off", required: true });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    holdToken(input.value);
    route("That holds no token.");
  };
  refill(
    body,
    el("h1", "Sign in"),
    el("p", "Paste an operator's or an auditor's token, or a link that holds one."),
    el("form.filters", { onsubmit }, el("label", "Token", input), el("button.primary", "Sign in")),
    el("p.failed", { role: "alert" }, complaint),
  );
  input.focus();
}

addEventListener("hashchange", () => route());
route();
