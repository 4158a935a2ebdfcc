"""Bots at an offline table, with the updates that a stream would bring each of them."""

from random import Random

from sette import v1 as pb
from sette_cli.lab.offline import OfflineTable
from sette_client import bots
from sette_game import views
from sette_game.draws import Draw

TABLE_ID = "offline"
EVERY_OPTION = pb.Rules(
    preset="brazilian", split="at_least", banker_calls=True, exchange_four=True, rake_bps=200
)


class BotTable:
    def __init__(self, rules, seed, seats=4, draw=Draw):
        self.rng = rng = Random(seed)
        self.players = [f"bot-{seat}" for seat in range(seats)]
        self.records, self.actions = [], []
        self.updates = {player: [] for player in self.players}
        config = pb.TableConfig(currency="EUR", seats=seats, min_bet=10, max_bet=100, rules=rules)
        chance = draw(b"", lambda: rng.randbytes(32))
        self.table = OfflineTable(config, chance, TABLE_ID, self.records.append)
        for player in self.players:
            self.table.sit(player, 10_000)
        self._publish()

    @property
    def events(self):
        return [event for record in self.records for event in record.events]

    def play(self, rounds, choose=bots.choose):
        """Only the wait for lots may run out: bots that stall anywhere else fail here."""
        while rounds:
            for player in self.rng.sample(self.players, len(self.players)):
                if action := choose(self.updates[player][-1], self.rng):
                    record = self._act(player, action)
                    break
            else:
                assert self.table.state.phase == pb.PHASE_LOTS
                record = self.table.time_out()
            rounds -= any(event.HasField("round_ended") for event in record.events)
            self._publish()
        return self

    def _act(self, player, action):
        if action.kind == pb.ACTION_KIND_CUT:
            action.cut.value = self.rng.randbytes(16)
        elif action.kind == pb.ACTION_KIND_START:
            cut = pb.Cut(commitment=self.table.state.commitment, value=self.rng.randbytes(16))
            action.cut.CopyFrom(cut)
        self.actions.append((self.table.state.phase, action))
        return self.table.act(player, action)

    def _publish(self):
        view = self.table.table_view()
        for seat in view.seats:
            seat.bot = True
        for player, updates in self.updates.items():
            new = self.records[updates[-1].sequence if updates else 0 :]
            updates.append(
                pb.Update(
                    sequence=view.sequence,
                    changes=map(views.change_of, new),
                    table=view,
                    seat=self.table.seat_view(player),
                )
            )
