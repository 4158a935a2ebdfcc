// Time played and the net result.

export function noteRound() {}
