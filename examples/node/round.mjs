// Two players play one round, from the .proto files alone. Run `npm ci` in this file's folder,
// start `sette serve`, then run this in the server's folder.
import { execFileSync } from "node:child_process";
import { randomBytes, randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const address = process.env.SETTE_ADDRESS ?? "127.0.0.1:50051";
const definition = protoLoader.loadSync(
  ["table", "wallet", "operator", "audit"].map((name) => `sette/v1/${name}_service.proto`),
  {
    includeDirs: [fileURLToPath(new URL("../../proto", import.meta.url))],
    longs: String, // a 64-bit amount does not fit a Number
    enums: String,
    defaults: true,
  },
);
const { v1 } = grpc.loadPackageDefinition(definition).sette;
const connect = (name) => new v1[`${name}Service`](address, grpc.credentials.createInsecure());
const [tables, wallets, operations, audit] = ["Table", "Wallet", "Operator", "Audit"].map(connect);

// In production, your identity provider makes the token.
function signIn(...claims) {
  const token = execFileSync("sette", ["token", ...claims], { encoding: "utf8" }).trim();
  const metadata = new grpc.Metadata();
  metadata.set("authorization", `Bearer ${token}`);
  return metadata;
}

// Every change needs a request id. To retry one, send it again with the same id.
const call = (service, method, caller, request) =>
  new Promise((resolve, reject) =>
    service[method]({ requestId: randomUUID(), ...request }, caller, (error, response) =>
      error ? reject(error) : resolve(response),
    ),
  );

// Bet the least, and draw below 5. The table says what is legal, so no rules are needed.
function choose({ table, seat }) {
  const legal = (kind) => seat.legalActions.find((l) => l.action.kind === `ACTION_KIND_${kind}`);
  const low = seat.hands.some((hand) => hand.active && hand.totalHalves < 10);
  const opening = legal("START") ?? legal("BET");
  if (opening && legal("CUT")) {
    // With bytes of ours in the shuffle, the operator cannot choose the cards.
    return { ...opening.action, cut: { commitment: table.commitment, value: randomBytes(16) } };
  }
  return (opening ?? legal(low ? "DRAW" : "STAND"))?.action;
}

// Play until a round ends, and give its number.
async function play(player, tableId) {
  let answered = 0n;
  const stream = tables.watch({ tableId }, player).on("error", () => {}); // the loop throws it
  try {
    for await (const { update } of stream) {
      const ended = update.changes.flatMap((change) => change.events).find((e) => e.roundEnded);
      if (ended) return ended.roundEnded.round;
      const action = BigInt(update.sequence) >= answered && choose(update);
      if (action) {
        answered = BigInt((await call(tables, "act", player, { tableId, action })).update.sequence);
      }
    }
    throw new Error("The table was closed.");
  } finally {
    stream.cancel();
  }
}

const operator = signIn("operator");
const config = { currency: "EUR", minBet: 10, maxBet: 100 }; // cents
const { tableId } = (await call(operations, "createTable", operator, { config })).table;
const players = [];
for (const name of ["north", "south"]) {
  const wallet = { player: name, currency: "EUR" };
  await call(wallets, "deposit", operator, { wallet, amount: 1000, reference: randomUUID() });
  players.push(signIn("player", name, "--name", name));
  await call(tables, "sit", players.at(-1), { tableId, amount: 1000, currency: "EUR" });
}

const [round] = await Promise.all(players.map((player) => play(player, tableId)));

const { table } = (await call(tables, "getTable", operator, { tableId })).update;
for (const hand of table.hands) console.log(`Seat ${hand.seat}: ${hand.cards.join(" ")}`);
await call(operations, "closeTable", operator, { tableId }); // the stacks go back to the wallets
const { receipt } = await call(audit, "getReceipt", players[0], { tableId, round });
writeFileSync("round.sette", receipt);
console.log(`Round ${round} at ${tableId} is in round.sette. To prove it, offline:`);
console.log("  sette verify round.sette --key sette-data/keys/operator.pub");
