"""Making the calls that wallets have recorded for their platforms, and recording the answers.

No book waits for a call. A debit is sent only by the worker that recorded it, and any worker rolls
it back once its time is up. Any worker sends a win or a rollback, for as long as it takes.
"""

import asyncio
import contextlib

import structlog

from sette import v1 as pb
from sette_book import names
from sette_book.permanent_ids import answer_id, sending_id
from sette_book.refusal import Refusal
from sette_engine.snapshot import Launch, Snapshot
from sette_ledger import platform_calls
from sette_ledger.mirror import rollback_id_of
from sette_ledger.platform_calls import NO_ANSWER, NO_TOKEN, NO_WALLET, OK, is_debit
from sette_ledger.wallet import Wallet
from sette_service.auth.tokens import SERVICE
from sette_service.commit.requests import Decision, Request
from sette_service.commit.submit import Books
from sette_service.jobs import transfers
from sette_service.platforms import wire
from sette_service.platforms.link import Link
from sette_service.platforms.platforms import Platforms
from sette_service.runtime.tasks import Tasks
from sette_service.store.store import Store

# How long a caller who has left a table waits for the money to reach the platform.
PAYOUT_PATIENCE_S = 2.0
_TO_RECORD_S = 1.0
_FOR_WANT_OF_A_TOKEN = (NO_TOKEN, "RS_ERROR_TOKEN_EXPIRED", "RS_ERROR_INVALID_TOKEN")
_LOOK_AGAIN_S = 0.05
_MARGIN_MS, _MS_PER_QUEUED = 3_000, 5
# Another worker came first, with this answer or with another.
_DECIDED = (pb.REASON_UNKNOWN_PAYMENT, pb.REASON_REQUEST_ID_REUSED)

log = structlog.get_logger()


class PlatformCalls:
    def __init__(self, store: Store, books: Books, platforms: Platforms, tasks: Tasks) -> None:
        self._store = store
        self._books = books
        self._platforms = platforms
        self._tasks = tasks
        # By wallet, and then by transaction id.
        self._under_way: dict[str, dict[str, asyncio.Task[None]]] = {}
        self._is_stopping = False

    def stop(self) -> None:
        """Leave the wins and rollbacks that still queue to other workers."""
        self._is_stopping = True

    def on_commit(self, made: list[Decision]) -> None:
        for decision in made:
            if isinstance(state := decision.snapshot.state, Wallet) and state.platform:
                record = decision.record
                begins = record.command.WhichOneof("kind") in ("buy_in", "adjust")
                call = platform_calls.first_in(record) if begins else None
                self.attend(record.book, decision.snapshot, call.transaction_id if call else "")

    def attend(self, book: str, snapshot: Snapshot, own_id: str = "") -> None:
        """Begin whatever is due. `own_id` names the debit that this worker has just recorded."""
        if not (isinstance(wallet := snapshot.state, Wallet) and wallet.platform):
            return
        now_ms = max(self._store.clock.now_ms(), snapshot.time_ms)
        for call in platform_calls.ready(wallet.dealings, frozen=wallet.frozen):
            is_own = call.transaction_id == own_id
            if is_own or call.due_ms <= now_ms:
                self._begin(book, call, snapshot.launches.get(call.bet_id) if is_own else None)

    def hurry(self, book: str, snapshot: Snapshot) -> None:
        """The player has a good token again, which is all that some calls wait for."""
        if isinstance(wallet := snapshot.state, Wallet):
            for call in platform_calls.ready(wallet.dealings, frozen=wallet.frozen):
                if call.status in _FOR_WANT_OF_A_TOKEN and platform_calls.wants_new_token(call):
                    self._begin(book, call, None)

    async def transfer_of(self, record: pb.Record) -> pb.Transfer:
        """What a wallet's record has sent, or will send once its platform has paid for it."""
        for transfer in transfers.sent_by(record):
            return transfer
        asked = platform_calls.first_in(record)
        assert asked is not None
        book, bet_id = record.book, asked.transaction_id
        await self.await_debit(book, bet_id)
        if sending := await self._books.recall(book, sending_id(bet_id)):
            return transfers.sent_by(sending)[0]
        answer = await self._books.recall(book, answer_id(bet_id))
        raise _refusal_for(answer.command.platform_answer.status if answer else OK)

    async def await_debit(self, book: str, bet_id: str) -> None:
        """Until its money has been sent on, or never will be."""
        with self._room_to_wait(book) as has_room:
            if not has_room:
                # Not OVERLOADED, which would tell the caller that nothing was begun.
                detail = "the debit is under way; send the same request again"
                raise Refusal(pb.REASON_CONTENDED, detail)
            await self._await_debit(book, bet_id)

    async def _await_debit(self, book: str, bet_id: str) -> None:
        while True:
            if task := self._under_way.get(book, {}).get(bet_id):
                await asyncio.shield(task)
            snapshot = await self._books.load(book)
            call = _call_in(snapshot, bet_id)
            if call is None or call.custody == pb.CUSTODY_TRANSIT:
                return
            self.attend(book, snapshot)
            if bet_id not in self._under_way.get(book, ()):
                await asyncio.sleep(_LOOK_AGAIN_S)

    async def await_payouts(self, book: str) -> None:
        """So that a player who has left finds the money on a platform that is prompt."""
        with contextlib.suppress(TimeoutError), self._room_to_wait(book) as has_room:
            async with asyncio.timeout(PAYOUT_PATIENCE_S * has_room):
                # A commit's calls begin a turn of the loop after its caller hears of it.
                await asyncio.sleep(0)
                while tasks := self._under_way.get(book):
                    await asyncio.wait(list(tasks.values()))

    def _room_to_wait(self, book: str) -> contextlib.AbstractContextManager[bool]:
        link = self._platforms.link_of(book)
        return link.room_to_wait(book) if link else contextlib.nullcontext(True)

    def _begin(self, book: str, call: pb.PlatformCall, launch: Launch | None) -> None:
        link = self._platforms.link_of(book)
        if link and not is_debit(call):
            # Or every worker would wake the wallet again and again while the call waits its turn.
            wait_ms = int(link.timeout_s * 1000) + _MARGIN_MS + _MS_PER_QUEUED * link.queued_count
            self._store.put_off(book, self._store.clock.now_ms() + wait_ms)
        under_way = self._under_way.setdefault(book, {})
        if call.transaction_id not in under_way:
            work = self._carry_out(book, call, link, launch)
            under_way[call.transaction_id] = self._tasks.spawn(work)

    async def _carry_out(
        self, book: str, call: pb.PlatformCall, link: Link | None, launch: Launch | None
    ) -> None:
        try:
            if is_debit(call):
                await self._debit(book, call, link, launch)
            elif link is None:
                await self._record(book, call, NO_WALLET)
            else:
                await link.in_turn(lambda: self._pay(book, call, link))
        finally:
            del self._under_way[book][call.transaction_id]
            if not self._under_way[book]:
                del self._under_way[book]

    async def _debit(
        self, book: str, call: pb.PlatformCall, link: Link | None, launch: Launch | None
    ) -> None:
        if not call.custody:
            status, currency = NO_ANSWER, names.owner_and_currency_of(book)[1]
            # It is never sent so late that it could follow its own rollback.
            left_s = (call.due_ms - self._store.clock.now_ms()) / 1000 - _TO_RECORD_S
            if link and launch and left_s > 0:
                status = (await link.ask(wire.request_for(call, launch, currency), left_s)).status
            is_first = await self._record(book, call, status)
            if status != OK:
                return
            if link and launch and not is_first:
                await self._undo_late(call, link, launch, currency)
                return
        await self._submit(Request(book, pb.Command(send_bet=call.transaction_id)))

    async def _undo_late(
        self, bet: pb.PlatformCall, link: Link, launch: Launch, currency: str
    ) -> None:
        """This worker stalled, so the rollback may have reached the platform before the bet."""
        rollback = pb.PlatformCall(
            transaction_id=rollback_id_of(bet.transaction_id),
            kind=platform_calls.ROLLBACK,
            sitting=bet.sitting,
            bet_id=bet.transaction_id,
        )
        await link.post(wire.request_for(rollback, launch, currency))

    async def _pay(self, book: str, due: pb.PlatformCall, link: Link) -> bool:
        """Says whether it was tried and failed."""
        if self._is_stopping:
            return False
        # Afresh, as it may have queued for long.
        snapshot, is_open = await self._books.load_if_open(book)
        call, wallet = _call_in(snapshot, due.transaction_id), snapshot.state
        if not (call and is_open and isinstance(wallet, Wallet)) or wallet.frozen:
            return False
        # Another worker has tried meanwhile.
        if call.attempts != due.attempts:
            return False
        pinned = (
            None if platform_calls.wants_new_token(call) else snapshot.launches.get(call.bet_id)
        )
        status = NO_TOKEN
        if launch := pinned or await self._platforms.launches.find(book):
            request = wire.request_for(call, launch, wallet.accounts.currency)
            status = (await link.post(request)).status
        await self._record(book, call, status, launch)
        return status not in (OK, platform_calls.DOES_NOT_EXIST, NO_TOKEN)

    async def _record(
        self, book: str, call: pb.PlatformCall, status: str, launch: Launch | None = None
    ) -> bool:
        answer = pb.PlatformAnswer(
            transaction_id=call.transaction_id,
            attempt=call.attempts,
            status=status,
            once=is_debit(call),
        )
        if status != OK:
            kind = platform_calls.NAMES[call.kind]
            log.info("platform call failed", book=book, call=kind, status=status)
        return await self._submit(Request(book, pb.Command(platform_answer=answer), launch=launch))

    async def _submit(self, request: Request) -> bool:
        try:
            await self._books.submit(SERVICE, request)
        except Refusal as refusal:
            if refusal.reason in _DECIDED:
                return False
            raise
        return True


def _call_in(snapshot: Snapshot, transaction_id: str) -> pb.PlatformCall | None:
    calls = snapshot.state.dealings.calls if isinstance(snapshot.state, Wallet) else ()
    return next((call for call in calls if call.transaction_id == transaction_id), None)


def _refusal_for(status: str) -> Refusal:
    if reason := platform_calls.CLEAN_REFUSALS.get(status):
        return Refusal(reason, f"the platform refused the debit: {status}")
    if status == OK:
        return Refusal(pb.REASON_RECORD_LOST, "the debit was made, but a recovery completed it")
    detail = (
        f"the platform did not confirm the debit ({status}); whatever it took is being returned"
    )
    return Refusal(pb.REASON_PLATFORM_FAILED, detail)
