export declare class Mismatch extends Error {
}
export type Deal = {
    /**
     * By seat.
     */
    hands: Map<number, string[][]>;
    /**
     * How many cards were dealt.
     */
    dealt: number;
    /**
     * Every hand that a seat ever held.
     */
    everHeld: {
        seat: number;
        cards: string[];
    }[];
};
/**
 * @typedef {object} Deal
 * @property {Map<number, string[][]>} hands By seat.
 * @property {number} dealt How many cards were dealt.
 * @property {{seat: number, cards: string[]}[]} everHeld Every hand that a seat ever held.
 */
/**
 * @param {import("./shuffle.js").Draw} draw
 * @param {import("../messages.js").StoredRecord[]} records
 * @returns {Promise<Deal>}
 */
export declare function redeal(draw: import("./shuffle.js").Draw, records: import("../messages.js").StoredRecord[]): Promise<Deal>;
/** @type {(held: string[], shown: string[]) => boolean} */
export declare function fits(held: string[], shown: string[]): boolean;
