"""OperatorService: how busy the service is."""

import contextlib
import functools
from collections import Counter

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_ledger import platform_calls
from sette_ledger.days import DAY_MS
from sette_service.archive import takings
from sette_service.archive.takings import MINUTE_MS
from sette_service.auth.tokens import Caller
from sette_service.ops import pending
from sette_service.services import Services
from sette_service.store import indexes, tagged

MAX_PERIODS = 120


async def get_overview(
    services: Services, _: Caller, request: pb.GetOverviewRequest
) -> pb.GetOverviewResponse:
    brand, now_ms = services.check_brand(request.brand), services.now_ms()
    period_ms, periods = request.period_ms or 60 * MINUTE_MS, request.period_count or 24
    if period_ms % MINUTE_MS or not 0 < period_ms <= DAY_MS:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "period_ms must be whole minutes, up to a day")
    if periods < 0:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "period_count must not be negative")
    from_ms = (now_ms // period_ms + 1 - min(periods, MAX_PERIODS)) * period_ms
    response = pb.GetOverviewResponse()
    # The rest is most wanted when the archive is down.
    with contextlib.suppress(Refusal):
        read = functools.partial(takings.read, brand=brand, from_ms=from_ms, period_ms=period_ms)
        response = await services.archive.read(read)

    count, waiting = await services.headcount.latest(), await _waiting(services, brand)
    heads = count.by_brand[brand]
    response.now_ms, response.counted_ms = now_ms, count.taken_ms
    response.player_count, response.table_count = len(heads.players), len(heads.tables)
    response.unread_table_count = 0 if brand else count.unread_count
    for currency in sorted({*heads.money, *heads.house_money, *waiting}):
        response.money.add(
            currency=currency,
            at_tables=heads.money[currency],
            house_at_tables=heads.house_money[currency],
            pending=waiting[currency],
        )
    return response


async def _waiting(services: Services, brand: str) -> Counter[str]:
    tag, waiting = indexes.pending_at(brand), Counter[str]()
    oldest = await tagged.members_under(services.store, tag, pending.MAX_WALLETS_READ)
    for each in await pending.calls_of(services, oldest):
        waiting[each.currency] += platform_calls.owed([each.call])
    return waiting
