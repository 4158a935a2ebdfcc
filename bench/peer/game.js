// The basic game for boardgame.io, written to be cheap there: no undo, and no phases or turn
// events, as the state itself says whom the table awaits.
const { ActivePlayers, INVALID_MOVE } = require("boardgame.io/core");

const SEATS = 5;
const MIN_BET = 10;
const MAX_BET = 100;
const BUY_IN = 1e8;
// In half points.
const BEST = 15;
const PACK = [..."dhsc"].flatMap((suit) => [..."A234567JQK"].map((rank) => rank + suit));

const halvesOf = ([rank]) => ("JQK".includes(rank) ? 1 : rank === "A" ? 2 : 2 * Number(rank));
const totalOf = (hand) => hand.cards.reduce((sum, card) => sum + halvesOf(card), 0);
const turnOf = (G, hand) => (hand.seat - G.banker + SEATS - 1) % SEATS;

function start(G) {
  G.phase = "betting";
  G.hands = [];
  G.awaited = Array.from({ length: SEATS - 1 }, (_, n) => (G.banker + n + 1) % SEATS);
}

function bet(G, seat, random, stake) {
  if (!Number.isInteger(stake) || stake < MIN_BET || stake > Math.min(MAX_BET, G.stacks[seat])) {
    return INVALID_MOVE;
  }
  G.stacks[seat] -= stake;
  G.hands.push({ seat, stake, cards: [], shown: false });
  return pass(G, seat, random);
}

function pass(G, seat, random) {
  G.awaited = G.awaited.filter((other) => other !== seat);
  if (G.awaited.length) return;
  if (!G.hands.length) return awaitStart(G);
  G.hands.sort((a, b) => turnOf(G, a) - turnOf(G, b));
  G.hands.push({ seat: G.banker, stake: 0, cards: [], shown: false });
  G.pack = random.Shuffle(PACK).join("");
  for (const hand of G.hands) deal(G, hand);
  G.phase = "playing";
  G.active = -1;
  stand(G);
}

// The pack is one string, which the framework need not copy card by card.
function deal(G, hand) {
  hand.cards.push(G.pack.slice(0, 2));
  G.pack = G.pack.slice(2);
}

function draw(G) {
  const hand = G.hands[G.active];
  deal(G, hand);
  const total = totalOf(hand);
  if (total < BEST) return;
  hand.shown = true;
  if (total > BEST) G.stacks[G.banker] += hand.stake;
  stand(G);
}

function stand(G) {
  const hand = G.hands[++G.active];
  if (!hand) return settle(G);
  G.awaited = [hand.seat];
  if (hand.seat !== G.banker) return;
  hand.shown = true;
  if (G.hands.slice(0, -1).every((each) => totalOf(each) > BEST)) settle(G);
}

function settle(G) {
  const bank = totalOf(G.hands.at(-1));
  let heir;
  for (const hand of G.hands.slice(0, -1)) {
    const total = totalOf(hand);
    hand.shown = true;
    if (total > BEST) continue;
    const winnings = bank > BEST || total > bank ? hand.stake : -hand.stake;
    G.stacks[hand.seat] += hand.stake + winnings;
    G.stacks[G.banker] -= winnings;
    if (winnings > 0 && total === BEST) heir ??= hand.seat;
  }
  G.banker = heir ?? G.banker;
  G.rounds += 1;
  awaitStart(G);
}

function awaitStart(G) {
  G.phase = "starting";
  G.awaited = [G.banker];
}

const during = (phase, play) => ({
  client: false,
  move: ({ G, playerID, random }, amount) =>
    G.phase === phase && G.awaited.includes(Number(playerID))
      ? play(G, Number(playerID), random, amount)
      : INVALID_MOVE,
});

const game = {
  name: "sette",
  disableUndo: true,
  setup: () => ({
    phase: "starting",
    banker: 0,
    awaited: [0],
    stacks: Array(SEATS).fill(BUY_IN),
    hands: [],
    active: 0,
    rounds: 0,
    pack: "",
  }),
  turn: { activePlayers: ActivePlayers.ALL },
  moves: {
    start: during("starting", start),
    bet: during("betting", bet),
    pass: during("betting", pass),
    draw: during("playing", draw),
    stand: during("playing", stand),
  },
  playerView: ({ G: { pack, hands, ...open }, playerID }) => ({
    ...open,
    hands: hands.map((hand) =>
      hand.shown || hand.seat === Number(playerID) || !hand.cards.length
        ? hand
        : { ...hand, cards: ["??", ...hand.cards.slice(1)] },
    ),
  }),
};

module.exports = { game, totalOf, SEATS, MIN_BET, BUY_IN };
