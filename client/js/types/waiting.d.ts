/**
 * Ends early, and without an error, when the signal aborts.
 * @param {number} ms
 * @param {AbortSignal} [signal]
 * @returns {Promise<void>}
 */
export declare function pause(ms: number, signal?: AbortSignal): Promise<void>;
/**
 * Stops waiting for the work when the signal aborts. The work itself goes on.
 * @template T
 * @param {Promise<T>} work
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export declare function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T>;
