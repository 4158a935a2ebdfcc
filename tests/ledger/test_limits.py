"""A player's book, and the wallet that obeys it."""

import copy
from datetime import UTC, datetime

import pytest

from sette import v1 as pb
from sette_engine import books
from sette_game.draws import Draw
from sette_ledger import standing
from sette_ledger.days import DAY_MS, spell
from tests.game.tables import events, refused

OPERATOR = pb.Actor(role=pb.ROLE_OPERATOR, id="o1")
OWNER = pb.Actor(role=pb.ROLE_PLAYER, id="p1")
SERVICE = pb.Actor(role=pb.ROLE_SERVICE)
DEPOSIT, BUY_IN = pb.LIMIT_KIND_DEPOSIT, pb.LIMIT_KIND_BUY_IN


def at(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() * 1000)


class Punter:
    """A player's book and wallet, each checked against what its last record carries."""

    def __init__(self):
        self.now_ms, self.states, self.count = at("2026-03-04 12:00"), {}, 0

    def standing(self):
        return self.states.get("player/p1", standing.Player()).at(self.now_ms)

    def do(self, book, actor, **command):
        self.count += 1
        now = self.standing()
        record = pb.Record(
            book=book,
            time_ms=self.now_ms,
            actor=actor,
            command=command,
            nonce=bytes([self.count]),
            facts=pb.Facts(barred=bool(now.restriction), limits=now.limits),
        )
        self.states[book] = books.decide(copy.deepcopy(self.states.get(book)), record, Draw(b""))
        assert books.restore(book, record.carried) == self.states[book]
        return record

    def limit(self, amount, kind=DEPOSIT, period=pb.PERIOD_DAY, actor=OWNER, currency="EUR"):
        order = pb.SetLimit(kind=kind, period=period, currency=currency, amount=amount, reason="r")
        return self.do("player/p1", actor, set_limit=order)

    def restrict(self, restriction, until_ms=0, actor=OPERATOR):
        order = pb.Restrict(restriction=restriction, until_ms=until_ms, reason="r")
        return self.do("player/p1", actor, restrict=order)

    def deposit(self, amount):
        self.do("wallet/p1/EUR", OPERATOR, deposit=pb.Payment(amount=amount, reference="r"))

    def buy_in(self, amount):
        record = self.do("wallet/p1/EUR", OWNER, buy_in=pb.BuyIn(table_id="t", amount=amount))
        return events(record, "transfer_sent")[0]

    def refund(self, transfer):
        outcome = pb.TransferOutcome(transfer=transfer, refusal=pb.REASON_TABLE_FULL)
        self.do("wallet/p1/EUR", SERVICE, resolve=outcome)

    def has_room_for(self, amount):
        with refused("LIMIT_REACHED"):
            self.deposit(amount + 1)
        if amount:
            self.deposit(amount)


@pytest.mark.parametrize(
    ("period", "renewed"),
    [
        (pb.PERIOD_DAY, "2026-03-05"),
        (pb.PERIOD_WEEK, "2026-03-09"),
        (pb.PERIOD_MONTH, "2026-04-01"),
    ],
)
def test_a_limit_counts_its_whole_calendar_period(period, renewed):
    punter = Punter()
    punter.deposit(30)
    punter.limit(100, period=period)
    punter.has_room_for(70)
    punter.now_ms = at(renewed) - 1
    punter.has_room_for(0)
    punter.now_ms += 1
    punter.has_room_for(100)


@pytest.mark.parametrize("eased", [500, None])
def test_an_increase_or_removal_waits_a_day(eased):
    punter = Punter()
    punter.limit(100, period=pb.PERIOD_MONTH)
    [control] = events(punter.limit(eased, period=pb.PERIOD_MONTH), "controlled")
    assert control.before == "deposit limit 100 EUR a month"
    assert control.after == f"{control.before}, {eased or 'none'} from 2026-03-05 12:00:00 UTC"
    punter.now_ms += DAY_MS - 1
    punter.has_room_for(100)
    punter.now_ms += 1
    punter.deposit(400)
    assert [limit.amount for limit in punter.standing().limits] == ([eased] if eased else [])


def test_a_decrease_acts_at_once_and_cancels_a_waiting_increase():
    punter = Punter()
    for amount in (100, 500, 40):
        punter.limit(amount)
    punter.has_room_for(40)
    punter.now_ms += 2 * DAY_MS
    punter.has_room_for(40)


def test_a_player_cannot_raise_the_operators_limit_nor_set_anothers():
    punter = Punter()
    punter.limit(100, actor=OPERATOR)
    punter.limit(900)
    punter.now_ms += 2 * DAY_MS
    punter.has_room_for(100)
    with refused("NOT_YOURS"):
        punter.limit(1, actor=pb.Actor(role=pb.ROLE_PLAYER, id="p2"))
    with refused("AMOUNT_NOT_POSITIVE"):
        punter.limit(-1)


def test_a_players_limits_are_bounded_in_number():
    punter = Punter()
    for number in range(standing.MAX_LIMITS):
        punter.limit(1, currency=f"C{number:02}")
    with refused("TOO_MANY_LIMITS"):
        punter.limit(1)
    punter.limit(1, actor=OPERATOR)


def test_a_refunded_buy_in_comes_off_the_day_on_which_it_was_counted():
    punter = Punter()
    punter.deposit(1000)
    punter.limit(100, BUY_IN)
    punter.refund(punter.buy_in(100))
    late = punter.buy_in(100)
    punter.now_ms += DAY_MS
    punter.buy_in(100)
    punter.refund(late)
    with refused("LIMIT_REACHED"):
        punter.buy_in(1)


def test_a_suspension_ends_at_its_time():
    punter = Punter()
    punter.restrict(pb.RESTRICTION_SUSPENDED, punter.now_ms + 1000)
    with refused("PLAYER_BARRED"):
        punter.deposit(1)
    punter.now_ms += 1000
    punter.deposit(1)
    with refused("MALFORMED_REQUEST"):
        punter.restrict(pb.RESTRICTION_SUSPENDED, punter.now_ms)


def test_an_exclusion_cannot_be_cut_short_and_never_ends_by_itself():
    punter = Punter()
    until_ms = punter.now_ms + DAY_MS
    punter.restrict(pb.RESTRICTION_EXCLUDED, until_ms)
    for restriction in pb.Restriction.values():
        with refused("EXCLUSION_STANDS"):
            punter.restrict(restriction)
    punter.now_ms = until_ms
    with refused("PLAYER_BARRED"):
        punter.deposit(1)
    with refused("WRONG_ROLE"):
        punter.restrict(pb.RESTRICTION_UNSPECIFIED, actor=OWNER)
    punter.restrict(pb.RESTRICTION_UNSPECIFIED)
    punter.deposit(1)


def test_the_calendar_agrees_with_pythons_for_two_centuries():
    for seconds in range(0, at("2170-01-01") // 1000, 86_399):
        assert spell(seconds * 1000) == f"{datetime.fromtimestamp(seconds, UTC):%F %T} UTC"
