"""Taking a suspended or excluded player from their seats, once they have played out their hands.

The other players can read a table's records, and must not learn why a seat was left. So the
player leaves by an ordinary action. Its request id comes from the hash of their own book's latest
record, by which an auditor, and nobody at the table, can tell that the service sent it.
"""

import asyncio

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_ledger.standing import Player, removal_id
from sette_service.auth.tokens import Caller
from sette_service.commit.facts import Facts
from sette_service.commit.requests import Request
from sette_service.commit.submit import Books
from sette_service.jobs.transfers import Relay
from sette_service.runtime import ticks
from sette_service.store import tagged
from sette_service.store.store import Store

MAX_SEATS = 10_000


class Unseating:
    def __init__(self, store: Store, books: Books, facts: Facts, relay: Relay) -> None:
        self._store = store
        self._books = books
        self._waiting = facts.to_unseat
        self._relay = relay

    async def run(self) -> None:
        """If this worker dies first, the player's next bet or their time-outs unseat them."""
        while True:
            await ticks.after()
            await asyncio.gather(*(self._unseat(*each) for each in list(self._waiting)))

    async def everywhere(self, player_id: str) -> None:
        books = await tagged.books(self._store, player_id, MAX_SEATS)
        self._waiting.update((book, player_id) for book in books)
        await asyncio.gather(*(self._unseat(book, player_id) for book in books))

    async def _unseat(self, book: str, player_id: str) -> None:
        try:
            if await self._must_wait(book, player_id):
                return
        except Refusal as refusal:
            if refusal.reason != pb.REASON_BOOK_QUARANTINED:
                return
        self._waiting.discard((book, player_id))

    async def _must_wait(self, book: str, player_id: str) -> bool:
        table = (await self._books.load(book)).table
        seat = table and table.seat_of(player_id)
        if not (table and seat):
            # Their buy-in may be about to arrive.
            return table is not None and await self._is_buying_in(
                player_id, book, table.config.currency
            )
        own = await self._books.load(names.player_book(player_id))
        now_ms = self._store.clock.now_ms()
        if seat.leaving or not (isinstance(own.state, Player) and own.state.at(now_ms).restriction):
            return False
        if not table.has_hand(seat.number):
            leave = pb.Command(act=pb.Action(kind=pb.ACTION_KIND_LEAVE))
            request = Request(book, leave, removal_id(own.head, book))
            record, after = await self._books.submit(Caller(pb.ROLE_PLAYER, player_id), request)
            await self._relay.await_payouts(record)
            return bool(after.table and after.table.seat_of(player_id))
        return True

    async def _is_buying_in(self, player_id: str, book: str, currency: str) -> bool:
        state = (await self._books.load(names.wallet_book(player_id, currency))).state
        return state is not None and any(t.destination == book for t in state.accounts.unresolved())
