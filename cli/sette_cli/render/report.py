"""Printing a report as a table, as CSV or as JSON, a row at a time."""

import io
import json
import sys
from collections.abc import Mapping
from typing import Any

from rich.cells import cell_len

from sette_audit.reports.shown import NUMERIC, Shown

# One long reason must not push every other row's columns apart.
_MAX_PADDED_CELLS = 120


def write_json(shown: Shown, head: Mapping[str, Any]) -> None:
    opened = json.dumps({**head, "notes": shown.sheet.notes, "totals": list(shown.totals())})
    sys.stdout.write(f'{opened.removesuffix("}")}, "rows": [')
    for number, row in enumerate(shown.rows()):
        sys.stdout.write(", " * bool(number) + json.dumps(shown.spread(row)))
    sys.stdout.write("]}\n")


def write_csv(shown: Shown) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    shown.write_csv(sys.stdout)


def write_table(shown: Shown) -> None:
    """Never wrapped or cut short, so that no figure loses a digit in a narrow terminal."""
    columns = shown.sheet.columns
    if not shown.sheet.size:
        sys.stdout.write("Nothing to report.\n")
        return
    headings = [name.replace("_", " ").capitalize() for name in columns]
    totals, widths = list(shown.total_lines()), [0] * len(columns)
    for part in ([headings], shown.lines(), totals):
        for cells in part:
            sizes = (min(cell_len(cell), _MAX_PADDED_CELLS) for cell in cells)
            widths = list(map(max, widths, sizes))
    rule = ["-" * width for width in widths]
    for part in ([headings, rule], shown.lines(), [rule, *totals] if totals else []):
        for cells in part:
            padded = []
            for cell, width, holds in zip(cells, widths, columns.values(), strict=True):
                gap = " " * (width - cell_len(cell))
                padded.append(gap + cell if holds in NUMERIC else cell + gap)
            sys.stdout.write("  ".join(padded).rstrip() + "\n")
