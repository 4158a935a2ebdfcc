/** Connect's names for the gRPC status codes, by number. */
export declare const CODES: readonly ["ok", "canceled", "unknown", "invalid_argument", "deadline_exceeded", "not_found", "already_exists", "permission_denied", "resource_exhausted", "failed_precondition", "aborted", "out_of_range", "unimplemented", "internal", "unavailable", "data_loss", "unauthenticated"];
export type Code = (typeof CODES)[number];
export type Unprefixed<Name> = Name extends `REASON_${infer Rest}` ? Rest : never;
export type ErrorReason = Unprefixed<import("../messages.js").Reason> | "";
/** @typedef {(typeof CODES)[number]} Code */
/**
 * @template Name
 * @typedef {Name extends `REASON_${infer Rest}` ? Rest : never} Unprefixed
 */
/** @typedef {Unprefixed<import("../messages.js").Reason> | ""} ErrorReason */
/** A refusal or, with the code "unavailable" and no reason, a lost connection. */
export declare class SetteError extends Error {
    /**
     * The gRPC status.
     * @type {Code}
     */
    code: Code;
    /**
     * What to branch on, such as "WALLET_SHORT". A newer service may give others.
     * @type {ErrorReason}
     */
    reason: ErrorReason;
    /** How long the service asked to be left alone. */
    retryAfterMs: number;
    name: string;
    /** Whether the request may have taken effect. If so, read the table or wallet before going on. */
    outcomeUnknown: boolean;
    /**
     * The request as it was sent, with its id. Sending this again takes effect at most once.
     * @type {any}
     */
    request: any;
    /**
     * @param {object} [told]
     * @param {Code} [told.code]
     * @param {string} [told.reason]
     * @param {string} [told.message]
     * @param {number} [told.retryAfterMs]
     * @param {unknown} [told.cause]
     */
    constructor({ code, reason, message, retryAfterMs, cause }?: {
        code?: Code;
        reason?: string;
        message?: string;
        retryAfterMs?: number;
        cause?: unknown;
    });
    /** Whether the same request may succeed later. The client has already tried for a while. */
    get mayPass(): boolean;
}
/** @param {unknown} cause Why a request cannot be written down. */
export declare function malformed(cause: unknown): SetteError;
