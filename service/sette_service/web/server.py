"""HTTP in the worker's own loop: the port, TLS and draining."""

import asyncio
import contextlib
import math
import socket
import ssl
from collections.abc import Iterator
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from sette_service.runtime.settings import CannotStart, Settings, check_private, host_and_port
from sette_service.transport.grpc_server import MAX_HEADER_BYTES
from sette_service.web import connections


class _Uvicorn(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are for whoever runs the worker."""
        yield


class _Http(H11Protocol):
    """Named, as uvicorn would take httptools if it is installed, and that bounds no head."""

    def _unsupported_upgrade_warning(self) -> None:
        """A handshake goes to the site like any request, and the site upgrades the connection."""


class WebServer:
    """Takes its port when it is made, so that a bad setting is found before anything serves."""

    def __init__(self, app: ASGIApp, address: str, settings: Settings) -> None:
        host, port = host_and_port("--web-listen", address)
        check_private(host, settings)
        config = uvicorn.Config(
            connections.timed(app),
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=connections.KEEP_ALIVE_S,
            h11_max_incomplete_event_size=MAX_HEADER_BYTES,
            ssl_certfile=settings.tls_cert,
            ssl_keyfile=settings.tls_key,
            ssl_ca_certs=settings.tls_client_ca,
            ssl_cert_reqs=ssl.CERT_REQUIRED if settings.tls_client_ca else ssl.CERT_NONE,
        )
        try:
            config.load()
        except OSError as error:
            raise CannotStart(f"cannot use the TLS certificate and key: {error}") from None
        self._server = _Uvicorn(config)
        self._socket = _listen(host, port, shared=settings.share_port)
        self._listener = connections.Listener(self._socket, config.ssl, self._http)
        self.url = f"http{'s' if config.ssl else ''}://{host}:{self._socket.getsockname()[1]}"

    async def start(self) -> None:
        self._serving = asyncio.create_task(self._server.serve(sockets=[]))
        self._listener.start()

    async def stop(self, grace_s: float) -> None:
        """Close the dispatcher first, or open streams will use up the grace."""
        self._listener.stop()
        self._server.config.timeout_graceful_shutdown = math.ceil(grace_s)
        self._server.should_exit = True
        await asyncio.gather(self._serving, self._listener.drain(grace_s))

    def close(self) -> None:
        self._socket.close()

    def _http(self, state: dict[str, Any]) -> asyncio.Protocol:
        return _Http(self._server.config, self._server.server_state, state)


def _listen(host: str, port: int, *, shared: bool) -> socket.socket:
    try:
        places = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, *_, where = places[0]
        everywhere = where[0] == "::"
        listener = socket.create_server(
            where, family=family, reuse_port=shared, dualstack_ipv6=everywhere
        )
    except (OSError, ValueError):
        causes = "the port is taken or the host is not this machine"
        raise CannotStart(f"cannot listen on {host}:{port}: {causes}") from None
    # Accepted connections inherit it. Without it, an answer's body waits on its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
