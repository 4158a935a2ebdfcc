// A table's page: follows its stream, sends the player's moves, and keeps the room in step.

import { refreshBalance } from "./balance.js";
import { openBuyIn } from "./buyin.js";
import { Chronicle } from "./chronicle.js";
import { el } from "./dom.js";
import { agreesToLeave } from "./leaving.js";
import { legal } from "./lib/index.js";
import { explain, notify } from "./notices.js";
import { findPauseReason } from "./pause.js";
import { checkBeforeBetting, noteHand } from "./reality.js";
import { Room } from "./room.js";
import { service } from "./service.js";
import { noteRound } from "./tally.js";
import { holdsHand, readUpdate } from "./view.js";
import { table as words } from "./words/table.js";

/** @import { Action, Update } from "./messages.js" */

const NEW_RISKS = ["ACTION_KIND_BET", "ACTION_KIND_START", "ACTION_KIND_ACCEPT"];

/** @type {(main: HTMLElement, tableId: string, signal: AbortSignal) => Promise<void>} */
export async function showTable(main, tableId, signal) {
  /** @type {Update} */
  let latest;
  /** @type {import("./view.js").View} */
  let view;
  /** @type {{legal: string, isRisk: boolean} | null} */
  let sending = null;
  let cutLots = "";
  const chronicle = new Chronicle(tableId);
  const room = new Room(tableId, { act, leave, buyIn: (seat) => openBuyIn(view, seat, draw) }, signal);
  const { news } = room;

  // One action is sent for each set of choices. The stream can bring the next set before the
  // answer comes, and the player's clock then runs, so that set does not wait for the answer.
  const isBusy = () => sending?.legal === JSON.stringify(view.legal);

  /** @param {Action} action */
  async function act(action) {
    // After a reality check, the player decides afresh.
    const isRisk = NEW_RISKS.includes(action.kind) && !holdsHand(view);
    if ((isRisk && (await checkBeforeBetting())) || isBusy()) return;
    const own = { legal: JSON.stringify(view.legal), isRisk };
    sending = own;
    room.showBusy(true);
    await service.act(latest, action).then((update) => {
      news.dismiss();
      draw(update);
    }, refused);
    if (sending === own) sending = null;
    room.showBusy(isBusy());
  }

  /** @param {import("./lib/errors.js").SetteError} error */
  function refused(error) {
    if (error.reason === "REALITY_CHECK") checkBeforeBetting().catch(notify);
    else notify(error);
  }

  async function leave() {
    const action = (await agreesToLeave(view, Boolean(sending?.isRisk))) && legal(latest, "LEAVE");
    if (action) await service.act(latest, action).then(draw, notify);
  }

  /** @param {Update} update An answer and the stream race, so either may bring the older view. */
  function draw(update) {
    if (signal.aborted) return;
    if (!view) {
      main.replaceChildren(room.node);
      if (update.table.paused && !chronicle.pauseReason) explainPause(update).catch(() => {});
    }
    if (BigInt(update.table.sequence) >= BigInt(view?.sequence ?? 0)) {
      if (latest?.seat && !update.seat) refreshBalance({ expectChange: true });
      [latest, view] = [update, readUpdate(update)];
    }
    room.last.draw(chronicle.last, view.config);
    room.draw(view, chronicle.pauseReason);
    room.showBusy(isBusy());
    news.seeOff(view.me === null ? chronicle.gone : null, view.config.currency);
    noteHand(holdsHand(view));
    const cut = legal(latest, "CUT");
    if (view.phase === "PHASE_LOTS" && cut && cutLots !== view.commitment) {
      cutLots = view.commitment;
      // Lots may be drawn before the cut arrives, which is no news to the player.
      service.act(latest, cut).then(draw, () => {});
    }
  }

  /** @param {Update} first */
  async function explainPause(first) {
    const reason = await findPauseReason(readUpdate(first), signal);
    if (view.paused) chronicle.pauseReason ||= reason;
    draw(latest);
  }

  /** @param {Update} update */
  function hear(update) {
    const lines = chronicle.hear(update, readUpdate(update));
    news.hear(lines);
    draw(update);
    if (lines.some(({ isOwn, event }) => isOwn && (event.roundEnded || event.offerEnded))) noteRound();
  }

  /** @param {string} [afterSequence] */
  async function follow(afterSequence) {
    for await (const update of service.watch(tableId, { signal, afterSequence })) {
      try {
        hear(update);
      } catch (error) {
        reportError(error); // the next update may still be drawn
      }
    }
  }

  /** Goes on from where this browser last saw the player seated. */
  async function resume() {
    const { update } = await service.call("GetTable", { tableId }, { signal });
    news.awayUntilMs = Number(update.table.nowMs);
    await follow(chronicle.resume(readUpdate(update)));
  }

  const stops = [
    service.on("lost", () => (news.awayUntilMs = Infinity)),
    service.on("found", () => (news.awayUntilMs = service.nowMs())),
    () => noteHand(false),
  ];
  for (const stop of stops) signal.addEventListener("abort", stop);
  main.replaceChildren(el("p.lobby.faint", words.finding()));
  room.last.recall();
  try {
    if (!chronicle.wasSeated) return await follow();
    await resume().catch((error) => {
      // Old records may be out of reach while the table itself is not.
      if (signal.aborted || error.code === "unauthenticated") throw error;
      chronicle.skip();
      return follow();
    });
  } catch (error) {
    if (signal.aborted) return;
    const [why, back] = [el("p", { role: "alert" }, explain(error)), el("a", { href: "#" }, words.toLobby())];
    main.replaceChildren(el("div.lobby", why, back, room.last.node));
  }
}
