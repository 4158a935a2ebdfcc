"""One `add-checkpoint` call of C2SP `tlog-witness`, and what its answer means."""

import asyncio
import base64
import functools
import re
import socket
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from typing import NamedTuple, TypeAlias

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult

from sette_audit import checkpoint
from sette_audit.witness_policy import Witness

# Under the time between two offers, so that witnesses which answer at all sign the same ones.
TIMEOUT_S = 4.0
MAX_ANSWER_BYTES = checkpoint.MAX_NOTE_CHARACTERS

_SIZE = re.compile(rb"(0|[1-9][0-9]{0,17})\n?")
_HEADERS = {
    "Content-Type": "text/plain; charset=utf-8",
    "Accept-Encoding": "identity",
    "User-Agent": "sette",
}
# litewitness answers 403 to an unknown origin too.
_REFUSALS = {
    403: "it does not know this log's origin or key, which `sette witness` prints",
    404: "it does not know this log's origin, or its URL is wrong",
}


class Cosigned(NamedTuple):
    line: str


class HasSize(NamedTuple):
    """The witness wants a proof from another size."""

    size: int


class Forked(NamedTuple):
    """The checkpoint does not extend the witness's."""


class Failed(NamedTuple):
    # Never in the witness's own words, which could be anything.
    why: str


Answer: TypeAlias = Cosigned | HasSize | Forked | Failed


async def add_checkpoint(
    witness: Witness, note: str, old_size: int, proof: Sequence[bytes]
) -> Answer:
    lines = [f"old {old_size}", *(base64.b64encode(digest).decode() for digest in proof), "", note]
    try:
        status, body = await _post(f"{witness.url}/add-checkpoint", "\n".join(lines).encode())
    except TimeoutError:
        return Failed(f"it does not answer within {TIMEOUT_S:g} s")
    except aiohttp.ClientSSLError:
        return Failed("TLS fails, or its certificate is not trusted")
    except aiohttp.ServerDisconnectedError:
        return Failed("it closes the connection without an answer")
    except (aiohttp.ClientError, OSError, UnicodeError):
        return Failed("it cannot be reached")
    if len(body) > MAX_ANSWER_BYTES:
        return Failed(f"its answer has over {MAX_ANSWER_BYTES // 1024} KiB")
    if status == HTTPStatus.OK:
        return _cosigned(witness, note, body)
    if status == HTTPStatus.UNPROCESSABLE_ENTITY:
        return Forked()
    if status == HTTPStatus.CONFLICT:
        if _SIZE.fullmatch(body) and int(body) != old_size:
            return HasSize(int(body))
        # It has the size that was sent, so what conflicts can only be the root.
        if old_size == checkpoint.parse(note).size > 0:
            return Forked()
    return Failed(_REFUSALS.get(status, f"it answers with HTTP {status}"))


async def _post(url: str, request: bytes) -> tuple[int, bytes]:
    """On a new connection, as litewitness closes an idle one just when the next offer is due."""
    body, connector = b"", aiohttp.TCPConnector(resolver=_Resolver())
    async with (
        asyncio.timeout(TIMEOUT_S),
        aiohttp.ClientSession(
            connector=connector, headers=_HEADERS, auto_decompress=False
        ) as session,
        session.post(url, data=request, allow_redirects=False) as answer,
    ):
        async for chunk in answer.content.iter_any():
            if len(body := body + chunk) > MAX_ANSWER_BYTES:
                break
    return answer.status, body


class _Resolver(AbstractResolver):
    """Looks each name up in a thread of its own.

    No time-out ends a look-up, so a witness's dead name server would soon fill the event loop's few
    threads, which calls to platforms and connections to Redis need for theirs.
    """

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await asyncio.get_running_loop().run_in_executor(
            _thread_for(host), socket.getaddrinfo, host, port, family, socket.SOCK_STREAM
        )
        return [
            ResolveResult(
                hostname=host, host=str(address[0]), port=port, family=kind, proto=proto, flags=0
            )
            for kind, _, proto, _, address in found
        ]

    async def close(self) -> None:
        pass


@functools.cache
def _thread_for(_host: str) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, "witness")


def _cosigned(witness: Witness, note: str, body: bytes) -> Cosigned | Failed:
    try:
        lines = checkpoint.parse(note + body.decode()).signatures
    except ValueError:
        return Failed("its answer is not a list of signatures")
    try:
        # Against the text that was sent, since an empty line in the answer would move its end.
        found = witness.key.cosignature_of(checkpoint.parse(note)._replace(signatures=lines))
    except ValueError as error:
        return Failed(str(error))
    if found is None:
        return Failed("it signs with another key than the policy's")
    return Cosigned(checkpoint.signature_line(witness.key.name, found.signed))
