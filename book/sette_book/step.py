"""One decision in the making."""

import hashlib

from google.protobuf.message import Message

from sette import v1 as pb
from sette_book.refusal import Refusal

NONCE_BYTES = 16


class Step:
    """A record whose inputs are set, and into which the rules write their events and entries.

    The rules see nothing else of the world, so the same inputs always give the same record.
    """

    def __init__(self, record: pb.Record) -> None:
        self.record = record
        self.now_ms = record.time_ms
        self.transfers = 0

    def emit(self, **event: Message) -> None:
        """Add an event, named by its field of `Event`."""
        self.record.events.add(**event)

    def require(self, *roles: pb.Role.ValueType) -> None:
        """Roles are checked here as well as on arrival, so that replay catches a forged actor."""
        if self.record.actor.role not in roles:
            raise Refusal(pb.REASON_WRONG_ROLE, "this role may not give this command")

    def new_transfer_id(self) -> str:
        """Random, because a sequence number can recur after a failover."""
        self.transfers += 1
        number = self.transfers.to_bytes((self.transfers.bit_length() + 7) // 8)
        return hashlib.sha256(self.record.nonce + number).hexdigest()[:32]
