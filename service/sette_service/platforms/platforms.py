"""A worker's links to all platforms, and the questions that move no money."""

import asyncio
import weakref

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_engine.snapshot import Launch
from sette_ledger.platform_calls import NO_ANSWER, NO_TOKEN
from sette_service.platforms import wire
from sette_service.platforms.link import Link
from sette_service.platforms.wire import Answer
from sette_service.runtime.settings import Settings
from sette_service.runtime.tasks import Tasks
from sette_service.store.launches import Launches

# However often a player asks.
_BALANCE_INTERVAL_S = 0.1


class Platforms:
    def __init__(self, settings: Settings, launches: Launches, tasks: Tasks) -> None:
        self.launches = launches
        self.links = {
            brand: Link(brand, each.wallet)
            for brand, each in settings.brands.items()
            if each.wallet
        }
        self._tasks = tasks
        self._turns = weakref.WeakValueDictionary[str, asyncio.Lock]()
        # By wallet and launch: the question that is not yet sent, which later callers can join.
        self._unsent: dict[tuple[str, str], asyncio.Task[Answer]] = {}

    def link_of(self, wallet: str) -> Link | None:
        return self.links.get(names.brand_of(names.owner_and_currency_of(wallet)[0]))

    async def launch_to_debit(
        self, wallet: str, launch_id: str = ""
    ) -> tuple[Launch | None, Refusal | None]:
        """What a debit would be sent with, or why there can be none. Neither, for other brands."""
        if (link := self.link_of(wallet)) is None:
            return None, None
        if link.is_busy:
            return None, Refusal(pb.REASON_OVERLOADED, "too many calls wait on the platform")
        if launch := await self.launches.find(wallet, launch_id):
            return launch, None
        currency = names.owner_and_currency_of(wallet)[1]
        detail = f"the platform has launched no game for this player in {currency}"
        return None, Refusal(pb.REASON_NOT_LAUNCHED, detail)

    async def balance(self, wallet: str, link: Link, launch_id: str = "") -> Answer:
        with link.room_to_wait(wallet) as has_room:
            if not has_room:
                return Answer(NO_ANSWER)
            if (asked := (wallet, launch_id)) not in self._unsent:
                self._unsent[asked] = self._tasks.spawn(self._ask_balance(wallet, link, launch_id))
            return await asyncio.shield(self._unsent[asked])

    async def close(self) -> None:
        await asyncio.gather(*(link.close() for link in self.links.values()))

    async def _ask_balance(self, wallet: str, link: Link, launch_id: str) -> Answer:
        turn = self._turns.setdefault(wallet, asyncio.Lock())
        await turn.acquire()
        del self._unsent[wallet, launch_id]
        try:
            if (launch := await self.launches.find(wallet, launch_id)) is None:
                return Answer(NO_TOKEN)
            if link.is_busy:
                return Answer(NO_ANSWER)
            request = wire.balance_request(launch, names.owner_and_currency_of(wallet)[1])
            return await link.ask(request, link.timeout_s)
        finally:
            asyncio.get_running_loop().call_later(_BALANCE_INTERVAL_S, turn.release)
