/** Stands for a card that the viewer may not see. */
export declare const HIDDEN = "??";
/**
 * In English, such as "king of coins".
 * @param {string} card
 */
export declare function cardName(card: string): string;
