"""The Prometheus endpoint: a worker's own counts, and the gauges of the whole deployment."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Iterator

import msgspec
import prometheus_client as prometheus
import structlog
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.ops import problems, status, witnesses
from sette_service.ops.metrics_port import MetricsPort
from sette_service.runtime import logs
from sette_service.runtime.settings import CannotStart, Settings, host_and_port
from sette_service.services import Services
from sette_service.store import keyspace

# One worker gathers the status for all, so its cost grows neither with workers nor with scrapes.
FRESH_MS = 10_000
# Under Prometheus's own ten seconds, so that a slow status does not lose the rest of a scrape.
_TIMEOUT_S = 8

log = structlog.get_logger()


class SharedGauges(msgspec.Struct):
    taken_ms: int
    # Name, value and meaning. What could not be read is left out, rather than given as zero.
    gauges: list[tuple[str, float, str]]
    in_transit: dict[str, int]
    # The kinds that are present.
    problems: list[str] = []
    # Brand, currency, calls and amount.
    pending: list[tuple[str, str, int, int]] = []
    # Whether each cosigns.
    witnesses: dict[str, bool] = {}


@contextlib.asynccontextmanager
async def serving(services: Services, settings: Settings) -> AsyncIterator[str]:
    """Gives the address, which is empty if metrics were not asked for."""
    if not settings.metrics:
        yield ""
        return
    host, port = host_and_port("--metrics", settings.metrics)
    prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = prometheus.CollectorRegistry()
    registry.register(_Figures(services))
    try:
        server = MetricsPort(host.strip("[]"), port, registry)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "that is no host name"
        raise CannotStart(f"cannot serve metrics on {settings.metrics}: {cause}") from None
    with server:
        address = f"{host}:{server.server_port}"
        log.info("serving metrics", address=address)
        try:
            yield address
        finally:
            await asyncio.to_thread(server.shutdown)


class _Figures(Collector):
    """Called in the HTTP server's threads. A worker that nobody scrapes does no work here."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._loop = asyncio.get_running_loop()
        self._turn = asyncio.Lock()

    def collect(self) -> Iterator[Metric]:
        yield from prometheus.REGISTRY.collect()
        yield from asyncio.run_coroutine_threadsafe(self._gauges(), self._loop).result()

    async def _gauges(self) -> list[Metric]:
        services, found = self._services, list[Metric]()
        try:
            async with asyncio.timeout(_TIMEOUT_S), self._turn:
                found += _families(await _shared_gauges(services))
        except Exception as fault:  # the other figures matter most when something is wrong
            log.error("no shared gauges", fault=logs.fault(fault))
        redis_up = services.store.router.up and services.store.router.verified
        return [
            *found,
            _gauge("redis_up", redis_up, "Whether this worker can commit."),
            _gauge(
                "archive_up", not services.archive.trouble, "Whether its last use of it worked."
            ),
        ]


async def _shared_gauges(services: Services) -> SharedGauges:
    with contextlib.suppress(Refusal, msgspec.DecodeError):
        stored = await services.store.get(keyspace.SHARED_GAUGES)
        shared = msgspec.json.decode(stored or b"", type=SharedGauges)
        if abs(services.now_ms() - shared.taken_ms) < FRESH_MS:
            return shared
    gathered = await status.gather(services)
    fresh = _figures_of(gathered)
    if not gathered.store_down:
        with contextlib.suppress(Refusal):
            await services.store.put(keyspace.SHARED_GAUGES, msgspec.json.encode(fresh))
    return fresh


def _figures_of(found: pb.GetStatusResponse) -> SharedGauges:
    gauges: list[tuple[str, float, str]] = [
        ("store_whole", not found.store_down, "Whether every shard answers and has its data.")
    ]
    if found.HasField("redis_room"):
        gauges += [
            ("redis_memory_bytes", found.memory_used_bytes, "What Redis uses."),
            ("memory_mark_passed", found.memory_full, "Whether new rounds are held back."),
            ("archive_lag_seconds", found.archive_lag_ms / 1000, "The oldest unarchived record."),
            ("unarchived_books", found.unarchived_book_count, "Books with unarchived records."),
            ("quarantined_books", found.quarantined_count, "Books that take no command."),
            ("frozen_wallets", found.frozen_wallet_count, "Wallets that a recovery froze."),
            ("overdue_tables", found.overdue_table_count, "Tables over 5 s past a deadline."),
            ("stuck_transfers", found.old_transfer_count, "Transfers unresolved for over 10 s."),
        ]
    if not found.archive_trouble:
        gauges += [
            ("verification_alarms", found.alarm_count, "Books that failed the monitor."),
            ("unverified_runs", found.unverified_run_count, "Segments that wait for the monitor."),
            ("last_verified_timestamp_seconds", found.verified_ms / 1000, "Its latest progress."),
        ]
    for name, room in (("redis", found.redis_room), ("archive", found.archive_room)):
        if room.HasField("left_bytes"):
            gauges.append((f"{name}_room_bytes", room.left_bytes, "What more it can take."))
        if room.HasField("days_left"):
            gauges.append((f"{name}_days_left", room.days_left, "How long that lasts."))
    in_transit = Counter[str]()
    for transfer in found.old_transfers:
        in_transit[transfer.currency] += transfer.amount
    return SharedGauges(
        found.now_ms,
        [(n, float(v), text) for n, v, text in gauges],
        dict(in_transit),
        [p.kind for p in found.problems],
        [(each.brand, each.currency, each.count, each.amount) for each in found.pending],
        {each.name: witnesses.is_up(each) for each in found.witnesses},
    )


def _families(fresh: SharedGauges) -> list[Metric]:
    money = GaugeMetricFamily(
        "sette_money_in_transit",
        "Minor units in the 100 oldest transfers unresolved for over 10 s.",
        labels=["currency"],
    )
    for currency, amount in sorted(fresh.in_transit.items()):
        money.add_metric([currency], amount)
    calls, owed = (
        GaugeMetricFamily(f"sette_platform_pending_{name}", meaning, labels=["brand", "currency"])
        for name, meaning in (
            ("calls", "Calls that have waited on a platform for over 10 s."),
            ("money", "Minor units in those calls."),
        )
    )
    for brand, currency, count, amount in fresh.pending:
        calls.add_metric([brand, currency], count)
        owed.add_metric([brand, currency], amount)
    cosigning = GaugeMetricFamily("sette_witness_up", "Whether it cosigns.", labels=["witness"])
    for witness, is_up in fresh.witnesses.items():
        cosigning.add_metric([witness], is_up)
    present = GaugeMetricFamily(
        "sette_problem", "Whether `sette status` names this problem.", labels=["kind", "severity"]
    )
    for name, kind in problems.KINDS.items():
        present.add_metric([name, "warning" if kind.warning else "failure"], name in fresh.problems)
    return [*(_gauge(*gauge) for gauge in fresh.gauges), money, calls, owed, cosigning, present]


def _gauge(name: str, value: float, meaning: str) -> Metric:
    return GaugeMetricFamily(f"sette_{name}", meaning, value)
