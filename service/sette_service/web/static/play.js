// One Play stream on a WebSocket: a single try of a call or of a watch.

import { decode, encode } from "./codec.js";
import { CODES, Refusal } from "./refusal.js";

/** @type {Record<string, string>} The calls that Play carries, and their fields in `Call`. */
export const KINDS = {
  "TableService/Act": "act",
  "TableService/Sit": "sit",
  "TableService/TopUp": "topUp",
  "TableService/GetTable": "getTable",
};

export class PlaySocket {
  isClosed = false;
  #socket;
  #lastCall = 0;
  #isFinishing = false;
  /** @type {Uint8Array<ArrayBuffer>[]} */
  #unsent = [];
  /** @type {Map<string, {hear?: (update: any) => void, end: (outcome: any) => void}>} */
  #calls = new Map();

  /** @param {string | URL} url */
  constructor(url) {
    this.#socket = new WebSocket(url);
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => {
      for (const frame of this.#unsent.splice(0)) this.#socket.send(frame);
    };
    this.#socket.onclose = () => this.close();
    this.#socket.onmessage = ({ data }) => {
      try {
        this.#take(decode("PlayResponse", new Uint8Array(data)));
      } catch (error) {
        this.close(); // or a watch would go on with a gap
        throw error;
      }
    };
  }

  /**
   * @param {string} method One of `KINDS`.
   * @param {object} request
   * @param {string} token
   * @param {AbortSignal} timeout A socket that leaves a call unanswered is given up.
   * @returns {Promise<{update: any}>}
   */
  async call(method, request, token, timeout) {
    const giveUp = () => this.close();
    timeout.addEventListener("abort", giveUp);
    try {
      const outcome = await new Promise((end) => {
        this.#begin({ token, [KINDS[method]]: request }, { end });
      });
      if (outcome instanceof Refusal) throw outcome;
      return { update: outcome };
    } finally {
      timeout.removeEventListener("abort", giveUp);
    }
  }

  /**
   * @param {object} request
   * @param {string} token
   * @param {AbortSignal} signal
   * @returns {AsyncGenerator<{update: any}>}
   */
  async *watch(request, token, signal) {
    signal.throwIfAborted();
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
        if (update instanceof Refusal) throw update;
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

  /** Whatever ended the stream, its open calls may have taken effect, so they are to be retried. */
  close() {
    this.isClosed = true;
    this.#socket.close();
    for (const { end } of this.#calls.values()) end(new Refusal());
    this.#calls.clear();
  }

  /** @type {(fields: object, listener: {hear?: any, end: any}) => string} */
  #begin(fields, listener) {
    if (this.isClosed) throw new Refusal();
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
    } catch ({ message }) {
      throw new Refusal({ code: "invalid_argument", reason: "MALFORMED_REQUEST", message });
    }
    if (this.#socket.readyState === WebSocket.CONNECTING) this.#unsent.push(frame);
    else this.#socket.send(frame);
  }

  /** @param {{broadcasts?: any[], answers?: any[]}} frame */
  #take({ broadcasts = [], answers = [] }) {
    const sent = new Map();
    for (const { update, recipients = [] } of broadcasts) {
      for (const { call, seat } of recipients) {
        sent.set(call, seat ? { ...update, seat } : update);
        this.#calls.get(call)?.hear?.(sent.get(call));
      }
    }
    for (const { call, update, delivered, failure } of answers) {
      let outcome = update;
      if (failure) {
        const { code, reason, detail } = failure;
        outcome = new Refusal({ code: CODES[code] ?? "unknown", reason, message: detail });
      } else if (delivered) {
        const [whole, { sequence }] = [sent.get(delivered.watch), delivered];
        const changes = whole.changes.filter((change) => change.sequence === sequence);
        outcome = { ...whole, sequence, changes };
      }
      this.#calls.get(call)?.end(outcome);
      this.#calls.delete(call);
    }
    if (this.#isFinishing) this.finish();
  }
}
