"""One round, replayed to see the hidden cards, and what each choice in it gave away."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from sette import v1 as pb
from sette_audit.recall import reveal_in
from sette_audit.reports.collusion.values import values_at
from sette_audit.reports.collusion.ways import (
    BANK_DRAWING,
    BANK_STANDING,
    CLEAR_COST,
    DRAWING,
    STANDING,
    Way,
)
from sette_engine import books
from sette_game import hands, legal, play
from sette_game import table as tables
from sette_game.cards import Card
from sette_game.draws import Draw
from sette_game.state import Table

# In half points. Bankers differ in good faith about the totals from 4 to 5.
_MATTER_OF_TASTE = range(8, 11)


class Choices(msgspec.Struct):
    """One person's chances to give to one other, in one way and one round."""

    stake: int = 0
    # What they gave away, in stakes and in money.
    cost: float = 0
    given: float = 0

    def add(self, stake: int, cost: float) -> None:
        self.stake = max(self.stake, stake)
        self.cost += cost
        self.given += cost * stake


class Wager(msgspec.Struct):
    """What a player staked before the deal, or on cards that were likely to lose."""

    amount: int = 0
    expected_loss: float = 0
    # Whether the bank could not have covered twice as much.
    is_capped: bool = False


class Conduct:
    """A move that was forced, or made for someone who was out of time, is no choice."""

    def __init__(self, opening: pb.Record, records: Sequence[pb.Record]) -> None:
        """`records` follow `opening`, and end a round that is not void."""
        # By way and giver, and then by taker.
        self.choices: dict[tuple[Way, str], defaultdict[str, Choices]] = {}
        self.wagers: defaultdict[str, Wager] = defaultdict(Wager)
        self.stakes = 0
        # What the bank could expect from all the stakes, against best play.
        self.edge = 0.0
        table = tables.restore(opening.book, opening.carried)
        draw = Draw(reveal_in(records[-1]).seed)
        self._values = values_at(table.config)
        for record in records[:-1]:
            self._judge(table, record)
            inputs = pb.Record()
            inputs.CopyFrom(record)
            inputs.ClearField("events")
            inputs.ClearField("entries")
            books.decide(table, inputs, draw)
        self._judge(table, records[-1])

    def _judge(self, table: Table, record: pb.Record) -> None:
        """The table is as the record found it."""
        action, player_id = record.command.act, record.actor.id
        match action.kind:
            case pb.ACTION_KIND_BET if not table.config.house_banked:
                self._bet(table, player_id, action.amount)
            case pb.ACTION_KIND_SPLIT:
                hand = table.live.active_hand
                prospect = self._values.prospect(hand.cards[:1], _seen_of_banker(table))
                self._stake(player_id, action.amount or hand.stake, prospect)
            case pb.ACTION_KIND_DRAW | pb.ACTION_KIND_STAND if table.phase == pb.PHASE_PLAYING:
                self._play(table, player_id, action)
            case pb.ACTION_KIND_DRAW | pb.ACTION_KIND_STAND | pb.ACTION_KIND_CALL:
                self._bank(table, player_id, action)

    def _bet(self, table: Table, player_id: str, amount: int) -> None:
        seat = table.seat_of(player_id)
        assert seat, "the trail is verified"
        terms = legal.terms(table, seat, legal.Move(pb.ACTION_KIND_BET))
        if isinstance(terms, legal.Amounts) and terms.by_bank < min(terms.most, 2 * amount):
            self.wagers[player_id].is_capped = True
        if table.phase == pb.PHASE_STAKING:
            [hand] = table.live.hands_of(seat.number)
            prospect = self._values.prospect(hand.cards, _seen_of_banker(table))
            self._stake(player_id, amount - hand.stake, prospect)
            if prospect >= 0:
                # Any stake is right on a good card, so it shows no habit.
                del self.wagers[player_id]
        else:
            self._stake(player_id, amount, self._values.blind, is_blind=True)

    def _stake(self, player_id: str, amount: int, gain: float, *, is_blind: bool = False) -> None:
        self.stakes += amount
        self.edge -= gain * amount
        if is_blind or (gain < 0 and player_id in self.wagers):
            self.wagers[player_id].amount += amount
            self.wagers[player_id].expected_loss -= gain * amount

    def _play(self, table: Table, player_id: str, action: pb.Action) -> None:
        hand = table.live.active_hand
        gains = self._values.gains(hand.cards, _seen_of_banker(table))
        if action.amount:
            self._stake(player_id, action.amount - hand.stake, gains["draw"])
        if _has_choice(table) and abs(cost := gains["stand"] - gains["draw"]) >= CLEAR_COST:
            is_taken = (action.kind == pb.ACTION_KIND_DRAW) == (cost > 0)
            way, banker = DRAWING if cost > 0 else STANDING, table.live.banker
            self._choices(table, way, player_id, banker).add(hand.stake, abs(cost) * is_taken)

    def _bank(self, table: Table, banker_id: str, action: pb.Action) -> None:
        live = table.live
        rank = hands.rank(table.config.rules, live.banker_hand.cards)
        if rank in _MATTER_OF_TASTE or not _has_choice(table):
            return
        # The move that nobody would make by rote.
        would_draw = rank > _MATTER_OF_TASTE.start
        gifts = [
            (hand, self._values.gift(live.banker_hand.cards, hand.cards, draws=would_draw))
            for hand in live.open_hands
            # A call stands against one hand alone.
            if action.kind != pb.ACTION_KIND_CALL
            or (hand.seat, hand.index) == (action.seat, action.hand)
        ]
        # A banker may well give up on one hand in order to beat a larger one.
        is_costly = sum(hand.stake * gift for hand, gift in gifts) > 0
        if not is_costly or max(gift for _, gift in gifts) < CLEAR_COST:
            return
        is_taken = (action.kind == pb.ACTION_KIND_DRAW) == would_draw
        way = BANK_DRAWING if would_draw else BANK_STANDING
        for hand, gift in gifts:
            self._choices(table, way, banker_id, hand.seat).add(hand.stake, gift * is_taken)

    def _choices(self, table: Table, way: Way, giver_id: str, seat: int) -> Choices:
        takers = self.choices.setdefault((way, giver_id), defaultdict(Choices))
        return takers[table.seats[seat].player_id]


def _has_choice(table: Table) -> bool:
    return play.has_card(table.live) and not play.must_draw(table)


def _seen_of_banker(table: Table) -> list[Card]:
    return table.live.banker_hand.cards[:1] if table.config.rules.open_deal else []
