"""Seeded random play: any options, short stacks, an operator, and players who misbehave."""

import contextlib
import functools
import random

from sette import v1 as pb
from sette_book.names import HOUSE
from sette_book.refusal import Refusal
from sette_cli.lab.offline import OPERATOR, SERVICE, OfflineTable
from sette_game import actions, rules
from sette_game.legal import Move
from tests.game import tables

# How much likelier than the others a listed action is to be taken.
WEIGHTS = {
    pb.ACTION_KIND_START: 60,
    pb.ACTION_KIND_BET: 60,
    pb.ACTION_KIND_PASS: 6,
    pb.ACTION_KIND_DRAW: 40,
    pb.ACTION_KIND_STAND: 40,
    pb.ACTION_KIND_SPLIT: 900,
    pb.ACTION_KIND_EXCHANGE: 200,
    pb.ACTION_KIND_CALL: 40,
    pb.ACTION_KIND_OFFER: 12,
    pb.ACTION_KIND_ACCEPT: 90,
    pb.ACTION_KIND_DECLINE: 20,
    pb.ACTION_KIND_WITHDRAW_OFFER: 20,
    pb.ACTION_KIND_CUT: 2,
    pb.ACTION_KIND_SIT_IN: 8,
    pb.ACTION_KIND_WELCOME_BANK: 2,
}
RARE_WEIGHT = 0.3
CHANGES = {
    "name": ["North", "South"],
    "min_bet": [5, 10],
    "max_bet": [10, 25, 100],
    "max_bank_price": [0, 50],
    "min_round_ms": [0, 4000],
    "max_idle_rounds": [0, 2],
    "rejoin_ms": [0, 20_000],
    "time_limits": [{"away_ms": 9000}, {"start_ms": 5000}, {"start_ms": 60_000, "cut_ms": 500}],
}
ABSURD = (0, -1, 10**12 + 1, 2**63 - 1, -(2**63))


def every_move(seats):
    """All that could be asked at a table, allowed or not."""
    for kind in pb.ActionKind.values()[1:]:
        if kind == pb.ACTION_KIND_DRAW:
            yield from (Move(kind, down, up) for down in (False, True) for up in (False, True))
        elif kind == pb.ACTION_KIND_CALL:
            yield from (Move(kind, seat=n, hand=h) for n in range(seats + 1) for h in range(3))
        elif kind == pb.ACTION_KIND_OFFER:
            yield from (Move(kind, seat=n) for n in range(-1, seats + 1))
        else:
            yield Move(kind)


def takes_amount(move):
    priced = (pb.ACTION_KIND_BET, pb.ACTION_KIND_SPLIT, pb.ACTION_KIND_OFFER)
    return move.raises or move.kind in priced


def action_for(state, move, amount):
    action = actions.action_for(state, move, amount)
    if move.kind == pb.ACTION_KIND_CUT:
        action.cut.value = b"cut"
    return action


class Crowd:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.records = []
        # The pending seed after each record, which a replay would read from later ones.
        self.seeds = []
        options = {option: rng.choice(choices) for option, choices in rules.CHOICES.items()}
        options["rake_bps"] *= rng.randrange(2)
        options["wild"] = rng.choice(["none", "7d", options["wild"]])
        has_wild = options["wild"] != "none"
        options["open_deal"] &= options["face_down"] != "all"
        options["must_draw"] = options["open_deal"] and rng.random() < 0.8
        options["royal_bonus"] &= has_wild
        if options["open_deal"]:
            options["face_down"] = "none"
        if options["must_draw"] and has_wild:
            options["banker_calls"] = False
        if options["royal_bonus"]:
            options["two_card_bonus"] = options["pair_of_sevens"] = False
        config = tables.config(
            seats=rng.randint(2, 10),
            max_bet=rng.choice([10, 25, 100]),
            min_buy_in=1,
            max_buy_in=2000,
            max_bank_price=rng.choice([0, 50, 500]),
            rules=options,
            house_banked=rng.random() < 0.2,
        )
        # Apart from the players' luck, so that each can be tuned alone.
        self.office = office = random.Random(f"office {seed}")
        config.min_round_ms = office.choice([0, 0, 4000])
        config.keep_playing = seed % 5 != 4
        config.max_idle_rounds = office.choice([0, 0, 2, 5])
        config.rejoin_ms = office.choice([0, 20_000])
        self.newcomers = [f"p{number}" for number in range(14)]
        if seed % 10 in (1, 3):
            config.pool.pool_id = "pool"
            if seed % 10 == 3:
                config.seats, config.house_banked, config.pool.owner_id = 2, True, "p0"
                self.newcomers = ["p0"] * 13 + ["stranger"]
            config.pool.house_stack = 300 * config.house_banked
        self.draw = tables.seeded_draw(random.Random(f"seeds {seed}"))
        self.table = tables.InformedTable(config, self.draw, on_record=self._keep)
        self.moves = list(every_move(config.seats))

    def deeds(self, count):
        """Yield each deed, a function of a table, before it is done. Many are refused."""
        for number in range(count):
            self.table.now_ms += self.rng.choice([0, 1, 300])
            closes = number == count * 9 // 10 and self.rng.random() < 0.5
            deed = OfflineTable.close if closes else self._control() or self._choose()
            if self.table.state.config.is_solo and number < count * 3 // 4 and self._ends(deed):
                self.table.barred.clear()
                deed = functools.partial(OfflineTable.top_up, player_id="p0", amount=25)
            yield deed
            with contextlib.suppress(Refusal):
                deed(self.table)

    def run(self, count):
        for _ in self.deeds(count):
            pass
        return self

    def players(self):
        return [seat.player_id for seat in self.table.state.seats.values() if not seat.is_house]

    def _ends(self, deed):
        """Whether a solo table would lose its player, after which nothing more is played."""
        twin = tables.fork(self.table)
        with contextlib.suppress(Refusal):
            deed(twin)
        return twin.state.closing or any(seat.is_going for seat in twin.state.seats.values())

    def _keep(self, record):
        self.records.append(record)
        self.seeds.append(self.draw.seed)

    def _control(self):
        """Now and then, a deed of the operator's, or news that the table has yet to be told."""
        rng, table, luck = self.office, self.table, self.office.random()
        state = table.state
        # A pause soon ends, or little would be played.
        if luck < (0.15 if state.paused else 0.006):
            order = pb.SetPause(paused=not state.paused, reason="test")
            return lambda table: table.submit(OPERATOR, pb.Command(set_pause=order))
        if rng.random() < (0.15 if table.facts.service_paused else 0.004):
            table.pause_service(not table.facts.service_paused)
        if rng.random() < (0.2 if table.facts.memory_full else 0.003):
            table.facts.memory_full ^= True
        if rng.random() < 0.01:
            table.barred = set(rng.sample(self.players(), min(1, len(self.players()))))
        luck = rng.random()
        if luck < 0.012:
            order = pb.VoidRound(round=state.draw - rng.choice([0, 0, 0, 1]), reason="test")
            return lambda table: table.submit(OPERATOR, pb.Command(void_round=order))
        if luck > 0.97:
            command = self._live_change()
            return lambda table: table.submit(OPERATOR, command)
        if state.short_since and luck > 0.6:
            return lambda table: table.top_up(HOUSE, 100)
        if state.config.house_banked and state.stack(0) < 30 and not state.round and luck > 0.85:
            return lambda table: table.top_up(HOUSE, 300)
        if table.untold() and luck < 0.4:
            notice = pb.Notice(player_id=next(iter(table.barred), ""))
            return lambda table: table.submit(SERVICE, pb.Command(notice=notice))
        return None

    def _live_change(self):
        rng, luck = self.office, self.office.random()
        if luck < 0.2:
            order = pb.Unseat(player_id=rng.choice([*self.players(), HOUSE]), reason="test")
            return pb.Command(unseat=order)
        if luck < 0.5 and self.table.state.config.house_banked:
            order = pb.WithdrawHouse(amount=rng.choice([5, 50, 300]), reason="test")
            return pb.Command(withdraw_house=order)
        field = rng.choice(list(CHANGES))
        change = tables.change(**{field: rng.choice(CHANGES[field])})
        return pb.Command(change=change)

    def _choose(self):
        rng, state, luck = self.rng, self.table.state, self.rng.random()
        players = self.players()
        money = rng.choice([5, 10, 25, 60, 300, 1000])
        if not players or luck < (0.3 if len(state.seats) < state.config.seats else 0.01):
            newcomer, seat = rng.choice(self.newcomers), rng.choice([None, rng.randint(-1, 10)])
            return lambda table: table.sit(newcomer, money, seat)
        player, luck = rng.choice(players), rng.random()
        if luck < 0.06:
            owner = rng.choice([player, HOUSE])
            return lambda table: table.top_up(owner, money)
        if luck < 0.12 or (luck < 0.5 and state.phase == pb.PHASE_LOTS):
            late_ms = rng.choice([0, 0, 0, 6000])
            return lambda table: table.time_out(late_ms)
        action = self._any_action() if luck < 0.22 else None
        if action is None:
            player, action = self._listed_action(players)
        return lambda table: table.act(player, action) if action else table.time_out()

    def _any_action(self):
        move = self.rng.choice(self.moves)
        amount = self.rng.choice([*ABSURD, 9, 10, 11, 100, None]) if takes_amount(move) else None
        return action_for(self.table.state, move, amount)

    def _listed_action(self, players):
        listed = [(p, legal) for p in players for legal in self.table.seat_view(p).legal_actions]
        weights = [WEIGHTS.get(legal.action.kind, RARE_WEIGHT) for _, legal in listed]
        # With little else to do, the crowd waits for the clock.
        player, legal = self.rng.choices([*listed, (None, None)], [*weights, 5])[0]
        if legal is None:
            return None, None
        if legal.HasField("range"):
            least, most = legal.range.min, legal.range.max
            legal.action.amount = self.rng.choice([least, most, self.rng.randint(least, most)])
        if legal.action.kind == pb.ACTION_KIND_CUT:
            legal.action.cut.value = self.rng.randbytes(self.rng.randint(1, 64))
        return player, legal.action
