"""Whether a page of players or rounds costs the same with ten times as many of both. Run from the
root, as `make bench-paging`."""

import argparse
import base64
import contextlib
import functools
import random
import statistics
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sql

from sette import v1 as pb
from sette_book import chain, names
from sette_cli import eventloop
from sette_cli.local.stack import Stack
from sette_client import Client
from sette_service import worker
from sette_service.api import paging
from sette_service.archive import checkpoints, people, retired, segments
from sette_service.runtime import logs
from sette_service.runtime.brands import Brand
from sette_service.services import Services
from sette_service.store import restore, retirement
from sette_service.store.side_records import Person
from tests.postgres import Postgres

MOST_RATIO = 1.5
# Of its list, this much lies before a deep page.
_DEPTH = 0.7
_AT_ONCE = 1_000
_TABLES = 200
# The small brand has this many players and rounds at either size, spread evenly among the others.
_SMALL = 200
_FIRST_MS = 1_800_000_000_000
_NAMES = ("Ana", "Bruno", "Chloé", "Dario", "Élise", "Fabio", "Gala", "Hugo")

# A regular is in every tenth round, and the table `busy` has every tenth.
LISTINGS: dict[str, tuple[Any, dict[str, Any]]] = {
    "all players": (pb.FindPlayersRequest, {}),
    "players by subject": (pb.FindPlayersRequest, {"query": "user-"}),
    "players by name": (pb.FindPlayersRequest, {"query": "elise"}),
    "a small brand's players": (pb.FindPlayersRequest, {"brand": "small"}),
    "the same, by subject": (pb.FindPlayersRequest, {"brand": "small", "query": "user-"}),
    "all rounds": (pb.ListRoundsRequest, {"newest_first": True}),
    "all rounds, oldest first": (pb.ListRoundsRequest, {}),
    "a player's rounds": (pb.ListRoundsRequest, {"newest_first": True, "player": "regular"}),
    "a table's rounds": (pb.ListRoundsRequest, {"newest_first": True, "table_id": "busy"}),
    "a small brand's rounds": (pb.ListRoundsRequest, {"newest_first": True, "brand": "small"}),
    "a large brand's rounds": (pb.ListRoundsRequest, {"newest_first": True, "brand": "default"}),
}


class Filled(NamedTuple):
    client: Client
    rounds: int


class _Chains:
    """Records with what a list reads of them: the start of a round, one hand and the end."""

    def __init__(self) -> None:
        self.waiting: dict[str, list[bytes]] = {}
        self.ends: dict[str, tuple[int, bytes]] = {}

    def add_round(self, table_id: str, number: int, players: Sequence[str]) -> None:
        book, time_ms = names.table_book(table_id), _FIRST_MS + number
        seats = [pb.SeatFunded(seat=n, player_id=id_, amount=100) for n, id_ in enumerate(players)]
        hand = pb.HandSettled(seat=1, stake=10, winnings=10)
        ended = pb.RoundEnded(round=number, seats=seats)
        if book not in self.ends:
            self._add(book, time_ms, pb.Event(table_created=pb.TableConfig()), signed=True)
        self._add(book, time_ms, pb.Event(round_started=pb.RoundStarted(round=number, seats=seats)))
        self._add(book, time_ms, pb.Event(hand_settled=hand))
        self._add(book, time_ms, pb.Event(round_ended=ended), signed=True)

    def _add(self, book: str, time_ms: int, event: pb.Event, *, signed: bool = False) -> None:
        last, head = self.ends.get(book, (0, b""))
        body = pb.Record(
            book=book, sequence=last + 1, previous_hash=head, time_ms=time_ms, events=[event]
        ).SerializeToString()
        self.ends[book] = last + 1, chain.hash_of(body)
        stored = pb.StoredRecord(body=body, signature=bytes(64 * signed))
        self.waiting.setdefault(book, []).append(stored.SerializeToString())


async def fill(services: Services, count: int) -> None:
    """Through the archiver's own writes, with tables that have retired."""
    archive, chains, chance = services.archive, _Chains(), random.Random(1)
    regular = services.id_of("regular", "")
    for first in range(0, count, _AT_ONCE):
        seen = []
        for n in range(first, min(first + _AT_ONCE, count)):
            subject = f"user-{chance.getrandbits(64):x}"
            player_id = services.id_of(subject, "" if n % (count // _SMALL) else "small")
            name = f"{chance.choice(_NAMES)} {chance.getrandbits(32):x}"
            seen.append((player_id, Person(subject, name, is_player=True)))
            table_id = "busy" if n % 10 == 3 else f"t{chance.randrange(_TABLES)}"
            chains.add_round(table_id, n + 1, (regular if n % 10 == 7 else names.HOUSE, player_id))
        await archive.write(functools.partial(people.save, waiting=seen))
        await archive.write(functools.partial(segments.append, chains=chains.waiting))
        chains.waiting = {}
    number = await archive.write(retired.count_one_more)
    for book in chains.ends:
        await retirement.remember(services.store, book, number, [])
    await restore.mark_checked(services.store, await archive.read(segments.size), number)
    await checkpoints.advance(archive, services.keys)
    if not archive.is_sqlite:
        # As autovacuum would have, long since.
        await archive.write(lambda db: db.execute(sql.text("ANALYZE")))


@contextlib.asynccontextmanager
async def filled(archive: str, count: int) -> AsyncIterator[Filled]:
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder), 0, archive=archive) as stack:
        settings = stack.settings(
            brands={"small": Brand("Small")}, rate_limit=100_000, archive_after_s=3600
        )
        async with (
            worker.running(settings) as running,
            Client(running.address, stack.token("auditor", "a")) as client,
        ):
            await fill(running.services, count)
            yield Filled(client, count)


async def deep_token(side: Filled, request: Any) -> str:
    """The first page's token with a later place, since paging that far would take minutes."""
    first = (await side.client.call(request)).next_page_token
    listing, _, place = base64.urlsafe_b64decode(first).decode().partition(":")
    if isinstance(request, pb.ListRoundsRequest):
        share = 1 - _DEPTH if request.newest_first else _DEPTH
        return paging.token(listing, f"{_FIRST_MS + int(side.rounds * share)}:t:1")
    # Every key ends in random hexadecimal digits, of which seven tenths come before `b`.
    player_id, _, key = place.partition(" ")
    return paging.token(listing, f"{player_id} {key.rstrip('0123456789abcdef')}b")


async def compare(
    archives: Sequence[str], count: int, turns: int, page_size: int = 50
) -> dict[str, list[float]]:
    """By listing, the median seconds of a page at a tenth of `count` and at `count`."""
    costs = {}
    async with filled(archives[0], count // 10) as small, filled(archives[1], count) as large:
        for name, (kind, fields) in LISTINGS.items():
            for depth in ("first", "deep"):
                asked = [(side, kind(page_size=page_size, **fields)) for side in (small, large)]
                for side, request in asked if depth == "deep" else ():
                    request.page_token = await deep_token(side, request)
                # In turns, so that both meet the same noise. The first warms the caches.
                timed = [[await _time(*each) for each in asked] for _ in range(turns + 1)]
                costs[f"{name}, {depth} page"] = list(
                    map(statistics.median, zip(*timed[1:], strict=True))
                )
    return costs


async def _time(side: Filled, request: Any) -> float:
    began_s = time.perf_counter()
    page = await side.client.call(request)
    took_s = time.perf_counter() - began_s
    items = page.rounds if isinstance(page, pb.ListRoundsResponse) else page.people
    is_whole = all(len(each.seats) == 2 for each in getattr(page, "rounds", ()))
    if len(items) != request.page_size or not is_whole:
        raise SystemExit(f"a page was not full, and so would be too cheap: {request}")
    return took_s


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100_000, help="players and rounds")
    parser.add_argument("--turns", type=int, default=7)
    parser.add_argument("--postgres", action="store_true", help="start one, in place of SQLite")
    options = parser.parse_args()
    if options.count < 20_000 or options.turns < 1:
        parser.error("--count must be at least 20000, and --turns at least 1")
    logs.configure("error")
    with Postgres() if options.postgres else contextlib.nullcontext() as server:
        archives = [server.new_database() if server else "" for _ in range(2)]
        costs = eventloop.run(compare(archives, options.count, options.turns))
    print(f"{'ms a page':40} {options.count // 10:8} {options.count:8}   ratio")
    for name, (small_s, large_s) in costs.items():
        print(f"{name:40} {small_s * 1000:8.1f} {large_s * 1000:8.1f} {large_s / small_s:7.2f}")
    worst = max(large_s / small_s for small_s, large_s in costs.values())
    print(f"A page with 10 times the data: up to {worst:.2f} times (at most {MOST_RATIO})")
    return int(worst > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
