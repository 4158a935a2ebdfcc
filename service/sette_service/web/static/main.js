// Chooses the page. The address's fragment names the table, so a reload comes back to it.

import { el } from "./dom.js";
import { openHistory } from "./history.js";
import { banner, showLobby } from "./lobby.js";
import { explain } from "./notices.js";
import { service } from "./service.js";
import { claims, currentToken, keepToken } from "./session.js";
import { forgetOldRounds } from "./sightings.js";
import { showTable } from "./table.js";
import { openWallet } from "./wallet.js";

const main = document.querySelector("main");
const part = (id) => document.getElementById(id);
let page = new AbortController();

function route(trouble = "") {
  page.abort();
  page = new AbortController();
  for (const open of document.querySelectorAll("dialog")) open.close();
  const asked = new URLSearchParams(location.hash.slice(1));
  if (asked.has("token")) {
    keepToken(asked.get("token"));
    // Out of the address bar, so that a link to the table can be shared.
    asked.delete("token");
    history.replaceState(null, "", `#${asked}`);
  }
  service.setToken(currentToken());
  part("account").hidden = !currentToken();
  part("whoami").textContent = claims().name ?? "";
  if (!currentToken()) showSignIn(trouble);
  else if (asked.get("table")) showTable(main, asked.get("table"), page.signal);
  else showLobby(main);
}

function showSignIn(trouble) {
  const input = el("input", { type: "password", required: true, autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    keepToken(input.value);
    route(currentToken() ? "" : "That is not a token.");
  };
  const form = el(
    "form.sign-in",
    { onsubmit },
    el("label", "Your token", input),
    el("button.primary", "Sign in"),
  );
  const words = "Paste the token that this casino gave you. It is kept until you close this tab.";
  main.replaceChildren(
    el("div.lobby", banner(words), form, el("p.failed", { role: "alert" }, trouble)),
  );
  input.focus();
}

service.on("lost", () => {
  part("connection").textContent = "Reconnecting… The table's clock may still be running.";
});
service.on("found", () => (part("connection").textContent = ""));
service.on("rejected", (error) => {
  if (!currentToken()) return;
  keepToken("");
  route(explain(error));
});
part("wallet").addEventListener("click", openWallet);
part("history").addEventListener("click", openHistory);
addEventListener("hashchange", () => route());
forgetOldRounds();
route();
