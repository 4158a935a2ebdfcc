// Calls that are safe to retry, and a watch that resumes. A table that is watched has a WebSocket
// for both if it can, and all else goes over Connect. Either way messages are as in Connect's JSON,
// which leaves out a field that is zero or empty, and writes 64-bit numbers as strings.

import { uuid } from "./bytes.js";
import { Dialer } from "./dialer.js";
import { KINDS } from "./play.js";
import { stream, unary } from "./post.js";
import { Refusal } from "./refusal.js";
import { currentToken } from "./session.js";

export { Refusal };

const RETRY_FOR_MS = 30_000;
const TRY_TIMEOUT_MS = 10_000;
// A connection can die without a word. Resuming is cheap, so a silent stream is replaced.
const SILENCE_MS = 40_000;
const PASSING = ["unavailable", "resource_exhausted"];
// No table has a longer id, and a proxy would refuse a huge hint before the service could say so.
const MAX_HINT_LENGTH = 256;

/** @type {Map<string, Dialer>} By the id of the table that is watched. */
const dialers = new Map();

/** Tells of "lost" and "found" connections, and of a "rejected" token. */
export const line = new EventTarget();

export async function call(method, request = {}) {
  const giveUpAt = performance.now() + RETRY_FOR_MS;
  for (let tries = 0; ; tries++) {
    try {
      const timeout = AbortSignal.timeout(TRY_TIMEOUT_MS);
      const socket = KINDS[method] && dialers.get(request.tableId)?.socket;
      const answer = await (socket
        ? socket.call(method, request, currentToken(), timeout)
        : unary(route(method, request, timeout), request));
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
  const { url, table } = route("TableService/Play", { tableId }, signal);
  const dialer = new Dialer(`${url.replace(/^http/, "ws")}?table=${table}`, (socket) => {
    const timeout = AbortSignal.timeout(TRY_TIMEOUT_MS);
    return socket.call("TableService/GetTable", { tableId }, currentToken(), timeout);
  });
  dialers.set(tableId, dialer);
  try {
    await follow({ tableId }, dialer, hear, signal);
  } finally {
    dialer.stop();
    if (dialers.get(tableId) === dialer) dialers.delete(tableId);
  }
}

/**
 * @param {{tableId: string, afterSequence?: string}} request
 * @param {Dialer} dialer
 * @param {(update: any) => void} hear
 * @param {AbortSignal} signal
 */
async function follow(request, dialer, hear, signal) {
  for (let tries = 0; !signal.aborted; tries++) {
    await dialer.ready();
    const { socket } = dialer;
    const silence = new AbortController();
    const hangUp = () => silence.abort();
    dialer.onsocket = hangUp;
    let isAnswered = false;
    let timer = setTimeout(hangUp, TRY_TIMEOUT_MS);
    try {
      const either = AbortSignal.any([signal, silence.signal]);
      const updates = socket
        ? socket.watch(request, currentToken(), either)
        : stream(route("TableService/Watch", request, either), request);
      for await (const { update } of updates) {
        isAnswered = true;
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
      if (signal.aborted || (!socket && dialer.socket)) continue;
      if (silence.signal.aborted) {
        if (!isAnswered) socket?.close();
        if (tries === 0) continue;
      }
      if (error.reason === "SEQUENCE_AHEAD") delete request.afterSequence;
      else passing(error);
      await backOff(tries);
    } finally {
      clearTimeout(timer);
    }
  }
}

/**
 * @param {string} method
 * @param {{tableId?: string}} request
 * @param {AbortSignal} signal
 * @returns {import("./post.js").Route}
 */
function route(method, { tableId = "" }, signal) {
  const hint = tableId.length > MAX_HINT_LENGTH ? "" : encodeURIComponent(tableId);
  // A browser escapes an apostrophe in a query by itself, and the header must be spelt alike.
  const table = hint.replaceAll("'", "%27");
  const url = new URL(`./sette.v1.${method}`, import.meta.url).href;
  return { url, token: currentToken(), table, signal };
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
