/**
 * A token, or a function that gives one. That is asked at first, and whenever its token expires.
 * @typedef {string | (() => string | Promise<string>)} Token
 */

/** A caller's token. A source of tokens is asked once, however many calls find one expired. */
export class Bearer {
  /** @type {(() => string | Promise<string>) | undefined} */
  #source;
  /** @type {Promise<string> | undefined} */
  #asked;
  /** @type {string | undefined} */
  #token;

  /** @param {Token} token */
  constructor(token) {
    if (typeof token === "function") this.#source = token;
    else this.set(token);
  }

  /** @param {string} token */
  set(token) {
    // Anything else cannot go in a header, which would look like a lost connection.
    if (typeof token !== "string" || /[^!-~]/.test(token.trim())) {
      throw new TypeError("a token must be a string of printable ASCII, without spaces");
    }
    this.#token = token.trim();
    return this.#token;
  }

  async get() {
    if (this.#token !== undefined) return this.#token;
    this.#asked ??= Promise.resolve()
      .then(this.#source)
      .then((token) => this.set(/** @type {string} */ (token)))
      .finally(() => (this.#asked = undefined));
    return this.#asked;
  }

  /** @param {string} token */
  hasReplaced(token) {
    return this.#token !== token;
  }

  /**
   * Forgets the token if another can be asked for, and says whether it can.
   * @param {string} token
   */
  drop(token) {
    if (this.#source && this.#token === token) this.#token = undefined;
    return Boolean(this.#source);
  }
}
