"""A trail's records in order, each with what the ones before it established: who sits where."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

import msgspec

from sette import v1 as pb
from sette_audit import frames
from sette_book import names
from sette_game.recovery import UNSEATED
from sette_game.state import COVER, RAKE
from sette_ledger.accounts import GAP
from sette_ledger.wallet import WALLET


class Movement(NamedTuple):
    """A change in what one owner holds in one book, as an event tells it."""

    owner_id: str
    what: str
    amount: int
    other_id: str | None = None
    detail: str | None = None


class Line(msgspec.Struct):
    record: pb.Record
    # The first of a book in a partial trail: it gives balances, and what it did is not covered.
    is_opening: bool
    currency: str = ""
    wallet_owner_id: str = ""
    table_id: str = ""
    config: pb.TableConfig | None = None
    # Whoever last sat at each seat, so that the entries of a player who leaves still have an owner.
    seats: dict[int, str] = {}
    # Of the latest round.
    banker_id: str = ""
    round: int = 0
    movements: list[Movement] = []

    def owner_of(self, account: str) -> str | None:
        """Whose money an account holds; nobody's if it is in transit or outside the book."""
        if account == WALLET:
            return self.wallet_owner_id
        if account == COVER:
            return self.banker_id
        if account == RAKE:
            return names.OPERATOR
        if account.startswith(UNSEATED):
            return account.removeprefix(UNSEATED)
        seat = account.partition("/")[2]
        return self.seats[int(seat)] if seat else None

    def owned_postings(self) -> Iterator[tuple[str | None, int]]:
        """As `postings`, by owner. Across a gap, a seat can change hands within one record."""
        later = self
        if self.record.command.HasField("bridge_gap"):
            later = msgspec.structs.replace(self, seats=self.later_seats())
        for entry in self.record.entries:
            is_earlier = entry.kind == pb.ENTRY_KIND_RETURN or entry.destination == GAP
            owner_of = (self if is_earlier else later).owner_of
            yield owner_of(entry.source), -entry.amount
            yield owner_of(entry.destination), entry.amount

    def changes(self) -> Iterable[tuple[str, int]]:
        """As `postings`, except that an opening brings in the balances that it carries."""
        if self.is_opening:
            return ((balance.account, balance.amount) for balance in self.record.carried.balances)
        return self.postings()

    def owned_changes(self) -> Iterable[tuple[str | None, int]]:
        if self.is_opening:
            return ((self.owner_of(account), amount) for account, amount in self.changes())
        return self.owned_postings()

    def later_seats(self) -> dict[int, str]:
        """`seats`, with those who sit there after the record's gap, if it has one."""
        seated = self.record.command.bridge_gap.state.table.seats
        return self.seats | {seat.seat: seat.player_id for seat in seated} if seated else self.seats

    def postings(self) -> Iterator[tuple[str, int]]:
        """Each account that the entries touch, with its gain."""
        for entry in self.record.entries:
            yield entry.source, -entry.amount
            yield entry.destination, entry.amount


class Scope(msgspec.Struct, frozen=True, kw_only=True):
    """What a report is about. An empty field chooses everything."""

    from_ms: int = 0
    to_ms: int = 0
    zone: tzinfo = UTC
    currency: str = ""
    table_id: str = ""
    player_id: str = ""
    # A payment, sale or win of this much is a significant event.
    large: int = 0
    brand: str = ""
    # Rows for each `day` or `month`; or else, in a settlement, one for each transaction.
    by: str = ""
    transactions: bool = False

    def reaches(self, line: Line) -> bool:
        """Lines from before the period are wanted too, for balances and rounds under way."""
        return (
            (not self.to_ms or line.record.time_ms < self.to_ms)
            and (not self.currency or line.currency in ("", self.currency))
            and self.table_id in ("", line.table_id)
        )

    def spans(self, line: Line) -> bool:
        return line.record.time_ms >= self.from_ms and not line.is_opening

    def concerns(self, *player_ids: str | None) -> bool:
        return (not self.player_id or self.player_id in player_ids) and self.in_brand(*player_ids)

    def in_brand(self, *player_ids: str | None) -> bool:
        return not self.brand or any(names.brand_of(id_ or "") == self.brand for id_ in player_ids)

    def owns(self, line: Line) -> bool:
        """Whether the book is of one of the brand's players, or a table or pool of its alone."""
        config = line.config or line.record.carried.pool.config
        owner_id = names.owner_of_book(line.record.book)
        return self.in_brand(owner_id) or names.is_only_for(self.brand, config.brands)

    def day_of(self, line: Line) -> str:
        return datetime.fromtimestamp(line.record.time_ms // 1000, self.zone).date().isoformat()


def read_records(path: Path) -> Iterator[tuple[pb.Record, bool]]:
    """Each record of a verified trail, and whether it is only the opening of a book's part."""
    book = ""
    with path.open("rb") as file:
        for frame in frames.read_frames(file, len(frames.PREAMBLE), path.stat().st_size):
            if frame.kind in (frames.Kind.SEGMENT, frames.Kind.CONTINUATION):
                segment = frame.parse(pb.TrailSegment)
                if segment.book != book and segment.HasField("opening"):
                    yield pb.Record.FromString(segment.opening.body), True
                book = segment.book
                for stored in segment.records:
                    yield pb.Record.FromString(stored.body), False


def follow(records: Iterable[tuple[pb.Record, bool]]) -> Iterator[Line]:
    line, config = Line(pb.Record(), False), None
    for record, is_opening in records:
        if record.book == line.record.book:
            line = msgspec.structs.replace(
                line, record=record, is_opening=False, movements=[], seats=line.later_seats()
            )
            line.config = config
        else:
            line = _first(record, is_opening)
        # New settings follow the end of a round in its last record, so they apply from the next.
        config = line.config
        for event in record.events:
            if event.HasField("settings_changed") and not event.settings_changed.after_round:
                config = event.settings_changed.config
            elif is_opening:
                continue
            elif event.HasField("seat_taken"):
                line.seats = line.seats | {event.seat_taken.seat: event.seat_taken.player_id}
            elif event.HasField("round_started"):
                started = event.round_started
                line.round, line.banker_id = started.round, line.seats[started.banker]
        yield line


def census(records: Iterable[tuple[pb.Record, bool]]) -> dict[str, set[str]]:
    """Every player, table, currency and brand in the trail, by which to tell a mistyped filter."""
    players, tables, currencies, brands = set(), set(), set(), set[str]()
    for line in follow(records):
        record = line.record
        players.update([line.wallet_owner_id, record.command.adjust.player_id])
        players.update(line.later_seats().values())
        if names.is_player(record.book):
            players.add(record.book.partition("/")[2])
        tables.add(line.table_id)
        currencies.add(line.currency)
        brands.update(record.command.create_table.brands, record.command.create_pool.config.brands)
    brands.update(map(names.brand_of, players))
    found = {"player": players, "table": tables, "currency": currencies, "brand": brands}
    return {name: values - {""} for name, values in found.items()}


def _first(record: pb.Record, is_opening: bool) -> Line:
    line = Line(record, is_opening)
    if names.is_wallet(record.book):
        line.wallet_owner_id, line.currency = names.owner_and_currency_of(record.book)
    elif names.is_table(record.book):
        table = record.carried.table
        line.table_id, line.config = names.table_id_of(record.book), table.config
        line.currency = table.config.currency
        line.seats = {seat.seat: seat.player_id for seat in table.seats}
    return line
