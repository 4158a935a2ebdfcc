"""The reference platform in a run: its players, its faults, and what an operator does about it."""

import asyncio
import contextlib
import itertools
import time
import uuid

import aiohttp

from sette import v1 as pb
from sette_book import names
from sette_cli.platform.faults import Fault, Way
from sette_client import SetteError
from sette_client.retries import Bearer
from sette_ledger.platform_calls import NO_TOKEN
from tests.chaos.deployment import PLATFORM_TIMEOUT_S
from tests.chaos.diary import CURRENCY
from tests.chaos.faults import supervise
from tests.service.platforms.world import CENT, fragment

OPENING_BALANCE = 10**7
# A pool at which nobody sits. It never closes, so a player can be launched at any time.
GAME = "launch"
# A debit that a fault has held up is given up this much later, at most.
_DOUBT_LINGERS_S = 10

_POLL_S = 0.1
_MANY = 10**6
_TRANSACTIONS = ("bet", "win", "rollback")
_DUPLICATE = "RS_ERROR_DUPLICATE_TRANSACTION"
_STATUSES = ("UNKNOWN", "TOKEN_EXPIRED", "INVALID_SIGNATURE", "NOT_ENOUGH_MONEY", "SOMETHING_NEW")
_NONSENSE = (
    {"body": b""},
    {"body": b"<html>Bad gateway</html>", "http_status": 502},
    {"body": b'{"status": "RS_ERROR_NOT_ENOUGH_MONEY", "request_uuid": "another"}'},
    {"body": b'{"status": "RS_ERROR_NOT_ENOUGH_MONEY"}', "http_status": 500},
    {"body": b'{"status": "RS_O'},
)


class Customer:
    """A player whose balance the platform keeps."""

    def __init__(self, crowd, brand, subject, owner_id):
        self.brand, self.subject, self.owner_id = brand, subject, owner_id
        self.account = brand.books.open_account(subject, CURRENCY, OPENING_BALANCE * CENT)
        self.wallet = pb.WalletName(owner_id=owner_id, currency=CURRENCY)
        # The token of the latest launch's address, and the clients that use it.
        self.token, self.pages = "", []
        # Whether a repair of the wallet has lost the tokens of its bets.
        self.has_lost_tokens = False
        self._crowd, self._unlaunched = crowd, contextlib.ExitStack()
        self._launching = None

    @property
    def gain(self):
        """In minor units, by the platform's books."""
        return self.account.balance / CENT - OPENING_BALANCE

    def lose_launch(self):
        book = names.wallet_book(self.owner_id, CURRENCY)
        self._unlaunched.enter_context(self._crowd.diary.explaining("NOT_LAUNCHED", book))

    def launch_soon(self):
        if not self._launching or self._launching.done():
            self._launching = self._crowd.start(self.launch())

    async def launch(self):
        """With a new token, at whichever worker answers."""
        brand, crowd = self.brand, self._crowd
        asked = {"user": self.subject, "currency": CURRENCY, "game_code": GAME}
        asked["token"] = brand.books.sign_in(self.subject)
        for worker in itertools.cycle(crowd.stack.workers):
            with contextlib.suppress(aiohttp.ClientError, OSError):
                async with asyncio.timeout(PLATFORM_TIMEOUT_S):
                    status, said = await brand.call_game(worker.web_url, "game/url", **asked)
                if status == 200:
                    break
                if status != 503:
                    crowd.diary.complain(f"{said} for a launch of {self.subject}")
            await asyncio.sleep(_POLL_S)
        self.token = fragment(said["url"])["token"]
        for page in self.pages:
            page._bearer = Bearer(self.token)
        crowd.counts["launches"] += 1
        self._unlaunched.close()


async def adjust_wallets(crowd, rng):
    """Each adjustment is a sitting of its own."""
    while not crowd.closing:
        customer, amount = rng.choice([*crowd.customers.values()]), rng.randint(1, 50)
        request = pb.AdjustWalletRequest(
            wallet=customer.wallet,
            amount=rng.choice([amount, -amount]),
            reference=str(uuid.uuid4()),
            reason="a dispute",
        )
        await crowd.operator.expect(request)
        await asyncio.sleep(rng.uniform(0.2, 1))


def doubting(crowd):
    return crowd.diary.explaining("PLATFORM_FAILED", lingers_s=_DOUBT_LINGERS_S)


async def drop_platform_calls(site, crowd, rng):
    await _strike(site, crowd, rng, rng.choice([Way.DROP_REQUEST, Way.DROP_ANSWER]))


async def delay_platform_calls(site, crowd, rng):
    """Mostly for longer than the time-out, so that a bet can follow its own rollback."""
    way = rng.choice([Way.DELAY_REQUEST, Way.DELAY_ANSWER])
    await _strike(site, crowd, rng, way, delay_s=rng.uniform(0.75, 2) * PLATFORM_TIMEOUT_S)


async def garble_platform_answers(site, crowd, rng):
    await _strike(site, crowd, rng, Way.GARBLE, **rng.choice(_NONSENSE))


async def fail_platform_calls(site, crowd, rng):
    status = rng.choice(_STATUSES)
    with contextlib.ExitStack() as excuses:
        if status == "NOT_ENOUGH_MONEY":
            excuses.enter_context(crowd.diary.explaining("WALLET_SHORT", lingers_s=1))
        await _strike(site, crowd, rng, Way.FAIL, status=f"RS_ERROR_{status}")


async def stop_platform(site, _crowd, rng):
    await site.platform.aclose()
    try:
        await asyncio.sleep(rng.uniform(1, 5))
    finally:
        await site.platform.start()


async def kill_workers_in_a_call(site, _crowd, rng):
    """One or both, when the platform has moved the money and has not yet said so."""
    workers, killed = rng.sample(site.stack.workers, rng.randint(1, 2)), asyncio.Event()
    call = rng.choice(["bet", "win"])

    def kill(heard):
        if (heard.call, heard.status) == (call, "RS_OK") and not killed.is_set():
            killed.set()
            for worker in workers:
                site.note_if_dead(worker)
                worker.kill()

    with contextlib.ExitStack() as listening:
        for brand in site.platform.brands.values():
            brand.on_heard.append(kill)
            listening.callback(brand.on_heard.remove, kill)
        await killed.wait()
    await asyncio.gather(*map(supervise, workers))


async def _strike(site, crowd, rng, way, **how):
    brands = site.platform.brands.values()
    fault = Fault(way, _TRANSACTIONS, rng.randint(2, 6), **how)
    for brand in brands:
        brand.faults.append(fault)
    await crowd.until(lambda: not fault.times)
    for brand in brands:
        brand.faults.remove(fault)


@contextlib.asynccontextmanager
async def wins_in_doubt(site, crowd):
    """So that a recovery finds wins that wait: one brand has paid them, and the other has not."""
    ways = zip(site.platform.brands.values(), (Way.DROP_ANSWER, Way.DROP_REQUEST), strict=True)
    with contextlib.ExitStack() as striking:
        faults = []
        for brand, way in ways:
            faults.append(Fault(way, ("win",), _MANY))
            brand.faults.append(faults[-1])
            striking.callback(brand.faults.remove, faults[-1])
        await crowd.until(lambda: all(fault.times < _MANY for fault in faults))
        yield


def open_rounds(site):
    return {each for brand in site.platform.brands.values() for each in brand.books.open_rounds()}


async def reconcile(site, crowd, still_open, to_reconcile):
    """After a recovery, and before the wallets are unfrozen: settle what was paid already."""
    unlisted = still_open - {item["round"] for item in to_reconcile}
    assert not unlisted, f"the recovery does not list the open rounds {unlisted}"
    for item in to_reconcile:
        crowd.counts["reconciled"] += 1
        if item["what"] == "win" and site.platform.transaction(
            item["brand"], item["transaction_id"]
        ):
            await _attend(crowd, item["player_id"], item["transaction_id"], settle=True)


async def still_pending(site, crowd, patience_s):
    """What waits in the end. It is helped along only where a lost token is in its way."""
    customers = {each.owner_id: each for each in crowd.customers.values()}
    until_s = time.monotonic() + patience_s
    while calls := (await crowd.prober.call(pb.ListPendingRequest(page_size=500))).calls:
        if time.monotonic() > until_s:
            break
        for each in calls:
            call, customer = each.call, customers[each.owner_id]
            is_there = site.platform.transaction(each.brand, call.transaction_id)
            if customer.has_lost_tokens and call.status == NO_TOKEN:
                await customer.launch()
                await _attend(crowd, each.owner_id, call.transaction_id, settle=False)
            # It was made with the token that is lost, so the new one makes it another request.
            elif customer.has_lost_tokens and call.status == _DUPLICATE and is_there:
                await _attend(crowd, each.owner_id, call.transaction_id, settle=True)
        await asyncio.sleep(_POLL_S)
    # A request that was delayed may yet land.
    await crowd.until(lambda: not any(each.in_flight for each in site.platform.brands.values()))
    return [" ".join(str(each).split()) for each in calls]


async def _attend(crowd, owner_id, transaction_id, *, settle):
    wallet = pb.WalletName(owner_id=owner_id, currency=CURRENCY)
    order = pb.AttendCall(transaction_id=transaction_id, settle=settle, reason="reconciled")
    # A worker may have finished it meanwhile.
    with contextlib.suppress(SetteError):
        request = pb.AttendPendingRequest(wallet=wallet, attend=order)
        await crowd.operator.call(request, expected="UNKNOWN_PAYMENT")
        crowd.counts["settled" if settle else "retried"] += 1
