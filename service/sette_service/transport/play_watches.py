"""The watches on one `Play` stream, as frames. A table's update goes out once for all of them."""

import functools
from collections import deque
from collections.abc import Callable

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_service.api.routes import ROUTES
from sette_service.auth.tokens import Caller
from sette_service.transport import errors
from sette_service.transport.dispatch import Dispatcher, Identify, refusal_for
from sette_service.watch import proto_splice
from sette_service.watch.watches import MAX_CHANGES_PER_FRAME, Watch, Watches

_WATCH = ROUTES["Watch"]
_as_broadcast = proto_splice.field(pb.PlayResponse.BROADCASTS_FIELD_NUMBER)
_as_update = proto_splice.field(pb.Broadcast.UPDATE_FIELD_NUMBER)
_as_recipient = proto_splice.field(pb.Broadcast.RECIPIENTS_FIELD_NUMBER)
_as_seat = proto_splice.field(pb.Recipient.SEAT_FIELD_NUMBER)


class PlayWatches:
    def __init__(
        self, dispatcher: Dispatcher, identify: Identify, wake: Callable[[], None]
    ) -> None:
        self._identify = identify
        self._dispatcher = dispatcher
        self._watches = Watches(dispatcher.services.hub, wake, self._on_end)
        self._ended: deque[pb.Answer] = deque()
        self.end, self.close = self._watches.end, self._watches.close
        # For the last frame: by book and caller, the watch served and the changes that it got.
        self.delivered: dict[tuple[str, str], tuple[int, range]] = {}

    def __contains__(self, call: int) -> bool:
        return call in self._watches.by_call

    @property
    def size(self) -> int:
        return len(self._watches.by_call)

    @property
    def backlog(self) -> int:
        """Watches that have had no update yet, and ended ones that wait for their answer."""
        return len(self._watches.opening) + len(self._ended)

    @property
    def has_news(self) -> bool:
        return self._watches.has_news or bool(self._ended)

    def open(self, call: int, token: str, request: pb.WatchRequest) -> None:
        async def admit() -> Caller:
            caller = await self._dispatcher.admit(_WATCH, token, request, None, self._identify)
            self._dispatcher.limits.open_stream(caller)
            return caller

        self._watches.open(call, request, admit)

    async def renew(self, call: int, token: str) -> None:
        try:
            caller = await self._identify(token)
            if (watch := self._watches.by_call.get(call)) and (old := watch.caller):
                if (caller.role, caller.id) != (old.role, old.id):
                    raise Refusal(pb.REASON_NOT_YOURS, "a watch cannot pass to another caller")
                watch.caller = caller
        except Refusal as refusal:
            self.end(call, refusal)

    def fill(self, frame: pb.PlayResponse) -> bytes:
        """Add the answers of ended watches to a frame, and give its broadcasts, encoded."""
        self.delivered = {}
        broadcasts = []
        for book, sequences, update, recipients in self._watches.take():
            parts = [_as_update(update)]
            for watch, seat in recipients:
                address = _address(watch.call)
                parts.append(_as_recipient(address if seat is None else address + _as_seat(seat)))
                # An update from the chain has an older view than the answer must bring.
                if watch.caller and watch.caller.role == pb.ROLE_PLAYER and not watch.task:
                    self.delivered[book, watch.caller.id] = watch.call, sequences
            broadcasts.append(_as_broadcast(b"".join(parts)))
        for _ in range(min(len(self._ended), MAX_CHANGES_PER_FRAME)):
            frame.answers.append(self._ended.popleft())
        return b"".join(broadcasts)

    def _on_end(self, watch: Watch, why: Exception | None) -> None:
        failure = errors.failure_of(refusal_for(_WATCH, watch.request, why)) if why else None
        self._ended.append(pb.Answer(call=watch.call, failure=failure))
        if watch.caller:
            self._dispatcher.limits.close_stream(watch.caller)


@functools.lru_cache(maxsize=65_536)
def _address(call: int) -> bytes:
    return pb.Recipient(call=call).SerializeToString()
