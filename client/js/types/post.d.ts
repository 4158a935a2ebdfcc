export type Route = {
    url: string;
    token: string;
    table?: string;
    signal: AbortSignal;
};
/**
 * @typedef {{url: string, token: string, table?: string, signal: AbortSignal}} Route
 *   `table` is a hint for proxies, already percent-encoded.
 */
/** @type {(route: Route, request: object) => Promise<any>} */
export declare function unary(route: Route, request: object): Promise<any>;
/** @type {(route: Route, request: object) => AsyncGenerator<any>} */
export declare function stream(route: Route, request: object): AsyncGenerator<any, any, any>;
