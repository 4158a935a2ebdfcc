/**
 * A token, or a function that gives one. That is asked at first, and whenever its token expires.
 * @typedef {string | (() => string | Promise<string>)} Token
 */
export type Token = string | (() => string | Promise<string>);
/** A caller's token. A source of tokens is asked once, however many calls find one expired. */
export declare class Bearer {
    #private;
    /** @param {Token} token */
    constructor(token: Token);
    /** @param {string} token */
    set(token: string): string;
    get(): Promise<string>;
    /** @param {string} token */
    hasReplaced(token: string): boolean;
    /**
     * Forgets the token if another can be asked for, and says whether it can.
     * @param {string} token
     */
    drop(token: string): boolean;
}
