// Calls that are retried, and watches that resume. A table that is watched has a WebSocket for
// both if it can, and all else goes over Connect.

import { Dialer } from "./dialer.js";
import { SetteError } from "./errors.js";
import { KINDS, PlaySocket } from "./play.js";
import { stream, unary } from "./post.js";
import { Retries } from "./retries.js";
import { CALLS, STREAMS } from "./schema.js";
import { unlessAborted } from "./waiting.js";

/** @import { Input, Update, WatchRequest } from "../messages.js" */

/**
 * @typedef {object} Settings
 * @property {URL} base Ends with a slash.
 * @property {import("./bearer.js").Bearer} bearer
 * @property {import("./play.js").WebSocketClass | null} Socket
 * @property {import("./retries.js").Tell} tell
 * @property {number} retryForMs
 * @property {number} timeoutMs For one try.
 */

// A connection can die without a word. Resuming is cheap, so a silent stream is replaced.
const SILENCE_MS = 40_000;
// No table has a longer id, and a proxy would refuse a huge hint before the service could say so.
const MAX_HINT_LENGTH = 256;

export class Line {
  #settings;
  /** @type {Map<string | undefined, Dialer>} By the id of the table that is watched. */
  #dialers = new Map();

  /** @param {Settings} settings */
  constructor(settings) {
    this.#settings = settings;
  }

  /**
   * @param {string} method
   * @param {{tableId?: string}} request
   * @param {{signal?: AbortSignal, quiet?: boolean}} options A quiet call tells of no event.
   * @returns {Promise<any>}
   */
  async call(method, request, { signal, quiet }) {
    const { bearer, tell, retryForMs, timeoutMs } = this.#settings;
    const retries = new Retries(bearer, quiet ? () => {} : tell, retryForMs, signal);
    const path = `${CALLS[method][0]}/${method}`;
    for (;;) {
      const token = await retries.token();
      try {
        const timeout = AbortSignal.timeout(timeoutMs);
        const socket = KINDS[method] && this.#dialers.get(request.tableId)?.socket;
        const sent = socket
          ? socket.call(method, request, token, timeout)
          : unary({ ...this.#route(path, request), token, signal: timeout }, request);
        const answer = await unlessAborted(sent, signal);
        retries.answered();
        return answer;
      } catch (error) {
        await retries.recover(error, token);
      }
    }
  }

  /**
   * @param {string} method
   * @param {object} request
   * @param {AbortSignal} [signal]
   * @returns {AsyncGenerator<any, void>}
   */
  async *stream(method, request, signal) {
    const { bearer, tell, retryForMs } = this.#settings;
    const retries = new Retries(bearer, tell, retryForMs, signal);
    const route = this.#route(`${STREAMS[method]}/${method}`, {});
    for (let hasBegun = false; ; ) {
      const [token, attempt] = [await retries.token(), new AbortController()];
      const hangUp = () => attempt.abort();
      signal?.addEventListener("abort", hangUp);
      try {
        for await (const response of stream({ ...route, token, signal: attempt.signal }, request)) {
          retries.answered();
          hasBegun = true;
          yield response;
        }
        return;
      } catch (cause) {
        signal?.throwIfAborted();
        if (hasBegun) throw cause instanceof SetteError ? cause : new SetteError({ cause });
        await retries.recover(cause, token);
      } finally {
        signal?.removeEventListener("abort", hangUp);
        hangUp();
      }
    }
  }

  /**
   * @param {Input<WatchRequest>} request
   * @param {AbortSignal} [signal]
   * @returns {AsyncGenerator<Update, void>}
   */
  async *watch(request, signal) {
    const { tableId } = request;
    const dialer = this.#dialerFor(tableId);
    if (dialer) this.#dialers.set(tableId, dialer);
    try {
      yield* this.#follow({ ...request }, dialer, signal);
    } finally {
      dialer?.stop();
      if (this.#dialers.get(tableId) === dialer) this.#dialers.delete(tableId);
    }
  }

  /**
   * @param {Input<WatchRequest>} request
   * @param {Dialer | null} dialer
   * @param {AbortSignal} [signal]
   * @returns {AsyncGenerator<Update, void>}
   */
  async *#follow(request, dialer, signal) {
    const { bearer, tell, timeoutMs } = this.#settings;
    const retries = new Retries(bearer, tell, Number.POSITIVE_INFINITY, signal);
    const route = this.#route("TableService/Watch", request);
    for (let isHealthy = true; ; ) {
      const token = await retries.token().catch((error) => {
        if (signal?.aborted) return "";
        throw error;
      });
      await dialer?.ready();
      if (signal?.aborted) return;
      const [socket, attempt] = [dialer?.socket, new AbortController()];
      const hangUp = () => attempt.abort();
      signal?.addEventListener("abort", hangUp);
      if (dialer) dialer.onsocket = hangUp;
      let [isAnswered, timer] = [false, setTimeout(hangUp, timeoutMs)];
      try {
        const updates = socket
          ? socket.watch(request, token, attempt.signal)
          : stream({ ...route, token, signal: attempt.signal }, request);
        for await (const { update } of updates) {
          if (signal?.aborted) return;
          [isAnswered, isHealthy] = [true, true];
          clearTimeout(timer);
          timer = setTimeout(hangUp, SILENCE_MS);
          retries.answered();
          request.afterSequence = update.sequence;
          yield update;
        }
        return;
      } catch (error) {
        if (signal?.aborted || (!socket && dialer?.socket)) continue;
        const wasSilent = attempt.signal.aborted;
        if (wasSilent && !isAnswered) socket?.close();
        if (error instanceof SetteError && error.reason === "SEQUENCE_AHEAD") {
          delete request.afterSequence;
        } else if (!wasSilent || !isHealthy) {
          await retries.recover(error, token).catch((last) => {
            if (!signal?.aborted) throw last;
          });
        }
        isHealthy = false;
      } finally {
        clearTimeout(timer);
        signal?.removeEventListener("abort", hangUp);
        hangUp();
      }
    }
  }

  /** @param {string} [tableId] */
  #dialerFor(tableId) {
    const { Socket, bearer, timeoutMs } = this.#settings;
    if (!Socket) return null;
    const { url, table } = this.#route("TableService/Play", { tableId });
    return new Dialer(
      () => new PlaySocket(Socket, `${url.replace(/^http/, "ws")}?table=${table}`),
      async (socket) => {
        // Even a refusal of the token shows that the socket works.
        const token = await bearer.get().catch(() => "");
        return socket.call("GetTable", { tableId }, token, AbortSignal.timeout(timeoutMs));
      },
    );
  }

  /** @type {(path: string, request: {tableId?: string}) => {url: string, table: string}} */
  #route(path, { tableId = "" }) {
    const isFit = typeof tableId === "string" && tableId.length <= MAX_HINT_LENGTH;
    const hint = isFit ? encodeURIComponent(tableId) : "";
    // A browser escapes an apostrophe in a query by itself, and the header must be spelt alike.
    const table = hint.replaceAll("'", "%27");
    return { url: new URL(`./sette.v1.${path}`, this.#settings.base).href, table };
  }
}
