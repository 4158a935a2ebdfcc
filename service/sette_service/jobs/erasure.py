"""Erasing a player's subject and name: from answers, from workers, and then from files.

The record comes first, so that no crash leaves an erasure unrecorded. Every later step can be
repeated, by any worker, and takes its time from that record.
"""

import asyncio
import contextlib
from collections.abc import Callable, Collection

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_engine.snapshot import Snapshot
from sette_ledger.wallet import WALLET, Wallet
from sette_service.archive import player_search, scrubbing
from sette_service.archive.database import Archive
from sette_service.archive.history import History
from sette_service.archive.people import People
from sette_service.auth.tokens import Caller
from sette_service.commit.requests import Request
from sette_service.commit.submit import Books
from sette_service.runtime import ticks
from sette_service.runtime.recent import Recent
from sette_service.runtime.tasks import Tasks
from sette_service.store import erasures, indexes, rewriting, tagged
from sette_service.store.side_records import Person
from sette_service.store.store import Store
from sette_service.store.topology import Client

# Long enough for every worker to poll twice, and for what it was sending to reach Redis.
SETTLE_S = 1.0
# Less than a client waits for one try.
ANSWER_WITHIN_S = 7.0
# Workers' clocks differ by far less.
_LOOK_BACK_MS = 5_000
_AWAITED = 64

_CAME_BACK = "has come back since the erasure began"
_TYPED = (
    "Their subject or name is in a reference, reason or request id, which cannot be changed: "
    "see record {sequence} of {book}"
)


class Erasure:
    def __init__(
        self,
        client: Client,
        store: Store,
        archive: Archive,
        history: History,
        people: People,
        books: Books,
        tasks: Tasks,
    ) -> None:
        # Each is given the ids of players whom any worker has just erased.
        self.on_erased: list[Callable[[Collection[str]], None]] = [people.forget]
        self._client = client
        self._store = store
        self._archive = archive
        self._history = history
        self._people = people
        self._books = books
        self._tasks = tasks
        self._under_way = Recent[tuple[str, ...], asyncio.Task[list[str]]](_AWAITED)
        # Or a few erasures at once would take all the archive's threads.
        self._rewriting = asyncio.Lock()

    async def run(self) -> None:
        heard, polled_ms = set[tuple[str, str]](), 0
        while True:
            with contextlib.suppress(Refusal):
                now_ms = self._store.clock.now_ms()
                news = await erasures.announced(self._store, polled_ms - _LOOK_BACK_MS)
                if ids := {player_id for player_id, _ in news - heard}:
                    for listener in self.on_erased:
                        listener(ids)
                heard, polled_ms = news, now_ms
            await ticks.after()

    async def erase(
        self, caller: Caller, request_id: str, player_id: str, reason: str
    ) -> list[str]:
        """Gives the warnings. Large files outlast a call, so a retry joins the work under way."""
        if (asked := (caller.id, request_id, player_id, reason)) not in self._under_way:
            work = self._erase(caller, request_id, player_id, reason)
            self._under_way.put(asked, self._tasks.spawn(work))
        task = self._under_way[asked]
        await asyncio.wait([task], timeout=ANSWER_WITHIN_S)
        if not task.done():
            detail = "the erasure is still under way; send the same request again"
            raise Refusal(pb.REASON_CONTENDED, detail)
        self._under_way.pop(asked, None)
        return task.result()

    async def _erase(
        self, caller: Caller, request_id: str, player_id: str, reason: str
    ) -> list[str]:
        person = (await self._people.lookup([player_id])).get(player_id)
        note = pb.Controlled(what="erase_player", reason=reason, before="known", after="erased")
        holding = await self._holding(player_id)
        asked = Request(names.player_book(player_id), pb.Command(note=note), request_id, holding)
        record, _ = await self._books.submit(caller, asked)
        if holding:
            # The refusal did not stand, so this is a copy of a request that was decided before.
            raise _held(_CAME_BACK)
        await self._people.erase(player_id, record.time_ms)
        await erasures.announce(self._store, player_id)
        await asyncio.sleep(SETTLE_S)
        # No commit reads two books, so money may have come in since the check.
        holding = await self._holding(player_id)
        is_known = player_id in await self._people.lookup([player_id])
        if holding and person and not is_known:
            self._people.remember(player_id, person.subject, again=True)
        if holding or is_known:
            raise _held(_CAME_BACK)
        await self._people.drop_waiting(player_id, record.time_ms)
        await erasures.drop_keys(self._store, player_id)
        async with self._rewriting:
            warnings = await scrubbing.scrub(self._archive)
            warnings += await rewriting.rewrite_files(self._client)
        return warnings + (await self._typed_in_records(player_id, person) if person else [])

    async def _typed_in_records(self, player_id: str, person: Person) -> list[str]:
        """A warning for each of their own books into which a caller wrote who they are."""
        mention, warnings = player_search.mention_of(person.subject, person.name), []
        for book in (names.player_book(player_id), *await self._history.wallets_of(player_id)):
            async for stored in self._history.records(book, 0, None):
                record = pb.Record.FromString(stored.body)
                if any(mention.search(player_search.fold(text)) for text in _typed_in(record)):
                    warnings.append(_TYPED.format(sequence=record.sequence, book=book))
                    break
        return warnings

    async def _holding(self, player_id: str) -> Refusal | None:
        """Money goes from a wallet to a seat, to a table's outbox and back. It is looked for in
        that order, so that it cannot slip between two reads."""
        before = await self._wallets(player_id)
        if isinstance(before, Refusal):
            return before
        for book in await tagged.books(self._store, player_id, 1, whole=True):
            return _held(f"has a seat at table {names.table_id_of(book)!a}")
        for _ in await tagged.books(self._store, indexes.paying(player_id), 1, whole=True):
            return _held("has money on its way to their wallet")
        if await self._wallets(player_id) != before:
            return _held("has money that is moving")
        return None

    async def _wallets(self, player_id: str) -> dict[str, int] | Refusal:
        """The latest record of each, if all are empty."""
        sequences = {}
        for book in await self._history.wallets_of(player_id):
            snapshot, is_open = await self._books.load_if_open(book)
            if what := _amiss_in(snapshot) if is_open else "is quarantined":
                return _held(f"has a wallet in {names.owner_and_currency_of(book)[1]} that {what}")
            sequences[book] = snapshot.sequence
        return sequences


def _typed_in(record: pb.Record) -> list[str]:
    asked = (part for _, part in record.command.ListFields())
    texts = (getattr(part, field, "") for part in asked for field in ("reference", "reason"))
    return [record.request_id, *(text for text in texts if isinstance(text, str))]


def _amiss_in(snapshot: Snapshot) -> str:
    """Empty if the wallet is empty and waits for nothing."""
    if not isinstance(wallet := snapshot.state, Wallet):
        return ""
    if wallet.accounts.outbox or wallet.platform or snapshot.launches:
        return "waits for a payment"
    return "holds money" if wallet.accounts[WALLET] else "is frozen" * wallet.frozen


def _held(what: str) -> Refusal:
    return Refusal(pb.REASON_PLAYER_ACTIVE, f"the player {what}, and so cannot be erased yet")
