"""Telling tables of a pause or of a barred player, so that their views are true at once.

A table that misses a notice still refuses what it must, from the facts of the next command.
"""

import asyncio
import contextlib

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_game import controls
from sette_service.books import Request
from sette_service.core import Core
from sette_service.facts import POLL_S
from sette_service.store import layout
from sette_service.tokens import SERVICE

_TABLES_AT_ONCE = 128
# A fault of one book must not keep the news from the rest.
_OF_ONE_BOOK = (pb.REASON_NO_CHANGE, pb.REASON_UNKNOWN_TABLE, pb.REASON_BOOK_QUARANTINED)


async def run(core: Core) -> None:
    """A worker's loop. It records the use of new keys, and finishes what a dead worker began."""
    keys, told = core.keys.rotations(), pb.Facts()
    while True:
        with contextlib.suppress(Refusal):
            while keys:
                await _submit(core, names.LOG, pb.Command(use_key=keys[0]))
                del keys[0]
        with contextlib.suppress(Refusal):
            while core.facts.untold:
                await _tell(core, *core.facts.untold.pop())
            if (facts := core.facts.of_service()) != told:
                await tell_all(core)
                told = facts
        await asyncio.sleep(POLL_S)


async def tell_all(core: Core, barred_id: str = "") -> None:
    """Visit every open table. Only those to which this is news get a record."""
    last = ""
    while books := await core.store.books(layout.LOBBY, last, _TABLES_AT_ONCE):
        await asyncio.gather(*(_tell(core, book, barred_id) for book in books))
        last = books[-1]


async def _tell(core: Core, book: str, barred_id: str) -> None:
    if await core.store.is_quarantined(book):
        return
    table = (await core.books.load(book)).table
    if table and (table.seat_of(barred_id) or controls.is_news(table, core.facts.of_service())):
        # Only a table where the player sits has their id put in its chain.
        notice = pb.Notice(player_id=barred_id if table.seat_of(barred_id) else "")
        await _submit(core, book, pb.Command(notice=notice))


async def _submit(core: Core, book: str, command: pb.Command) -> None:
    try:
        result = await core.books.submit(SERVICE, Request(book, command))
    except Refusal as refusal:
        if refusal.reason not in _OF_ONE_BOOK:
            raise
    else:
        await core.relay.await_payouts(result.record)
