"""Tables to test on, and a short way to act at them. The player at seat N is `player-N`."""

import contextlib
import copy

import pytest

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_cli.offline import OfflineTable
from sette_cli.scenario.stacked import StackedDraw, lay_out
from sette_cli.scenario.steps import Wait, read_step
from sette_game import actions
from sette_game.cards import BY_NAME
from sette_game.draws import Draw


def config(**fields):
    return pb.TableConfig(**{"currency": "EUR", "min_bet": 10, "max_bet": 100} | fields)


def seeded_draw(rng):
    return Draw(b"", lambda: rng.randbytes(32))


def laid_out(stacks=(1000, 1000, 1000), pack="", **fields):
    """Seat 0 banks, and the pack is stacked."""
    table = OfflineTable(config(**fields), StackedDraw([BY_NAME[name] for name in pack.split()]))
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


def fork(table):
    """A copy to try something on, which leaves no trace on the original or on its seeds."""
    twin = copy.copy(table)
    twin.draw = Draw(table.draw.seed, lambda: bytes(32))
    twin.on_record = lambda _: None
    twin.brought, twin.taken = table.brought.copy(), table.taken.copy()
    return twin


@contextlib.contextmanager
def refused(reason):
    with pytest.raises(Refusal) as caught:
        yield caught
    assert caught.value.name == reason
