"""Chance, as the rules see it. Play, replay and scenarios each bring their own `Draw`."""

from collections.abc import Callable, Sequence

import sette_rng
from sette import v1 as pb
from sette_book.step import Step
from sette_game.cards import PACK, Card
from sette_game.state import Table

# A draw with this many records may be renewed. The busiest round has about half as many.
LONG_DRAW_RECORDS = 256


class Draw:
    """Holds the pending draw's seed, which is never part of a table's state or of a live record."""

    def __init__(self, seed: bytes, new_seed: Callable[[], bytes] = sette_rng.new_seed) -> None:
        self.seed = seed
        self._new_seed = new_seed

    def pack(self, table: Table) -> list[Card]:
        return self.stream(table, "pack").shuffle(PACK)

    def reshuffle(self, table: Table, number: int, discards: Sequence[Card]) -> list[Card]:
        return self.stream(table, f"reshuffle/{number}").shuffle(sorted(discards))

    def lots(self, table: Table, eligible: Sequence[int]) -> int:
        return eligible[self.stream(table, "lots").below(len(eligible))]

    def stream(self, table: Table, purpose: str) -> sette_rng.Stream:
        return sette_rng.Stream(self.seed, table.commitment, table.cuts, purpose)

    def commit(self, table: Table) -> bytes:
        """Take a seed for the table's new draw, and give its commitment."""
        self.seed = self._new_seed()
        return sette_rng.commit(table.table_id, table.draw, self.seed)


class TableStep(Step):
    """A step of a table's book, with the draw that it may use, and a new table's defaults."""

    def __init__(
        self, record: pb.Record, draw: Draw, defaults: pb.TableConfig | None = None
    ) -> None:
        super().__init__(record)
        self.defaults = defaults
        self.draw = draw
        self.draw_changed = False


def take_cut(table: Table, step: TableStep, seat: int, value: bytes) -> None:
    table.cuts[seat] = value
    step.emit(cut_given=pb.CutGiven(seat=seat, value=value))


def end_draw(table: Table, step: TableStep, *, abandon: bool = False) -> None:
    """Reveal the seed and, unless the table is closing, publish the next commitment."""
    cuts = [pb.CutGiven(seat=seat, value=value) for seat, value in sorted(table.cuts.items())]
    if abandon:
        step.emit(draw_abandoned=pb.DrawAbandoned(draw=table.draw))
    else:
        step.emit(seed_revealed=pb.SeedRevealed(draw=table.draw, seed=step.draw.seed, cuts=cuts))
    step.draw_changed = True
    table.cuts, table.commitment = {}, b""
    if not table.closing:
        begin_draw(table, step)


def begin_draw(table: Table, step: TableStep) -> None:
    table.draw += 1
    table.commitment = step.draw.commit(table)
    step.draw_changed = True
    step.emit(draw_committed=pb.DrawCommitted(draw=table.draw, commitment=table.commitment))
