"""Telling tables of a pause, so that players see it immediately.

A table that is not told still refuses what it must, from the facts of its next command.
"""

import asyncio
import contextlib
import math
import time

from sette import v1 as pb
from sette_book import names
from sette_book.keys import KeyRing
from sette_book.refusal import Refusal
from sette_game import controls
from sette_service.auth.tokens import SERVICE
from sette_service.commit.facts import Facts
from sette_service.commit.requests import Request
from sette_service.commit.submit import Books
from sette_service.runtime import ticks
from sette_service.store import keyspace
from sette_service.store.store import Store

_TABLES_AT_ONCE = 128
# After a visit that could not reach every table.
RETRY_S = 5.0


class ControlBroadcast:
    def __init__(self, store: Store, books: Books, facts: Facts, keys: KeyRing) -> None:
        self._store = store
        self._books = books
        self._facts = facts
        self._keys = keys

    async def run(self) -> None:
        """Also records the use of new keys, and finishes what a dead worker began."""
        rotations, told, retry_s = self._keys.rotations(), pb.Facts(), math.inf
        while True:
            with contextlib.suppress(Refusal):
                while rotations:
                    await self._record(rotations[0])
                    del rotations[0]
            with contextlib.suppress(Refusal):
                if (facts := self._facts.of_service()) != told or time.monotonic() >= retry_s:
                    is_whole = await self._has_been_told(facts) or await self.tell_all()
                    told, retry_s = facts, math.inf if is_whole else time.monotonic() + RETRY_S
            await ticks.after()

    async def tell_all(self) -> bool:
        """Visit every open table that can be reached, and say whether that was all of them.

        Those to which it is news get a record.
        """
        facts, last, is_whole = self._facts.of_service(), "", True
        while True:
            try:
                books = await self._store.books(keyspace.LOBBY, last, _TABLES_AT_ONCE)
            except Refusal:
                is_whole = False
                books = await self._store.books(keyspace.LOBBY, last, _TABLES_AT_ONCE, whole=False)
            if not books:
                break
            is_whole &= all(await asyncio.gather(*map(self._tell, books)))
            last = books[-1]
        if is_whole:
            with contextlib.suppress(Refusal):
                await self._store.put(keyspace.BROADCAST, facts.SerializeToString())
        return is_whole

    async def _has_been_told(self, facts: pb.Facts) -> bool:
        with contextlib.suppress(Refusal):
            return await self._store.get(keyspace.BROADCAST) == facts.SerializeToString()
        return False

    async def _tell(self, book: str) -> bool:
        """Whether it was reached. A fault of one book must not keep the news from the rest."""
        try:
            table = (await self._books.load(book)).table
            if table and controls.is_news(table, self._facts.of_service()):
                await self._books.submit(SERVICE, Request(book, pb.Command(notice=pb.Notice())))
        except Refusal as refusal:
            return refusal.reason != pb.REASON_STORE_UNAVAILABLE
        return True

    async def _record(self, rotation: pb.UseKey) -> None:
        try:
            await self._books.submit(SERVICE, Request(names.LOG, pb.Command(use_key=rotation)))
        except Refusal as refusal:
            if refusal.reason != pb.REASON_NO_CHANGE:
                raise
