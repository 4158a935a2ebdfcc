import pytest

from sette import v1 as pb
from sette_client import bots
from sette_client.fairness import Mismatch, Witness
from sette_game.cards import NAMES
from sette_game.draws import Draw
from tests.client.offline_play import EVERY_OPTION, TABLE_ID, BotTable


def watched(updates):
    witness = Witness(TABLE_ID)
    for update in updates:
        witness.see(update)
    return witness


def events_of(updates, kind):
    events = (event for update in updates for change in update.changes for event in change.events)
    return [getattr(event, kind) for event in events if event.HasField(kind)]


def another(card):
    return NAMES[NAMES.index(card) - 1]


@pytest.fixture
def updates():
    return BotTable(pb.Rules(), seed=1).play(3).updates["bot-0"]


def test_honest_play_with_every_option_passes():
    updates = BotTable(EVERY_OPTION, seed=2).play(100).updates["bot-1"]
    assert events_of(updates, "hand_split")
    assert events_of(updates, "four_exchanged")
    assert watched(updates).draws_checked == 101


def test_open_first_cards_pass_and_a_false_one_is_caught():
    rules = pb.Rules(preset="casino", exchange_four=True)
    updates = BotTable(rules, seed=2).play(10).updates["bot-1"]
    assert events_of(updates, "four_exchanged")
    assert watched(updates).draws_checked == 11
    first, second, *_ = events_of(updates, "card_dealt")
    first.card = second.card
    with pytest.raises(Mismatch, match="the card dealt to seat"):
        watched(updates)


def test_an_honest_reshuffle_passes():
    def greedy(update, rng):
        for kind in (pb.ACTION_KIND_EXCHANGE, pb.ACTION_KIND_SPLIT, pb.ACTION_KIND_DRAW):
            for legal in update.seat.legal_actions:
                if legal.action.kind == kind:
                    return legal.action
        return bots.choose(update, rng)

    updates = BotTable(EVERY_OPTION, 3, seats=10).play(20, greedy).updates["bot-0"]
    assert events_of(updates, "pack_reshuffled")
    assert watched(updates).draws_checked == 21


def test_a_stream_may_begin_at_any_moment(updates):
    for start, first in enumerate(updates[:-1]):
        present = pb.Update(sequence=first.sequence, table=first.table, seat=first.seat)
        later = updates[start + 1 :]
        assert watched([present, *later]).draws_checked == len(events_of(later, "seed_revealed"))
        assert watched(later).draws_checked == len(events_of(later, "seed_revealed"))


def test_views_may_run_ahead_while_a_stream_catches_up(updates):
    ahead = max(i for i, update in enumerate(updates) if update.table.phase == pb.PHASE_PLAYING)
    for update in updates[:ahead]:
        update.table.CopyFrom(updates[ahead].table)
        update.seat.CopyFrom(updates[ahead].seat)
    assert watched(updates).draws_checked == 4


def test_a_stacked_pack_is_caught():
    class Stacked(Draw):
        def pack(self, table):
            return super().pack(table)[::-1]

    with pytest.raises(Mismatch, match="draw 2"):
        watched(BotTable(pb.Rules(), seed=1, draw=Stacked).play(1).updates["bot-0"])


@pytest.mark.parametrize(
    ("seed", "complaint"), [(bytes(32), "the seed's commitment"), (b"short", "32 bytes")]
)
def test_another_seed_is_caught(updates, seed, complaint):
    events_of(updates, "seed_revealed")[1].seed = seed
    with pytest.raises(Mismatch, match=complaint):
        watched(updates)


def test_a_commitment_that_changes_is_caught(updates):
    updates[1].table.commitment = bytes(32)
    with pytest.raises(Mismatch, match="the commitment"):
        watched(updates)


def test_a_seed_that_is_kept_back_is_caught(updates):
    for change in (change for update in updates for change in update.changes):
        for event in change.events:
            if event.seed_revealed.draw == 2:
                event.Clear()
    with pytest.raises(Mismatch, match="draw 2: its seed was never revealed"):
        watched(updates)


def test_a_dropped_cut_is_caught(updates):
    del events_of(updates, "seed_revealed")[1].cuts[0]
    with pytest.raises(Mismatch, match=r"the cut of seat .* found none"):
        watched(updates)


def test_a_cut_that_nobody_gave_is_caught(updates):
    events_of(updates, "seed_revealed")[1].cuts.add(seat=9, value=b"late")
    with pytest.raises(Mismatch, match="the cut of seat 9: expected none"):
        watched(updates)


@pytest.mark.parametrize("answered_late", [False, True])
def test_the_players_own_cut_must_be_used(updates, answered_late):
    commitment = events_of(updates, "draw_committed")[-2].commitment

    def give(value):
        witness = watched(updates if answered_late else [])
        witness.gave(pb.Cut(commitment=commitment, value=value))
        for update in [] if answered_late else updates:
            witness.see(update)

    give(events_of(updates, "seed_revealed")[-1].cuts[0].value)
    with pytest.raises(Mismatch, match="the player's cut 01 was not used"):
        give(b"\1")


def test_a_cut_that_was_only_sent_is_reported_and_binds_however_late_it_is_accepted(updates):
    left_out = []
    witness = Witness(TABLE_ID, left_out.append)
    first, second = (each.commitment for each in events_of(updates, "draw_committed")[:2])
    unused = pb.Cut(commitment=first, value=b"\1")
    witness.sent(unused)
    witness.sent(
        pb.Cut(commitment=second, value=events_of(updates, "seed_revealed")[1].cuts[0].value)
    )
    for update in updates:
        witness.see(update)
    assert (witness.draws_checked, left_out) == (4, [1])
    with pytest.raises(Mismatch, match="draw 1: the player's cut 01 was not used"):
        witness.gave(unused)


def test_a_changed_face_up_card_is_caught(updates):
    dealt = next(each for each in events_of(updates, "card_dealt") if each.card != "??")
    dealt.card = another(dealt.card)
    with pytest.raises(Mismatch, match="the card dealt to seat"):
        watched(updates)


def test_a_changed_card_at_the_showdown_is_caught(updates):
    shown = events_of(updates, "hand_shown")[0]
    shown.cards[0] = another(shown.cards[0])
    with pytest.raises(Mismatch, match=f"seat {shown.seat}: expected"):
        watched(updates)


def test_a_hidden_card_shown_falsely_to_its_owner_is_caught(updates):
    hand = next(u.seat.hands[0] for u in updates if u.seat.hands and u.seat.hands[0].cards)
    hand.cards[0] = another(hand.cards[0])
    with pytest.raises(Mismatch, match="seat 0 was shown"):
        watched(updates)


def test_first_cards_dealt_out_of_order_are_caught(updates):
    first, second = events_of(updates, "card_dealt")[:2]
    first.seat, second.seat = second.seat, first.seat
    with pytest.raises(Mismatch, match="the next seat dealt"):
        watched(updates)


def test_rigged_lots_are_caught(updates):
    lots = events_of(updates, "lots_drawn")[0]
    lots.seat = (lots.seat + 1) % 4
    with pytest.raises(Mismatch, match="the seat chosen by lots"):
        watched(updates)
