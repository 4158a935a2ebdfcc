import type { Update } from "../messages.js";
export type WebSocketClass = new (url: string) => any;
/** @type {Record<string, string>} The calls that Play carries, and their fields in `Call`. */
export declare const KINDS: Record<string, string>;
export declare class PlaySocket {
    #private;
    isClosed: boolean;
    /**
     * @param {WebSocketClass} Socket
     * @param {string} url
     */
    constructor(Socket: WebSocketClass, url: string);
    /**
     * @param {string} method One of `KINDS`.
     * @param {object} request
     * @param {string} token
     * @param {AbortSignal} timeout A socket that leaves a call unanswered is given up.
     * @returns {Promise<{update: Update}>}
     */
    call(method: string, request: object, token: string, timeout: AbortSignal): Promise<{
        update: Update;
    }>;
    /**
     * @param {object} request
     * @param {string} token
     * @param {AbortSignal} signal
     * @returns {AsyncGenerator<{update: Update}>}
     */
    watch(request: object, token: string, signal: AbortSignal): AsyncGenerator<{
        update: Update;
    }>;
    /** Closes once the calls that are under way have their answers. */
    finish(): void;
    /**
     * Whatever ended the stream, its open calls may have taken effect, so they are to be retried.
     * @param {unknown} [cause]
     */
    close(cause?: unknown): void;
}
