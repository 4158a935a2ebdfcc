"""A table that a pool opened: who may sit, its house money, its closing, and solo play."""

import pytest

from sette import v1 as pb
from sette_cli.lab.offline import OPERATOR, SERVICE
from sette_cli.lab.scenario.stacked import StackedDraw
from sette_game import actions, seating, timeouts
from sette_game import table as table_book
from sette_game.cards import BY_NAME
from sette_game.draws import TableStep
from sette_game.legal import Move
from tests.game.tables import InformedTable, change, config, events, kinds, play, refused


def opened(owner_id="", pack="6h 5s", **fields):
    pool = pb.PoolTable(pool_id="low", version=2, house_stack=400, owner_id=owner_id)
    asked = config(**{"pool": pool, "house_banked": True, "seats": 2} | fields)
    return InformedTable(asked, StackedDraw([BY_NAME[name] for name in pack.split()]))


def solo(**fields):
    table = opened("player-1", **fields)
    table.top_up("house", 400)
    table.sit("player-1", 1000)
    return table


def buy_in(owner_id, pool_id=""):
    kind = pb.TRANSFER_KIND_BUY_IN
    return pb.Transfer(kind=kind, owner_id=owner_id, amount=500, currency="EUR", pool_id=pool_id)


@pytest.mark.parametrize(
    ("actor", "fields"), [(OPERATOR, {"pool": {"pool_id": "p"}}), (SERVICE, {})]
)
def test_the_service_opens_a_pools_tables_and_the_operator_all_others(actor, fields):
    record = pb.Record(book="table/t", actor=actor, command={"create_table": config(**fields)})
    with refused("WRONG_ROLE"):
        table_book.decide(None, TableStep(record, StackedDraw([])))


@pytest.mark.parametrize("fields", [{"seats": 3}, {"house_banked": False}, {"pool": {}}])
def test_a_solo_table_is_of_a_pool_and_against_the_house_alone(fields):
    with refused("INVALID_TABLE"):
        opened("player-1", **fields)


def test_only_its_pool_seats_a_player():
    state = opened().state
    assert seating.admit(state, buy_in("ana", "low")) == 1
    for pool_id in ("", "high"):
        with refused("POOL_TABLE"):
            seating.admit(state, buy_in("ana", pool_id))


def test_to_a_stranger_a_solo_table_does_not_exist():
    table = solo()
    for deed in (
        lambda: table.sit("stranger", 500),
        lambda: table.top_up("stranger", 500),
        lambda: table.act("stranger", pb.Action()),
    ):
        with refused("UNKNOWN_TABLE") as caught:
            deed()
        assert str(caught.value) == str(table_book.unknown_table(table.book))


def test_the_service_passes_on_its_pools_changes_but_never_an_older_one():
    table = opened("player-1")
    table.submit(SERVICE, pb.Command(change=change(pool={"version": 3, "house_stack": 900})))
    pool = table.state.config.pool
    assert (pool.pool_id, pool.version, pool.house_stack, pool.owner_id) == (
        "low",
        3,
        900,
        "player-1",
    )
    with refused("NO_CHANGE"):
        table.submit(SERVICE, pb.Command(change=change(max_bet=50, pool={"version": 2})))
    table.submit(SERVICE, pb.Command(close_table=pb.CloseTable()))
    assert (table.state.phase, table.state.short_since) == (pb.PHASE_CLOSED, 0)


@pytest.mark.parametrize("paused", [False, True])
def test_it_closes_half_a_minute_after_its_last_player_left(paused):
    table = opened()
    assert timeouts.due_ms(table.state) == table.now_ms + 30_000
    table.sit("player-1", 500)
    assert timeouts.due_ms(table.state) == table.now_ms + 300_000
    table.pause_service(paused)
    play(table, "1 leave")
    table.top_up("house", 400)
    assert timeouts.due_ms(table.state) == table.now_ms + 30_000
    assert events(table.time_out(late_ms=60_000), "table_closed")
    assert (table.taken["house"], timeouts.due_ms(table.state)) == (400, 0)


def test_each_shortage_of_house_money_has_its_own_number():
    table = opened("player-1")
    assert table.state.short_since == 1
    table.sit("player-1", 1000)
    assert table.state.short_since == 1
    assert table.top_up("house", 199).sequence == table.state.short_since
    table.top_up("house", 1)
    assert table.state.short_since == 0
    record = play(table, "1 bet 10", "1 stand")
    assert table.state.short_since == record.carried.table.short_since == record.sequence
    assert table.submit(SERVICE, pb.Command(recover={})).sequence == table.state.short_since


def test_house_money_over_twice_its_stack_goes_home_between_rounds():
    table = solo(pack="2h 5s")
    table.top_up("house", 400)
    play(table, "1 bet 10")
    assert not table.taken
    play(table, "1 stand")
    assert (table.taken["house"], table.state.stack(0)) == (410, 400)


def test_a_solo_bet_starts_the_round_and_deals_with_its_cut():
    table = solo()
    assert kinds(table, 1) == {"BET", "CUT", "SIT_OUT", "LEAVE"}
    assert (table.state.phase, table.state.awaited()) == (pb.PHASE_STARTING, [1])
    bet = actions.action_for(table.state, Move(pb.ACTION_KIND_BET), 10)
    bet.cut.CopyFrom(pb.Cut(commitment=table.state.commitment, value=b"mine"))
    table.top_up("player-1", 10)
    happened = [event.WhichOneof("kind") for event in table.act("player-1", bet).events]
    assert happened == ["cut_given", "round_started", "bet_placed", "card_dealt", "card_dealt"]
    assert events(play(table, "1 stand"), "seed_revealed")[0].cuts[0].value == b"mine"
    with refused("WRONG_ROUND"):
        table.act("player-1", bet)


def test_an_idle_solo_table_writes_nothing_until_it_sends_its_player_home_and_closes():
    table = solo()
    assert timeouts.due_ms(table.state) == table.now_ms + 300_000
    record = table.time_out()
    causes = [left.cause for left in events(record, "seat_left")]
    assert causes == [pb.LEAVE_CAUSE_AWAY, pb.LEAVE_CAUSE_TABLE_CLOSED]
    assert (table.state.phase, table.state.draw) == (pb.PHASE_CLOSED, 1)


@pytest.mark.parametrize("steps", [[], ["1 bet 10"]])
def test_a_solo_table_closes_as_its_player_leaves(steps):
    record = play(solo(), *steps, "1 leave")
    assert record.carried.table.phase == pb.PHASE_CLOSED
    assert (len(events(record, "seed_revealed")), events(record, "draw_committed")) == (1, [])


def test_a_solo_bet_waits_for_the_minimum_round_time():
    table = solo(min_round_ms=5000)
    play(table, "1 bet 10", "1 stand")
    assert "BET" not in kinds(table, 1)
    with refused("WRONG_PHASE"):
        play(table, "1 bet 10")
    play(table, "timeout", "1 bet 10")


@pytest.mark.parametrize(
    ("reason", "deed"),
    [
        ("PAUSED", lambda table: table.pause_service(True)),
        ("PLAYER_BARRED", lambda table: table.barred.add("player-1")),
        ("SITTING_OUT", lambda table: play(table, "1 sit out")),
        ("BANK_UNFUNDED", lambda table: table.submit(OPERATOR, taking(400))),
        ("BANK_SHORT", lambda table: table.submit(OPERATOR, taking(390))),
    ],
)
def test_a_solo_bet_meets_the_bars_of_a_start_and_of_a_bet(reason, deed):
    table = solo()
    deed(table)
    with refused(reason):
        play(table, "1 bet 20")


def taking(amount):
    return pb.Command(withdraw_house=pb.WithdrawHouse(amount=amount, reason="test"))
