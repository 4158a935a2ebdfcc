"""Putting a table's update together: the public part once, and a seat's own part on top."""

from collections.abc import Iterable

from sette import v1 as pb
from sette_game import table as tables
from sette_game import views
from sette_game.state import Table
from sette_service.sealed import Snapshot
from sette_service.tokens import Caller


def table_in(book: str, snapshot: Snapshot) -> Table:
    if snapshot.table is None:
        raise tables.unknown_table(book)
    return snapshot.table


def public_view(book: str, snapshot: Snapshot, now_ms: int) -> pb.TableView:
    return views.table_view(table_in(book, snapshot), snapshot.sequence, now_ms, snapshot.labels)


def update_for(
    caller: Caller, snapshot: Snapshot, public: pb.TableView, changes: Iterable[pb.Change] = ()
) -> pb.Update:
    # An operator's or auditor's token opens no hand, even if its subject is a player's.
    plays = caller.role == pb.ROLE_PLAYER
    seat = views.seat_view(snapshot.table, caller.id) if plays and snapshot.table else None
    return pb.Update(sequence=snapshot.sequence, changes=changes, table=public, seat=seat)
