// Signs in, and chooses the page. The address's fragment names the table or the pool, so a reload
// comes back to it.

import { showAccount } from "./account.js";
import { el } from "./dom.js";
import { showLobby, showPool } from "./lobby.js";
import { announce } from "./notices.js";
import { tellParent, trustOrigins } from "./parent.js";
import { connectAs, service } from "./service.js";
import { currentToken, dropToken, holdToken, readAddress, shareToken } from "./session.js";
import { forgetOldRounds } from "./sightings.js";
import { showSignIn } from "./signin.js";
import { showSitting } from "./sitting.js";
import { showTable } from "./table.js";

/** @import { GetSessionResponse } from "./messages.js" */

const main = document.querySelector("main");
let page = new AbortController();
/** @type {{token: string, ending: AbortController, session?: Promise<GetSessionResponse>}} */
let signIn = { token: null, ending: new AbortController() };

/** @param {import("./lib/errors.js").SetteError} [refusal] */
async function route(refusal) {
  page.abort();
  page = new AbortController();
  const { signal } = page;
  for (const open of document.querySelectorAll("dialog")) open.close();
  const asked = readAddress();
  if (currentToken() !== signIn.token) {
    signIn.ending.abort();
    signIn = { token: currentToken(), ending: new AbortController() };
    connectAs(signIn.token);
    listen(signIn.ending.signal);
    if (signIn.token) signIn.session = begin(signIn.ending.signal);
  }
  if (!signIn.token) {
    return showSignIn(main, refusal, (pasted) => {
      holdToken(pasted);
      route();
    });
  }
  main.replaceChildren(el("p.lobby.faint", "Loading…"));
  const session = await signIn.session;
  if (signal.aborted) return;
  if (session.view) showSitting(main, session);
  else if (asked.get("table")) showTable(main, asked.get("table"), signal);
  else if (asked.get("pool")) showPool(main, asked.get("pool"), signal);
  else showLobby(main, signal);
}

/** @type {(signal: AbortSignal) => Promise<GetSessionResponse>} */
async function begin(signal) {
  /** @type {GetSessionResponse} */
  let session;
  while (!session && !signal.aborted) {
    // A worker of an older release has no such call, and the page can do without.
    session = await service
      .call("GetSession", {}, { signal })
      .catch((error) => (error.mayPass ? undefined : {}));
  }
  if (signal.aborted) return {};
  trustOrigins(session.frameOrigins ?? []);
  tellParent({ type: "ready" });
  if (session.view) return session;
  shareToken();
  showAccount(document.getElementById("account"), signal);
  if (session.renewable) service.keepSignedIn({ signal, onToken }).catch(warnOfTheEnd);
  return session;
}

/** @param {string} token */
function onToken(token) {
  signIn.token = token;
  holdToken(token);
  shareToken();
}

function warnOfTheEnd() {
  announce("Your session at the casino is ending. Finish your hand, then open the game again.");
}

/** @param {AbortSignal} signal */
function listen(signal) {
  /** @param {string} words */
  const say = (words) => (document.getElementById("connection").textContent = words);
  const stops = [
    service.on("lost", () => say("Reconnecting… The table's clock may still be running.")),
    service.on("found", () => say("")),
    service.on("rejected", (refusal) => {
      dropToken();
      route(refusal);
    }),
    () => say(""),
  ];
  for (const stop of stops) signal.addEventListener("abort", stop);
}

addEventListener("hashchange", () => route());
forgetOldRounds();
route();
