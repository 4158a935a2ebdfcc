// The Connect protocol in JSON: calls that are safe to retry, and a watch that resumes.
// JSON leaves out a field that is zero or empty, and writes 64-bit numbers as strings.

import { fromBase64, join, u32, utf8, uuid } from "./bytes.js";
import { currentToken } from "./session.js";
import { decode } from "./wire.js";

const RETRY_FOR_MS = 30_000;
const TRY_TIMEOUT_MS = 10_000;
// A connection can die without a word. Resuming is cheap, so a silent stream is replaced.
const SILENCE_MS = 40_000;
const PASSING = ["unavailable", "resource_exhausted"];
const END_OF_STREAM = 2;

/** Tells of "lost" and "found" connections, and of a "rejected" token. */
export const line = new EventTarget();

export class Refusal extends Error {
  constructor({ code = "unavailable", message = "", details = [] } = {}) {
    super(message);
    const info = details.find((detail) => detail.type === "google.rpc.ErrorInfo");
    this.code = code;
    this.reason = info ? decode(fromBase64(info.value), { 1: ["reason", "text"] }).reason : "";
  }
}

export async function call(method, request = {}) {
  const giveUpAt = performance.now() + RETRY_FOR_MS;
  for (let tries = 0; ; tries++) {
    try {
      const timeout = AbortSignal.timeout(TRY_TIMEOUT_MS);
      const response = await post(method, "json", JSON.stringify(request), timeout);
      const answer = await response.json();
      line.dispatchEvent(new Event("found"));
      return answer;
    } catch (error) {
      const refusal = passing(error);
      if (performance.now() > giveUpAt) throw refusal;
      await backOff(tries);
    }
  }
}

/** A call that changes something. Every try has the same id, so it takes effect once. */
export function command(method, request) {
  return call(method, { requestId: uuid(), ...request });
}

/** Gives `hear` every update once and in order, until the table closes or `signal` aborts. */
export async function watch(tableId, hear, signal) {
  const request = { tableId };
  for (let tries = 0; !signal.aborted; tries++) {
    const silence = new AbortController();
    const hangUp = () => silence.abort();
    let timer = setTimeout(hangUp, TRY_TIMEOUT_MS);
    try {
      const either = AbortSignal.any([signal, silence.signal]);
      for await (const { update } of stream("TableService/Watch", request, either)) {
        clearTimeout(timer);
        timer = setTimeout(hangUp, SILENCE_MS);
        line.dispatchEvent(new Event("found"));
        request.afterSequence = update.sequence;
        tries = 0;
        try {
          hear(update);
        } catch (error) {
          reportError(error); // a fault of the page is not a lost connection
        }
      }
      return;
    } catch (error) {
      if (signal.aborted || (silence.signal.aborted && tries === 0)) continue;
      if (error.reason === "SEQUENCE_AHEAD") delete request.afterSequence;
      else passing(error);
      await backOff(tries);
    } finally {
      clearTimeout(timer);
    }
  }
}

async function* stream(method, request, signal) {
  const json = utf8(JSON.stringify(request));
  const response = await post(method, "connect+json", join([0], u32(json.length), json), signal);
  const reader = response.body.getReader();
  let held = new Uint8Array();

  async function take(count) {
    while (held.length < count) {
      const { value, done } = await reader.read();
      if (done) throw new Refusal();
      held = join(held, value);
    }
    const taken = held.slice(0, count);
    held = held.subarray(count);
    return taken;
  }

  for (;;) {
    const head = new DataView((await take(5)).buffer);
    const message = JSON.parse(new TextDecoder().decode(await take(head.getUint32(1))));
    if (!(head.getUint8(0) & END_OF_STREAM)) yield message;
    else if (message.error) throw new Refusal(message.error);
    else return;
  }
}

async function post(method, type, body, signal) {
  const headers = {
    authorization: `Bearer ${currentToken()}`,
    "content-type": `application/${type}`,
    "connect-protocol-version": "1",
  };
  const response = await fetch(`./sette.v1.${method}`, { method: "POST", headers, body, signal });
  // A proxy's error page is no JSON, and counts as a lost connection.
  if (!response.ok) throw new Refusal(await response.json());
  return response;
}

/** Throws unless the trouble may pass. */
function passing(error) {
  const refusal = error instanceof Refusal ? error : new Refusal();
  if (refusal.code === "unauthenticated") {
    line.dispatchEvent(new CustomEvent("rejected", { detail: refusal }));
  }
  if (!PASSING.includes(refusal.code)) throw refusal;
  line.dispatchEvent(new Event("lost"));
  return refusal;
}

function backOff(tries) {
  const pauseMs = Math.min(200 * 2 ** tries, 3000) * (1 + Math.random());
  return new Promise((resolve) => setTimeout(resolve, pauseMs));
}
