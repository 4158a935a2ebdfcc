"""How a bot plays: from a view and a source of chance to one of the seat's legal actions.

It plays sensibly and uses every option that a table offers. It does not play the best strategy.
"""

from collections import defaultdict
from random import Random
from typing import TypeAlias

from sette import v1 as pb

# Totals in half points.
_STANDS_FROM = (9, 10, 11)
_RAISES_UP_TO = 2
_CALLS_FROM = 8
_GOOD_FIRST_CARDS = (1, 12, 14)
# No hand wins more stakes than this, under any rules.
_TOP_MULTIPLE = 3

_ByKind: TypeAlias = defaultdict[int, list[pb.LegalAction]]


def choose(update: pb.Update, rng: Random) -> pb.Action | None:
    """The seat's next action, or None if it has nothing to do. A cut still lacks its value."""
    legal: _ByKind = defaultdict(list)
    for each in update.seat.legal_actions:
        legal[each.action.kind].append(each)
    if sit_in := legal[pb.ACTION_KIND_SIT_IN]:
        return _take(sit_in[0])
    if legal[pb.ACTION_KIND_DECLINE]:
        return _answer_offer(update, legal, rng)
    if legal[pb.ACTION_KIND_START]:
        return _open_round(update, legal, rng)
    if legal[pb.ACTION_KIND_BET] or legal[pb.ACTION_KIND_PASS]:
        return _bet(update, legal, rng)
    if legal[pb.ACTION_KIND_STAND] or legal[pb.ACTION_KIND_DRAW]:
        return _play_hand(update, legal, rng)
    # Any other draw is cut along with the start or the bet.
    if update.table.phase == pb.PHASE_LOTS and (cut := legal[pb.ACTION_KIND_CUT]):
        return _take(cut[0])
    return None


def _answer_offer(update: pb.Update, legal: _ByKind, rng: Random) -> pb.Action:
    accept = legal[pb.ACTION_KIND_ACCEPT]
    if accept and (_is_bargain(update.table) or rng.random() < 0.6):
        return _take(accept[0])
    return _take(legal[pb.ACTION_KIND_DECLINE][0])


def _open_round(update: pb.Update, legal: _ByKind, rng: Random) -> pb.Action | None:
    table = update.table
    if withdraw := legal[pb.ACTION_KIND_WITHDRAW_OFFER]:
        regrets = not _is_bargain(table) and rng.random() < 0.2
        return _take(withdraw[0]) if regrets else None
    refused = any(e.HasField("offer_ended") for change in update.changes for e in change.events)
    # A person might not answer, and the table would wait, so the bank is offered only to bots.
    needed = table.config.min_bet * _TOP_MULTIPLE * len(table.seats)
    buyers = {seat.seat for seat in table.seats if seat.bot and seat.stack >= needed}
    offers = [each for each in legal[pb.ACTION_KIND_OFFER] if each.action.seat in buyers]
    if offers and not refused:
        if not table.hands:  # a bank that came by lots goes cheap
            return _take(rng.choice(offers), table.config.min_bet)
        if rng.random() < 0.25:
            return _take(rng.choice(offers), _some_bets(table, rng))
    return _take(legal[pb.ACTION_KIND_START][0])


def _bet(update: pb.Update, legal: _ByKind, rng: Random) -> pb.Action:
    table = update.table
    bet, pass_ = legal[pb.ACTION_KIND_BET], legal[pb.ACTION_KIND_PASS]
    # A bot that can bet passes only after another seat has bet, so it never voids a round.
    if not bet or (pass_ and table.hands and rng.random() < 0.1):
        return _take(pass_[0])
    if (
        table.phase == pb.PHASE_STAKING
        and update.seat.hands[0].total_halves not in _GOOD_FIRST_CARDS
    ):
        return _take(bet[0])
    return _take(bet[0], _some_bets(table, rng))


def _play_hand(update: pb.Update, legal: _ByKind, rng: Random) -> pb.Action:
    table = update.table
    hand = next(hand for hand in update.seat.hands if hand.active)
    if exchange := legal[pb.ACTION_KIND_EXCHANGE]:
        return _take(exchange[0])
    if split := legal[pb.ACTION_KIND_SPLIT]:
        return _take(split[0], _some_bets(table, rng))
    calls = legal[pb.ACTION_KIND_CALL]
    if calls and hand.total_halves >= _CALLS_FROM and rng.random() < 0.4:
        return _take(rng.choice(calls))
    draws, stand = legal[pb.ACTION_KIND_DRAW], legal[pb.ACTION_KIND_STAND]
    if stand and (not draws or _is_content(table, hand, rng)):
        return _take(stand[0])
    if hand.total_halves > _RAISES_UP_TO:
        draws = [draw for draw in draws if not draw.HasField("range")]
    return _take(rng.choice(draws), hand.stake + table.config.min_bet)


def _is_content(table: pb.TableView, hand: pb.Hand, rng: Random) -> bool:
    own = hand.total_halves
    if not table.config.rules.open_deal:
        return own >= rng.choice(_STANDS_FROM)
    if hand.seat != table.banker:
        return own >= max(rng.choice(_STANDS_FROM), table.hands[-1].total_halves)
    # The banker sees every hand, and draws while more is staked on better ones than on the rest.
    unsettled = [each for each in table.hands if not each.result]
    return sum(each.stake * (1 if each.total_halves > own else -1) for each in unsettled) <= 0


def _is_bargain(table: pb.TableView) -> bool:
    return table.offer.price <= table.config.min_bet


def _some_bets(table: pb.TableView, rng: Random) -> int:
    return table.config.min_bet * rng.randint(1, 5)


def _take(legal: pb.LegalAction, wish: int = 0) -> pb.Action:
    """The action, with the allowed amount that is nearest to the wish."""
    action = pb.Action()
    action.CopyFrom(legal.action)
    if legal.HasField("range"):
        action.amount = min(max(wish, legal.range.min), legal.range.max)
    return action
