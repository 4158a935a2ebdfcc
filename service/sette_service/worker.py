"""A worker's life: check, start, serve, drain."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, NamedTuple

import redis.asyncio as redis
import structlog

from sette_book.keys import KeyRing
from sette_book.refusal import Refusal
from sette_service import keyfiles, notices, telemetry, tokens
from sette_service.archive.database import Archive
from sette_service.core import Core
from sette_service.door import Door
from sette_service.grpc_server import GrpcServer
from sette_service.limits import Limits
from sette_service.settings import CannotStart, Settings
from sette_service.store import link, preflight

if TYPE_CHECKING:
    from sette_service.web.server import WebServer

_START_TIMEOUT_S = 30
_HEALTH_INTERVAL_S = 0.25

log = structlog.get_logger()


class Worker(NamedTuple):
    address: str
    core: Core
    door: Door
    # Empty unless browsers are served.
    web_url: str = ""


@contextlib.asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Worker]:
    """Serve until the block ends. A fault in a background loop ends it too, as a crash would."""
    keys = keyfiles.read_ring(settings.keys)
    authenticator = tokens.authenticator(settings, keys)
    archive = Archive(settings.archive)
    with contextlib.closing(archive):
        client = await _prepared_redis(settings, keys, archive)
        core = Core(client, archive, settings, keys)
        door = Door(core, authenticator, Limits(settings.rate_limit))
        async with telemetry.serving(core, settings):
            with _web_server(door, settings) as web:
                server = GrpcServer(door, settings)
                async with _serving(core, door, server, web, settings.grace_s):
                    yield Worker(server.address, core, door, web.url if web else "")
    log.info("stopped")


def _web_server(
    door: Door, settings: Settings
) -> "contextlib.AbstractContextManager[WebServer | None]":
    if not settings.web:
        return contextlib.nullcontext()
    # Imported here, as most workers serve no browser.
    from sette_service.web.server import WebServer
    from sette_service.web.site import site

    return contextlib.closing(WebServer(site(door, settings.web_origins), settings.web, settings))


@contextlib.asynccontextmanager
async def _serving(
    core: Core, door: Door, server: GrpcServer, web: "WebServer | None", grace_s: float
) -> AsyncIterator[None]:
    async with asyncio.TaskGroup() as group:
        pipeline = group.create_task(core.store.link.run())
        with contextlib.suppress(Refusal):
            await core.store.read_clock()
            await core.guard.vouch()
        fronts: list[GrpcServer | WebServer] = [server, web] if web else [server]
        for front in fronts:
            await front.start()
        loops = [
            group.create_task(loop)
            for loop in (*core.loops(), notices.run(core), _report_health(core, server))
        ]
        log.info("serving", address=server.address)
        try:
            yield
        finally:
            log.info("draining")
            for loop in loops:
                loop.cancel()
            door.close()
            await asyncio.gather(*(front.stop(grace_s) for front in fronts))
            await core.tasks.drain(grace_s)
            # So that the archive of a service that was stopped is whole.
            with contextlib.suppress(Refusal, TimeoutError):
                await asyncio.wait_for(core.archiver.flush(), grace_s)
            pipeline.cancel()


async def _prepared_redis(settings: Settings, keys: KeyRing, archive: Archive) -> redis.Redis:
    try:
        client = link.connect(settings.redis_url, settings.redis_timeout_s)
    except ValueError:
        raise CannotStart("--redis takes a URL such as redis://:PASSWORD@HOST:6379") from None
    try:
        async with asyncio.timeout(_START_TIMEOUT_S):
            await preflight.prepare(client, settings, keys, archive)
    except (redis.RedisError, OSError, TypeError) as error:
        raise CannotStart(f"cannot use Redis: {str(error) or 'it does not answer'}") from None
    finally:
        # From here on, the link and the subscriber hold a connection each of their own.
        await client.aclose()
    return client


async def _report_health(core: Core, server: GrpcServer) -> None:
    reported = True
    while True:
        await asyncio.sleep(_HEALTH_INTERVAL_S)
        if (core.store.link.up and core.store.link.vouched) != reported:
            reported = not reported
            await server.report(serving=reported)
