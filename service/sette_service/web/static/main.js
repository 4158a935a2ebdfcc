// Signs in, and chooses the page. The address's fragment names the table or the pool, so a reload
// comes back to it.

import { followAccount, showAccount } from "./account.js";
import { el } from "./dom.js";
import { watchExpiry } from "./expiry.js";
import { showLobby, showPool } from "./lobby.js";
import { offerLanguages, speak } from "./menu.js";
import { redrawPinned, unpinAll } from "./notices.js";
import { tellParent, trustOrigins } from "./parent.js";
import { resumePayment } from "./payment.js";
import { noteHand, watchReality } from "./reality.js";
import { connectAs, service } from "./service.js";
import { currentToken, dropToken, holdToken, readAddress, shareToken } from "./session.js";
import { forgetOldRounds } from "./sightings.js";
import { showSignIn } from "./signin.js";
import { showSitting } from "./sitting.js";
import { followStanding } from "./standing.js";
import { showTable } from "./table.js";
import { startTally } from "./tally.js";
import { watchForSleep } from "./waking.js";
import { common } from "./words/common.js";
import { shell } from "./words/shell.js";

/** @import { GetSessionResponse } from "./messages.js" */

const main = document.querySelector("main");
let page = new AbortController();
/** @type {{token: string, ending: AbortController, session?: Promise<GetSessionResponse>}} */
let signIn = { token: null, ending: new AbortController() };
/** @type {import("./lib/errors.js").SetteError | undefined} Of the last token. */
let refusal;

async function route() {
  page.abort();
  page = new AbortController();
  const { signal } = page;
  for (const open of document.querySelectorAll("dialog")) open.close();
  const asked = readAddress();
  speak();
  noteHand(false);
  if (currentToken() !== signIn.token) {
    signIn.ending.abort();
    unpinAll();
    signIn = { token: currentToken(), ending: new AbortController() };
    connectAs(signIn.token);
    listen(signIn.ending.signal);
    if (signIn.token) signIn.session = begin(signIn.ending.signal);
  }
  if (!signIn.token) return showSignIn(main, refusal);
  redrawPinned();
  main.replaceChildren(el("p.lobby.faint", common.loading()));
  const session = await signIn.session;
  if (signal.aborted) return;
  if (session.view) return showSitting(main, session);
  showAccount(session);
  if (asked.get("table")) showTable(main, asked.get("table"), signal);
  else if (asked.get("pool")) showPool(main, asked.get("pool"), session, signal);
  else showLobby(main, session, signal);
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
  watchForSleep(signal);
  followAccount(signal);
  followStanding(signal);
  watchReality(signal);
  startTally(session, signal);
  resumePayment(session.playerId, signal);
  watchExpiry(session, onToken, signal);
  return session;
}

/** @param {string} token */
function onToken(token) {
  signIn.token = token;
  holdToken(token);
  shareToken();
}

/** @param {AbortSignal} signal */
function listen(signal) {
  /** @param {string} words */
  const say = (words) => (document.getElementById("connection").textContent = words);
  const stops = [
    service.on("lost", () => say(shell.reconnecting())),
    service.on("found", () => say("")),
    service.on("rejected", (error) => {
      refusal = error;
      dropToken();
      route();
    }),
    () => say(""),
  ];
  for (const stop of stops) signal.addEventListener("abort", stop);
}

addEventListener("hashchange", route);
offerLanguages(route);
forgetOldRounds();
route();
