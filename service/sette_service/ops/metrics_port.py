"""The HTTP server for metrics. The library's own keeps a thread for each silent peer, for ever."""

import contextlib
import socket
import threading
import time
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler

from prometheus_client import CollectorRegistry, make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

MAX_CONNECTIONS = 16
# Over the ten seconds that Prometheus gives a scrape.
CONNECTION_S = 15.0


class _Unlogged(WSGIRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass


class MetricsPort(ThreadingWSGIServer):
    """Serves from the moment it is made. When it is full, the oldest connection goes."""

    def __init__(self, host: str, port: int, registry: CollectorRegistry) -> None:
        places = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        self.address_family, *_, where = places[0]
        # Only the accepting thread uses it.
        self._deadlines_s: dict[socket.socket, float] = {}
        super().__init__((str(where[0]), port), _Unlogged)
        self.set_app(make_wsgi_app(registry))
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def process_request(self, request: Any, client_address: Any) -> None:
        self._deadlines_s[request] = time.monotonic() + CONNECTION_S
        self.service_actions()
        super().process_request(request, client_address)

    def service_actions(self) -> None:
        """Runs at each accept, and twice a second."""
        still_open = [peer for peer in self._deadlines_s if peer.fileno() >= 0]
        kept = {
            peer: self._deadlines_s[peer]
            for peer in still_open[-MAX_CONNECTIONS:]
            if self._deadlines_s[peer] > time.monotonic()
        }
        for peer in set(still_open) - kept.keys():
            with contextlib.suppress(OSError):
                peer.shutdown(socket.SHUT_RDWR)
        self._deadlines_s = kept

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A peer that hangs up is no news, and its traceback would not be JSON."""
