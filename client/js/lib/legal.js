/** @import { Action, ActionKind, SeatView } from "../messages.js" */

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
export function legal({ seat }, kind) {
  return seat?.legalActions?.find(({ action }) => action?.kind === `ACTION_KIND_${kind}`)?.action;
}
