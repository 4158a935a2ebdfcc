"""A worker's life: check, start, serve, drain."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, NamedTuple

import structlog

from sette_book.refusal import Refusal
from sette_service import startup
from sette_service.archive.database import Archive
from sette_service.auth import keyfiles, tokens
from sette_service.ops import prometheus, room
from sette_service.runtime import ticks
from sette_service.runtime.settings import Settings
from sette_service.runtime.tasks import supervise
from sette_service.services import Services
from sette_service.store import troubles
from sette_service.transport.dispatch import Dispatcher
from sette_service.transport.grpc_server import GrpcServer
from sette_service.transport.rate_limits import RateLimits

if TYPE_CHECKING:
    from sette_service.web.server import WebServer

log = structlog.get_logger()


class Worker(NamedTuple):
    address: str
    services: Services
    dispatcher: Dispatcher
    # Empty unless browsers are served.
    web_url: str = ""


@contextlib.asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Worker]:
    """Serve until the block ends."""
    keys = keyfiles.read_ring(settings.keys)
    authenticator = tokens.authenticator(settings, keys)
    archive = Archive(settings.archive)
    with contextlib.closing(archive):
        client = await startup.prepare(settings, keys, archive)
        services = Services(client, archive, settings, keys)
        services.erasure.on_erased.append(authenticator.forget)
        dispatcher = Dispatcher(services, authenticator, RateLimits(settings.rate_limit))
        async with prometheus.serving(services, settings):
            with _web_server(dispatcher, settings) as web:
                server = GrpcServer(dispatcher, settings)
                async with _serving(services, dispatcher, server, web, settings.grace_s):
                    yield Worker(server.address, services, dispatcher, web.url if web else "")
    log.info("stopped")


def _web_server(
    dispatcher: Dispatcher, settings: Settings
) -> "contextlib.AbstractContextManager[WebServer | None]":
    if not settings.web:
        return contextlib.nullcontext()
    # Imported here, as most workers serve no browser.
    from sette_service.web.server import WebServer
    from sette_service.web.site import site

    return contextlib.closing(
        WebServer(site(dispatcher, settings.web_origins), settings.web, settings)
    )


@contextlib.asynccontextmanager
async def _serving(
    services: Services,
    dispatcher: Dispatcher,
    server: GrpcServer,
    web: "WebServer | None",
    grace_s: float,
) -> AsyncIterator[None]:
    async with asyncio.TaskGroup() as group:
        pipeline = group.create_task(services.store.router.run())
        with contextlib.suppress(Refusal):
            await services.rollback_guard.verify_all()
        with contextlib.suppress(Refusal):
            await services.archiver.is_outrun(await services.backlog.read(0, 0))
        fronts: list[GrpcServer | WebServer] = [server, web] if web else [server]
        for front in fronts:
            await front.start()
        jobs = services.jobs() | {
            "health": functools.partial(_report_health, services, server),
            "room": functools.partial(room.keep_sampling, services),
        }
        on_fault = functools.partial(services.troubles.report, troubles.JOB_FAILING)
        loops = [group.create_task(supervise(name, job, on_fault)) for name, job in jobs.items()]
        log.info("serving", address=server.address)
        try:
            yield
        finally:
            log.info("draining")
            for loop in loops:
                loop.cancel()
            dispatcher.close()
            services.calls.stop()
            await asyncio.gather(*(front.stop(grace_s) for front in fronts))
            await services.tasks.drain(grace_s)
            await services.platforms.close()
            # So that the archive of a service that was stopped is whole.
            with contextlib.suppress(Refusal, TimeoutError):
                await asyncio.wait_for(services.archiver.flush(), grace_s)
            await _see_to_their_end(loops)
            pipeline.cancel()


async def _see_to_their_end(cancelled: list[asyncio.Task[None]]) -> None:
    """`asyncio.gather` drops a cancellation that comes together with a refusal."""
    while running := (await asyncio.wait(cancelled, timeout=ticks.TICK_S))[1]:
        for job in running:
            job.cancel()


async def _report_health(services: Services, server: GrpcServer) -> None:
    reported = True
    while True:
        await ticks.after()
        if (services.store.router.up and services.store.router.verified) != reported:
            reported = not reported
            await server.report(serving=reported)
