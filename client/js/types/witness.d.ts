import type { TableView, Update } from "../messages.js";
export type Sighting = {
    commitment: string;
    /**
     * By the service's clock.
     */
    lastMs: number;
    /**
     * Each is a seat and its cards, with spaces between.
     */
    hands: string[];
    cut?: OwnCut;
};
export type OwnCut = {
    value?: string;
    binding?: boolean;
};
export type SightingStore = {
    get: (tableId: string, round: string) => Sighting[] | undefined;
    set: (tableId: string, round: string, sightings: Sighting[]) => void;
};
/**
 * Keeps the sightings of the last 1,000 rounds.
 * @returns {SightingStore}
 */
export declare function memoryStore(): SightingStore;
export declare class Witness {
    #private;
    /** @param {SightingStore} store */
    constructor(store: SightingStore);
    /** @param {{tableId?: string, round?: string | number | bigint}} round */
    seenOf({ tableId, round }: {
        tableId?: string;
        round?: string | number | bigint;
    }): Sighting[];
    /** @param {Update} update */
    see({ table, seat, changes }: Update): void;
    /**
     * The cut to send for this view's draw. It is stored first, as its answer may never come. Every
     * try sends the same one, or a service could ignore cuts until it was sent one that it liked.
     * @param {TableView} view
     */
    cutFor(view: TableView): string;
    /**
     * @param {TableView} view
     * @param {OwnCut} cut
     */
    noteCut(view: TableView, cut: OwnCut): void;
}
