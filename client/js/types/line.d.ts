import type { Input, Update, WatchRequest } from "../messages.js";
export type Settings = {
    /**
     * Ends with a slash.
     */
    base: URL;
    bearer: import("./bearer.js").Bearer;
    Socket: import("./play.js").WebSocketClass | null;
    tell: import("./retries.js").Tell;
    retryForMs: number;
    /**
     * For one try.
     */
    timeoutMs: number;
};
export declare class Line {
    #private;
    /** @param {Settings} settings */
    constructor(settings: Settings);
    /**
     * @param {string} method
     * @param {{tableId?: string}} request
     * @param {{signal?: AbortSignal, quiet?: boolean}} options A quiet call tells of no event.
     * @returns {Promise<any>}
     */
    call(method: string, request: {
        tableId?: string;
    }, { signal, quiet }: {
        signal?: AbortSignal;
        quiet?: boolean;
    }): Promise<any>;
    /**
     * @param {string} method
     * @param {object} request
     * @param {AbortSignal} [signal]
     * @returns {AsyncGenerator<any, void>}
     */
    stream(method: string, request: object, signal?: AbortSignal): AsyncGenerator<any, void>;
    /**
     * @param {Input<WatchRequest>} request
     * @param {AbortSignal} [signal]
     * @returns {AsyncGenerator<Update, void>}
     */
    watch(request: Input<WatchRequest>, signal?: AbortSignal): AsyncGenerator<Update, void>;
}
