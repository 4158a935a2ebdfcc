"""Tables to test on, and a short way to act at them. The player at seat N is `player-N`."""

import contextlib
import copy
from unittest import mock

import pytest

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_cli.lab.offline import OfflineTable
from sette_cli.lab.scenario.stacked import StackedDraw, lay_out
from sette_cli.lab.scenario.steps import Wait, read_step
from sette_engine import books
from sette_game import actions, controls, legal
from sette_game.cards import BY_NAME
from sette_game.draws import Draw


class InformedTable(OfflineTable):
    """Its records are stamped with facts, as the service stamps them."""

    def __init__(self, *args, **options):
        self.facts, self.barred = pb.Facts(), set()
        super().__init__(*args, **options)

    def pause_service(self, paused):
        self.facts.service_paused = paused
        self.facts.pause_changed_ms += 1

    def untold(self):
        """Whether a notice is owed, before which its views cannot be true."""
        seats = [self.state.seat_of(player) for player in self.barred]
        return controls.is_news(self.state, self.facts) or any(s and not s.barred for s in seats)

    def _commit(self, actor, command):
        facts, decide = self._facts_for(actor, command), books.decide

        def stamped(state, record, draw):
            record.facts.CopyFrom(facts)
            return decide(state, record, draw)

        with mock.patch.object(books, "decide", stamped):
            return super()._commit(actor, command)

    def _facts_for(self, actor, command):
        asked = actor.id if command.act.kind in legal.NEW_RISKS else command.receive.owner_id
        facts = pb.Facts(barred=(asked or command.notice.player_id) in self.barred)
        facts.MergeFrom(self.facts)
        return facts


def config(**fields):
    return pb.TableConfig(**{"currency": "EUR", "min_bet": 10, "max_bet": 100} | fields)


def change(**fields):
    """Of just these settings, even to zero."""
    clocks = [f"time_limits.{name}" for name in fields.get("time_limits", ())]
    named = [*(name for name in fields if name != "time_limits"), *clocks]
    return pb.ChangeSettings(config=pb.TableConfig(**fields), fields=named, reason="test")


def seeded_draw(rng):
    return Draw(b"", lambda: rng.randbytes(32))


def laid_out(stacks=(1000, 1000, 1000), pack="", **fields):
    """Seat 0 banks, and the pack is stacked."""
    table = InformedTable(config(**fields), StackedDraw([BY_NAME[name] for name in pack.split()]))
    lay_out(table, stacks, banker=0)
    return table


def play(table, *steps):
    """Take steps written as in a scenario, and give the last one's record."""
    for text in steps:
        deed = read_step(text, table.state.config.seats).deed
        if isinstance(deed, Wait):
            record = table.time_out()
        else:
            action = actions.action_for(table.state, deed.move, deed.amount)
            record = table.act(f"player-{deed.seat}", action)
    return record


def events(record, kind):
    return [getattr(event, kind) for event in record.events if event.HasField(kind)]


def kinds(table, seat):
    listed = table.seat_view(f"player-{seat}").legal_actions
    return {pb.ActionKind.Name(legal.action.kind).removeprefix("ACTION_KIND_") for legal in listed}


def fork(table):
    """A copy to try something on, which leaves no trace on the original or on its seeds."""
    twin = copy.copy(table)
    twin.draw = Draw(table.draw.seed, lambda: bytes(32))
    twin.on_record = lambda _: None
    twin.brought, twin.taken = table.brought.copy(), table.taken.copy()
    twin.facts, twin.barred = copy.copy(table.facts), table.barred.copy()
    return twin


@contextlib.contextmanager
def refused(reason):
    with pytest.raises(Refusal) as caught:
        yield caught
    assert caught.value.name == reason
