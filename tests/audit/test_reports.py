import asyncio
import random
from collections import Counter
from datetime import timedelta, timezone

import pytest

from sette import v1 as pb
from sette_audit import export
from sette_audit.reports import Kind, play, report, returns
from sette_audit.reports.lines import Scope, read_records
from sette_audit.reports.sheet import Unreconciled
from sette_audit.verify import verify
from sette_game import actions, odds, rules
from tests.audit.trails import DEPOSIT, KEY, OPERATOR, TABLE, Casino, events, wallet
from tests.game import tables

HOUSE_TABLE = "table/h"
DAY_MS = 86_400_000


def do(casino, kind):
    """Play on until this move is legal, and make it."""
    table = casino.states[TABLE]
    while all(m.kind != kind for s in table.seats.values() for m, _ in actions.allowed(table, s)):
        casino.move()
    casino.move(kinds={kind})


@pytest.fixture(scope="module")
def casino():
    """Two currencies over two days, with every kind of event that moves money."""
    casino = Casino(seed=4)
    options = pb.Rules(split="at_least", raise_on_draw=True, bank_sale=True, rake_bps=500)
    casino.open_table(rules=options)
    for _ in range(3):
        do(casino, pb.ACTION_KIND_OFFER)
        do(casino, pb.ACTION_KIND_ACCEPT)
        do(casino, pb.ACTION_KIND_SPLIT)
    do(casino, pb.ACTION_KIND_OFFER)
    casino.play(2).churn(300)
    house = pb.Rules(rake_bps=1000)
    casino.open_table(HOUSE_TABLE, ("pa", "pd"), "GBP", house_banked=True, rules=house)
    casino.play(6, HOUSE_TABLE).deal(HOUSE_TABLE)
    casino.time_out(HOUSE_TABLE, DAY_MS)
    casino.midway_ms = casino.now_ms
    casino.play(6, HOUSE_TABLE).deal(HOUSE_TABLE)
    table = casino.states[HOUSE_TABLE]
    casino.refund = sum(hand.stake for hand in table.round.open_hands)
    casino.submit(HOUSE_TABLE, OPERATOR, void_round=pb.VoidRound(round=table.draw, reason="jam"))
    order = pb.Adjustment(player_id="pd", amount=77, reference="case-1", reason="goodwill")
    casino.submit(wallet("house", "GBP"), OPERATOR, adjust=order)
    casino.deposit("pe", "card")
    reversal = pb.Payment(amount=DEPOSIT, reference="reversal:card", reason="chargeback")
    casino.submit(wallet("pe"), OPERATOR, withdraw=reversal)
    casino.churn(300).close_table().deal(HOUSE_TABLE)
    casino.relay()
    return casino


@pytest.fixture(scope="module")
def trail(casino, tmp_path_factory):
    path = tmp_path_factory.mktemp("reports") / "trail.sette"
    path.write_bytes(casino.trail())
    return path


@pytest.fixture(scope="module")
def records(trail):
    return list(read_records(trail))


def run(kind, records, **scope):
    with report(kind, records, Scope(**scope)) as sheet:
        return list(sheet.rows()), sheet.totals


def test_the_trial_balance_agrees_with_the_verifiers(trail, records):
    rows, totals = run(Kind.BALANCE, records)
    for proved in verify(trail, KEY).trial_balance:
        held = Counter(
            {r["account"]: r["closing"] for r in rows if r["currency"] == proved.currency}
        )
        assert -held["cashier"] == proved.deposited - proved.withdrawn
        assert sum(held[name] for name in held if "wallet" in name) == proved.wallets
        assert (held["stacks"], held["in play"]) == (proved.stacks, proved.in_play)
        assert (held["rake at tables"], held["between books"]) == (proved.rake, proved.in_transit)
    assert {currency: sums["closing"] for currency, sums in totals.items()} == {"EUR": 0, "GBP": 0}


def test_a_period_opens_with_the_balances_that_closed_the_one_before(casino, records):
    before = run(Kind.BALANCE, records, to_ms=casino.midway_ms)[0]
    after = run(Kind.BALANCE, records, from_ms=casino.midway_ms)[0]
    assert [r["closing"] for r in before if r["closing"]] == [
        r["opening"] for r in after if r["opening"]
    ]


@pytest.mark.parametrize("late", [False, True])
def test_a_statement_ends_with_what_the_player_holds(casino, records, late):
    rows, totals = run(Kind.STATEMENT, records, player_id="pa", from_ms=casino.midway_ms * late)
    last = {row["book"]: row["balance"] for row in rows}
    for currency in ("EUR", "GBP"):
        book = wallet("pa", currency)
        assert last[book] == casino.states[book].accounts["wallet"]
    table = casino.states[HOUSE_TABLE]
    seat = table.seat_of("pa").number
    assert last[HOUSE_TABLE] == table.stack(seat) + table.accounts[f"escrow/{seat}"]
    assert totals["GBP"]["amount"] == last[HOUSE_TABLE] + last[wallet("pa", "GBP")]
    assert (rows[0]["what"] == "brought forward") == late
    assert [row["time"] or 0 for row in rows] == sorted(row["time"] or 0 for row in rows)


def test_statements_show_adjustments_and_reversals(records):
    def told(player_id):
        rows = run(Kind.STATEMENT, records, player_id=player_id)[0]
        return [(row["what"], row["detail"], row["amount"]) for row in rows]

    assert ("adjustment received", "case-1", 77) in told("pd")
    assert ("adjustment sent", "case-1", -77) in told("house")
    assert told("pe") == [("deposit", "card", DEPOSIT), ("deposit reversed", "card", -DEPOSIT)]


def test_the_house_result_is_what_the_house_and_the_operator_gained(casino, records):
    rows, totals = run(Kind.DAILY, records)
    assert totals["EUR"]["rake"] == casino.states[wallet("operator")].accounts["wallet"] > 0
    assert (totals["EUR"]["house_result"], totals["EUR"]["house_bank"]) == (
        totals["EUR"]["rake"],
        0,
    )
    accounts = casino.states[HOUSE_TABLE].accounts
    players = sum(accounts[f"{kind}/{seat}"] for kind in ("stack", "escrow") for seat in (1, 2))
    assert totals["GBP"]["house_result"] == 10_000 - players
    assert totals["GBP"]["refunds"] == casino.refund > 0
    assert sum(row["rounds"] for row in rows) == casino.rounds


def test_days_are_those_of_the_zone(records):
    def first_day(hours):
        return run(Kind.DAILY, records, zone=timezone(timedelta(hours=hours)))[0][0]["day"]

    assert (first_day(0), first_day(-10)) == ("2027-01-15", "2027-01-14")


def test_sales_are_the_accepted_offers(casino, records):
    ended = [offer for record in casino.read() for offer in events(record, "offer_ended")]
    sold = [
        (e.seller_id, e.buyer_id, e.offer.price) for e in ended if e.end == pb.OFFER_END_ACCEPTED
    ]
    assert 0 < len(sold) < len(ended)
    assert [(r["seller"], r["buyer"], r["price"]) for r in run(Kind.SALES, records)[0]] == sold


def test_flows_add_up_to_what_each_player_won(casino, records):
    rows = run(Kind.FLOW, records, currency="EUR")[0]
    assert [row["net"] for row in rows] == sorted((abs(row["net"]) for row in rows), reverse=True)
    assert any(row["by_sales"] for row in rows)
    for player_id in ("pa", "pb", "pc"):
        own = run(Kind.FLOW, records, currency="EUR", player_id=player_id)[0]
        assert own == [row for row in rows if player_id in (row["from"], row["to"])]
        lines = run(Kind.STATEMENT, records, currency="EUR", player_id=player_id)[0]
        rake = sum(line["amount"] for line in lines if line["what"] == "rake")
        won = casino.states[wallet(player_id)].accounts["wallet"] - DEPOSIT - rake
        assert sum(row["net"] * (1 if row["to"] == player_id else -1) for row in own) == won


def test_void_interrupted_and_unfinished_rounds_are_listed(casino, records):
    outage, void, live = run(Kind.VOIDS, records, table_id="h")[0]
    assert (outage["what"], outage["time"]) == ("interrupted", casino.midway_ms)
    assert (void["what"], void["actor"], void["detail"]) == ("voided", OPERATOR.id, "jam")
    assert void["refunded"] == casino.refund
    at_stake = sum(hand.stake for hand in casino.states[HOUSE_TABLE].round.open_hands)
    assert (live["what"], live["open"]) == ("unfinished", at_stake)
    rows = run(Kind.VOIDS, records)[0]
    assert sum(row["what"] in ("voided", "nobody bet") for row in rows) == casino.void_rounds


def test_open_stakes_reconcile_at_every_step_of_a_round_with_splits(casino):
    records = casino.read()
    splits = [record.sequence for record in records if events(record, "hand_split")]
    assert splits
    for end in range(splits[0], splits[0] + 12):
        run(Kind.VOIDS, [(record, False) for record in records[:end]])


def test_events_give_actor_reason_and_values(records):
    rows = {row["what"]: row for row in run(Kind.EVENTS, records)[0]}
    assert {"table_created", "table_closed", "outage", "void_round"} <= rows.keys()
    reversed_ = rows["reverse_deposit"]
    assert (reversed_["actor"], reversed_["player"]) == (OPERATOR.id, "pe")
    assert (reversed_["detail"], reversed_["after"]) == ("chargeback", "balance 0 EUR")
    own = run(Kind.EVENTS, records, player_id="pd", large=DEPOSIT)[0]
    assert [(r["what"], r["amount"]) for r in own] == [
        ("large_deposit", DEPOSIT),
        ("adjust_wallet", 77),
    ]


def test_return_is_the_players_gain_beside_the_priced_one():
    casino = Casino().open_table(players=("pa",), house_banked=True, rules=pb.Rules(rake_bps=500))
    records = [(record, False) for record in casino.play(returns.LEAST_ROUNDS).read()]
    (row,) = run(Kind.RETURN, records)[0]
    bets = sum(bet.stake for record, _ in records for bet in events(record, "bet_placed"))
    gain = casino.states[TABLE].stack(1) - 5_000
    assert row["observed"] == pytest.approx(100 + 100 * gain / bets, abs=0.001)
    assert row["low"] < row["observed"] < row["high"]
    priced = odds.price(rules.Rules(rake_bps=500), odds.Limits(10, 100))
    assert row["theory"] == pytest.approx(100 + priced.gain_percent, abs=0.001)
    assert run(Kind.RETURN, records[:50])[0][0]["low"] is None


def test_return_counts_each_round_under_the_limits_that_it_was_played_with():
    casino = Casino().open_table(players=("pa",), house_banked=True).play(2).deal()
    casino.submit(TABLE, OPERATOR, change=tables.change(max_bet=50))
    rows = run(Kind.RETURN, [(record, False) for record in casino.play(5).read()])[0]
    assert {row["limits"]: row["rounds"] for row in rows} == {"10 to 100": 3, "10 to 50": 4}


def test_return_keeps_tables_with_other_rules_apart(casino, records):
    rows = run(Kind.RETURN, records)[0]
    assert [(row["rules"], row["bank"]) for row in rows] == [
        ("basic split=at_least raise_on_draw=true bank_sale=true rake_bps=500", "players"),
        ("basic rake_bps=1000", "house"),
    ]
    assert sum(row["rounds"] for row in rows) == casino.rounds
    assert rows[0]["stakes"] > rows[0]["first_bets"]


def test_the_interval_holds_the_true_return_about_19_times_in_20():
    luck, held = random.Random(1), 0
    for _ in range(1_000):
        sample = returns.Sample()
        for _ in range(150):
            bet = luck.randint(10, 500)
            sample.add(bet, bet if luck.random() < 0.45 else -bet)
        low, high = sample.interval()
        held += low < -0.1 < high
    assert 925 <= held <= 970


@pytest.mark.parametrize("kind", Kind)
def test_a_part_in_short_segments_reports_its_period_as_the_whole_does(
    casino, records, kind, tmp_path, short_segments
):
    def opening(book):
        early = (r for r in casino.read(book) if r.time_ms < casino.midway_ms)
        return max((r.sequence for r in early if r.HasField("carried")), default=0)

    async def part():
        spans = {book: (opening(book), len(stored)) for book, stored in casino.stored.items()}
        return [c async for c in export.export_part(casino, casino.keys, 0, spans, "a period")]

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        (tmp_path / "part").write_bytes(b"".join(runner.run(part())))
    partial = list(read_records(tmp_path / "part"))
    books = {record.book for record, _ in partial}
    scope = {"from_ms": casino.midway_ms, "player_id": "pa" * (kind is Kind.STATEMENT)}
    assert any(is_opening for _, is_opening in partial)
    assert run(kind, partial, **scope) == run(
        kind, [r for r in records if r[0].book in books], **scope
    )


@pytest.mark.parametrize(
    ("kind", "event", "field"),
    [
        *((kind, "hand_settled", "winnings") for kind in Kind),
        (Kind.DAILY, "hand_settled", "stake"),
        (Kind.DAILY, "hand_settled", "rake"),
        (Kind.BALANCE, "deposited", "amount"),
    ],
)
def test_an_event_that_differs_from_its_entries_stops_the_report(trail, kind, event, field):
    records = list(read_records(trail))
    told = next(found for record, _ in records for found in events(record, event))
    setattr(told, field, getattr(told, field) + 1)
    with pytest.raises(Unreconciled):
        run(kind, records, player_id="pa" * (kind is Kind.STATEMENT))


def test_a_fold_that_loses_a_record_stops_the_report(records, monkeypatch):
    told = play._told_of_play
    monkeypatch.setattr(
        play, "_told_of_play", lambda line, scope: line.round != 3 and told(line, scope)
    )
    with pytest.raises(Unreconciled, match="the report has"):
        run(Kind.DAILY, records)
