"""Reports by brand, of books with shared tables, sales of the bank and the house."""

from collections import Counter

import pytest

from sette import v1 as pb
from sette_audit.reports import Kind, settlement
from sette_audit.reports.sheet import Unreconciled
from tests.audit.test_reports import DAY_MS, HOUSE_TABLE, do, run
from tests.audit.trails import DEPOSIT, Casino, wallet

PLAYERS = {"lido.pa": "lido", "lido.pb": "lido", "riva.pa": "riva", "pa": "default"}
BRANDS = sorted(set(PLAYERS.values()))


@pytest.fixture(scope="module")
def casino():
    casino = Casino(seed=2)
    casino.open_table(players=PLAYERS, rules=pb.Rules(bank_sale=True, rake_bps=500))
    for _ in range(3):
        do(casino, pb.ACTION_KIND_OFFER)
        do(casino, pb.ACTION_KIND_ACCEPT)
    casino.play(4)
    house = {"house_banked": True, "rules": pb.Rules(rake_bps=1000), "brands": ["lido"]}
    casino.open_table(HOUSE_TABLE, ("lido.pa",), **house).play(4, HOUSE_TABLE).deal()
    casino.now_ms += DAY_MS
    casino.midway_ms = casino.now_ms
    casino.play(4).play(4, HOUSE_TABLE).deal()
    casino.send("riva.pa", amount=77, top_up=True)
    return casino


@pytest.fixture(scope="module")
def records(casino):
    return [(record, False) for book in sorted(casino.stored) for record in casino.read(book)]


def figures(records, **scope):
    rows = run(Kind.SETTLEMENT, records, **scope)[0]
    return {row["brand"]: row for row in rows if not row["to_brand"]}


def debts(records, **scope):
    rows = run(Kind.SETTLEMENT, records, **scope)[0]
    return {(row["brand"], row["to_brand"]): row["owes"] for row in rows if row["to_brand"]}


def test_brands_owe_each_other_what_flowed_between_their_players(records):
    flowed = Counter()
    for row in run(Kind.FLOW, records)[0]:
        pair = PLAYERS.get(row["from"]), PLAYERS.get(row["to"])
        flowed.update({pair: row["net"]})
        flowed.subtract({pair[::-1]: row["net"]})
    owed = {pair: net for pair, net in flowed.items() if net > 0 and None not in pair}
    assert (debts(records), len(owed)) == (owed, 3)
    assert debts(records, brand="riva") == {p: net for p, net in owed.items() if "riva" in p}


def test_the_brands_bear_the_house_result_and_hold_what_their_players_do(casino, records):
    found, daily = figures(records), run(Kind.DAILY, records)[1]["EUR"]
    assert sum(row["rake"] - row["from_house"] for row in found.values()) == daily["house_result"]
    assert found["lido"]["from_house"] != 0 == found["riva"]["from_house"]
    assert (found["lido"]["debited"], found["riva"]["between_books"]) == (3 * DEPOSIT, -77)
    for brand, row in found.items():
        players = [each for each, of in PLAYERS.items() if of == brand]
        held = (run(Kind.STATEMENT, records, player_id=each)[1]["EUR"] for each in players)
        assert row["closing"] == sum(total["amount"] for total in held)
        assert row["in_wallets"] == sum(
            casino.states[wallet(p)].accounts["wallet"] for p in players
        )
        assert figures(records, brand=brand) == {brand: row}


def test_each_period_opens_as_the_one_before_closed(casino, records):
    before, after = (figures(records, **{end: casino.midway_ms}) for end in ("to_ms", "from_ms"))
    assert [row["closing"] for row in before.values()] == [row["opening"] for row in after.values()]
    rows, totals = run(Kind.SETTLEMENT, records, by="day")
    days = [row for row in rows if not row["to_brand"]]
    assert [row.pop("period") for row in days] == ["2027-01-15"] * 3 + ["2027-01-16"] * 3
    assert days == [*before.values(), *after.values()]
    assert "closing" not in totals["EUR"]
    assert {row["period"] for row in run(Kind.SETTLEMENT, records, by="month")[0]} == {"2027-01"}
    still = figures(records, from_ms=casino.now_ms + 1)
    assert [row["opening"] for row in still.values()] == [row["closing"] for row in after.values()]


@pytest.mark.parametrize("wrong", ["from_house", "adjusted", "debited"])
def test_a_figure_in_the_wrong_column_stops_the_report(records, monkeypatch, wrong):
    right = settlement._flow_of
    for lost in ("rake", "credited" if wrong == "debited" else "debited"):
        swap = {lost: wrong, wrong: lost}
        monkeypatch.setattr(settlement, "_flow_of", lambda m, s=swap: s.get(right(m), right(m)))
        with pytest.raises(Unreconciled):
            run(Kind.SETTLEMENT, records)


def test_the_brands_daily_figures_add_up_to_the_whole(records):
    whole = run(Kind.DAILY, records)[1]["EUR"]
    parts = [run(Kind.DAILY, records, brand=brand)[1]["EUR"] for brand in BRANDS]
    for figure in whole.keys() - {"rounds"}:
        assert sum(part[figure] for part in parts) == whole[figure]
    shared = run(Kind.DAILY, records, table_id="t")[1]["EUR"]["rounds"]
    assert [part["rounds"] for part in parts] == [shared, whole["rounds"], shared]


def test_a_brand_narrows_the_other_reports(records):
    for kind in (Kind.FLOW, Kind.SALES):
        assert run(kind, records, brand="riva") == run(kind, records, player_id="riva.pa")
    for brand, tables in (("lido", {HOUSE_TABLE}), ("default", set())):
        assert {row["book"] for row in run(Kind.EVENTS, records, brand=brand)[0]} == tables
    held = {row["account"]: row["closing"] for row in run(Kind.BALANCE, records, brand="riva")[0]}
    assert held == {"cashier": -DEPOSIT, "player wallets": DEPOSIT - 5077, "between books": 5077}
