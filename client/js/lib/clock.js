/** The service's time, as its answers show it. This device's own clock may be wrong by hours. */
export class Clock {
  /** @type {number | undefined} */
  #offsetMs;

  nowMs() {
    if (this.#offsetMs === undefined) return Date.now();
    return Math.round(performance.now() + this.#offsetMs);
  }

  /**
   * A view from a stream may have lain unread, so only a fresh one can put the clock back.
   * @param {string | undefined} nowMs
   * @param {{fresh: boolean}} how
   */
  saw(nowMs, { fresh }) {
    if (!nowMs) return;
    const found = Number(nowMs) - performance.now();
    if (fresh || this.#offsetMs === undefined || found > this.#offsetMs) this.#offsetMs = found;
  }
}
