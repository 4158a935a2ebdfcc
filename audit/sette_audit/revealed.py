"""Chance in replay: each draw's seed is read ahead, from the record that reveals it."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence

from google.protobuf.message import DecodeError

import sette_rng
from sette import v1 as pb
from sette_audit.verdict import Fault
from sette_game.cards import Card
from sette_game.draws import Draw
from sette_game.state import Table

_COMMITMENT_BYTES = 32


class SeedUnknown(Exception):
    """The rules need the pack of a draw whose seed the records do not give."""


class RevealedDraw(Draw):
    """Its seed is empty while it knows none that matches the pending commitment.

    A false seed is thus never dealt from, and is blamed on the record that reveals it instead of
    on the first card that it would change.
    """

    def __init__(self, records: Iterable[pb.StoredRecord]) -> None:
        super().__init__(b"")
        self._seeds = _seeds_in(records)
        # The record being replayed, which alone knows the next commitment.
        self.record = pb.Record()

    def pack(self, table: Table) -> list[Card]:
        if not self.seed:
            raise SeedUnknown
        return super().pack(table)

    def lots(self, table: Table, eligible: Sequence[int]) -> int:
        if not self.seed:
            raise Fault("lots are drawn, but their seed is not revealed")
        return super().lots(table, eligible)

    def commit(self, table: Table) -> bytes:
        published = [e.draw_committed for e in self.record.events if e.HasField("draw_committed")]
        commitment = published[0].commitment if published else b""
        if len(commitment) != _COMMITMENT_BYTES:
            raise Fault(
                "a draw begins with no commitment", f"{_COMMITMENT_BYTES} bytes", commitment
            )
        self.look_ahead(table, commitment)
        return commitment

    def look_ahead(self, table: Table, commitment: bytes) -> None:
        seed = next(self._seeds, b"")
        fits = len(seed) == sette_rng.SEED_BYTES and _commit(table, seed) == commitment
        self.seed = seed if fits else b""


def refuse_reveal(table: Table, record: pb.Record) -> None:
    """Reading ahead found no good seed, so if this record reveals one, say what is wrong."""
    for event in record.events:
        if event.HasField("seed_revealed"):
            seed = event.seed_revealed.seed
            if len(seed) != sette_rng.SEED_BYTES:
                raise Fault("the seed has the wrong length", sette_rng.SEED_BYTES, len(seed))
            if (found := _commit(table, seed)) != table.commitment:
                raise Fault("the seed does not match its commitment", table.commitment, found)
            raise Fault("a seed is revealed by a record that carries no state")


def _commit(table: Table, seed: bytes) -> bytes:
    return sette_rng.commit(table.table_id, table.draw, seed)


def _seeds_in(records: Iterable[pb.StoredRecord]) -> Iterator[bytes]:
    # Damage ends the search. Replay reports it on getting there, unless it meets a fault before.
    with contextlib.suppress(DecodeError, Fault):
        for stored in records:
            record = pb.Record.FromString(stored.body)
            if record.HasField("carried"):
                for event in record.events:
                    if event.HasField("seed_revealed"):
                        yield event.seed_revealed.seed
                    elif event.HasField("draw_abandoned"):
                        yield b""
