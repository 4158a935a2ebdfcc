"""One finished round: its records, who won what, its pack, and the clock that it was played to."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from google.protobuf.message import DecodeError

import sette_rng
from sette import v1 as pb
from sette_audit import frames
from sette_audit.frames import Kind, NotATrail
from sette_audit.revealed import RevealedDraw, SeedUnknown
from sette_audit.verdict import Fault
from sette_book import chain, names
from sette_engine import books
from sette_game import table as tables
from sette_game.cards import NAMES


class RoundRecords(NamedTuple):
    # The record that published the round's commitment.
    opening: pb.StoredRecord
    # Those after it, up to the one that revealed the seed.
    records: Sequence[pb.StoredRecord]


class Wait(NamedTuple):
    """What a table was waiting for."""

    decision: int
    deadline_ms: int
    seats: tuple[int, ...]


class NoSuchRound(Exception):
    """The trail does not hold the round. The message says what it holds instead."""


def read(stored: Iterable[pb.StoredRecord]) -> list[pb.Record]:
    """A damaged record reads as an empty one. Replay is what reports it."""
    return [record_in(each) for each in stored]


def summarise(table_id: str, round_: int, records: Iterable[pb.Record]) -> pb.RoundSummary:
    """From the records after the round's opening."""
    summary = pb.RoundSummary(table_id=table_id, round=round_)
    for record in records:
        add_to_summary(summary, record)
    return summary


def add_to_summary(summary: pb.RoundSummary, record: pb.Record) -> None:
    for event in record.events:
        match event.WhichOneof("kind"):
            case "round_started":
                summary.started_ms = record.time_ms
                for seat in event.round_started.seats:
                    summary.seats.add(
                        seat=seat.seat,
                        player_id=seat.player_id,
                        banker=seat.seat == event.round_started.banker,
                        stack_before=seat.amount,
                        stack_after=seat.amount,
                        brand=names.named_brand_of(seat.player_id),
                    )
            case "hand_settled":
                _settle(summary.seats, event.hand_settled)
            case "transfer_sent" if record.command.HasField("withdraw_house"):
                # As if it had gone before the round, whose result it is no part of.
                for outcome in (seat for seat in summary.seats if seat.banker):
                    outcome.stack_before -= event.transfer_sent.amount
                    outcome.stack_after -= event.transfer_sent.amount
            case "round_ended":
                summary.ended_ms, summary.void = record.time_ms, event.round_ended.void
                summary.currency = record.carried.table.config.currency
                summary.table_name = record.carried.table.config.name
                stacks = {seat.seat: seat.amount for seat in event.round_ended.seats}
                for outcome in summary.seats:
                    outcome.stack_after = stacks.get(outcome.seat, outcome.stack_after)


def reveal_in(record: pb.Record) -> pb.SeedRevealed:
    """With no seed if the draw was abandoned, and empty if the record ends none."""
    for event in record.events:
        if event.HasField("draw_abandoned"):
            return pb.SeedRevealed(draw=event.draw_abandoned.draw)
    reveals = (event.seed_revealed for event in record.events if event.HasField("seed_revealed"))
    return next(reveals, pb.SeedRevealed())


def pack_of(table_id: str, reveal: pb.SeedRevealed) -> list[str]:
    """Top card first; empty without a whole seed."""
    if len(reveal.seed) != sette_rng.SEED_BYTES:
        return []
    commitment = sette_rng.commit(table_id, reveal.draw, reveal.seed)
    cuts = {cut.seat: cut.value for cut in reveal.cuts}
    return sette_rng.Stream(reveal.seed, commitment, cuts, "pack").shuffle(NAMES)


def waits(book: str, found: RoundRecords) -> Iterator[Wait]:
    """The wait that each record met. Records do not state deadlines, so the rules work them out.

    Only for a round that has passed replay.
    """
    draw = RevealedDraw(found.records)
    table = tables.restore(book, record_in(found.opening).carried)
    draw.look_ahead(table, table.commitment)
    for number, stored in enumerate(found.records, 1):
        yield Wait(table.decision, table.deadline_ms, tuple(table.awaited()))
        draw.record, inputs = record_in(stored), record_in(stored)
        for output in ("events", "entries", "carried"):
            inputs.ClearField(output)
        try:
            books.decide(table, inputs, draw)
        except SeedUnknown:
            # Turns in an abandoned round depend on cards that nobody has.
            yield from (Wait(0, 0, ()) for _ in found.records[number:])
            return


def find_in_trail(path: Path, table_id: str, round_: int) -> tuple[RoundRecords, pb.TrailHeader]:
    """Raises `NotATrail`, `OSError`, `NoSuchRound`, or `Fault` if the way to it is damaged."""
    if path.exists() and not path.is_file():
        raise NotATrail("it is a folder" if path.is_dir() else "it is not a regular file")
    with path.open("rb") as file:
        frames.read_preamble(file)
        first = frames.read_frame(file, len(frames.PREAMBLE))
        header = first.parse(pb.TrailHeader)
        return _find(_records_of(file, first.end, names.table_book(table_id)), round_), header


def _find(book: Iterable[pb.StoredRecord], round_: int) -> RoundRecords:
    kept: list[pb.StoredRecord] = []
    # The first and the latest draw to be opened.
    first = latest = 0
    head, broken = b"", False
    for stored in book:
        record = record_in(stored)
        broken |= not record.sequence or head not in (b"", record.previous_hash)
        head = chain.hash_of(stored.body)
        if kept or record.carried.table.draw == round_:
            kept.append(stored)
        if record.HasField("carried"):
            if len(kept) > 1:
                break
            first, latest = first or record.carried.table.draw, record.carried.table.draw
    ended = len(kept) > 1 and record_in(kept[-1]).HasField("carried")
    if ended and any(e.HasField("round_started") for r in read(kept[1:]) for e in r.events):
        return RoundRecords(kept[0], kept[1:])
    # Damage must not pass for a round that was never played.
    if broken:
        raise Fault("the table's records are damaged, and the round is not among the whole ones")
    if ended:
        raise NoSuchRound("that number went to a drawing of lots, or to no play at all")
    if first == latest:
        raise NoSuchRound("it holds no finished round of that table")
    held = f"number {first}" if latest == first + 1 else f"numbers {first} to {latest - 1}"
    raise NoSuchRound(f"of that table it holds {held}")


def _records_of(file: BinaryIO, offset: int, book: str) -> Iterator[pb.StoredRecord]:
    started = False
    while (frame := frames.read_frame(file, offset)).kind in (Kind.SEGMENT, Kind.CONTINUATION):
        offset, segment = frame.end, frame.parse(pb.TrailSegment)
        if segment.book == book:
            # A later segment's opening repeats the record before it.
            if segment.HasField("opening") and not started:
                yield segment.opening
            started = True
            yield from segment.records


def _settle(seats: Iterable[pb.SeatOutcome], hand: pb.HandSettled) -> None:
    for seat in seats:
        if seat.banker or seat.seat == hand.seat:
            winnings = -hand.winnings if seat.banker else hand.winnings
            rake = hand.rake if winnings > 0 else 0
            seat.staked += 0 if seat.banker else hand.stake
            seat.net += winnings - rake
            seat.rake += rake


def record_in(stored: pb.StoredRecord) -> pb.Record:
    with contextlib.suppress(DecodeError):
        return pb.Record.FromString(stored.body)
    return pb.Record()
