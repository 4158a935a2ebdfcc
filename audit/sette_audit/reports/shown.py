"""A report's rows as they are shown: as text for people, and as columns for programs."""

import csv
import json
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from datetime import tzinfo
from typing import NamedTuple, TextIO

from sette import v1 as pb
from sette_audit.reports.sheet import Cell, Holds, Row, Sheet
from sette_audit.text import plain, spell_time
from sette_book.names import named_brand_of

NUMERIC = (Holds.NUMBER, Holds.SUM, Holds.PERCENT)
AGREEMENT = "Amounts are minor units, and agree with the ledger's entries."

_FORMULA_STARTS = ("=", "+", "-", "@")


class Shown(NamedTuple):
    sheet: Sheet
    people: Mapping[str, pb.Person]
    zone: tzinfo
    # Takes out of a row what this reader may not know.
    screen: Callable[[Row], Row] = dict

    def rows(self) -> Iterator[Row]:
        return map(self.screen, self.sheet.rows())

    def lines(self) -> Iterator[list[str]]:
        return map(self._line, self.rows())

    def totals(self) -> Iterator[Row]:
        summed = [name for name, holds in self.sheet.columns.items() if holds is Holds.SUM]
        for currency, sums in sorted(self.sheet.totals.items()):
            yield {"currency": currency, **{name: sums[name] for name in summed}}

    def total_lines(self) -> Iterator[list[str]]:
        for first, *rest in map(self._line, self.totals()):
            yield [f"Total {first}".strip(), *rest]

    def spread(self, row: Row) -> Row:
        """The same columns whether or not people are known, so that a script can rely on them."""
        spread: Row = {}
        for name, holds in self.sheet.columns.items():
            cell = spread[name] = row[name]
            if holds is Holds.TIME:
                spread[name] = None if cell is None else spell_time(int(cell), self.zone)
                spread[f"{name}_ms"] = cell
            elif holds is Holds.PERSON:
                person = self.people.get(str(cell))
                spread[f"{name}_subject"] = person.subject if person else None
                spread[f"{name}_name"] = person.name if person else None
        # Last, so that no earlier column has moved since release 0.1.0.
        for name, holds in self.sheet.columns.items():
            if holds is Holds.PERSON:
                spread[f"{name}_brand"] = named_brand_of(str(row[name] or "")) or None
        return spread

    def write_csv(self, file: TextIO) -> None:
        """Rows only, so that a spreadsheet's own sum of a column is right."""
        # All text is quoted, since some spreadsheets would also part it at a semicolon.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(self.spread(dict.fromkeys(self.sheet.columns)))
        for row in self.rows():
            writer.writerow(_inert(cell) for cell in self.spread(row).values())

    def _line(self, row: Row) -> list[str]:
        return [self._text(row.get(name), holds) for name, holds in self.sheet.columns.items()]

    def _text(self, cell: Cell, holds: Holds) -> str:
        if cell is None:
            return ""
        if isinstance(cell, str):
            return plain(who(cell, self.people) if holds is Holds.PERSON else cell)
        if holds is Holds.TIME:
            return spell_time(int(cell), self.zone)
        return f"{cell:.2f}%" if holds is Holds.PERCENT else f"{cell:,}"


def who(person_id: str, people: Mapping[str, pb.Person]) -> str:
    person = people.get(person_id)
    if person is None or not person.subject:
        return person_id
    # Quoted, so that a player whose subject is `house` is not taken for the house.
    subject = json.dumps(person.subject, ensure_ascii=False)
    subject += person.brand and f" of {person.brand}"
    return f"{subject} ({person.name})" if person.name else subject


def _inert(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    text = plain(cell)
    is_formula = unicodedata.normalize("NFKC", text).lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if is_formula else text
