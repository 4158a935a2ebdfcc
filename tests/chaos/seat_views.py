"""Holds what each seat was privately shown to what a replay of the trail deals it."""

import collections

from sette import v1 as pb
from sette_audit.revealed import RevealedDraw
from sette_engine import books
from sette_game import views


def check_seat_views(chain, seen, counts):
    """`seen` has a sequence number, a player and an encoded view, which is None without a seat.

    The views of a draw whose seed was lost with a snapshot or with Redis can only be counted.
    """
    by_sequence = collections.defaultdict(list)
    for sequence, *view in seen:
        by_sequence[sequence].append(view)
    try:
        for record, table in _replayed(chain):
            for player, found in by_sequence.pop(record.sequence, ()):
                counts["compared" if table else "of abandoned draws"] += 1
                if table and (dealt := views.seat_view(table, player)) != _decoded(found):
                    place = f"{record.book} at {record.sequence}"
                    yield f"{place}: {player} saw {_text(_decoded(found))}, not {_text(dealt)}"
    except Exception as error:
        yield f"a table cannot be replayed: {error!r}"
    else:
        yield from (f"a view was of record {n}, which the trail lacks" for n in by_sequence)


def _replayed(chain):
    """Each record, and the table after it. That is None while the seed is unknown."""
    draw, table = RevealedDraw(chain), None
    for stored in chain:
        draw.record = record = pb.Record.FromString(stored.body)
        if table is None or draw.seed:
            inputs = pb.Record.FromString(stored.body)
            for output in ("events", "entries", "carried"):
                inputs.ClearField(output)
            table = books.decide(table, inputs, draw)
        elif record.HasField("carried"):
            table = books.restore(record.book, record.carried)
            draw.look_ahead(table, table.commitment)
        elif table.commitment:
            yield record, None
            continue
        yield record, table


def _decoded(view):
    return None if view is None else pb.SeatView.FromString(view)


def _text(view):
    return " ".join(str(view).split())
