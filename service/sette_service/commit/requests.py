"""A request to a book, on its way from being submitted to its result."""

import asyncio
from collections.abc import Callable, Mapping
from typing import NamedTuple

import msgspec

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_engine.snapshot import Launch, Snapshot
from sette_game.views import Label
from sette_service.auth.tokens import Caller
from sette_service.commit.facts import Gathered
from sette_service.store.commits import Commit

# Less than half the life of a request id, so that a copy is either remembered or too late.
MAX_REQUEST_AGE_MS = 60_000


class Request(msgspec.Struct):
    book: str
    command: pb.Command
    request_id: str = ""
    # A refusal found outside the book. It stands unless the request was decided before.
    prior_refusal: Refusal | None = None
    # Names for the table's views.
    labels: Mapping[str, Label] | None = None
    # When the caller first sent it; zero if a late copy is harmless anyway.
    issued_ms: int = 0
    # The time from which it must not be decided any more; zero if there is none.
    not_after_ms: int = 0
    # Whether the book is still as it was when the command was worked out.
    still_holds: Callable[[Snapshot], bool] | None = None
    # What the call to a platform that it begins or answers is sent with.
    launch: Launch | None = None


class Result(NamedTuple):
    """The record that a request made, perhaps long ago, and the book as it is now."""

    record: pb.Record
    snapshot: Snapshot


class Submission(msgspec.Struct):
    """A request in its book's queue, with what its attempts have learnt."""

    caller: Caller
    request: Request
    gathered: Gathered
    # When the gathering began, by the monotonic clock.
    gathered_s: float
    result: asyncio.Future[Result]
    attempts: int = 0
    # Whether it has been charged to its sender's allowance of free actions.
    charged: bool = False
    # Whether it has let a renewal of the table's draw go first.
    gave_way: bool = False
    # As in `Commit`.
    looked_up: int = -1
    archived_head: bytes = b""


class Decision(msgspec.Struct):
    """One attempt at a submission. Once it is durable, listeners must change none of it."""

    submission: Submission
    # The snapshot that it was decided on, as it is cached.
    before: bytes
    record: pb.Record
    snapshot: Snapshot
    commit: Commit
    refusal: Refusal | None = None
    # The same of the snapshot that it led to.
    after: bytes = b""
    # How many workers were subscribed to the book when it was committed.
    listeners: int = 0


def check_age(request: Request, now_ms: int) -> None:
    if request.issued_ms and abs(now_ms - request.issued_ms) > MAX_REQUEST_AGE_MS:
        detail = f"issued_ms is {request.issued_ms - now_ms:+} from the clock here"
        raise Refusal(pb.REASON_REQUEST_EXPIRED, detail)
