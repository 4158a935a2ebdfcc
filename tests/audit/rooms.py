"""Simulated people, honest and not, who play whole rooms through the real rules."""

import dataclasses
import functools
import random

from sette import v1 as pb
from sette_game import actions, hands, rules
from sette_game.legal import Move
from sette_game.odds.strategy import Limits, Spot, Strategy
from tests.audit.trails import OPERATOR, Casino, player

DRAW, STAND = Move(pb.ACTION_KIND_DRAW), Move(pb.ACTION_KIND_STAND)
BET = Move(pb.ACTION_KIND_BET)
# Of a table's maximum bet to its minimum.
SPREAD = 10


@dataclasses.dataclass(frozen=True)
class Plot:
    """What someone does for a friend, and in what share of their chances."""

    share: float = 1
    busts: bool = False
    stands_low: bool = False
    stakes_most: bool = False
    throws_bank: bool = False
    overpays: bool = False


PLOTS = {
    "Stakes the maximum and busts, always": Plot(busts=True, stakes_most=True),
    "Busts at the usual stake, always": Plot(busts=True),
    "Stakes the maximum and busts, 1 hand in 3": Plot(1 / 3, busts=True, stakes_most=True),
    "Busts at the usual stake, 1 hand in 8": Plot(1 / 8, busts=True),
    "Stands on the first card, always": Plot(stands_low=True),
    "Stakes the maximum and plays as usual": Plot(stakes_most=True),
    "Throws the bank, always": Plot(throws_bank=True),
    "Throws the bank, 1 round in 3": Plot(1 / 3, throws_bank=True),
    "Overpays for the bank": Plot(0.1, overpays=True),
}
NEWCOMER = "A new account busts in 15 hands against one banker"


@dataclasses.dataclass
class Person:
    id: str
    # In half points, or None for best play.
    stands_on: int | None = None
    banks_to: int = 10
    # Whether they count the cards that are face up, as banker.
    reads: bool = False
    # The shares of their moves that are made at random, and that are left to time out.
    slips: float = 0
    dozes: float = 0
    # Three losses running may make them stake and draw wildly for ten hands.
    tilts: bool = False
    staking: str = "flat"
    # In minimum bets.
    stake: int = 2
    # The most that they pay for a bank, in rounds' stakes.
    pays: float = 1
    refuses_bank: bool = False
    plot: Plot | None = None
    friend_id: str = ""


def anyone(luck, player_id):
    return Person(
        player_id,
        stands_on=luck.choice([None, None, None, 7, 8, 9, 10, 10, 11, 12, 13]),
        banks_to=luck.choice([8, 9, 10, 10, 10, 11, 12]),
        reads=luck.random() < 0.4,
        slips=luck.choice([0, 0.01, 0.02, 0.05, 0.1, 0.3]),
        dozes=luck.choice([0, 0, 0.02]),
        tilts=luck.random() < 0.25,
        staking=luck.choice(["flat", "flat", "random", "doubling", "moody", "high"]),
        stake=luck.randint(1, 4),
        pays=luck.choice([0, 0.5, 1, 1, 2, 6]),
    )


@functools.cache
def best_play(played):
    return Strategy(played, Limits(2, 2))


class Sitting:
    """Some people at a table of their own."""

    def __init__(self, casino, people, min_bet=10, brings=(), **options):
        """`brings` has the buy-ins, in maximum bets, of those who cannot cover large bets."""
        self.casino, self.luck = casino, casino.random
        self.book = f"table/t{sum(book.startswith('table/') for book in casino.stored)}"
        self.people = {person.id: person for person in people}
        self.losses, self.tilt = dict.fromkeys(self.people, 0), dict.fromkeys(self.people, 0)
        self.moods = {player_id: self.luck.randint(1, SPREAD) for player_id in self.people}
        # Those who mean to favour their friend in this round.
        self.plotting = set()
        config = pb.TableConfig(
            currency="EUR",
            min_bet=min_bet,
            max_bet=SPREAD * min_bet,
            rules=pb.Rules(**options),
            keep_playing=True,
        )
        casino.submit(self.book, OPERATOR, create_table=config)
        self.buy_ins = {p: dict(brings).get(p, 60) * config.max_bet for p in self.people}
        for person in people:
            casino.deposit(person.id, self.book)
            self._bring(person.id, top_up=False)
            if person.refuses_bank:
                self._act(person, Move(pb.ACTION_KIND_REFUSE_BANK))

    @property
    def table(self):
        return self.casino.states[self.book]

    def play(self, rounds, close=True):
        goal = self.casino.rounds + rounds
        while self.casino.rounds < goal:
            if self.table.round:
                self._move()
            else:
                self._between_rounds()
        if close:
            self.casino.close_table(self.book)

    def _bring(self, player_id, top_up):
        casino = self.casino
        casino.resolve(
            casino.receive(casino.send(player_id, self.book, self.buy_ins[player_id], top_up))
        )

    def _at(self, seat):
        return self.people[self.table.seats[seat].player_id]

    def _allowed(self, person):
        return dict(actions.allowed_in_game(self.table, self.table.seat_of(person.id)))

    def _act(self, person, move, amount=None):
        if amount is not None:
            amounts = self._allowed(person)[move]
            amount = max(amounts.least, min(amount, amounts.greatest))
        action = actions.action_for(self.table, move, amount)
        return self.casino.submit(self.book, player(person.id), act=action)

    def _between_rounds(self):
        table = self.table
        for seat in list(table.seats.values()):
            if table.stack(seat.number) < self.buy_ins[seat.player_id] // 3:
                self._bring(seat.player_id, top_up=True)
            if seat.sitting_out:
                self._act(self._at(seat.number), Move(pb.ACTION_KIND_SIT_IN))
        if table.phase != pb.PHASE_STARTING:
            self.casino.time_out(self.book)
            return
        self.plotting = {
            person.id
            for person in self.people.values()
            if person.plot and self.luck.random() < person.plot.share
        }
        if table.config.rules.bank_sale:
            self._haggle(self._at(table.banker))
        self._act(self._at(table.banker), Move(pb.ACTION_KIND_START))

    def _haggle(self, seller):
        table, config = self.table, self.table.config
        others = [person for person in self.people.values() if person is not seller]
        if buyer := next((p for p in others if self._plot(p, seller.id).overpays), None):
            price = int(config.max_bank_price * self.luck.uniform(0.5, 1))
        elif self.luck.random() < 0.05:
            buyer = self.luck.choice(others)
            price = int(self.luck.uniform(0, buyer.pays) * 3 * config.min_bet * len(others))
        else:
            return
        offer = Move(pb.ACTION_KIND_OFFER, seat=table.seat_of(buyer.id).number)
        if offer in self._allowed(seller):
            self._act(seller, offer, price)
            if Move(pb.ACTION_KIND_ACCEPT) in self._allowed(buyer):
                self._act(buyer, Move(pb.ACTION_KIND_ACCEPT))

    def _plot(self, person, *player_ids):
        is_on = person.id in self.plotting and person.friend_id in player_ids
        return person.plot if is_on else Plot()

    def _move(self):
        table = self.table
        live, person = table.live, self._at(table.awaited()[0])
        plot, allowed = self._plot(person, self._at(live.banker).id), self._allowed(person)
        if self.luck.random() < person.dozes or not allowed.keys() & {BET, STAND, DRAW}:
            record = self.casino.time_out(self.book)
        elif table.phase == pb.PHASE_BANKING:
            record = self._act(person, self._choose(person, self._banks(person), allowed))
        elif BET in allowed:
            record = self._act(person, BET, self._stake(person, plot))
        else:
            record = self._play(person, plot, allowed)
        for event in record.events:
            if event.HasField("hand_settled"):
                self._feel(self._at(event.hand_settled.seat), event.hand_settled.winnings)

    def _feel(self, person, winnings):
        self.losses[person.id] = self.losses[person.id] + 1 if winnings < 0 else 0
        self.tilt[person.id] = max(self.tilt[person.id] - 1, 0)
        if person.tilts and self.losses[person.id] == 3 and self.luck.random() < 0.2:
            self.tilt[person.id] = 10

    def _stake(self, person, plot):
        table = self.table
        bets = {
            "flat": person.stake,
            "random": self.luck.randint(1, 2 * person.stake),
            "doubling": 2 ** min(self.losses[person.id], 4),
            "moody": self.moods[person.id],
            "high": SPREAD,
        }[person.staking]
        if table.phase == pb.PHASE_STAKING and person.stands_on is None:
            [hand] = table.live.hands_of(table.seat_of(person.id).number)
            bets = SPREAD if self._best(hand).gain > 0 else 1
        bets *= 3 if self.tilt[person.id] else 1
        return table.config.min_bet * (SPREAD if plot.stakes_most else bets)

    def _best(self, hand):
        strategy, banker = best_play(self.table.config.rules), self.table.live.banker_hand
        against = () if banker.face_down[0] else strategy.pack.kinds(banker.cards)
        return strategy.choose(Spot(strategy.pack.kinds(hand.cards), 2, against=against))

    def _play(self, person, plot, allowed):
        hand = self.table.live.active_hand
        rank = hands.rank(self.table.config.rules, hand.cards)
        if plot.busts or plot.stands_low:
            draws = plot.busts
        elif self.tilt[person.id]:
            draws = rank < 13
        elif person.stands_on:
            draws = rank < person.stands_on
        else:
            best = self._best(hand)
            special = {"split": pb.ACTION_KIND_SPLIT, "exchange": pb.ACTION_KIND_EXCHANGE}
            if best.move in special and Move(special[best.move]) in allowed:
                return self._act(person, Move(special[best.move]))
            draws = best.move != "stand"
        move = self._choose(person, draws, allowed)
        if move == DRAW and self.luck.random() < 0.2:
            move = self.luck.choice([each for each in allowed if each.kind == DRAW.kind])
        return self._act(person, move, 2 * hand.stake if move.raises else None)

    def _banks(self, person):
        live, played = self.table.live, self.table.config.rules
        if self._plot(person, *(self._at(hand.seat).id for hand in live.open_hands)).throws_bank:
            return True
        rank = hands.rank(played, live.banker_hand.cards)
        if person.reads:
            seen = [
                [card for card, down in zip(hand.cards, hand.face_down, strict=True) if not down]
                for hand in live.open_hands
            ]
            guesses = (
                hands.total(played, cards) + 2 * (len(hand.cards) - len(cards))
                for hand, cards in zip(live.open_hands, seen, strict=True)
            )
            if 2 * sum(guess > rank for guess in guesses) > len(seen):
                return True
        return rank < person.banks_to

    def _choose(self, person, draws, allowed):
        if self.luck.random() < person.slips:
            draws = self.luck.random() < 0.5
        wanted, other = (DRAW, STAND) if draws else (STAND, DRAW)
        return wanted if wanted in allowed else other


def records_of(casino):
    return [(record, False) for book in sorted(casino.stored) for record in casino.read(book)]


def room(seed, plots=PLOTS, honest=60, friends=6, rounds=80, sittings=5):
    """The records of a room, and the name of the plot of each planted pair.

    Friends, honest or not, always sit together. Each regular sits about `sittings` times, for
    `rounds` rounds. Those who plot have habits like anyone's, so some play badly anyway.
    """
    casino, luck = Casino(seed), random.Random(seed)
    ids = (f"p{number}" for number in luck.sample(range(10_000), 10_000))
    parties = [[anyone(luck, next(ids))] for _ in range(honest - 2 * friends)]
    planted = {}
    for name in [None] * friends + list(plots):
        giver, taker = anyone(luck, next(ids)), anyone(luck, next(ids))
        parties.append([giver, taker])
        if name:
            giver.plot, giver.friend_id = plots[name], taker.id
            planted[giver.id, taker.id] = name
    for _ in range(sittings):
        luck.shuffle(parties)
        waiting = list(parties)
        while waiting:
            people, seats = [], luck.randint(3, 6)
            while waiting and (len(people) < seats or len(waiting) == 1):
                people += waiting.pop()
            _sit(casino, luck, people, rounds)
    # Newcomers who meet one banker and go, of whom only the first is not honest.
    for number in range(friends + 1):
        guest, host = anyone(luck, next(ids)), luck.choice(parties)[0]
        guest.refuses_bank = True
        if not number:
            guest.plot, guest.friend_id = Plot(busts=True, stakes_most=True), host.id
            planted[guest.id, host.id] = NEWCOMER
        _sit(casino, luck, [guest, host], 15)
    return records_of(casino), planted


def _sit(casino, luck, people, rounds):
    preset = luck.choice(list(rules.PRESETS))
    options = {"preset": preset, "rake_bps": luck.choice([0, 250])}
    if preset == "casino":
        options["bank_passes_on"] = "any"
    if luck.random() < 0.3 or any(person.plot and person.plot.overpays for person in people):
        options["bank_sale"] = True
    brings = {person.id: 6 for person in people if luck.random() < 0.15}
    Sitting(casino, people, luck.choice([10, 10, 50]), brings, **options).play(rounds)
