// Two players play one round with the JavaScript client. Run `npm ci` in this file's folder, start
// `sette serve --web`, then run this in the server's folder.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";

import { Client, fromBase64, legal } from "sette-client";

const url = process.env.SETTE_URL ?? "http://127.0.0.1:8080";

// In production, your identity provider makes the token. The client asks again when it expires.
function signIn(...claims) {
  const token = () => execFileSync("sette", ["token", ...claims], { encoding: "utf8" });
  return new Client({ url, token });
}

// Bet the least, and draw below 5. The table says what is legal, so no rules are needed.
function choose(update) {
  const low = update.seat.hands?.some((hand) => hand.active && hand.totalHalves < 10);
  return legal(update, "START") ?? legal(update, "BET") ?? legal(update, low ? "DRAW" : "STAND");
}

// Play until a round ends, and give its number.
async function play(player, tableId) {
  let answered = 0n;
  for await (const update of player.watch(tableId)) {
    const events = update.changes?.flatMap((change) => change.events ?? []);
    const ended = events?.find((event) => event.roundEnded);
    if (ended) return ended.roundEnded.round;
    const action = BigInt(update.sequence) >= answered && choose(update);
    // `act` adds a random cut to the shuffle, so the operator cannot choose the cards.
    if (action) answered = BigInt((await player.act(update, action)).sequence);
  }
  throw new Error("The table was closed.");
}

const operator = signIn("operator");
const config = { currency: "EUR", minBet: 10, maxBet: 100 }; // cents
const { tableId } = (await operator.call("CreateTable", { config })).table;
const players = [];
for (const name of ["north", "south"]) {
  const wallet = { player: name, currency: "EUR" };
  await operator.call("Deposit", { wallet, amount: 1000, reference: randomUUID() });
  players.push(signIn("player", name, "--name", name));
  await players.at(-1).call("Sit", { tableId, amount: 1000, currency: "EUR" });
}

const [round] = await Promise.all(players.map((player) => play(player, tableId)));

const { verdict, deal } = await players[0].verify(tableId, round);
for (const [seat, hands] of deal.hands) console.log(`Seat ${seat}: ${hands.flat().join(" ")}`);
console.log(`North's check of the shuffle: ${verdict}`);
await operator.call("CloseTable", { tableId }); // the stacks go back to the wallets
const { receipt } = await players[0].call("GetReceipt", { tableId, round });
writeFileSync("round.sette", fromBase64(receipt));
console.log(`Round ${round} at ${tableId} is in round.sette. To prove it, offline:`);
console.log("  sette verify round.sette --key sette-data/keys/operator.pub");
