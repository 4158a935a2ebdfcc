import re

from sette import v1 as pb
from sette_cli.render import round_text
from sette_game import rules
from tests.client.offline_play import EVERY_OPTION, TABLE_ID, BotTable

RULES = rules.from_message(EVERY_OPTION)
SYMBOLS = str.maketrans("dhsc", "♦♥♠♣")


def told(events, names=None):
    return [line.plain for line in round_text.tell_round(TABLE_ID, RULES, events, names)]


def test_each_result_is_told_with_the_cards_that_the_table_showed():
    played = BotTable(EVERY_OPTION, seed=2).play(100)
    rounds = list(round_text.draws_in(played.records))[1:]
    last_views = [u.table for u in played.updates["bot-0"] if u.table.phase == pb.PHASE_STARTING]
    hands_after = {view.round - 1: view.hands for view in last_views}
    assert len(rounds) == 100
    for number, events in enumerate(rounds, start=2):
        text = re.sub(" +", " ", "\n".join(told(events)))
        for hand in hands_after[number][:-1]:
            verb = "wins" if hand.winnings > 0 else "loses"
            cards = " ".join(hand.cards).translate(SYMBOLS)
            assert re.search(
                f"Seat {hand.seat} {verb} {abs(hand.winnings)} .*{cards} {hand.rank}", text
            )


def test_hidden_cards_are_named_only_once_the_seed_is_revealed():
    played = BotTable(EVERY_OPTION, seed=1).play(1)
    events = list(round_text.draws_in(played.records))[1]
    unrevealed = [event for event in events if not event.HasField("seed_revealed")]
    assert all(line.endswith("[??]") for line in told(unrevealed) if "is dealt" in line)
    banker = played.table.table_view().hands[-1]
    first = banker.cards[0].translate(SYMBOLS)
    assert any(
        re.match(rf"Seat {banker.seat} +is dealt +\[{first}\]", line) for line in told(events)
    )


def test_a_name_cannot_steer_the_terminal():
    (line,) = told([pb.Event(passed=pb.Passed(seat=1))], {1: "\x1b[2J[red]"})
    assert line == "\\x1b[2J[red]  passes"


def test_open_first_cards_and_a_royal_are_told():
    events = [
        pb.Event(card_dealt=pb.CardDealt(seat=seat, card=card))
        for seat, card in ((1, "Kd"), (0, "6s"), (1, "Jh"))
    ]
    lines = round_text.tell_round(TABLE_ID, rules.PRESETS["casino"], events)
    assert [" ".join(line.plain.split()) for line in lines] == [
        "Seat 1 is dealt K♦ 7",
        "Seat 0 is dealt 6♠ 6",
        "Seat 1 draws K♦ J♥ royal",
    ]
