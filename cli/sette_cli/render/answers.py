"""Printing the service's answers, as lines, as a table or as JSON."""

from collections.abc import Iterable, Sequence
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from rich import box
from rich.table import Table

from sette import v1 as pb
from sette_cli.output import plain, print_json, stdout


def as_object(message: Message, *, numeric: bool = False) -> dict[str, Any]:
    """Protobuf's JSON, in which 64-bit numbers are strings and so lose no digit. With `numeric`,
    which monitoring scripts get, they and enums are numbers."""
    return MessageToDict(
        message,
        preserving_proto_field_name=True,
        always_print_fields_with_no_presence=True,
        use_integers_for_enums=numeric,
        unquote_int64_if_possible=numeric,
    )


def answer(response: Message, *lines: str, as_json: bool) -> None:
    if as_json:
        print_json({"ok": True, **as_object(response)})
    else:
        for line in lines:
            stdout.print(plain(line))


def print_rows(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(plain(str(cell)) for cell in row))
    stdout.print(table if table.rows else empty, soft_wrap=False)


def bets(config: pb.TableConfig) -> str:
    return f"{config.min_bet} to {config.max_bet} {config.currency}"


def brands(config: pb.TableConfig) -> str:
    return ", ".join(config.brands) or "all"
