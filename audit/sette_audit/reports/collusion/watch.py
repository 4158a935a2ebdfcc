"""Following one table through its rounds, and noting each chance to give value away."""

import functools
from collections import defaultdict, deque
from statistics import fmean, median

import msgspec

from sette import v1 as pb
from sette_audit.reports.collusion.chances import NO_ROUND, Chances, Gift, Place
from sette_audit.reports.collusion.conduct import Conduct, Wager
from sette_audit.reports.collusion.ways import BUYING, SELLING, STAKING, Way
from sette_audit.reports.lines import Line, Scope

# A usual stake is the median of so many of the latest spells.
_FEWEST_SPELLS = 2
_RECENT_SPELLS = 12
_RECENT_ROUNDS = 50
# How long a banker is taken to keep the bank before the table has shown it, and at the most.
_FIRST_TENURE_ROUNDS = 8
_MOST_TENURE_ROUNDS = 30


class _Spell(msgspec.Struct):
    """A player's wagers while one banker kept the bank.

    It is one chance and not many, since people keep to a stake from hand to hand.
    """

    banker_id: str
    hands: int = 0
    amount: int = 0
    expected_loss: float = 0
    is_capped: bool = False
    # The amount and the round of the largest.
    largest: tuple[int, int] = (0, 0)

    def add(self, wager: Wager, round_: int) -> None:
        self.hands += 1
        self.amount += wager.amount
        self.expected_loss += wager.expected_loss
        self.is_capped |= wager.is_capped
        self.largest = max(self.largest, (wager.amount, round_))


class Watch:
    def __init__(self, chances: Chances, scope: Scope, currency: str, table_id: str) -> None:
        self._chances = chances
        self._scope = scope
        self._place = functools.partial(Place, currency, table_id)
        # From the record that began the present draw.
        self._records: list[pb.Record] = []
        self._limits = (0, 0)
        self._spells: dict[str, _Spell] = {}
        self._past: defaultdict[str, deque[_Spell]] = defaultdict(
            lambda: deque(maxlen=_RECENT_SPELLS)
        )
        # The bank's edge and the stakes in each.
        self._recent: deque[tuple[float, int]] = deque(maxlen=_RECENT_ROUNDS)
        self._rounds = self._banks_lost = 0
        # The chances in the present draw's sale, which wait to see what round follows it.
        self._sold: list[tuple[Way, str, float, Gift]] = []

    def follow(self, line: Line) -> None:
        """What is outside the period does not count, not even towards what is usual."""
        assert line.config, "a table has one"
        if (limits := (line.config.min_bet, line.config.max_bet)) != self._limits:
            self._limits = limits
            self._end_sittings()
            self._recent.clear()
        record = line.record
        self._records.append(record)
        for event in record.events if self._scope.spans(line) else ():
            match event.WhichOneof("kind"):
                case "round_ended" if not event.round_ended.void:
                    self._round(line)
                case "offer_ended" if event.offer_ended.end == pb.OFFER_END_ACCEPTED:
                    self._sale(event.offer_ended)
                case "bank_moved":
                    self._banks_lost += event.bank_moved.cause == pb.BANK_CAUSE_WON
                case "seat_left":
                    self._end_sitting(event.seat_left.player_id)
        if record.HasField("carried"):
            if self._sold:
                self._note_sale(self._round_to_read())
            self._records = [record]

    def close(self) -> None:
        self._note_sale(NO_ROUND)
        self._end_sittings()

    def _end_sittings(self) -> None:
        for player_id in list(self._spells):
            self._end_spell(player_id)
        self._past.clear()

    def _round(self, line: Line) -> None:
        assert line.config, "a table has one"
        conduct, banker_id = Conduct(self._records[0], self._records[1:]), line.banker_id
        for (way, giver_id), takers in conduct.choices.items():
            gifts = (Gift(taker_id, own.stake, own.given) for taker_id, own in takers.items())
            cost = max(own.cost for own in takers.values())
            self._chances.add(way, self._place(line.round), giver_id, cost, *gifts)
        if line.config.house_banked:
            return
        for player_id in [p for p, spell in self._spells.items() if spell.banker_id != banker_id]:
            self._end_spell(player_id)
        for player_id, wager in conduct.wagers.items():
            self._spells.setdefault(player_id, _Spell(banker_id)).add(wager, line.round)
        self._rounds += 1
        self._recent.append((conduct.edge, conduct.stakes))

    def _end_sitting(self, player_id: str) -> None:
        if player_id in self._spells:
            self._end_spell(player_id)
        self._past.pop(player_id, None)

    def _end_spell(self, player_id: str) -> None:
        spell, past = self._spells.pop(player_id), self._past[player_id]
        others = [each.amount / each.hands for each in past if each.banker_id != spell.banker_id]
        if len(others) >= _FEWEST_SPELLS:
            swelling = spell.amount / spell.hands / median(others)
            value = max(spell.expected_loss, 0) * max(1 - 1 / swelling, 0)
            gift = Gift(spell.banker_id, spell.amount, value)
            self._chances.add(STAKING, self._place(spell.largest[1]), player_id, swelling, gift)
        # A short bank would make the stakes against every other look swollen.
        if not spell.is_capped:
            past.append(spell)

    def _sale(self, sale: pb.OfferEnded) -> None:
        (min_bet, max_bet), price = self._limits, sale.offer.price
        if self._recent:
            edge, stakes = map(fmean, zip(*self._recent, strict=True))
        else:
            edge, stakes = 0, max_bet
        tenure = (self._rounds + _FIRST_TENURE_ROUNDS) / (self._banks_lost + 1)
        worth = max(edge, 0) * min(tenure, _MOST_TENURE_ROUNDS)
        scale = max(worth, stakes)
        overpaid = Gift(sale.seller_id, scale, max(price - worth, 0))
        self._sold.append((BUYING, sale.buyer_id, overpaid.value / scale, overpaid))
        if worth >= min_bet:
            forgone = Gift(sale.buyer_id, worth, max(worth - price, 0))
            self._sold.append((SELLING, sale.seller_id, forgone.value / worth, forgone))

    def _round_to_read(self) -> int:
        """The present draw may have had no round, or one without the brand's player."""
        for record in self._records[1:]:
            for event in record.events:
                if event.HasField("round_started"):
                    ids = (seat.player_id for seat in event.round_started.seats)
                    return event.round_started.round if self._scope.in_brand(*ids) else NO_ROUND
        return NO_ROUND

    def _note_sale(self, round_: int) -> None:
        for way, giver_id, size, gift in self._sold:
            self._chances.add(way, self._place(round_), giver_id, size, gift)
        self._sold.clear()
