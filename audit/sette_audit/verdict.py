"""What verifying a trail finds."""

from typing import Literal, TypeAlias

import msgspec

# How an honest record can differ from the book that its facts came from.
Excuse: TypeAlias = Literal["log_unread", "recovery", "gap", "old_release"]

_MAX_QUOTED_CHARACTERS = 400


class Failure(msgspec.Struct, frozen=True):
    """The first fault. Its text may come from the file, so escape it before showing it."""

    what: str
    expected: str | None = None
    found: str | None = None
    book: str | None = None
    # The draw that was pending when the record was decided.
    round: int | None = None
    record: int | None = None


class Fault(Exception):
    """A check failed. The check says what is wrong, and its callers add where."""

    def __init__(self, what: str, expected: object = None, found: object = None) -> None:
        super().__init__(what)
        self.failure = Failure(what, _quote(expected), _quote(found))

    @classmethod
    def of(cls, failure: Failure) -> "Fault":
        fault = cls(failure.what)
        fault.failure = failure
        return fault

    def at(self, book: str, draw: int | None = None, record: int | None = None) -> "Fault":
        self.failure = msgspec.structs.replace(
            self.failure, book=_quote(book), round=draw, record=record
        )
        return self


class TrialBalance(msgspec.Struct):
    """All the money of one currency, in minor units: what came in, and where it is."""

    currency: str
    deposited: int = 0
    withdrawn: int = 0
    wallets: int = 0
    # With top-ups that wait for a round to end.
    stacks: int = 0
    # Escrow and cover.
    in_play: int = 0
    # Not yet sent to the operator's wallet.
    rake: int = 0
    in_transit: int = 0
    # In a partial trail only: what its books held at first, and their net gain by transfers.
    opening: int = 0
    transferred: int = 0
    # What recoveries had to debit and did not find, which the operator bore.
    shortfall: int = 0
    # What gaps brought into the books, less what they took out.
    gap: int = 0

    @property
    def due(self) -> int:
        paid_in = self.deposited - self.withdrawn
        return self.opening + paid_in + self.transferred + self.shortfall + self.gap

    @property
    def held(self) -> int:
        return self.wallets + self.stacks + self.in_play + self.rake + self.in_transit


class InTransit(msgspec.Struct, frozen=True):
    """A transfer that its sender has yet to clear or refund."""

    transfer_id: str
    source: str
    destination: str
    amount: int
    currency: str
    # `sent`, `accepted` or `refused`. Accepted money is already counted at its destination.
    state: str


class Crossing(msgspec.Struct, frozen=True):
    """A transfer of which a partial trail holds only one book's side."""

    transfer_id: str
    source: str
    destination: str
    amount: int
    currency: str
    # The book whose side is not in the trail.
    outside: str


class Extent(msgspec.Struct, frozen=True):
    """The records of one book in a partial trail."""

    book: str
    first: int
    last: int


class InPlay(msgspec.Struct, frozen=True):
    """A draw whose seed is not revealed: a live round, or any that a recovery or gap abandoned."""

    book: str
    round: int
    # Every stake of the round with its cover, settled or not: all that rests on unchecked cards.
    amount: int
    currency: str
    # Records from the deal on, of which all but the cards and the turns could be checked.
    unreplayed_records: int


class Recovery(msgspec.Struct):
    """One run of `sette recover`, before which records may have been lost."""

    began_ms: int
    records: int = 0
    # The lost halves of transfers that it supplied.
    debits: int = 0
    answers: int = 0
    # What those that were accepted moved, by currency.
    debited: dict[str, int] = {}
    credited: dict[str, int] = {}


class GapRecord(msgspec.Struct, frozen=True):
    """A record that set its book's state on the operator's word alone."""

    book: str
    record: int
    # Zero if none is known to be lost.
    lost_records: int
    # The book in words, on either side of the gap.
    before: str
    after: str
    # Empty for a book that holds no money.
    currency: str
    # What it brought into the book, less what it took out.
    net: int
    # By owner, so that gains and losses which cancel are seen too.
    gains: dict[str, int]
    # The stages of transfers that it states, and the sum of their amounts.
    stages: int
    staged_amount: int


class Gap(msgspec.Struct):
    """One run of `sette recover --accept-gap`: the operator went on without lost records."""

    began_ms: int
    # At least so many.
    lost_records: int = 0
    # By currency: the net amount, and the sums of the owners' gains and of their losses.
    net: dict[str, int] = {}
    gained: dict[str, int] = {}
    lost: dict[str, int] = {}
    records: list[GapRecord] = []

    def add(self, record: GapRecord) -> None:
        self.records.append(record)
        self.lost_records += record.lost_records
        gains, code = record.gains.values(), record.currency
        if code:
            self.net[code] = self.net.get(code, 0) + record.net
            self.gained[code] = self.gained.get(code, 0) + sum(n for n in gains if n > 0)
            self.lost[code] = self.lost.get(code, 0) - sum(n for n in gains if n < 0)


class UnprovedFacts(msgspec.Struct):
    """Records whose facts differ from the book that they came from, perhaps honestly."""

    source: str
    why: Excuse
    # One of those records.
    book: str
    record: int
    # The times of the earliest and the latest.
    from_ms: int
    to_ms: int
    records: int = 0

    def add(self, time_ms: int) -> None:
        self.from_ms, self.to_ms = min(self.from_ms, time_ms), max(self.to_ms, time_ms)
        self.records += 1


class Verdict(msgspec.Struct):
    """After a failure the counts cover only what came before it, and the lists are empty."""

    ok: bool = False
    # Dealt and played to the end.
    rounds: int = 0
    void_rounds: int = 0
    records: int = 0
    books: int = 0
    # The id of the key that signed the file.
    signer: str | None = None
    # Whether that is the key given, or one of its successors.
    signer_checked: bool = False
    exported_ms: int | None = None
    # Whether the trail holds only a part of the books. If so, what it says that it covers.
    partial: bool = False
    covers: str | None = None
    # The size of the checkpoint whose history was found intact, if one was given.
    checkpoint_size: int | None = None
    failure: Failure | None = None
    trial_balance: list[TrialBalance] = []
    in_transit: list[InTransit] = []
    in_play: list[InPlay] = []
    abandoned: list[InPlay] = []
    recoveries: list[Recovery] = []
    # In a partial trail only.
    extents: list[Extent] = []
    crossings: list[Crossing] = []
    # In any trail. New fields go last, as programs may pass these by position.
    gaps: list[Gap] = []
    # Whether facts were held to their books, which takes a whole trail, and how many agreed.
    facts_checked: bool = False
    facts: int = 0
    unproved_facts: list[UnprovedFacts] = []


def _quote(value: object) -> str | None:
    if value is None:
        return None
    text = (value.hex() if isinstance(value, bytes) else str(value)) or "nothing"
    return text if len(text) <= _MAX_QUOTED_CHARACTERS else text[:_MAX_QUOTED_CHARACTERS] + "..."
