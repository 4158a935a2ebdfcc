// One caller's way to the service. Messages are plain objects, as in protobuf's JSON.

import { Bearer } from "./bearer.js";
import { uuid } from "./bytes.js";
import { checkRound } from "./checks.js";
import { Clock } from "./clock.js";
import { SetteError } from "./errors.js";
import { legal } from "./legal.js";
import { Line } from "./line.js";
import { CALLS, STREAMS } from "./schema.js";
import { pause } from "./waiting.js";
import { Witness, memoryStore } from "./witness.js";

/** @import { Action, Calls, GetRoundResponse, Input, Streams, TableView, Update } from "../messages.js" */
/** @import { Events } from "./retries.js" */

/**
 * @typedef {object} ClientOptions
 * @property {string | URL} url The service's web address, with any path that it is served under.
 * @property {import("./bearer.js").Token} token
 * @property {import("./play.js").WebSocketClass | null} [WebSocket] By default the global one.
 *   Without any, tables are played over Connect.
 * @property {import("./witness.js").SightingStore} [sightings] Where to keep what the player saw,
 *   for `verify`. By default, in memory.
 * @property {number} [retryForMs] How long a call is tried again: 30 s by default.
 * @property {number} [timeoutMs] How long one try may take: 10 s by default.
 */

/** @typedef {Update & {table: TableView & {tableId: string}}} TableUpdate */

const CARRY_A_CUT = ["ACTION_KIND_START", "ACTION_KIND_BET", "ACTION_KIND_CUT"];
// A device's timers stop while it sleeps, so a token is renewed long before it needs to be.
const RENEW_MS = { least: 500, most: 300_000 };

export class Client {
  #bearer;
  #line;
  #witness;
  #clock = new Clock();
  #events = new EventTarget();
  #isLost = false;

  /** @param {ClientOptions} options */
  constructor({ url, token, sightings, retryForMs = 30_000, timeoutMs = 10_000, ...options }) {
    if (!/^https?:\/\/[^/]/i.test(String(url))) {
      throw new TypeError(`url must begin with http:// or https://, but is ${url}`);
    }
    const base = new URL(url);
    if (!base.pathname.endsWith("/")) base.pathname += "/";
    const { WebSocket: Socket = globalThis.WebSocket ?? null } = options;
    const [bearer, tell] = [new Bearer(token), this.#tell.bind(this)];
    this.#bearer = bearer;
    this.#line = new Line({ base, bearer, Socket, tell, retryForMs, timeoutMs });
    this.#witness = new Witness(sightings ?? memoryStore());
  }

  /**
   * Makes any call that is no stream, and tries again while the trouble may pass. It fills in
   * `requestId` and `issuedMs` once, so that the request takes effect once.
   * @template {keyof Calls} Method
   * @param {Method} method
   * @param {Input<Calls[Method]["request"]>} [request]
   * @param {{signal?: AbortSignal}} [options] A request that is given up may still take effect.
   * @returns {Promise<Calls[Method]["response"]>}
   */
  async call(method, request, { signal } = {}) {
    if (!Object.hasOwn(CALLS, method)) throw new TypeError(`the service has no call ${method}`);
    /** @type {Record<string, unknown>} */
    const stamped = { ...request };
    if (CALLS[method].includes("requestId")) stamped.requestId ||= uuid();
    if (CALLS[method].includes("issuedMs")) stamped.issuedMs ||= String(this.nowMs());
    const answer = await this.#line.call(method, stamped, { signal }).catch((error) => {
      if (error instanceof SetteError) error.request = stamped;
      throw error;
    });
    if (answer.update) this.#witness.see(answer.update);
    this.#clock.saw(answer.update?.table?.nowMs ?? answer.nowMs, { fresh: true });
    return answer;
  }

  /**
   * Gives the responses of `Export` or `RunReport`. Once they have begun, a failure is final.
   * @template {keyof Streams} Method
   * @param {Method} method
   * @param {Input<Streams[Method]["request"]>} [request]
   * @param {{signal?: AbortSignal}} [options]
   * @returns {AsyncGenerator<Streams[Method]["response"], void>}
   */
  stream(method, request, { signal } = {}) {
    if (!Object.hasOwn(STREAMS, method)) throw new TypeError(`the service has no stream ${method}`);
    return this.#line.stream(method, { ...request }, signal);
  }

  /**
   * Gives every update of a table once and in order, through any outage. It ends when the table
   * closes, the signal aborts or the loop is left.
   * @param {string} tableId
   * @param {{signal?: AbortSignal, afterSequence?: string | number | bigint}} [options]
   * @returns {AsyncGenerator<TableUpdate, void>}
   */
  async *watch(tableId, { signal, afterSequence } = {}) {
    for await (const update of this.#line.watch({ tableId, afterSequence }, signal)) {
      this.#clock.saw(update.table?.nowMs, { fresh: false });
      this.#witness.see(update);
      yield /** @type {TableUpdate} */ (update);
    }
  }

  /**
   * Does one of the update's legal actions, with a random cut if the action can carry one.
   * @param {Update} update
   * @param {Input<Action>} action
   * @returns {Promise<TableUpdate>}
   */
  async act(update, action) {
    const { table = {} } = update;
    /** @param {Input<Action>} action */
    const send = async (action) => {
      const answer = await this.call("Act", { tableId: table.tableId, action });
      return /** @type {TableUpdate} */ (answer.update);
    };
    // Whoever takes the seat next, before the deal, replaces its cut.
    if (action.kind === "ACTION_KIND_LEAVE") this.#witness.noteCut(table, { binding: false });
    const cutting = CARRY_A_CUT.includes(action.kind ?? "") && legal(update, "CUT");
    if (!cutting) return send(action);
    if (action.cut?.value) this.#witness.noteCut(table, { value: action.cut.value });
    const value = this.#witness.cutFor(table);
    try {
      const answer = await send({ ...action, cut: { ...cutting.cut, value } });
      this.#witness.noteCut(table, { value, binding: true });
      return answer;
    } catch (error) {
      const hasCut = error instanceof SetteError && error.reason === "CUT_CLOSED";
      if (!hasCut || action.kind === "ACTION_KIND_CUT") throw error;
      // The seat has cut meanwhile, from another tab.
      return send({ ...action, cut: undefined });
    }
  }

  /**
   * Works out a finished round's shuffle again, and compares it with what this player saw.
   * @param {string} tableId
   * @param {string | number | bigint} round
   * @returns {Promise<import("./checks.js").Judgement & {recalled: GetRoundResponse}>}
   */
  async verify(tableId, round) {
    const recalled = await this.call("GetRound", { tableId, round });
    const seen = this.#witness.seenOf({ tableId, round });
    return { ...(await checkRound(tableId, round, recalled, seen)), recalled };
  }

  /**
   * Gives a newer token of the same caller. A watch goes on with it when its own expires.
   * @param {string} token
   */
  setToken(token) {
    this.#bearer.set(token);
  }

  /**
   * Renews the token of a platform's launch, until the signal aborts. It throws once a renewal is
   * refused, and the last token then serves until it expires.
   * @param {{signal?: AbortSignal, onToken?: (token: string) => void}} [options]
   * @returns {Promise<void>}
   */
  async keepSignedIn({ signal, onToken } = {}) {
    let expiresMs = 0;
    while (!signal?.aborted) {
      try {
        const method = expiresMs ? "RenewToken" : "GetSession";
        const answer = await this.#line.call(method, {}, { signal, quiet: true });
        this.#clock.saw(answer.nowMs, { fresh: true });
        expiresMs = Number(answer.expiresMs);
        if (answer.token) {
          this.setToken(answer.token);
          onToken?.(answer.token);
        }
      } catch (error) {
        const mayPass = error instanceof SetteError && (error.mayPass || error.code === "internal");
        if (!mayPass && !signal?.aborted) throw error;
      }
      const third = (expiresMs - this.nowMs()) / 3;
      await pause(Math.min(Math.max(third, RENEW_MS.least), RENEW_MS.most), signal);
    }
  }

  /** The service's time, in milliseconds since 1970. Count down to deadlines with it. */
  nowMs() {
    return this.#clock.nowMs();
  }

  /**
   * @template {keyof Events} Name
   * @param {Name} name
   * @param {(detail: Events[Name]) => void} listener
   * @returns {() => void} Stops listening.
   */
  on(name, listener) {
    /** @param {Event} event */
    const hear = (event) => listener(/** @type {CustomEvent} */ (event).detail);
    this.#events.addEventListener(name, hear);
    return () => this.#events.removeEventListener(name, hear);
  }

  /** @type {(name: keyof Events, detail: unknown) => void} */
  #tell(name, detail) {
    if (name !== "rejected") {
      if (this.#isLost === (name === "lost")) return;
      this.#isLost = name === "lost";
    }
    this.#events.dispatchEvent(new CustomEvent(name, { detail }));
  }
}
