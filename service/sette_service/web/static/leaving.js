// Giving up a seat, which in the middle of a hand is asked about first.

import { confirm } from "./dom.js";
import { money } from "./money.js";
import { points } from "./score.js";
import { holdsHand } from "./view.js";
import { moves as words } from "./words/moves.js";

/**
 * @param {import("./view.js").View} view
 * @param {boolean} isJoining Whether a bet, a deal or a purchase of the bank is on its way.
 */
export async function agreesToLeave(view, isJoining) {
  if (!holdsHand(view)) {
    return !isJoining || confirm(words.leaveTitle(), words.leavePending(), words.leaveAnyway());
  }
  const { rules, currency } = view.config;
  const open = view.hands.filter((hand) => hand.seat === view.me && !hand.result);
  const staked = open.reduce((sum, hand) => sum + BigInt(hand.stake ?? 0), 0n);
  const fate =
    view.banker === view.me
      ? words.leaveBank({ total: points(rules.bankerStandsOn * 2) })
      : staked > 0n && words.leaveHand({ stake: money(staked, currency) });
  return confirm(words.leaveTitle(), [fate, words.leaveAfter()], words.leaveAnyway());
}
