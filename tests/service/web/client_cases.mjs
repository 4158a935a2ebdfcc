// Run by test_js_client.py beside the installed tarball, against a real worker.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";

import { Client, SetteError, legal } from "sette-client";

const { url, tokens } = JSON.parse(process.env.CASINO);
const operator = new Client({ url, token: tokens.operator });
const { fetch } = globalThis;
const currency = "EUR";

async function newTable() {
  const config = { currency, minBet: 10, maxBet: 100 };
  return (await operator.call("CreateTable", { config })).table.tableId;
}

async function funded(player, options = {}) {
  const wallet = { player, currency };
  await operator.call("Deposit", { wallet, amount: 5000n, reference: randomUUID() });
  return new Client({ url, token: tokens[player], ...options });
}

async function balance(client) {
  return BigInt((await client.call("GetWallet", { wallet: { currency } })).wallet.balance);
}

/** Lets the next calls of this method take effect, and loses their answers. */
function loseAnswers(t, method, count) {
  let left = count;
  t.mock.method(globalThis, "fetch", async (to, init) => {
    const answer = await fetch(to, init);
    if (to.endsWith(`/${method}`) && left-- > 0) throw new TypeError("fetch failed");
    return answer;
  });
}

test("a refusal has its status and reason", async () => {
  const [ann, tableId] = [await funded("ann"), await newTable()];
  const error = await ann.call("Sit", { tableId, amount: 1, currency }).catch((thrown) => thrown);
  assert.ok(error instanceof SetteError);
  const found = [error.code, error.reason, error.outcomeUnknown];
  assert.deepEqual(found, ["invalid_argument", "BELOW_MINIMUM", false]);
});

test("a buy-in whose answer is lost is paid once, and only its client hears of it", async (t) => {
  const [ann, tableId, heard] = [await funded("ann"), await newTable(), []];
  for (const name of ["lost", "found"]) {
    ann.on(name, () => heard.push(name));
    operator.on(name, () => heard.push(`operator ${name}`));
  }
  const before = await balance(ann);
  loseAnswers(t, "Sit", 1);
  await ann.call("Sit", { tableId, amount: 1000, currency });
  assert.equal(await balance(ann), before - 1000n);
  assert.deepEqual(heard, ["lost", "found"]);
});

test("a call that is given up says that it may have taken effect", async (t) => {
  const [ann, tableId] = [await funded("ann", { retryForMs: 50 }), await newTable()];
  const before = await balance(ann);
  loseAnswers(t, "Sit", Number.POSITIVE_INFINITY);
  const error = await ann.call("Sit", { tableId, amount: 1000, currency }).catch((thrown) => thrown);
  assert.deepEqual([error.code, error.outcomeUnknown], ["unavailable", true]);
  t.mock.restoreAll();
  assert.ok((await ann.call("Sit", error.request)).update.seat);
  assert.equal(await balance(ann), before - 1000n);
});

test("a source of tokens that fails in mid-call is asked again", async () => {
  const supply = [tokens.expired, new Error("the provider is down"), tokens.ann];
  const token = async () => (supply[0] instanceof Error ? Promise.reject(supply.shift()) : supply.shift());
  await new Client({ url, token }).call("GetSeats");
  assert.equal(supply.length, 0);
});

test("storage that fails does not fail an answered call", async () => {
  const full = () => assert.fail("the disk is full");
  const [ann, tableId] = [await funded("ann", { sightings: { get: full, set: full } }), await newTable()];
  assert.ok((await ann.call("Sit", { tableId, amount: 1000, currency })).update.table.commitment);
});

test("calls that find a token expired ask for one more between them", async () => {
  const supply = [tokens.expired, tokens.ann, "never asked for"];
  const ann = new Client({ url, token: async () => supply.shift() });
  await Promise.all([1, 2, 3].map(() => ann.call("GetSeats")));
  assert.equal(supply.length, 1);
});

test("a source that gives only expired tokens is not asked for ever", async () => {
  const [ann, heard] = [new Client({ url, token: () => tokens.expired }), []];
  ann.on("rejected", ({ reason }) => heard.push(reason));
  await assert.rejects(ann.watch("any").next(), { reason: "TOKEN_EXPIRED" });
  assert.deepEqual(heard, ["TOKEN_EXPIRED"]);
});

test("mistakes are named", async () => {
  assert.throws(() => new Client({ url: "localhost:8080", token: "t" }), /must begin with http/);
  assert.throws(() => new Client({ url }), /a token must be a string/);
  const failing = new Client({ url, token: () => Promise.reject(new Error("signed out")) });
  await assert.rejects(failing.call("GetSeats"), /signed out/);
  await assert.rejects(operator.call("GetWalet"), /no call GetWalet/);
  await assert.rejects(operator.call("GetTable", { table: "t" }), { code: "invalid_argument" });
  await assert.rejects(operator.call("Deposit", { amount: 2 ** 53 + 2 }), /amount .* not exact/);
  await assert.rejects(operator.watch("none").next(), { reason: "UNKNOWN_TABLE" });
  const astray = new Client({ url: `${url}/elsewhere`, token: tokens.ann });
  await assert.rejects(astray.call("GetSeats"), /elsewhere.* HTTP status 40[45]/);
});

test("a watch resumes after a sequence, and ends when it is aborted or the table closes", async () => {
  const [ann, tableId] = [await funded("ann"), await newTable()];
  const { update } = await ann.call("Sit", { tableId, amount: 1000, currency });
  await ann.call("TopUp", { tableId, amount: 7, currency });
  const stop = new AbortController();
  const updates = ann.watch(tableId, { afterSequence: update.sequence, signal: stop.signal });
  const events = (await updates.next()).value.changes.flatMap((change) => change.events ?? []);
  assert.deepEqual(events.flatMap(({ toppedUp }) => toppedUp?.amount ?? []), ["7"]);
  const waiting = updates.next();
  stop.abort();
  assert.equal((await waiting).done, true);

  let last;
  for await (const each of ann.watch(tableId)) {
    if (!last) await operator.call("CloseTable", { tableId });
    last = each;
  }
  assert.equal(last.table.phase, "PHASE_CLOSED");
});

test("a watched table's calls go on its socket, unless there is none", async (t) => {
  for (const options of [{}, { WebSocket: null }]) {
    const [ann, tableId] = [await funded("ann", options), await newTable()];
    await ann.call("Sit", { tableId, amount: 1000, currency });
    const posts = t.mock.method(globalThis, "fetch");
    for await (const update of ann.watch(tableId)) {
      const after = await ann.act(update, legal(update, "SIT_OUT"));
      assert.ok(legal(after, "SIT_IN"));
      break;
    }
    const hasSocket = globalThis.WebSocket && options.WebSocket !== null;
    assert.equal(posts.mock.callCount(), hasSocket ? 0 : 2);
    posts.mock.restore();
  }
});
