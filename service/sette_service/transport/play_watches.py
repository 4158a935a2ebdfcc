"""The watches on one `Play` stream, as frames. A table's update goes out once for all of them."""

import functools
from collections import deque
from collections.abc import Callable

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_game import proto_splice
from sette_service.api.routes import ROUTES
from sette_service.auth.tokens import Caller
from sette_service.transport import errors
from sette_service.transport.dispatch import Dispatcher, Identify, refusal_for
from sette_service.watch.watches import MAX_CHANGES_PER_FRAME, Delivery, Watch, Watches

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
        # What the last frame brought, by book.
        self._delivered: dict[str, list[Delivery]] = {}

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
            caller = await self._identify(token)
            await self._dispatcher.admit(_WATCH, caller, request)
            self._dispatcher.limits.open_stream(caller)
            return caller

        self._watches.open(call, request, admit)

    async def renew(self, call: int, token: str) -> None:
        try:
            caller = await self._identify(token)
            if (watch := self._watches.by_call.get(call)) and (old := watch.caller):
                if (caller.role, caller.id, caller.brand) != (old.role, old.id, old.brand):
                    raise Refusal(pb.REASON_NOT_YOURS, "a watch cannot pass to another caller")
                watch.caller = caller
        except Refusal as refusal:
            self.end(call, refusal)

    def take(self) -> list[bytes]:
        """The next frame's broadcasts, and the answers of ended watches, as its encoded fields."""
        self._delivered, fields = {}, []
        for delivery in self._watches.take():
            parts = [_as_update(delivery.update)]
            for watch, seat in delivery.recipients:
                address = _address(watch.call)
                if seat is None:
                    parts.append(_as_recipient(address))
                else:
                    parts += _before_seat(len(seat), len(address)), seat, address
            fields.append(_as_broadcast(b"".join(parts)))
            self._delivered.setdefault(delivery.book, []).append(delivery)
        if self._ended:
            count = min(len(self._ended), MAX_CHANGES_PER_FRAME)
            answers = [self._ended.popleft() for _ in range(count)]
            fields.append(pb.PlayResponse(answers=answers).SerializeToString())
        return fields

    def bringing(self, book: str, sequence: int, player_id: str) -> int | None:
        """The player's watch to which the frame just taken brings this change, if there is one."""
        for delivery in self._delivered.get(book, ()):
            if sequence in delivery.sequences:
                for watch, _ in delivery.recipients:
                    # An update from the chain has an older view than the answer must bring.
                    if watch.player_id == player_id and not watch.task:
                        return watch.call
        return None

    def _on_end(self, watch: Watch, why: Exception | None) -> None:
        failure = errors.failure_of(refusal_for(_WATCH, watch.request, why)) if why else None
        self._ended.append(pb.Answer(call=watch.call, failure=failure))
        if watch.caller:
            self._dispatcher.limits.close_stream(watch.caller)


@functools.lru_cache(maxsize=65_536)
def _address(call: int) -> bytes:
    return pb.Recipient(call=call).SerializeToString()


@functools.lru_cache(maxsize=4_096)
def _before_seat(seat_bytes: int, address_bytes: int) -> bytes:
    """The tags and lengths with which a recipient begins, if its seat comes first."""
    recipient = _as_recipient(_as_seat(bytes(seat_bytes)) + bytes(address_bytes))
    return recipient[: len(recipient) - seat_bytes - address_bytes]
