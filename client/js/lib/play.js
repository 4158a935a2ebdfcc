// One Play stream on a WebSocket: a single try of a call or of a watch.

import { decode, encode } from "./codec.js";
import { CODES, SetteError, malformed } from "./errors.js";

/** @import { PlayResponse, Update } from "../messages.js" */

/**
 * The standard `WebSocket` class, or one like it, such as that of the package `ws`.
 * @typedef {new (url: string) => any} WebSocketClass
 */

const CONNECTING = 0;

/** @type {Record<string, string>} The calls that Play carries, and their fields in `Call`. */
export const KINDS = {
  Act: "act",
  Sit: "sit",
  TopUp: "topUp",
  GetTable: "getTable",
};

export class PlaySocket {
  isClosed = false;
  /** @type {WebSocket} */
  #socket;
  #lastCall = 0;
  #isFinishing = false;
  /** @type {Uint8Array<ArrayBuffer>[]} */
  #unsent = [];
  /** @type {Map<string, {hear?: (update: any) => void, end: (outcome: any) => void}>} */
  #calls = new Map();

  /**
   * @param {WebSocketClass} Socket
   * @param {string} url
   */
  constructor(Socket, url) {
    this.#socket = new Socket(url);
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => {
      for (const frame of this.#unsent.splice(0)) this.#socket.send(frame);
    };
    this.#socket.onclose = () => this.close();
    this.#socket.onerror = () => this.close();
    this.#socket.onmessage = ({ data }) => {
      try {
        this.#take(decode("PlayResponse", new Uint8Array(data)));
      } catch (cause) {
        this.close(cause); // or a watch would go on with a gap
      }
    };
  }

  /**
   * @param {string} method One of `KINDS`.
   * @param {object} request
   * @param {string} token
   * @param {AbortSignal} timeout A socket that leaves a call unanswered is given up.
   * @returns {Promise<{update: Update}>}
   */
  async call(method, request, token, timeout) {
    const giveUp = () => this.close();
    timeout.addEventListener("abort", giveUp);
    try {
      const outcome = await new Promise((end) => {
        this.#begin({ token, [KINDS[method]]: request }, { end });
      });
      if (outcome instanceof SetteError) throw outcome;
      return { update: outcome };
    } finally {
      timeout.removeEventListener("abort", giveUp);
    }
  }

  /**
   * @param {object} request
   * @param {string} token
   * @param {AbortSignal} signal
   * @returns {AsyncGenerator<{update: Update}>}
   */
  async *watch(request, token, signal) {
    signal.throwIfAborted();
    /** @type {(Update | SetteError | undefined)[]} */
    const news = [];
    let wake = () => {};
    /** @param {any} item An update, or what ended the watch. */
    const tell = (item) => {
      news.push(item);
      wake();
    };
    const call = this.#begin({ token, watch: request }, { hear: tell, end: tell });
    const stop = () => wake();
    signal.addEventListener("abort", stop);
    try {
      for (;;) {
        if (!news.length && !signal.aborted) await new Promise((woken) => (wake = () => woken(0)));
        signal.throwIfAborted();
        const update = news.shift();
        if (update instanceof SetteError) throw update;
        if (!update) return;
        yield { update };
      }
    } finally {
      signal.removeEventListener("abort", stop);
      if (this.#calls.delete(call)) this.#send({ call, unwatch: {} });
    }
  }

  /** Closes once the calls that are under way have their answers. */
  finish() {
    this.#isFinishing = true;
    if (!this.#calls.size) this.close();
  }

  /**
   * Whatever ended the stream, its open calls may have taken effect, so they are to be retried.
   * @param {unknown} [cause]
   */
  close(cause) {
    if (this.isClosed) return;
    this.isClosed = true;
    this.#socket.close();
    for (const { end } of this.#calls.values()) end(new SetteError({ cause }));
    this.#calls.clear();
  }

  /** @type {(fields: object, listener: {hear?: any, end: any}) => string} */
  #begin(fields, listener) {
    if (this.isClosed) throw new SetteError();
    const call = String(++this.#lastCall);
    this.#send({ call, ...fields });
    this.#calls.set(call, listener);
    return call;
  }

  /** @param {object} call */
  #send(call) {
    let frame;
    try {
      frame = encode("PlayRequest", { calls: [call] });
    } catch (cause) {
      throw malformed(cause);
    }
    if (this.#socket.readyState === CONNECTING) this.#unsent.push(frame);
    else this.#socket.send(frame);
  }

  /** @param {PlayResponse} frame */
  #take({ broadcasts = [], answers = [] }) {
    /** @type {Map<string | undefined, Update | undefined>} */
    const sent = new Map();
    for (const { update, recipients = [] } of broadcasts) {
      for (const { call = "", seat } of recipients) {
        sent.set(call, seat ? { ...update, seat } : update);
        this.#calls.get(call)?.hear?.(sent.get(call));
      }
    }
    for (const { call = "", update, delivered, failure } of answers) {
      /** @type {Update | SetteError | undefined} */
      let outcome = update;
      if (failure) {
        const { reason, detail: message } = failure;
        const [code, retryAfterMs] = [CODES[failure.code ?? 0], Number(failure.retryAfterMs ?? 0)];
        outcome = new SetteError({ code: code ?? "unknown", reason, message, retryAfterMs });
      } else if (delivered) {
        const [whole, { sequence }] = [sent.get(delivered.watch), delivered];
        const changes = whole?.changes?.filter((change) => change.sequence === sequence);
        outcome = { ...whole, sequence, changes };
      }
      this.#calls.get(call)?.end(outcome);
      this.#calls.delete(call);
    }
    if (this.#isFinishing) this.finish();
  }
}
