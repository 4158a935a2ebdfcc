"""No seat holds up the others, and no deadline outlives its reason."""

import contextlib
import random

import pytest

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_cli.lab.offline import OfflineTable
from sette_game import actions, bank, seating
from sette_game.legal import Move
from tests.game.crowd import action_for
from tests.game.tables import config, events, laid_out, play, refused, seeded_draw

ITALIAN = {"preset": "italian"}
# The first to bet wins.
PACK = "6h 5s"


def four(**fields):
    """Any of them can fund the bank for three others, and none for four."""
    return laid_out([100] * 4, PACK, rules=ITALIAN, **fields)


def waiting(table):
    return [seat.seat for seat in table.table_view().seats if seat.waits_for_bank]


def play_round(table, *during):
    """The first who is asked bets and wins, and the others pass."""
    play(table, f"{table.state.banker} start", *during)
    first, *rest = table.state.awaited()
    play(table, f"{first} bet 10", *(f"{seat} pass" for seat in rest))
    return play(table, f"{first} stand", f"{table.state.banker} stand")


def test_a_newcomer_whom_no_bank_can_cover_waits_is_told_why_and_joins_when_one_can():
    table = four()
    before = table.state
    [told] = events(table.sit("player-4", 100), "waits_for_bank")
    assert (told.seat, told.waiting, told.bank_needs, waiting(table)) == (4, True, 120, [4])
    assert (table.state.decision, table.state.deadline_ms) == (before.decision, before.deadline_ms)
    play_round(table)
    assert waiting(table) == [4]
    [told] = events(table.top_up("player-2", 20), "waits_for_bank")
    assert (told.waiting, table.state.banker) == (False, 2)
    assert play(table, "2 start").events[0].round_started.seats[1].seat == 4


def test_an_older_table_still_stops_for_such_a_newcomer():
    table = four(keep_playing=False)
    table.sit("player-4", 100)
    assert (table.state.phase, waiting(table)) == (pb.PHASE_WAITING, [])


def test_whoever_sits_in_again_queues_behind_those_who_stayed():
    table = four()
    table.sit("player-4", 100)
    play(table, "1 sit out", "1 sit in")
    assert (table.state.phase, waiting(table)) == (pb.PHASE_STARTING, [1])


def test_when_the_only_seat_that_could_cover_all_leaves_most_play_on():
    table = laid_out([1000, *[100] * 5], rules=ITALIAN)
    play(table, "0 leave")
    assert (table.state.phase, table.state.banker, waiting(table)) == (pb.PHASE_STARTING, 1, [5])


def test_a_newcomer_who_has_to_wait_does_not_cost_the_winner_the_bank():
    table = laid_out([20, 10, 15], "7h 5s Kc", min_buy_in=10)
    play(table, "0 start", "1 bet 10", "2 pass")
    table.sit("player-3", 10)
    record = play(table, "1 draw", "0 stand")
    assert [(moved.seat, moved.cause) for moved in events(record, "bank_moved")] == [
        (1, pb.BANK_CAUSE_WON)
    ]


def test_seats_that_never_bet_make_way_for_one_that_waits():
    table = laid_out([10, 10, 10])
    assert waiting(table) == [2]
    play(table, "0 start", "1 pass")
    assert waiting(table) == [1]


def deal_round(table):
    """The first who is asked ties with the banker, so that no stack changes."""
    play(table, f"{table.state.banker} start")
    first, *rest = table.state.awaited()
    play(table, f"{first} bet 10", *(f"{seat} pass" for seat in rest))
    play(table, f"{first} stand", f"{table.state.banker} stand")


@pytest.mark.parametrize("trick", ["time out", "top up", "refuse", "leave"])
def test_a_rich_newcomer_who_never_starts_cannot_delay_one_round_after_another(trick):
    table = laid_out([90] * 4, "5h 5s", rules=ITALIAN | {"ties": "stand_off"})
    deal_round(table)
    table.sit("player-4", 1000)
    for _ in range(2):
        assert table.state.banker == 4
        if trick == "refuse":
            play(table, "4 refuse bank", "4 welcome bank")
        elif trick == "leave":
            play(table, "4 leave")
            table.sit("player-4", 1000)
        else:
            table.time_out()
        for _ in range(bank.WARY_DEALS):
            if trick == "top up":
                table.top_up("player-4", 1)
            assert (table.state.banker != 4, waiting(table)) == (True, [4])
            deal_round(table)


def test_a_rich_newcomer_who_does_start_makes_the_table_wary_of_nobody():
    table = four()
    table.sit("player-4", 1000)
    play_round(table)
    assert (table.state.banker, table.state.wary_deals) == (4, 0)


def test_coming_back_does_not_win_another_try_at_the_bank():
    table = four()
    table.sit("player-4", 1000)
    play(table, "4 leave")
    before = table.state
    table.now_ms += 1000
    table.sit("player-4", 1000)
    play(table, "4 sit out", "4 sit in", "4 refuse bank", "4 welcome bank")
    assert (table.state.banker, table.state.deadline_ms) == (0, before.deadline_ms)


def test_the_seller_of_the_bank_does_not_get_it_back_with_the_price():
    table = laid_out([20, 29, 20, 20], rules={"bank_sale": True})
    table.top_up("player-0", 5)
    play(table, "0 offer 1 9", "1 accept")
    assert (table.state.banker, table.state.stack(0), waiting(table)) == (1, 34, [3])


def test_the_house_deals_to_as_many_as_it_can_cover():
    table = laid_out([25, 100, 100, 100], house_banked=True)
    table.time_out()
    assert (table.state.awaited(), waiting(table)) == ([1, 2], [3])


def test_a_seat_with_nothing_left_is_never_waited_for_and_is_sat_out_in_the_end():
    table = laid_out([1000, 1000, 0], PACK)
    for _ in range(seating.TIMEOUTS_TO_SIT_OUT):
        assert not table.state.seats[2].sitting_out
        play(table, "0 start", "1 bet 10", "1 stand", "0 stand")
    assert table.state.seats[2].sitting_out


def test_no_round_starts_while_nobody_could_bet():
    table = laid_out([1000, 5], house_banked=True)
    assert table.state.phase == pb.PHASE_WAITING
    table.top_up("player-1", 5)
    assert table.state.phase == pb.PHASE_STARTING


def test_a_seat_that_could_only_confirm_its_stake_is_not_asked():
    table = laid_out([1000, 10, 1000], rules={"bet_after_card": True})
    play(table, "0 start", "1 bet 10", "2 bet 10")
    assert (table.state.phase, table.state.awaited()) == (pb.PHASE_STAKING, [2])


@pytest.mark.parametrize("sign", ["top up", "sit in", "welcome bank"])
def test_a_sign_of_life_gives_a_fresh_wait_for_a_game(sign):
    table = laid_out([5, 5])
    play(
        table,
        *{"sit in": ["1 sit out"], "welcome bank": ["1 refuse bank"]}.get(sign, []),
        "0 refuse bank",
    )
    table.now_ms += 299_000
    if sign == "top up":
        table.top_up("player-1", 1)
    else:
        play(table, f"1 {sign}")
    back_ms = table.now_ms
    table.time_out()
    assert table.now_ms == back_ms + 300_000


def test_a_top_up_gives_a_seat_that_sits_out_a_fresh_wait():
    table = laid_out()
    play(table, "2 sit out")
    table.now_ms += 20_000
    table.top_up("player-2", 10)
    assert table.state.seats[2].away_until_ms == table.now_ms + 300_000


def test_time_away_counts_from_the_end_of_a_hand_that_the_seat_played():
    table = laid_out([1000, 1000], PACK, time_limits={"away_ms": 1000})
    play(table, "0 start", "1 bet 10", "1 sit out")
    table.now_ms += 5000
    play(table, "1 stand", "0 stand")
    assert table.state.seats[1].away_until_ms == table.now_ms + 1000


def test_the_wait_for_a_game_does_not_cut_short_a_later_break():
    table = laid_out([5, 5])
    table.now_ms += 299_000
    play(table, "1 sit out")
    assert [left.seat for left in events(table.time_out(), "seat_left")] == [0]


@pytest.mark.parametrize("dodge", [[], ["2 sit out", "2 sit in"], ["2 sit out"]])
def test_a_seat_that_neither_bets_nor_banks_is_cashed_out_whatever_else_it_does(dodge):
    table = laid_out(pack=PACK, max_idle_rounds=3)
    play(table, "0 start", "1 pass", "2 pass")
    for _ in range(3):
        if table.state.seats[2].sitting_out:
            play(table, "2 sit in")
        record = play_round(table, *dodge)
    assert [(left.seat, left.cause) for left in events(record, "seat_left")] == [
        (2, pb.LEAVE_CAUSE_IDLE)
    ]


def test_the_round_in_which_a_seat_was_taken_is_not_an_idle_round():
    table = laid_out([1000, 1000], PACK, max_idle_rounds=1)
    play(table, "0 start")
    table.sit("player-2", 100)
    play(table, "1 bet 10", "1 stand", "0 stand")
    assert 2 in table.state.seats


def test_going_to_the_back_of_the_queue_does_not_keep_an_idle_seat():
    table = laid_out([10, 10, 10], PACK, max_idle_rounds=1)
    play(table, "1 sit out", "1 sit in")
    assert [left.seat for left in events(play_round(table), "seat_left")] == [1]


def test_a_player_who_returns_soon_must_bring_what_they_left_with():
    table = laid_out([1000, 1010, 20_000], rejoin_ms=60_000)
    play(table, "1 leave", "2 leave")
    table.now_ms += 59_999
    with refused("REJOIN_SHORT") as caught:
        table.sit("player-1", 1009)
    assert "bring 1010, or wait 1 s" in caught.value.detail
    table.sit("player-2", 10_000)
    assert list(table.state.departed) == ["player-1"]
    table.now_ms += 1
    table.sit("player-1", 100)


def test_only_the_latest_to_leave_are_remembered_and_not_for_longer_than_needed():
    table = laid_out(seats=4, rejoin_ms=1000)
    players = [f"p{number}" for number in range(seating.MAX_DEPARTED + 3)]
    for player in players:
        table.sit(player, 500)
        table.act(player, pb.Action(kind=pb.ACTION_KIND_LEAVE))
    assert list(table.state.departed) == players[3:]
    table.time_out()
    assert not table.state.departed


class Siege:
    """Two players who answer at once, among others who do anything, or nothing."""

    WILLING = ("ana", "bo")

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.deals = self.time_outs = 0
        settings = config(
            seats=rng.randint(3, 7),
            min_buy_in=1,
            rules={"preset": rng.choice(["basic", "italian", "brazilian"])},
            house_banked=rng.random() < 0.15,
            min_round_ms=rng.choice([0, 0, 2000]),
        )
        self.table = OfflineTable(settings, seeded_draw(rng), on_record=self._count)
        self.others = [f"p{number}" for number in range(settings.seats - 2 - settings.house_banked)]
        self.shunned = rng.sample([pb.ACTION_KIND_START, pb.ACTION_KIND_BET], rng.randint(1, 2))
        # Chance soon lets a deal through, so at some tables the others do only what would stall it.
        self.stubborn = seed % 2 == 1
        if self.stubborn:
            self.shunned = set(pb.ActionKind.values()) - {
                pb.ACTION_KIND_PASS,
                pb.ACTION_KIND_SIT_IN,
            }
        for player in rng.sample([*self.WILLING, *self.others], len(self.others) + 2):
            self.table.sit(player, 30 if player in self.WILLING else self._money())

    def next_deal(self):
        """Whether one comes before every other seat has let the clocks run out a few times."""
        self._fund()
        deals, self.time_outs = self.deals, 0
        for _ in range(100):
            some = self.rng.choices(self.others, k=self.rng.randrange(4) if self.others else 0)
            for player in self.others if self.stubborn else some:
                with contextlib.suppress(Refusal):
                    self._meddle(player)
            self._answer()
            if self.deals > deals:
                while self.table.state.round:
                    self._answer()
                return True
            if self.time_outs > 3 * self.table.state.config.seats:
                break
        return False

    def _count(self, record):
        self.deals += bool(events(record, "card_dealt"))
        self.time_outs += record.command.HasField("timeout")

    def _money(self):
        return self.rng.choice([1, 10, 30, 60, 1000])

    def _fund(self):
        """Just enough to bank for one."""
        state = self.table.state
        for player in (*self.WILLING, *["house"] * state.config.house_banked):
            if (lacking := 30 - state.stack(state.seat_of(player).number)) > 0:
                self.table.top_up(player, lacking)

    def _meddle(self, player):
        table, rng = self.table, self.rng
        if (view := table.seat_view(player)) is None:
            table.sit(player, self._money())
        elif rng.random() < 0.1 and not self.stubborn:
            table.top_up(player, self._money())
        elif listed := [a.action for a in view.legal_actions if a.action.kind not in self.shunned]:
            action = rng.choice(listed)
            if action.kind == pb.ACTION_KIND_CUT:
                action.cut.value = b"cut"
            table.act(player, action)

    def _answer(self):
        state = self.table.state
        for seat in (state.seats[number] for number in state.awaited()):
            if seat.player_id in self.WILLING:
                moves = dict(actions.allowed_in_game(state, seat))
                wanted = (pb.ACTION_KIND_START, pb.ACTION_KIND_BET, pb.ACTION_KIND_STAND)
                move = next(Move(kind) for kind in wanted if Move(kind) in moves)
                amount = moves[move] and moves[move].least
                self.table.act(seat.player_id, action_for(state, move, amount))
                return
        self.table.time_out()


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= 20)) for seed in range(200)]
)
def test_two_willing_funded_players_always_reach_their_next_deal(seed):
    siege = Siege(seed)
    for _ in range(8):
        assert siege.next_deal()
