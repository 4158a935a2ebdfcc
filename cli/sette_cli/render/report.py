"""Writing a report as a table, as CSV or as JSON, a row at a time. Names stay text in each."""

import csv
import io
import json
import sys
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rich.cells import cell_len

from sette import v1 as pb
from sette_audit.reports.sheet import Cell, Holds, Row, Sheet
from sette_book.names import named_brand_of
from sette_cli.args.dates import format_time
from sette_cli.output import plain

_FORMULA_STARTS = ("=", "+", "-", "@")
_RIGHT = (Holds.NUMBER, Holds.SUM, Holds.PERCENT)
# One long reason must not push every other row's columns apart.
_MAX_PADDED_CELLS = 120


class Shown(NamedTuple):
    sheet: Sheet
    people: Mapping[str, pb.Person]
    zone: str | None


def write_json(shown: Shown, head: Mapping[str, Any]) -> None:
    sheet = shown.sheet
    totals = [{"currency": currency, **sums} for currency, sums in _totals(sheet)]
    opened = json.dumps({**head, "notes": sheet.notes, "totals": totals})
    sys.stdout.write(f'{opened.removesuffix("}")}, "rows": [')
    for number, row in enumerate(sheet.rows()):
        sys.stdout.write(", " * bool(number) + json.dumps(_spread(shown, row)))
    sys.stdout.write("]}\n")


def write_csv(shown: Shown) -> None:
    """Rows only, so that a spreadsheet's own sum of a column is right."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    # All text is quoted, since some spreadsheets would also part it at a semicolon.
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_spread(shown, dict.fromkeys(shown.sheet.columns)))
    for row in shown.sheet.rows():
        writer.writerow(_inert(cell) for cell in _spread(shown, row).values())


def write_table(shown: Shown) -> None:
    """Never wrapped or cut short, so that no figure loses a digit in a narrow terminal."""
    columns = shown.sheet.columns
    if not shown.sheet.size:
        sys.stdout.write("Nothing to report.\n")
        return
    headings = [name.replace("_", " ").capitalize() for name in columns]
    totals = [_total_line(shown, currency, sums) for currency, sums in _totals(shown.sheet)]
    widths = [0] * len(columns)
    for part in ([headings], _lines(shown), totals):
        for cells in part:
            sizes = (min(cell_len(cell), _MAX_PADDED_CELLS) for cell in cells)
            widths = list(map(max, widths, sizes))
    rule = ["-" * width for width in widths]
    for part in ([headings, rule], _lines(shown), [rule, *totals] if totals else []):
        for cells in part:
            padded = []
            for cell, width, holds in zip(cells, widths, columns.values(), strict=True):
                gap = " " * (width - cell_len(cell))
                padded.append(gap + cell if holds in _RIGHT else cell + gap)
            sys.stdout.write("  ".join(padded).rstrip() + "\n")


def who(person_id: str, people: Mapping[str, pb.Person]) -> str:
    person = people.get(person_id)
    if person is None or not person.subject:
        return person_id
    # Quoted, so that a player whose subject is `house` is not taken for the house.
    subject = json.dumps(person.subject, ensure_ascii=False)
    subject += person.brand and f" of {person.brand}"
    return f"{subject} ({person.name})" if person.name else subject


def _totals(sheet: Sheet) -> Iterator[tuple[str, Row]]:
    summed = [name for name, holds in sheet.columns.items() if holds is Holds.SUM]
    for currency, sums in sorted(sheet.totals.items()):
        yield currency, {name: sums[name] for name in summed}


def _total_line(shown: Shown, currency: str, sums: Row) -> list[str]:
    row: Row = {"currency": currency, **sums}
    cells = [_text(shown, row.get(name), holds) for name, holds in shown.sheet.columns.items()]
    cells[0] = f"Total {cells[0]}".strip()
    return cells


def _lines(shown: Shown) -> Iterator[list[str]]:
    for row in shown.sheet.rows():
        yield [_text(shown, row[name], holds) for name, holds in shown.sheet.columns.items()]


def _text(shown: Shown, cell: Cell, holds: Holds) -> str:
    if cell is None:
        return ""
    if isinstance(cell, str):
        return plain(who(cell, shown.people) if holds is Holds.PERSON else cell)
    if holds is Holds.TIME:
        return format_time(int(cell), shown.zone)
    return f"{cell:.2f}%" if holds is Holds.PERCENT else f"{cell:,}"


def _spread(shown: Shown, row: Row) -> Row:
    """The same columns whether or not people are known, so that a script can rely on them."""
    spread: Row = {}
    for name, holds in shown.sheet.columns.items():
        cell = spread[name] = row[name]
        if holds is Holds.TIME:
            spread[name] = None if cell is None else format_time(int(cell), shown.zone)
            spread[f"{name}_ms"] = cell
        elif holds is Holds.PERSON:
            person = shown.people.get(str(cell))
            spread[f"{name}_subject"] = person.subject if person else None
            spread[f"{name}_name"] = person.name if person else None
    # Last, so that no earlier column has moved since release 0.1.0.
    for name, holds in shown.sheet.columns.items():
        if holds is Holds.PERSON:
            spread[f"{name}_brand"] = named_brand_of(str(row[name] or "")) or None
    return spread


def _inert(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    text = plain(cell)
    is_formula = unicodedata.normalize("NFKC", text).lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if is_formula else text
