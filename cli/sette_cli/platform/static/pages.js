// The site's pages: the lobby, the cashier, a game, and a sitting's rounds.

import { ask, explain, find, HOME, make } from "./basics.js";
import { gameFrame } from "./frame.js";
import { showMessage } from "./logs.js";

const LAST_GAME = `${HOME}last-game`;
const MAX_DEPOSIT = 10_000;

let shown = new AbortController();

/** Shows the page that the address names. */
export async function showPage() {
  shown.abort();
  shown = new AbortController();
  const { signal } = shown;
  const main = find("main");
  main.replaceChildren(make("p", { className: "trouble" }, "Loading…"));
  const page = await pageAt(new URL(location.href), signal).catch((error) =>
    make("p", { className: "trouble", role: "alert" }, explain(error)),
  );
  if (!signal.aborted) main.replaceChildren(page);
}

/**
 * @param {URL} address
 * @param {AbortSignal} signal
 * @returns {Promise<HTMLElement>}
 */
async function pageAt(address, signal) {
  const [kind, id] = address.pathname.slice(HOME.length).split("/").map(decodeURIComponent);
  if (kind === "play") {
    const { url } = await ask("launch", { game_code: id, lang: navigator.language });
    sessionStorage.setItem(LAST_GAME, address.pathname);
    return gameFrame(url, "The game", showMessage, signal);
  }
  if (kind === "round") {
    const { url } = await ask("round", { round: id, user: address.searchParams.get("user") ?? "" });
    return gameFrame(url, "The sitting's rounds", showMessage, signal);
  }
  return kind === "deposit" ? cashier() : lobby(await ask("games"));
}

/**
 * @param {{game_code: string, name: string}[]} games
 * @returns {HTMLElement}
 */
function lobby(games) {
  const tiles = games.map(({ game_code, name }) =>
    make(
      "a",
      { className: "tile", href: `${HOME}play/${encodeURIComponent(game_code)}` },
      make("span", { className: "art", ariaHidden: "true" }, "7½"),
      make("strong", {}, name || game_code),
      make("code", {}, game_code),
    ),
  );
  return make(
    "div",
    { className: "page" },
    make("h1", {}, "Seven and a Half"),
    make("p", {}, "This casino keeps your balance, in play money. Both brands share the tables."),
    make("div", { className: "tiles" }, ...(tiles.length ? tiles : ["No game is open."])),
  );
}

/** @returns {HTMLElement} */
function cashier() {
  const limits = { min: "0.01", max: String(MAX_DEPOSIT), step: "0.01", required: true };
  const amount = make("input", { type: "number", value: "50", ...limits });
  const outcome = make("p", { role: "status" });
  const game = sessionStorage.getItem(LAST_GAME);
  /** @param {SubmitEvent} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    outcome.textContent = "";
    const paying = ask("deposit", { amount: Math.round(100 * amount.valueAsNumber) });
    outcome.textContent = await paying.then(() => "The money is in your account.", explain);
  };
  return make(
    "form",
    { className: "page cashier", onsubmit },
    make("h1", {}, "Deposit"),
    make("p", {}, "The game is not told of this. It learns the balance when it next asks."),
    make("label", {}, "Amount in EUR", amount),
    make("button", { className: "button" }, "Add play money"),
    outcome,
    make("a", { href: game ?? HOME }, game ? "Back to the game" : "Back to the lobby"),
  );
}
