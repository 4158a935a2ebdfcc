"""One batch of rounds, at a table of its own."""

import functools
import hashlib
import itertools
from typing import NamedTuple

from sette import v1 as pb
from sette_book.names import HOUSE
from sette_cli.lab.offline import OfflineTable
from sette_cli.lab.simulation.tally import Tally
from sette_game import actions, hands, play
from sette_game.draws import Draw
from sette_game.legal import Move
from sette_game.odds.pack import Kinds, with_card
from sette_game.odds.strategy import Limits, Spot, Strategy
from sette_game.rules import Rules
from sette_ledger.money import MAX_TABLE_AMOUNT

BATCH_ROUNDS = 250
# Stacks are the largest allowed, and under this limit no batch can run one short: a round has
# at most 21 hands (9 seats and 12 pictures), each winning at most 3 stakes.
MAX_BET = MAX_TABLE_AMOUNT // 100_000

_strategy = functools.cache(Strategy)


class Setup(NamedTuple):
    rules: Rules
    limits: Limits
    stands_on: float | None
    # The banker's included.
    seats: int
    house_banked: bool
    seed: int


def play_batch(setup: Setup, batch: int, rounds: int) -> Tally:
    sitting = _Sitting(setup, batch)
    for _ in range(rounds):
        sitting.play_round()
    return sitting.tally


class _Sitting:
    def __init__(self, setup: Setup, batch: int) -> None:
        self.setup, self.tally = setup, Tally()
        self.strategy = _strategy(setup.rules, setup.limits, setup.stands_on)
        # By seat, then hand: the cards that the strategy counts as out of the pack.
        self.asides: dict[int, list[Kinds]] = {}
        names = (f"{setup.seed}/{batch}/{draw}".encode() for draw in itertools.count())
        draw = Draw(b"", lambda: hashlib.sha256(next(names)).digest())
        config = pb.TableConfig(
            currency="EUR",
            seats=setup.seats,
            min_bet=setup.limits.min_bet,
            max_bet=setup.limits.max_bet,
            max_buy_in=MAX_TABLE_AMOUNT,
            rules=setup.rules.message(),
            house_banked=setup.house_banked,
        )
        self.table = OfflineTable(config, draw, on_record=self._count)
        if setup.house_banked:
            self.table.top_up(HOUSE, MAX_TABLE_AMOUNT)
        for seat in range(setup.house_banked, setup.seats):
            self.table.sit(f"player-{seat}", MAX_TABLE_AMOUNT)
        if not setup.house_banked:
            self.table.time_out()  # lots

    def play_round(self) -> None:
        table, tally = self.table, self.tally
        gain_before = tally.gain
        if self.setup.house_banked:
            table.time_out()
        else:
            self._act(pb.ACTION_KIND_START)
        self.asides = {seat: [()] for seat in table.state.live.players}
        while table.state.round:
            self._answer()
        tally.rounds += 1
        tally.gain_squares += (tally.gain - gain_before) ** 2

    def _answer(self) -> None:
        state, rules = self.table.state, self.setup.rules
        if state.phase == pb.PHASE_BETTING:
            self.tally.bets += 1
            self.tally.first_bets += self.setup.limits.min_bet
            self._act(pb.ACTION_KIND_BET, self.setup.limits.min_bet)
        elif state.phase == pb.PHASE_STAKING:
            [first] = self.strategy.pack.kinds(state.live.hands_of(state.awaited()[0])[0].cards)
            self._act(pb.ACTION_KIND_BET, self.strategy.opening(first, self._against()).stake)
        elif not play.has_card(state.live):
            self._act(pb.ACTION_KIND_STAND)
        elif state.phase == pb.PHASE_BANKING:
            draws = hands.draws_by_rote(rules, state.live.banker_hand.cards)
            self._act(pb.ACTION_KIND_DRAW if draws else pb.ACTION_KIND_STAND)
        else:
            self._play_hand()

    def _play_hand(self) -> None:
        hand, pack = self.table.state.live.active_hand, self.strategy.pack
        asides, cards = self.asides[hand.seat], pack.kinds(hand.cards)
        aside, against = asides[hand.index], self._against()
        # A reshuffle can bring back a card that the strategy has counted out.
        if any((cards + aside + against).count(kind) > pack.counts[kind] for kind in aside):
            aside = ()
        choice = self.strategy.choose(Spot(cards, hand.stake, aside, against))
        match choice.move:
            case "stand":
                self._act(pb.ACTION_KIND_STAND)
            case "draw":
                self._act(pb.ACTION_KIND_DRAW, choice.stake if choice.stake > hand.stake else None)
            case "exchange":
                asides[hand.index] = cards
                self._act(pb.ACTION_KIND_EXCHANGE)
            case "split":
                asides[hand.index : hand.index + 1] = [with_card(aside, pack.picture)] * 2
                self._act(pb.ACTION_KIND_SPLIT, choice.stake)

    def _against(self) -> Kinds:
        """What the players see of the banker's hand."""
        hand = self.table.state.live.banker_hand
        return () if hand.face_down[0] else self.strategy.pack.kinds(hand.cards)

    def _act(self, kind: pb.ActionKind.ValueType, amount: int | None = None) -> None:
        state = self.table.state
        player_id = state.seats[state.awaited()[0]].player_id
        self.table.act(player_id, actions.action_for(state, Move(kind), amount))

    def _count(self, record: pb.Record) -> None:
        for event in record.events:
            if event.HasField("hand_settled"):
                hand = event.hand_settled
                self.tally.staked += hand.stake
                self.tally.gain += hand.winnings - (hand.rake if hand.winnings > 0 else 0)
                self.tally.busts += hand.result == pb.RESULT_BUST and hand.hand == 0
            elif event.HasField("bank_moved"):
                self.tally.bank_passes += event.bank_moved.cause == pb.BANK_CAUSE_WON
