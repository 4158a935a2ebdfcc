// The peer's bots: node seats.js PORT TABLES. Each line of input is a number of seconds to play
// flat out, and is answered with a tally. As in `sette bench`, a table has one move in flight,
// which is over when all five sockets have its update.
const readline = require("node:readline");
const { io } = require("socket.io-client");
const { game, totalOf, SEATS, MIN_BET, BUY_IN } = require("./game");

const [port, count] = process.argv.slice(2).map(Number);
const origin = `http://127.0.0.1:${port}`;
const GRACE_MS = 10_000;
const COMMANDS_IN_A_ROUND = 15;

const upTo = (n) => Math.floor(Math.random() * n);

async function lobby(path, body) {
  const response = await fetch(`${origin}/games/${game.name}/${path}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
  return response.json();
}

async function openTable() {
  const { matchID } = await lobby("create", { numPlayers: SEATS });
  const table = { matchID, seats: [], missing: 0, allHaveIt: null };
  for (let number = 0; number < SEATS; number++) {
    const playerID = String(number);
    const joined = await lobby(`${matchID}/join`, { playerID, playerName: "bot" });
    const options = { transports: ["websocket"], forceNew: true, reconnection: false };
    const socket = io(`${origin}/${game.name}`, options);
    const seat = { playerID, credentials: joined.playerCredentials, socket };
    socket.emit("sync", matchID, playerID, seat.credentials, SEATS);
    seat.state = await new Promise((resolve, reject) => {
      socket.once("sync", (_, { state }) => resolve(state)).once("connect_error", reject);
    });
    socket.on("update", (_, state) => {
      seat.state = state;
      if (--table.missing === 0) table.allHaveIt();
    });
    table.seats.push(seat);
  }
  return table;
}

// The choices of `sette_client.bots` in the basic game.
function choose(G) {
  if (G.phase === "starting") return ["start"];
  if (G.phase === "betting") {
    return G.hands.length && Math.random() < 0.1 ? ["pass"] : ["bet", MIN_BET * (1 + upTo(5))];
  }
  return [totalOf(G.hands[G.active]) >= 9 + upTo(3) ? "stand" : "draw"];
}

const newTally = () => ({ commands: 0, rounds: 0, latencies_s: [] });

async function play(table, goesOn, tally) {
  while (goesOn()) {
    const sent = performance.now();
    const seat = table.seats[table.seats[0].state.G.awaited[0]];
    const { playerID, credentials, state: before } = seat;
    const [type, ...args] = choose(before.G);
    const action = { type: "MAKE_MOVE", payload: { type, args, playerID, credentials } };
    table.missing = SEATS;
    await new Promise((resolve) => {
      table.allHaveIt = resolve;
      seat.socket.emit("update", action, before._stateID, table.matchID, playerID);
    });
    const { G, _stateID } = seat.state;
    if (_stateID !== before._stateID + 1) throw new Error(`${type} was refused`);
    if (G.phase === "starting" && G.stacks.reduce((a, b) => a + b) !== SEATS * BUY_IN) {
      throw new Error("the stacks do not add up");
    }
    tally.latencies_s.push((performance.now() - sent) / 1000);
    tally.commands += 1;
    tally.rounds += G.rounds - before.G.rounds;
  }
}

async function main() {
  const tables = [];
  while (tables.length < count) tables.push(await openTable());
  // As in `sette bench`, the tables begin at all points of a round.
  const stagger = (table, number) => {
    const tally = newTally();
    return play(table, () => tally.commands < number % COMMANDS_IN_A_ROUND, tally);
  };
  await Promise.all(tables.map(stagger));
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const tally = newTally();
    const began = performance.now();
    const length_ms = 1000 * Number(line);
    const late = setTimeout(() => {
      throw new Error("a move was never answered");
    }, length_ms + GRACE_MS);
    const goesOn = () => performance.now() < began + length_ms;
    await Promise.all(tables.map((table) => play(table, goesOn, tally)));
    clearTimeout(late);
    console.log(JSON.stringify({ ...tally, seconds: (performance.now() - began) / 1000 }));
  }
  process.exit();
}

main();
