/** @import { Action, ActionKind, SeatView } from "../messages.js" */
import type { Action, ActionKind, SeatView } from "../messages.js";
export type Unprefixed<Name> = Name extends `ACTION_KIND_${infer Rest}` ? Rest : never;
/**
 * @template Name
 * @typedef {Name extends `ACTION_KIND_${infer Rest}` ? Rest : never} Unprefixed
 */
/**
 * The first action of this kind that the seat may do now, such as "BET", at its lowest amount.
 * @param {{seat?: SeatView}} update
 * @param {Unprefixed<ActionKind>} kind
 * @returns {Action | undefined}
 */
export declare function legal({ seat }: {
    seat?: SeatView;
}, kind: Unprefixed<ActionKind>): Action | undefined;
