import asyncio

import pytest
from prometheus_client import CollectorRegistry, Gauge

from sette_service.ops import metrics_port
from tests.service.ops.test_prometheus import scrape
from tests.service.sockets import connected, hung_up


@pytest.fixture
async def address():
    Gauge("one", "", registry=(registry := CollectorRegistry())).set(1)
    with metrics_port.MetricsPort("127.0.0.1", 0, registry) as server:
        yield f"127.0.0.1:{server.server_port}"
        await asyncio.to_thread(server.shutdown)


async def test_a_silent_peer_is_dropped(address, monkeypatch):
    monkeypatch.setattr(metrics_port, "CONNECTION_S", 0.1)
    async with connected(address) as (reader, _):
        assert await hung_up(reader) == b""


async def test_a_silent_peer_makes_room_for_a_scrape(address, monkeypatch):
    monkeypatch.setattr(metrics_port, "CONNECTION_S", 3600)
    monkeypatch.setattr(metrics_port, "MAX_CONNECTIONS", 1)
    async with connected(address) as (reader, _):
        assert await scrape(address) == {("one",): 1}
        assert await hung_up(reader) == b""
