"""A client that writes down all that the service tells it, and finds a cause for every error."""

import asyncio
import collections
import contextlib
import math
import time
import uuid
from dataclasses import dataclass
from typing import NamedTuple

from sette import v1 as pb
from sette_book import names
from sette_client import Client, SetteError

CURRENCY = "EUR"
_PATIENCE_S = 140
_REPAIR_POLL_S = 0.1

# How a legal move is refused when a timer, another seat or the operator came first. A bot raises
# even these if the table has not changed. Any other error needs a fault: see `Diary.explaining`.
LOST_RACES = frozenset(
    {
        # The turn or the draw is over.
        *("DECISION_OVER", "WRONG_ROUND", "WRONG_COMMITMENT", "CUT_CLOSED"),
        # The bank has moved, or its buyer has gone.
        *("NOT_THE_BANKER", "WRONG_PHASE", "NO_SUCH_OFFER", "WRONG_SEAT", "BANK_JUST_SOLD"),
        # Another seat needs the cover.
        *("BANK_SHORT", "BANK_UNFUNDED"),
        # The seat was cashed out.
        "NOT_SEATED",
    }
)


class Told(NamedTuple):
    request: object
    # "answered", "refused", "repeated" if what it asks was done under another id, or "unknown".
    outcome: str
    reason: str = ""


@dataclass
class _Excuse:
    book: str | None
    until_s: float = math.inf


class Diary:
    def __init__(self, tell=lambda _: None):
        self.told = []
        # By table: a sequence number, a player, and the encoded view of their seat if they had one.
        self.seat_views = collections.defaultdict(set)
        # Recent commands with a permanent id: who sent each, the request, and the answer.
        self.payments = collections.deque(maxlen=1000)
        self.buy_ins = collections.deque(maxlen=1000)
        self.errors, self.unexplained = collections.Counter(), []
        self.per_second = collections.Counter()
        self.in_flight = 0
        self.may_send = asyncio.Event()
        self.may_send.set()
        self._excuses = collections.defaultdict(list)
        self._tell = tell

    @contextlib.contextmanager
    def explaining(self, reason, book=None, *, lingers_s=0):
        """A fault explains this error for calls that overlap the block, and that use the book."""
        self._excuses[reason].append(excuse := _Excuse(book))
        try:
            yield
        finally:
            excuse.until_s = time.monotonic() + lingers_s

    def explains(self, reason, books, began_s):
        excuses = self._excuses[reason]
        return any(began_s <= e.until_s and e.book in (None, *books) for e in excuses)

    def complain(self, what):
        self.unexplained.append(what)
        self._tell(f"Unexplained: {what}")

    def note(self, told):
        self.told.append(told)
        self.per_second[int(time.monotonic())] += 1


class Diarist(Client):
    """The errors that it raises have been judged, and say in `is_race` if only a race explains one.

    `owners` has each player's opaque id, by subject.
    """

    def __init__(self, addresses, diary, owners, *, batch):
        super().__init__(addresses, "", retry_for_s=_PATIENCE_S, batch=batch)
        self.diary, self.owners, self.player_id, self.customer = diary, owners, None, None

    def acting_as(self, token, player_id=None, customer=None):
        other = self.with_token(token)
        other.player_id, other.customer = player_id, customer
        return other

    async def pay(self, kind, subject, amount, *, refused=None):
        """Gives the request. Unless it is to be `refused` for that reason, it must succeed."""
        wallet = pb.WalletName(player=subject, currency=CURRENCY)
        request = kind(wallet=wallet, amount=amount, reference=str(uuid.uuid4()))
        await self.expect(request, refused)
        return request

    async def expect(self, request, refused=None):
        with contextlib.suppress(SetteError):
            await self.call(request, expected=refused)
            if refused:
                self.diary.complain(f"{_text(request)} was answered, and not {refused}")

    async def call(self, request, *, expected=None, success="answered"):
        if not hasattr(request, "request_id"):
            return await self.send(request)
        while not self.diary.may_send.is_set():
            await self.diary.may_send.wait()
        request.request_id = str(uuid.uuid4())
        if hasattr(request, "issued_ms"):
            request.issued_ms = int(time.time() * 1000)
        told = Told(request, "unknown")
        self.diary.in_flight += 1
        try:
            response = await self.send(request, expected)
            had_seat = isinstance(request, pb.QuickSeatRequest) and not response.update.changes
            told = Told(request, "repeated" if had_seat else success)
        except SetteError as error:
            # Redis remembers a request for longer than this client keeps trying.
            in_doubt = error.outcome_unknown and error.reason != "REQUEST_EXPIRED"
            told = Told(request, "unknown" if in_doubt else "refused", error.reason)
            if error.reason == "NOT_LAUNCHED" and self.customer:
                self.customer.launch_soon()
            raise
        finally:
            self.diary.in_flight -= 1
            self.diary.note(told)
        if isinstance(request, pb.SitRequest | pb.TopUpRequest):
            self.diary.buy_ins.append((self, request, response))
        elif isinstance(request, pb.DepositRequest | pb.WithdrawRequest) and request.wallet.player:
            self.diary.payments.append((self, request, response))
        return response

    async def send(self, request, expected=None):
        """As it is, and again until its book has been repaired. It is not noted as a command."""
        while True:
            began_s = time.monotonic()
            try:
                return self._see(await super().call(request))
            except SetteError as error:
                if not self._awaits_repair(error, request, began_s, expected):
                    raise
            await asyncio.sleep(_REPAIR_POLL_S)

    async def stream(self, request):
        while True:
            began_s = time.monotonic()
            try:
                async with contextlib.aclosing(super().stream(request)) as responses:
                    async for response in responses:
                        if isinstance(request, pb.WatchRequest):
                            request.after_sequence = response.update.sequence
                        yield self._see(response)
                return
            except SetteError as error:
                if not self._awaits_repair(error, request, began_s):
                    raise
            await asyncio.sleep(_REPAIR_POLL_S)

    def _see(self, response):
        if self.player_id and (update := getattr(response, "update", None)):
            view = update.seat.SerializeToString() if update.HasField("seat") else None
            table = update.table
            self.diary.seat_views[table.table_id].add((table.sequence, self.player_id, view))
        return response

    def _awaits_repair(self, error, request, began_s, expected=None):
        diary, reason = self.diary, error.reason
        diary.errors[reason] += 1
        by_fault = diary.explains(reason, self._books_used_by(request), began_s)
        is_move = isinstance(request, pb.ActRequest | pb.TopUpRequest)
        # The seat that a first try found can time out before the answer gets through.
        was_unseated = isinstance(request, pb.QuickSeatRequest) and reason == "NOT_SEATED"
        error.is_race = was_unseated or (is_move and reason in LOST_RACES)
        if not (by_fault or error.is_race or reason == expected):
            diary.complain(f"{error} for {_text(request)}")
        return by_fault and reason == "BOOK_QUARANTINED"

    def _books_used_by(self, request):
        owner = self.player_id
        if wallet := getattr(request, "wallet", None):
            owner = self.owners.get(wallet.player) or wallet.owner_id or owner
        uses_wallet = owner and not isinstance(request, pb.ActRequest | pb.WatchRequest)
        table = names.table_book(getattr(request, "table_id", ""))
        return [table, names.wallet_book(owner, CURRENCY)] if uses_wallet else [table]


def _text(request):
    return " ".join(f"{type(request).__name__} {request}".split())
