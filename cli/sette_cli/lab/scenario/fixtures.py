"""A case's updates, saved as a front end would get them from `Watch`."""

import json
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from google.protobuf.json_format import MessageToDict

from sette import v1 as pb
from sette_book.names import HOUSE
from sette_cli.lab.offline import OfflineTable
from sette_cli.lab.scenario.cases import Case
from sette_cli.output import UnusableInput
from sette_game import views
from sette_game.config import MAX_SEATS

FORMAT_VERSION = 1
SPECTATOR = "spectator"
_MAX_SLUG_CHARACTERS = 80


class Watchers:
    """A spectator and every player, each watching from before the first step."""

    def __init__(self) -> None:
        self.updates: dict[str, list[pb.Update]] = {}
        self._players: dict[str, str] = {}
        self._labels: dict[str, views.Label] = {}

    def join(self, table: OfflineTable, players: Sequence[str]) -> None:
        for seat, player_id in enumerate(players):
            if player_id != HOUSE:
                self._players[_viewer_at(seat)] = player_id
                self._labels[player_id] = views.Label(f"Player {seat}")
        self._send(table, [])

    def hear(self, table: OfflineTable, record: pb.Record) -> None:
        self._send(table, [views.change_of(record)])

    def _send(self, table: OfflineTable, changes: list[pb.Change]) -> None:
        public = views.table_view(table.state, table.sequence, table.now_ms, self._labels)
        for viewer in (SPECTATOR, *self._players):
            own = table.seat_view(self._players[viewer]) if viewer != SPECTATOR else None
            update = pb.Update(sequence=table.sequence, changes=changes, table=public, seat=own)
            self.updates.setdefault(viewer, []).append(update)


def folder_names(cases: Sequence[Case]) -> list[str]:
    """Distinct on any file system, and not changed by adding a case of another name."""
    taken: dict[str, None] = {}
    for case in cases:
        name = wanted = f"{_slug(case.path.stem)}--{_slug(case.name)}"
        copy = 1
        while name in taken:
            copy += 1
            name = f"{wanted}--{copy}"
        taken[name] = None
    return list(taken)


def save(folder: Path, case: Case, watchers: Watchers) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # The case may have had more seats when it was last saved.
        for viewer in {*map(_viewer_at, range(MAX_SEATS))} - watchers.updates.keys():
            (folder / f"{viewer}.json").unlink(missing_ok=True)
        for viewer, updates in watchers.updates.items():
            responses = [MessageToDict(pb.WatchResponse(update=update)) for update in updates]
            document = {"version": FORMAT_VERSION, "case": case.name, "responses": responses}
            (folder / f"{viewer}.json").write_bytes(f"{json.dumps(document, indent=2)}\n".encode())
    except OSError as error:
        raise UnusableInput(f"cannot write updates to {folder}: {error.strerror}") from None


def _viewer_at(seat: int) -> str:
    return f"seat-{seat}"


def _slug(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub("[^a-z0-9]+", "-", letters)[:_MAX_SLUG_CHARACTERS].strip("-") or "case"
