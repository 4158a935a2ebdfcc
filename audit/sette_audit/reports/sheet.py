"""A report's rows and totals, and the proof that they agree with the ledger."""

import enum
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TypeAlias

import msgspec

Cell: TypeAlias = str | int | float | None
Row: TypeAlias = dict[str, Cell]


class Unreconciled(Exception):
    """What the events say differs from what the entries moved."""

    def __init__(self, what: str, told: int, booked: int) -> None:
        super().__init__(f"{what}: the report has {told}, and the ledger's entries {booked}")


class Holds(enum.Enum):
    TEXT = enum.auto()
    # Milliseconds since 1970.
    TIME = enum.auto()
    # An opaque id, `house` or `operator`.
    PERSON = enum.auto()
    NUMBER = enum.auto()
    # A number that is totalled for each currency.
    SUM = enum.auto()
    PERCENT = enum.auto()


class Sheet:
    """Rows wait on disk, since a trail is in the order of its books and a report is not."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.columns: Mapping[str, Holds] = {}
        self.notes: list[str] = []
        self.totals: dict[str, Counter[str]] = {}
        self.size = 0
        self._told: Counter[tuple[str, str]] = Counter()
        self._booked: Counter[tuple[str, str]] = Counter()
        self._run = database.execute
        self._run("CREATE TABLE rows (first, second, cells)")

    def add(self, first: str | int, second: str | float = 0, /, **cells: Cell) -> None:
        """Rows are sorted by `first`, then by `second`, and then stay as they came."""
        self._run("INSERT INTO rows VALUES (?, ?, ?)", (first, second, msgspec.json.encode(cells)))
        self.size += 1
        for name, cell in cells.items():
            if self.columns[name] is Holds.SUM and isinstance(cell, int):
                self.totals.setdefault(str(cells["currency"]), Counter())[name] += cell

    def rows(self) -> Iterator[Row]:
        for (cells,) in self._run("SELECT cells FROM rows ORDER BY first, second, rowid"):
            yield dict.fromkeys(self.columns) | msgspec.json.decode(cells)

    def people(self) -> Iterator[str]:
        for name, holds in self.columns.items():
            if holds is Holds.PERSON:
                query = "SELECT DISTINCT json_extract(CAST(cells AS TEXT), ?) FROM rows"
                yield from (found for (found,) in self._run(query, (f"$.{name}",)) if found)

    def book(self, currency: str, figure: str, amount: int) -> None:
        """Add to what the entries make of a column's total, or of a figure given to `tell`."""
        self._booked[currency, figure] += amount

    def tell(self, currency: str, figure: str, amount: int) -> None:
        self._told[currency, figure] += amount

    def reconcile(self) -> None:
        for currency, figure in sorted(self._booked.keys() | self._told.keys()):
            told = self._told[currency, figure] + self.totals.get(currency, Counter())[figure]
            if told != (booked := self._booked[currency, figure]):
                raise Unreconciled(f"{figure} in {currency}", told, booked)
