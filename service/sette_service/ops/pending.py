"""Finding the money that waits on platforms."""

import asyncio
import contextlib
from collections.abc import Iterable

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_ledger.wallet import Wallet
from sette_service.services import Services
from sette_service.store import indexes, tagged

OLD_MS = 10_000
MAX_WALLETS_READ = 1_000


async def calls_of(services: Services, members: Iterable[str]) -> list[pb.PendingCall]:
    """Of wallets as `tagged.members_under` names them. The status names any that is damaged."""

    async def read(book: str) -> list[pb.PendingCall]:
        with contextlib.suppress(Refusal):
            if isinstance(wallet := (await services.books.load(book)).state, Wallet):
                return [
                    pb.PendingCall(
                        owner_id=wallet.owner_id,
                        brand=names.brand_of(wallet.owner_id),
                        currency=wallet.accounts.currency,
                        call=call,
                        frozen=wallet.frozen,
                    )
                    for call in wallet.dealings.calls
                ]
        return []

    found = await asyncio.gather(*(read(member.partition(" ")[2]) for member in members))
    return [call for calls in found for call in calls]


async def add_to(services: Services, status: pb.GetStatusResponse) -> None:
    store, prefix, old_ms = services.store, indexes.pending_at(), status.now_ms - OLD_MS
    before = indexes.since(old_ms)
    status.pending_wallet_count = await tagged.count_under(store, prefix, before)
    if not status.pending_wallet_count:
        return
    oldest = await tagged.members_under(store, prefix, MAX_WALLETS_READ, before=before)
    totals: dict[tuple[str, str], pb.PendingTotal] = {}
    for each in await calls_of(services, oldest):
        if (call := each.call).since_ms < old_ms:
            first = pb.PendingTotal(brand=each.brand, currency=each.currency, oldest_ms=old_ms)
            total = totals.setdefault((each.brand, each.currency), first)
            total.count += 1
            total.amount += call.amount
            total.stuck_count += call.stuck
            total.oldest_ms = min(total.oldest_ms, call.since_ms)
    status.pending.extend(totals[key] for key in sorted(totals))
