"""Telling tables of a pause or of a barred player, so that players see it immediately.

A table that is not told still refuses what it must, from the facts of its next command.
"""

import asyncio
import contextlib

from sette import v1 as pb
from sette_book import names
from sette_book.keys import KeyRing
from sette_book.refusal import Refusal
from sette_game import controls
from sette_service.auth.tokens import SERVICE
from sette_service.commit.facts import POLL_S, Facts
from sette_service.commit.submit import Books, Request
from sette_service.jobs.transfers import Relay
from sette_service.store import keyspace
from sette_service.store.store import Store

_TABLES_AT_ONCE = 128
# A fault of one book must not keep the news from the rest.
_OF_ONE_BOOK = (pb.REASON_NO_CHANGE, pb.REASON_UNKNOWN_TABLE, pb.REASON_BOOK_QUARANTINED)


class ControlBroadcast:
    def __init__(
        self, store: Store, books: Books, facts: Facts, relay: Relay, keys: KeyRing
    ) -> None:
        self._store = store
        self._books = books
        self._facts = facts
        self._relay = relay
        self._keys = keys

    async def run(self) -> None:
        """Also records the use of new keys, and finishes what a dead worker began."""
        rotations, told = self._keys.rotations(), pb.Facts()
        while True:
            with contextlib.suppress(Refusal):
                while rotations:
                    await self._submit(names.LOG, pb.Command(use_key=rotations[0]))
                    del rotations[0]
            with contextlib.suppress(Refusal):
                while self._facts.untold:
                    await self._tell(*self._facts.untold.pop())
                if (facts := self._facts.of_service()) != told:
                    await self.tell_all()
                    told = facts
            await asyncio.sleep(POLL_S)

    async def tell_all(self, barred_id: str = "") -> None:
        """Visit every open table. Only those to which this is news get a record."""
        last = ""
        while books := await self._store.books(keyspace.LOBBY, last, _TABLES_AT_ONCE):
            await asyncio.gather(*(self._tell(book, barred_id) for book in books))
            last = books[-1]

    async def _tell(self, book: str, barred_id: str) -> None:
        if await self._store.is_quarantined(book):
            return
        table = (await self._books.load(book)).table
        if table is None:
            return
        # Only a table where the player sits has their id put in its chain.
        seated_id = barred_id if table.seat_of(barred_id) else ""
        if seated_id or controls.is_news(table, self._facts.of_service()):
            await self._submit(book, pb.Command(notice=pb.Notice(player_id=seated_id)))

    async def _submit(self, book: str, command: pb.Command) -> None:
        try:
            result = await self._books.submit(SERVICE, Request(book, command))
        except Refusal as refusal:
            if refusal.reason not in _OF_ONE_BOOK:
                raise
        else:
            await self._relay.await_payouts(result.record)
