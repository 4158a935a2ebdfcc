// Why a call failed, in one form whatever carried it.

/** Connect's names for the gRPC status codes, by number. */
export const CODES = /** @type {const} */ ([
  "ok",
  "canceled",
  "unknown",
  "invalid_argument",
  "deadline_exceeded",
  "not_found",
  "already_exists",
  "permission_denied",
  "resource_exhausted",
  "failed_precondition",
  "aborted",
  "out_of_range",
  "unimplemented",
  "internal",
  "unavailable",
  "data_loss",
  "unauthenticated",
]);

/** @typedef {(typeof CODES)[number]} Code */
/**
 * @template Name
 * @typedef {Name extends `REASON_${infer Rest}` ? Rest : never} Unprefixed
 */
/** @typedef {Unprefixed<import("../messages.js").Reason> | ""} ErrorReason */

/** A refusal or, with the code "unavailable" and no reason, a lost connection. */
export class SetteError extends Error {
  name = "SetteError";
  /** Whether the request may have taken effect. If so, read the table or wallet before going on. */
  outcomeUnknown = false;
  /**
   * The request as it was sent, with its id. Sending this again takes effect at most once.
   * @type {any}
   */
  request;

  /**
   * @param {object} [told]
   * @param {Code} [told.code]
   * @param {string} [told.reason]
   * @param {string} [told.message]
   * @param {number} [told.retryAfterMs]
   * @param {unknown} [told.cause]
   */
  constructor({ code = "unavailable", reason = "", message, retryAfterMs = 0, cause } = {}) {
    super(message ?? (reason || "the service is out of reach"), cause ? { cause } : {});
    /**
     * The gRPC status.
     * @type {Code}
     */
    this.code = code;
    /**
     * What to branch on, such as "WALLET_SHORT". A newer service may give others.
     * @type {ErrorReason}
     */
    this.reason = /** @type {ErrorReason} */ (reason);
    /** How long the service asked to be left alone. */
    this.retryAfterMs = retryAfterMs;
  }

  /** Whether the same request may succeed later. The client has already tried for a while. */
  get mayPass() {
    return ["unavailable", "deadline_exceeded", "resource_exhausted"].includes(this.code);
  }
}

/** @param {unknown} cause Why a request cannot be written down. */
export function malformed(cause) {
  const message = cause instanceof Error ? cause.message : String(cause);
  return new SetteError({ code: "invalid_argument", reason: "MALFORMED_REQUEST", message });
}
