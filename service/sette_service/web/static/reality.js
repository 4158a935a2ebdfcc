// The reality check.

export async function checkBeforeBetting() {}

/** @param {boolean} _inPlay */
export function noteHand(_inPlay) {}
