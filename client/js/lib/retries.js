// When to send a request again.

import { SetteError } from "./errors.js";
import { pause, unlessAborted } from "./waiting.js";

/**
 * @typedef {object} Events
 * @property {SetteError} lost A try has failed, and another will follow.
 * @property {undefined} found The service answers again.
 * @property {SetteError} rejected The token was refused, and there is no other to try.
 */

/** @typedef {<Name extends keyof Events>(name: Name, detail: Events[Name]) => void} Tell */

const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 3000;

/** One request's tries. */
export class Retries {
  #bearer;
  #tell;
  #signal;
  #giveUpAt;
  #failures = 0;
  #isRefreshed = false;
  #isInDoubt = false;
  #hasBegun = false;

  /**
   * @param {import("./bearer.js").Bearer} bearer
   * @param {Tell} tell
   * @param {number} forMs
   * @param {AbortSignal} [signal]
   */
  constructor(bearer, tell, forMs, signal) {
    this.#bearer = bearer;
    this.#tell = tell;
    this.#signal = signal;
    this.#giveUpAt = performance.now() + forMs;
  }

  answered() {
    this.#failures = 0;
    this.#isRefreshed = false;
    this.#tell("found", undefined);
  }

  /**
   * Returns when it is time for the next try, or throws if there is to be none.
   * @param {unknown} cause
   * @param {string} token The one that the try was made with.
   */
  async recover(cause, token) {
    this.#signal?.throwIfAborted();
    const error = cause instanceof SetteError ? cause : new SetteError({ cause });
    const isRejected = error.code === "unauthenticated";
    if (isRejected && this.#hasAnotherToken(error, token)) return;
    const { mayPass } = error;
    this.#isInDoubt ||= mayPass && error.code !== "resource_exhausted";
    // None of these says what became of an earlier try.
    const isBlind = mayPass || isRejected || error.reason === "REQUEST_EXPIRED";
    error.outcomeUnknown = error.code === "internal" || (isBlind && this.#isInDoubt);
    if (isRejected && !this.#bearer.hasReplaced(token)) this.#tell("rejected", error);
    else if (!mayPass) this.#tell("found", undefined);
    const leftMs = this.#giveUpAt - performance.now();
    if (!mayPass || leftMs <= error.retryAfterMs) throw error;
    this.#isRefreshed = false; // the new token too may expire during an outage
    this.#tell("lost", error);
    const pauseMs = Math.min(FIRST_PAUSE_MS * 2 ** this.#failures++, LONGEST_PAUSE_MS);
    await pause(Math.min(error.retryAfterMs + pauseMs * (1 + Math.random()), leftMs), this.#signal);
  }

  /** The token for the next try. After the first try, a source that fails is an outage too. */
  async token() {
    for (;;) {
      try {
        const token = await unlessAborted(this.#bearer.get(), this.#signal);
        this.#hasBegun = true;
        return token;
      } catch (cause) {
        if (!this.#hasBegun || this.#signal?.aborted) throw cause;
        await this.recover(new SetteError({ message: "the token's source failed", cause }), "");
      }
    }
  }

  /** @type {(error: SetteError, token: string) => boolean} */
  #hasAnotherToken({ reason }, token) {
    if (this.#isRefreshed) return false;
    this.#isRefreshed =
      this.#bearer.hasReplaced(token) || (reason === "TOKEN_EXPIRED" && this.#bearer.drop(token));
    return this.#isRefreshed;
  }
}
