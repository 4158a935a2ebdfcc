import type { Action, Calls, GetRoundResponse, Input, Streams, TableView, Update } from "../messages.js";
import type { Events } from "./retries.js";
export type ClientOptions = {
    /**
     * The service's web address, with any path that it is served under.
     */
    url: string | URL;
    token: import("./bearer.js").Token;
    /**
     * By default the global one.
     * Without any, tables are played over Connect.
     */
    WebSocket?: import("./play.js").WebSocketClass | null;
    /**
     * Where to keep what the player saw,
     * for `verify`. By default, in memory.
     */
    sightings?: import("./witness.js").SightingStore;
    /**
     * How long a call is tried again: 30 s by default.
     */
    retryForMs?: number;
    /**
     * How long one try may take: 10 s by default.
     */
    timeoutMs?: number;
};
export type TableUpdate = Update & {
    table: TableView & {
        tableId: string;
    };
};
export declare class Client {
    #private;
    /** @param {ClientOptions} options */
    constructor({ url, token, sightings, retryForMs, timeoutMs, ...options }: ClientOptions);
    /**
     * Makes any call that is no stream, and tries again while the trouble may pass. It fills in
     * `requestId` and `issuedMs` once, so that the request takes effect once.
     * @template {keyof Calls} Method
     * @param {Method} method
     * @param {Input<Calls[Method]["request"]>} [request]
     * @param {{signal?: AbortSignal}} [options] A request that is given up may still take effect.
     * @returns {Promise<Calls[Method]["response"]>}
     */
    call<Method extends keyof Calls>(method: Method, request?: Input<Calls[Method]["request"]>, { signal }?: {
        signal?: AbortSignal;
    }): Promise<Calls[Method]["response"]>;
    /**
     * Gives the responses of `Export` or `RunReport`. Once they have begun, a failure is final.
     * @template {keyof Streams} Method
     * @param {Method} method
     * @param {Input<Streams[Method]["request"]>} [request]
     * @param {{signal?: AbortSignal}} [options]
     * @returns {AsyncGenerator<Streams[Method]["response"], void>}
     */
    stream<Method extends keyof Streams>(method: Method, request?: Input<Streams[Method]["request"]>, { signal }?: {
        signal?: AbortSignal;
    }): AsyncGenerator<Streams[Method]["response"], void>;
    /**
     * Gives every update of a table once and in order, through any outage. It ends when the table
     * closes, the signal aborts or the loop is left.
     * @param {string} tableId
     * @param {{signal?: AbortSignal, afterSequence?: string | number | bigint}} [options]
     * @returns {AsyncGenerator<TableUpdate, void>}
     */
    watch(tableId: string, { signal, afterSequence }?: {
        signal?: AbortSignal;
        afterSequence?: string | number | bigint;
    }): AsyncGenerator<TableUpdate, void>;
    /**
     * Does one of the update's legal actions, with a random cut if the action can carry one.
     * @param {Update} update
     * @param {Input<Action>} action
     * @returns {Promise<TableUpdate>}
     */
    act(update: Update, action: Input<Action>): Promise<TableUpdate>;
    /**
     * Works out a finished round's shuffle again, and compares it with what this player saw.
     * @param {string} tableId
     * @param {string | number | bigint} round
     * @returns {Promise<import("./checks.js").Judgement & {recalled: GetRoundResponse}>}
     */
    verify(tableId: string, round: string | number | bigint): Promise<import("./checks.js").Judgement & {
        recalled: GetRoundResponse;
    }>;
    /**
     * Gives a newer token of the same caller. A watch goes on with it when its own expires.
     * @param {string} token
     */
    setToken(token: string): void;
    /**
     * Renews the token of a platform's launch, until the signal aborts. It throws once a renewal is
     * refused, and the last token then serves until it expires.
     * @param {{signal?: AbortSignal, onToken?: (token: string) => void}} [options]
     * @returns {Promise<void>}
     */
    keepSignedIn({ signal, onToken }?: {
        signal?: AbortSignal;
        onToken?: (token: string) => void;
    }): Promise<void>;
    /** The service's time, in milliseconds since 1970. Count down to deadlines with it. */
    nowMs(): number;
    /**
     * @template {keyof Events} Name
     * @param {Name} name
     * @param {(detail: Events[Name]) => void} listener
     * @returns {() => void} Stops listening.
     */
    on<Name extends keyof Events>(name: Name, listener: (detail: Events[Name]) => void): () => void;
}
