"""HTTP to one brand's wallet, with a bound on the calls in flight."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator

from sette_ledger.platform_calls import BAD_ANSWER, NO_ANSWER
from sette_service.platforms import signatures, wire
from sette_service.platforms.wire import Answer, Request
from sette_service.runtime import metrics
from sette_service.runtime.brands import SeamlessWallet

# For each worker. Debits and balances, which someone waits for, are refused past theirs, and wins
# and rollbacks queue for theirs.
MAX_ASKING = 64
MAX_PAYING = 32
# After a call has timed out, until one does not. Each buy-in holds a seat that others could take.
MAX_ASKING_IN_SILENCE = 2
# Once nothing at all has been answered for a whole time-out. Each try costs CPU that is play's.
MAX_PAYING_IN_SILENCE = 4
# Callers who wait take room that all brands share.
MAX_WAITING, MAX_WAITING_FOR_A_WALLET = 256, 8
MAX_ANSWER_BYTES = 64 * 1024
# Under the five seconds after which many servers close, so that no bet meets a closing connection.
_KEEP_ALIVE_S = 4
_FAILED_TURN_S = 1.0


class Link:
    def __init__(self, brand: str, wallet: SeamlessWallet) -> None:
        self.timeout_s = wallet.timeout_s
        self.platform_key = signatures.public_key(wallet.platform_key)
        self.queued_count = 0
        self._brand = brand
        self._url = wallet.url
        self._key = signatures.private_key(wallet.signing_key)
        self._asking = asyncio.Semaphore(MAX_ASKING)
        self._asking_count = self._waiting_count = 0
        self._waiting = Counter[str]()
        self._is_silent = False
        self._paying = asyncio.Semaphore(MAX_PAYING)
        self._heard_s = 0.0
        # Turns to pay that are kept back until the platform is heard from.
        self._withheld_count = 0
        # Imported here, as most workers have no platform, and before any table waits for it.
        import aiohttp

        self._session: aiohttp.ClientSession | None = None

    @property
    def is_busy(self) -> bool:
        return self._asking_count >= (MAX_ASKING_IN_SILENCE if self._is_silent else MAX_ASKING)

    @contextlib.contextmanager
    def room_to_wait(self, wallet: str) -> Iterator[bool]:
        """Gives whether one more caller may wait on this platform."""
        if self._waiting_count >= MAX_WAITING or self._waiting[wallet] >= MAX_WAITING_FOR_A_WALLET:
            yield False
            return
        self._waiting_count += 1
        self._waiting[wallet] += 1
        try:
            yield True
        finally:
            self._waiting_count -= 1
            self._waiting[wallet] -= 1
            if not self._waiting[wallet]:
                del self._waiting[wallet]

    async def ask(self, request: Request, timeout_s: float) -> Answer:
        """The time includes any wait for a turn."""
        self._asking_count += 1
        try:
            async with asyncio.timeout(timeout_s), self._asking:
                return await self.post(request)
        except TimeoutError:
            return Answer(NO_ANSWER)
        finally:
            self._asking_count -= 1

    async def in_turn(self, pay: Callable[[], Awaitable[bool]]) -> None:
        """`pay` says whether it failed. A platform that fails at once is then given a rest."""
        self.queued_count += 1
        try:
            await self._paying.acquire()
        finally:
            self.queued_count -= 1
        began_s, failed = time.perf_counter(), True
        try:
            failed = await pay()
        finally:
            hangs = failed and self._is_silent and self._heard_s < began_s
            if hangs and self._withheld_count < MAX_PAYING - MAX_PAYING_IN_SILENCE:
                self._withheld_count += 1
            else:
                rest_s = began_s + _FAILED_TURN_S * failed - time.perf_counter()
                asyncio.get_running_loop().call_later(max(rest_s, 0), self._paying.release)

    async def post(self, request: Request, signature: str | None = None) -> Answer:
        began_s, answer, body = time.perf_counter(), Answer(NO_ANSWER), request.body()
        try:
            if signature is None:
                # It takes up to milliseconds, which would otherwise be play's.
                signature = await asyncio.to_thread(signatures.sign, self._key, body)
            answer = await self._exchange(request, body, signature)
        finally:
            waited_s = time.perf_counter() - began_s
            self._is_silent = answer.status == NO_ANSWER and waited_s > self.timeout_s / 2
            if answer.status != NO_ANSWER:
                self._note_answer()
            outcome = "error" if answer.status.startswith("RS_ERROR") else answer.status
            labels = self._brand, request.path.rpartition("/")[2], outcome.removeprefix("RS_")
            metrics.count_platform_call(*labels, waited_s)
        return answer

    def _note_answer(self) -> None:
        self._heard_s = time.perf_counter()
        for _ in range(self._withheld_count):
            self._paying.release()
        self._withheld_count = 0

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def _exchange(self, request: Request, body: bytes, signature: str) -> Answer:
        import aiohttp

        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_S),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"Content-Type": "application/json", "User-Agent": "sette"},
        )
        url, headers, said = self._url + request.path, {signatures.HEADER: signature}, b""
        try:
            async with (
                asyncio.timeout(self.timeout_s),
                # A redirect could take the player's token anywhere.
                self._session.post(url, data=body, headers=headers, allow_redirects=False) as got,
            ):
                async for chunk in got.content.iter_any():
                    if len(said := said + chunk) > MAX_ANSWER_BYTES:
                        return Answer(BAD_ANSWER)
        except (aiohttp.ClientError, OSError):
            return Answer(NO_ANSWER)
        return wire.read_answer(request, said) if got.status == 200 else Answer(BAD_ANSWER)
