import { SetteError } from "./errors.js";
export type Events = {
    /**
     * A try has failed, and another will follow.
     */
    lost: SetteError;
    /**
     * The service answers again.
     */
    found: undefined;
    /**
     * The token was refused, and there is no other to try.
     */
    rejected: SetteError;
};
export type Tell = <Name extends keyof Events>(name: Name, detail: Events[Name]) => void;
/** One request's tries. */
export declare class Retries {
    #private;
    /**
     * @param {import("./bearer.js").Bearer} bearer
     * @param {Tell} tell
     * @param {number} forMs
     * @param {AbortSignal} [signal]
     */
    constructor(bearer: import("./bearer.js").Bearer, tell: Tell, forMs: number, signal?: AbortSignal);
    answered(): void;
    /**
     * Returns when it is time for the next try, or throws if there is to be none.
     * @param {unknown} cause
     * @param {string} token The one that the try was made with.
     */
    recover(cause: unknown, token: string): Promise<void>;
    /** The token for the next try. After the first try, a source that fails is an outage too. */
    token(): Promise<string>;
}
