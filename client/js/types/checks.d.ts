import type { GetRoundResponse } from "../messages.js";
import type { Deal } from "./redeal.js";
import type { Sighting } from "./witness.js";
/** Whether each finding is a pass, a failure or, with null, a check that could not be made. */
declare const FINDINGS: {
    readonly "seed/matches": true;
    readonly "seed/differs": false;
    readonly "seed/missing": false;
    readonly "commitment/seen": true;
    readonly "commitment/differs": false;
    readonly "commitment/unseen": null;
    readonly "cut/used": true;
    readonly "cut/dropped": false;
    readonly "cut/unused": null;
    readonly "cut/none": null;
    readonly "pack/matches": true;
    readonly "pack/differs": false;
    readonly "deal/matches": true;
    readonly "deal/differs": false;
    readonly "deal/missing": false;
    readonly "deal/void": null;
    readonly "hands/seen": true;
    readonly "hands/differ": false;
    readonly "hands/unseen": null;
    readonly "hands/uncompared": null;
};
export type Finding = keyof typeof FINDINGS;
export type Check = {
    finding: Finding;
    passed: boolean | null;
};
export type Verdict = "verified" | "uncut" | "unwitnessed" | "renumbered" | "abandoned" | "failed";
export type Judgement = {
    verdict: Verdict;
    checks: Check[];
    /**
     * Absent if the round has no seed.
     */
    draw?: import("./shuffle.js").Draw;
    /**
     * As worked out here, top card first.
     */
    pack?: string[];
    /**
     * The hands, dealt again.
     */
    deal?: Deal;
    /**
     * With "deal/differs", where the records part from the pack, in English.
     */
    fault?: string;
};
/** @typedef {keyof typeof FINDINGS} Finding */
/** @typedef {{finding: Finding, passed: boolean | null}} Check */
/** @typedef {"verified" | "uncut" | "unwitnessed" | "renumbered" | "abandoned" | "failed"} Verdict */
/**
 * @typedef {object} Judgement
 * @property {Verdict} verdict
 * @property {Check[]} checks
 * @property {import("./shuffle.js").Draw} [draw] Absent if the round has no seed.
 * @property {string[]} [pack] As worked out here, top card first.
 * @property {Deal} [deal] The hands, dealt again.
 * @property {string} [fault] With "deal/differs", where the records part from the pack, in English.
 */
/**
 * It needs WebCrypto, which a browser gives only to HTTPS and loopback pages.
 * @param {string} tableId
 * @param {string | number | bigint} number The round's.
 * @param {GetRoundResponse} recalled The service's account of the round.
 * @param {Sighting[]} sightings The player's own.
 * @returns {Promise<Judgement>}
 */
export declare function checkRound(tableId: string, number: string | number | bigint, recalled: GetRoundResponse, sightings?: Sighting[]): Promise<Judgement>;
export {};
