"""Revenue, of two brands that share a table, a pool that the house banks, and a second currency."""

import pytest

from sette import v1 as pb
from sette_audit.reports import Kind, revenue
from sette_audit.reports.sheet import Unreconciled
from tests.audit.test_reports import DAY_MS, HOUSE_TABLE, do, run
from tests.audit.trails import BUY_IN, DEPOSIT, OPERATOR, SERVICE, Casino, player, wallet

PLAYERS = ("lido.pa", "lido.pb", "riva.pa")
POOLED = "table/blitz-1"


def open_pooled(casino):
    config = pb.TableConfig(currency="EUR", min_bet=10, max_bet=100, house_banked=True)
    config.rules.rake_bps, config.pool.pool_id = 1000, "blitz"
    casino.submit(POOLED, SERVICE, create_table=config)
    casino.deposit("house")
    casino.send("house", POOLED, top_up=True)
    for player_id in ("lido.pa", "riva.pa"):
        buy_in = pb.BuyIn(table_id="blitz-1", amount=BUY_IN, pool_id="blitz")
        casino.submit(wallet(player_id), player(player_id), buy_in=buy_in)
    casino.relay()


@pytest.fixture(scope="module")
def casino():
    casino = Casino(seed=3)
    options = pb.Rules(bank_sale=True, rake_bps=500, ties="stand_off", two_card_bonus=True)
    casino.open_table(players=PLAYERS, rules=options)
    open_pooled(casino)
    casino.open_table(HOUSE_TABLE, ("pa",), "GBP", house_banked=True).play(5, HOUSE_TABLE)
    for days in (1, 31, 0):
        do(casino, pb.ACTION_KIND_OFFER)
        do(casino, pb.ACTION_KIND_ACCEPT)
        casino.play(8).play(8, POOLED)
        casino.now_ms += days * DAY_MS
    table = casino.deal().states["table/t"]
    casino.refund = sum(hand.stake for hand in table.round.open_hands)
    casino.submit("table/t", OPERATOR, void_round=pb.VoidRound(round=table.draw, reason="jam"))
    return casino.close_table().close_table(POOLED)


@pytest.fixture(scope="module")
def records(casino):
    return [(record, False) for book in sorted(casino.stored) for record in casino.read(book)]


def test_revenue_is_what_reached_the_house_and_the_operator_and_left_the_players(casino, records):
    def held(owner_id):
        return casino.states[wallet(owner_id)].accounts["wallet"]

    total = run(Kind.REVENUE, records)[1]["EUR"]
    assert total["ggr"] == sum(DEPOSIT - held(player_id) for player_id in PLAYERS)
    assert total["rake"] + total["house_rake"] == held("operator")
    assert total["house_win"] - total["house_rake"] == held("house") - DEPOSIT
    assert total["refunds"] == casino.refund
    assert all(total.values())


def test_each_brand_and_pool_has_a_row_whose_sums_hold(records):
    rows = run(Kind.REVENUE, records)[0]
    assert [(row["currency"], row["brand"], row["pool"]) for row in rows] == [
        ("EUR", "lido", None),
        ("EUR", "lido", "blitz"),
        ("EUR", "riva", None),
        ("EUR", "riva", "blitz"),
        ("GBP", "default", None),
    ]
    for row in rows:
        assert row["stakes"] - row["winnings"] == row["bankers_win"] + row["house_win"]
        assert row["ggr"] == row["house_win"] + row["rake"]
    assert (rows[0]["ggr"], rows[1]["bankers_win"]) == (rows[0]["rake"], 0)
    assert run(Kind.REVENUE, records, brand="riva")[0] == rows[2:4]


@pytest.mark.parametrize("brand", ["lido", "riva"])
def test_a_brands_revenue_agrees_with_its_settlement(records, brand):
    earned = run(Kind.REVENUE, records, brand=brand)[1]["EUR"]
    settled = run(Kind.SETTLEMENT, records, brand=brand)[1]["EUR"]
    assert (earned["house_win"], earned["rake"]) == (-settled["from_house"], settled["rake"])


def test_days_and_months_add_up_and_agree_with_the_daily_report(records):
    whole = run(Kind.REVENUE, records)[1]
    (days, by_day), (months, by_month) = (
        run(Kind.REVENUE, records, by=b) for b in ("day", "month")
    )
    assert by_day == by_month == whole
    assert sorted({row["period"] for row in months}) == ["2027-01", "2027-02"]
    daily = run(Kind.DAILY, records, currency="EUR")[0]
    assert len(daily) == 3
    for day in daily:
        rows = [row for row in days if (row["period"], row["currency"]) == (day["day"], "EUR")]
        assert sum(row["ggr"] for row in rows) == day["house_result"]
        assert sum(row["stakes"] for row in rows) == day["stakes"]
    assert whole["EUR"]["bank_sales"] == run(Kind.SALES, records)[1]["EUR"]["price"]


@pytest.mark.parametrize("figure", ["stakes", "winnings", "house_win", "rake", "bank_sales"])
def test_an_amount_under_the_wrong_brand_stops_the_report(records, monkeypatch, figure):
    def mistaken(line, shares=revenue._by_events):
        return (("lido.pa" if f == figure else who, f, n) for who, f, n in shares(line))

    monkeypatch.setattr(revenue, "_by_events", mistaken)
    with pytest.raises(Unreconciled, match="of lido"):
        run(Kind.REVENUE, records, currency="EUR")
