// A table's page: follows its stream, and keeps the felt, the buttons and the log in step.

import { Actions } from "./actions.js";
import { refreshBalance } from "./balance.js";
import { openBuyIn } from "./buyin.js";
import { ChangeNotice } from "./changes.js";
import { el, refill } from "./dom.js";
import { Felt } from "./felt.js";
import { cardName, fromBase64, legal, toHex } from "./lib/index.js";
import { explain, notify } from "./notices.js";
import { gameName, openRules, stakes } from "./rules.js";
import { openSale } from "./sale.js";
import { service } from "./service.js";
import { situation, tell } from "./story.js";
import { timer } from "./timer.js";
import { openVerify } from "./verify.js";
import { readUpdate, seatAt } from "./view.js";
import { currencies } from "./wallet.js";

const LOG_LINES = 200;

export async function showTable(main, tableId, signal) {
  let [latest, view, sending, cutLots] = [null, null, null, ""];
  const sitAt = (seat) => openBuyIn(view, seat, draw);
  const felt = new Felt(sitAt);
  const change = new ChangeNotice();
  const actions = new Actions({
    act: send,
    sit: sitAt,
    topUp: sitAt,
    sell: (offers) => openSale(view, offers, send),
  });
  const [title, subtitle, seal, proof] = [el("h1"), el("p.faint"), el("p.seal"), el("div")];
  const log = el("div.log", { role: "log", "aria-label": "What happened", tabindex: 0 });
  const prompt = el("p.unseen", { role: "status" });
  const rules = el("button", { onclick: () => openRules(view.config) }, "Rules");
  const bar = el(
    "div.bar",
    timer(() => view, signal),
    actions.moves,
    prompt,
  );
  const page = el(
    "div.room",
    el("div.heading", el("div", title, subtitle, change.node), rules),
    felt.node,
    bar,
    el(
      "aside",
      actions.choices,
      el("section", el("h2", "Fair shuffle"), seal, proof),
      el("section.story", el("h2", "At the table"), log),
    ),
  );

  // One action is sent for each set of choices. The stream can bring the next set before the
  // answer comes, and the player's clock then runs, so that set does not wait for the answer.
  const isBusy = () => sending?.legal === JSON.stringify(view.legal);
  const showBusy = () => actions.moves.setAttribute("aria-busy", String(isBusy()));

  async function send(action) {
    if (isBusy()) return;
    const own = { legal: JSON.stringify(view.legal) };
    sending = own;
    showBusy();
    await service.act(latest, action).then(draw, notify);
    if (sending === own) sending = null;
    showBusy();
  }

  // An answer and the stream race, so either may bring the older view.
  function draw(update) {
    if (signal.aborted || BigInt(update.table.sequence) < BigInt(view?.sequence ?? 0)) return;
    const first = !view;
    if (latest?.seat && !update.seat) refreshBalance({ expectChange: true });
    [latest, view] = [update, readUpdate(update)];
    if (first) open();
    name(view.config);
    change.draw(view);
    felt.draw(view);
    actions.draw(view);
    showBusy();
    refill(seal, sealWords(view));
    const asked = view.awaited.includes(view.me) ? turnWords(view) : "";
    if (prompt.textContent !== asked) {
      prompt.textContent = asked;
      if (asked) showOwnSeat();
    }
    const cut = legal(update, "CUT");
    if (view.phase === "PHASE_LOTS" && cut && cutLots !== view.commitment) {
      cutLots = view.commitment;
      // Lots may be drawn before the cut arrives, which is no news to the player.
      service.act(update, cut).then(draw, () => {});
    }
  }

  // On a small screen, a full table would leave the player's cards behind their buttons.
  function showOwnSeat() {
    const { bottom } = felt.node.querySelector(".mine").getBoundingClientRect();
    scrollBy(0, Math.max(bottom + bar.offsetHeight - innerHeight, 0));
  }

  function open() {
    currencies.add(view.config.currency);
    main.replaceChildren(page);
  }

  function name(config) {
    document.title = `${config.name} · Seven and a Half`;
    title.textContent = config.name;
    subtitle.textContent = `${gameName(config)} · ${stakes(config)}`;
  }

  function hear(update) {
    draw(update);
    const following = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    for (const event of (update.changes ?? []).flatMap((change) => change.events ?? [])) {
      const words = tell(event, view);
      if (words) log.append(el(event.roundStarted ? "p.opening" : "p", words));
      const { round, seats = [] } = event.roundEnded ?? {};
      if (seats.some(({ playerId }) => playerId === seatAt(view, view.me)?.playerId)) {
        const onclick = () => openVerify(tableId, round);
        refill(proof, el("button", { "data-key": "verify", onclick }, `Verify round ${round}`));
      }
    }
    while (log.childElementCount > LOG_LINES) log.firstChild.remove();
    if (following) log.scrollTop = log.scrollHeight;
  }

  main.replaceChildren(el("p.lobby.faint", "Finding the table…"));
  try {
    for await (const update of service.watch(tableId, { signal })) {
      try {
        hear(update);
      } catch (error) {
        reportError(error); // the next update may still be drawn
      }
    }
  } catch (error) {
    if (signal.aborted) return;
    const back = el("a", { href: "#" }, "Back to the lobby");
    main.replaceChildren(el("div.lobby", el("p", { role: "alert" }, explain(error)), back));
  }
}

function sealWords(view) {
  if (!view.commitment) return "No round is to come.";
  const cut = seatAt(view, view.me)?.hasCut;
  return [
    `The seed for round ${view.round} is sealed as `,
    el("code", `${toHex(fromBase64(view.commitment)).slice(0, 12)}…`),
    cut ? " Your own random cut is mixed in." : " Your browser adds a random cut when you play.",
  ];
}

function turnWords(view) {
  const own = view.hands.filter((hand) => hand.seat === view.me && hand.cards.length);
  const hand = own.find((each) => each.active) ?? (view.phase === "PHASE_STAKING" && own[0]);
  const held = hand ? ` You hold ${hand.cards.map(cardName).join(", ")}: ${hand.rank}.` : "";
  return `${situation(view)}.${held}`;
}
