// Gets a WebSocket that works, if one can be had, and goes on trying while none can.

import { pause } from "./waiting.js";

/** @import { PlaySocket } from "./play.js" */

// How long a watch waits for the socket before it begins without.
const HEAD_START_MS = 1000;
const FIRST_REDIAL_MS = 1000;
const MAX_REDIAL_MS = 60_000;

export class Dialer {
  /** Called when a socket has been found to work. */
  onsocket = () => {};
  #connect;
  #probe;
  /** @type {PlaySocket | undefined} */
  #latest;
  /** @type {Promise<void> | undefined} */
  #dialing;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #redial;
  #failures = 0;
  #isWorthWaiting = true;
  #isStopped = false;

  /**
   * @param {() => PlaySocket} connect
   * @param {(socket: PlaySocket) => Promise<unknown>} probe Makes a call. Some proxies pass the
   *   handshake and no frame, so only an answer, even a refusal, shows that a socket works.
   */
  constructor(connect, probe) {
    this.#connect = connect;
    this.#probe = probe;
  }

  /** @returns {PlaySocket | undefined} */
  get socket() {
    return this.#dialing || this.#latest?.isClosed ? undefined : this.#latest;
  }

  /** Dials unless there is a socket, and waits briefly unless the last wait was in vain. */
  async ready() {
    if (this.socket) return;
    this.#dial();
    if (!this.#isWorthWaiting) return;
    this.#isWorthWaiting = false;
    const dialed = new AbortController();
    this.#dialing?.then(() => dialed.abort());
    await pause(HEAD_START_MS, dialed.signal);
  }

  stop() {
    this.#isStopped = true;
    clearTimeout(this.#redial);
    if (this.#dialing) this.#latest?.close();
    else this.#latest?.finish();
  }

  #dial() {
    clearTimeout(this.#redial);
    // A socket that fails its probe has closed, and that is all there is to know.
    const judge = () => this.#judge();
    this.#dialing ??= this.#open().then(judge, judge);
  }

  async #open() {
    this.#latest = this.#connect();
    await this.#probe(this.#latest);
  }

  #judge() {
    this.#dialing = undefined;
    if (this.#isStopped) return;
    if (this.socket) {
      this.#failures = 0;
      this.#isWorthWaiting = true;
      this.onsocket();
    } else {
      const pauseMs = Math.min(FIRST_REDIAL_MS * 2 ** this.#failures++, MAX_REDIAL_MS);
      this.#redial = setTimeout(() => this.#dial(), pauseMs * (1 + Math.random()));
    }
  }
}
