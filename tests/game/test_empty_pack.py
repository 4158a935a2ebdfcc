import random

from sette import v1 as pb
from sette_cli.lab.offline import OfflineTable
from sette_game.cards import BY_NAME, NAMES
from sette_rng import Stream
from tests.game.tables import config, events, laid_out, play, refused, seeded_draw
from tests.game.test_properties import check_replay


def greedy_kind(table, player):
    """The listed action that uses up most cards."""
    listed = {legal.action.kind: legal.action for legal in table.seat_view(player).legal_actions}
    wanted = ("SPLIT", "EXCHANGE", "DRAW", "BET", "START", "STAND")
    return next(listed[k] for name in wanted if (k := getattr(pb, f"ACTION_KIND_{name}")) in listed)


def test_a_reshuffle_follows_from_the_seed_and_replays():
    draw, records, seeds = seeded_draw(random.Random(1)), [], []
    table = OfflineTable(
        config(seats=10, rules={"split": "equal", "exchange_four": True}),
        draw,
        on_record=lambda record: (records.append(record), seeds.append(draw.seed)),
    )
    for seat in range(10):
        table.sit(f"player-{seat}", 10_000)
    table.time_out()
    for _ in range(10_000):
        before = table.state
        player = before.seats[before.awaited()[0]].player_id
        seed, record = draw.seed, table.act(player, greedy_kind(table, player))
        if events(record, "pack_reshuffled") and table.state.round:
            break
    assert events(record, "pack_reshuffled")
    expected = Stream(seed, before.commitment, {}, "reshuffle/1").shuffle(
        sorted(before.round.discards)
    )
    assert table.state.round.pack == expected[1:]
    while table.state.round:
        table.time_out()
    check_replay(records, seeds)


def out_of_cards(pack, discards="", **fields):
    table = laid_out((1000, 1000), pack, **{"rules": {"exchange_four": True}} | fields)
    play(table, "0 start", "1 bet 10")
    table.state.round.pack = []
    table.state.round.discards = [BY_NAME[name] for name in discards.split()]
    table.keep(table.state)
    return table


def test_with_no_card_left_draws_are_refused_and_a_timed_out_banker_stands():
    table = out_of_cards("4h As", keep_playing=False)
    for step in ("1 draw", "1 exchange"):
        with refused("PACK_EMPTY"):
            play(table, step)
    play(table, "1 stand", "timeout")
    assert table.state.stack(1) == 1010


def test_with_no_card_left_the_table_waits_for_nobody_to_stand():
    table = out_of_cards("4h As", discards="Ac")
    assert [stood.seat for stood in events(play(table, "1 draw"), "stood")] == [1, 0]
    assert table.state.stack(1) == 1010


def test_an_exchanged_four_is_not_in_the_reshuffle_that_replaces_it():
    table = out_of_cards("4d As", discards="6c")
    play(table, "1 exchange")
    assert [NAMES[card] for card in table.state.round.hands[0].cards] == ["6c"]
    assert events(play(table, "1 draw"), "card_dealt")[0].card == "4d"


def test_standing_for_a_player_does_not_depend_on_their_hidden_card():
    for hidden in ("Kh", "4h"):
        table = out_of_cards(f"{hidden} As", discards="Jc", rules={"split": "equal"})
        play(table, "1 draw")
        assert table.state.awaited() == [1]
