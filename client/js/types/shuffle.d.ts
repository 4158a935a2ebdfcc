export type Draw = {
    tableId: string;
    /**
     * The round's.
     */
    number: string | number | bigint;
    seed: Uint8Array<ArrayBuffer>;
    cuts: {
        seat: number;
        value: Uint8Array;
    }[];
};
/**
 * All that decides a round's cards.
 * @typedef {object} Draw
 * @property {string} tableId
 * @property {string | number | bigint} number The round's.
 * @property {Uint8Array<ArrayBuffer>} seed
 * @property {{seat: number, value: Uint8Array}[]} cuts
 */
export declare const STANDARD_ORDER: string[];
/** @param {Draw} draw */
export declare function commitmentOf({ tableId, number, seed }: Draw): Promise<Uint8Array<ArrayBuffer>>;
/** @param {Draw} draw */
export declare function packOf(draw: Draw): Promise<string[]>;
/** @type {(draw: Draw, nth: number, discards: string[]) => Promise<string[]>} */
export declare function reshuffleOf(draw: Draw, nth: number, discards: string[]): Promise<string[]>;
