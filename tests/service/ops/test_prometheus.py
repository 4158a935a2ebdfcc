import asyncio
import contextlib
import re
import socket
import urllib.request
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_cli.local.redis_server import free_port
from sette_service.ops import prometheus, status
from sette_service.runtime.settings import CannotStart
from tests.service.casino import Casino, do, inside, until

ALERTS = Path(__file__).parents[3] / "deploy" / "prometheus" / "alerts.yaml"


async def scrape(address):
    """Values by name and labels, as in `("sette_money_in_transit", "EUR")`."""

    def fetch():
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{address}/metrics") as page:
            return page.read().decode()

    families = text_string_to_metric_families(await asyncio.to_thread(fetch))
    return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}


async def showing(address, *key, value):
    async def probe():
        figures = await scrape(address)
        return figures if figures.get(key) == value else None

    return await until(probe)


@contextlib.asynccontextmanager
async def scraped(stack):
    async with (
        inside(stack) as (casino, services),
        prometheus.serving(services, stack.settings(metrics="127.0.0.1:0")) as address,
    ):
        yield casino, services, address


@pytest.fixture
def never_stale(monkeypatch):
    monkeypatch.setattr(prometheus, "FRESH_MS", 0)


@pytest.mark.usefixtures("never_stale")
async def test_stuck_money_shows_by_currency_and_every_alert_has_its_metric(bare, monkeypatch):
    monkeypatch.setattr(status, "OLD_TRANSFER_MS", -1000)
    async with scraped(bare) as (casino, services, address):
        table, players = await casino.seated(2)
        submit = services.books.submit

        async def never_receiving(caller, request):
            if request.command.HasField("receive"):
                raise Refusal(pb.REASON_STORE_UNAVAILABLE, "held up")
            return await submit(caller, request)

        with monkeypatch.context() as patch:
            patch.setattr(services.books, "submit", never_receiving)
            await do(players[1], table, "LEAVE")
            figures = await showing(address, "sette_money_in_transit", "EUR", value=1000)
        assert figures["sette_stuck_transfers",] == 1
        after = await showing(address, "sette_stuck_transfers", value=0)

    assert ("sette_money_in_transit", "EUR") not in after
    named = set(re.findall(r"\bsette_\w+", ALERTS.read_text()))
    assert named
    assert named - {name for name, *_ in figures} == set()
    for private in (table, *(player.subject for player in players)):
        assert private not in str(figures)


@pytest.mark.usefixtures("never_stale")
async def test_with_redis_down_unknown_figures_are_left_out_and_not_given_as_zero(bare):
    async with scraped(bare) as (_, _, address):
        before = await showing(address, "sette_redis_up", value=1)
        bare.redis.kill()
        after = await showing(address, "sette_redis_up", value=0)
    assert (before["sette_store_whole",], after["sette_store_whole",]) == (1, 0)
    assert ("sette_quarantined_books",) in before.keys() - after.keys()
    assert (after["sette_archive_up",], after["sette_verification_alarms",]) == (1, 0)


async def test_workers_share_one_survey(bare, monkeypatch):
    monkeypatch.setattr(prometheus, "FRESH_MS", 3_600_000)
    gather, surveyors = status.gather, []
    monkeypatch.setattr(
        status, "gather", lambda services: surveyors.append(services) or gather(services)
    )
    async with scraped(bare) as (_, services, first), scraped(bare) as (_, _, second):
        pages = [await scrape(address) for address in (first, second, first)]
    assert surveyors == [services]
    assert len({page["sette_redis_memory_bytes",] for page in pages}) == 1


async def test_a_metrics_port_that_is_taken_is_named(bare):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        async with inside(bare) as (_, services):
            with pytest.raises(CannotStart, match=f"metrics on {address}: Address already in use"):
                async with prometheus.serving(services, bare.settings(metrics=address)):
                    pass


async def test_a_worker_counts_the_calls_of_a_round(bare):
    address = f"127.0.0.1:{free_port()}"
    bare.add_worker("--metrics", address).start()
    async with contextlib.aclosing(Casino(bare)) as casino:
        await casino.play_round(*await casino.seated(2))
        figures = await scrape(address)
    assert figures["sette_call_seconds_count", "ok", "Deposit"] == 2
    assert figures["sette_call_seconds_count", "ok", "Act"] >= 2
    assert figures["sette_timer_lag_seconds_count",] >= 1
    assert (figures["sette_redis_up",], figures["sette_quarantined_books",]) == (1, 0)
