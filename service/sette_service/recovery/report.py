"""What a recovery found and did, or would do."""

import msgspec

from sette import v1 as pb
from sette_audit.verdict import Gap
from sette_book import names
from sette_ledger.platform_calls import NAMES
from sette_ledger.wallet import Wallet

# Of the time since each book's last surviving record.
UNKNOWN = (
    "deposits, withdrawals and adjustments: compare each wallet with the cashier's records",
    "rounds that were played: their wins and losses are gone, unless a cash-out paid them",
    "suspensions, exclusions, limits and pauses: set them again before any wallet is unfrozen",
    "payments that were refused: their references can be used again",
)
UNKNOWN_OF_PLATFORMS = (
    "transactions with platforms: roll back there any bet that is not in "
    "`sette report settlement`, and settle as pending any win that was paid already"
)


class Supplied(msgspec.Struct):
    """The lost half of a transfer."""

    transfer_id: str
    source: str
    destination: str
    amount: int
    currency: str
    accepted: bool
    # What a debit's owner did not hold, and the operator bears.
    shortfall: int = 0


class VoidRound(msgspec.Struct):
    table_id: str
    round: int
    refunded: int
    currency: str


class ToReconcile(msgspec.Struct):
    """A sitting or a transaction that is open here, but may have ended on the platform."""

    brand: str
    player_id: str
    currency: str
    round: str
    # `sitting`, `bet`, `win` or `rollback`.
    what: str
    transaction_id: str = ""
    amount: int = 0


class Report(msgspec.Struct):
    began_ms: int
    # False if Redis lacks nothing that the archive has, and no recovery was left half done.
    needed: bool = True
    applied: bool = False
    kept_books: int = 0
    rebuilt_books: int = 0
    # Rebuilt books of which Redis had records that the archive contradicts. Those are dropped.
    forked_books: list[str] = []
    # The time of the latest record that survives.
    last_record_ms: int = 0
    new_records: int = 0
    frozen_wallets: int = 0
    abandoned_draws: int = 0
    void_rounds: list[VoidRound] = []
    debits: list[Supplied] = []
    answers: list[Supplied] = []
    unknown: tuple[str, ...] = UNKNOWN
    to_reconcile: list[ToReconcile] = []

    def add_dealings(self, wallet: Wallet) -> None:
        brand, dealings = names.brand_of(wallet.owner_id), wallet.dealings
        if brand not in ("", names.DEFAULT_BRAND):
            self.unknown = (*UNKNOWN, UNKNOWN_OF_PLATFORMS)
        whose = brand, wallet.owner_id, wallet.accounts.currency
        for sitting in dealings.sittings:
            self.to_reconcile.append(ToReconcile(*whose, sitting.sitting_id, "sitting"))
        for call in dealings.calls:
            item = ToReconcile(*whose, call.sitting.sitting_id, NAMES[call.kind])
            item.transaction_id, item.amount = call.transaction_id, call.amount
            self.to_reconcile.append(item)

    def add(self, record: pb.Record) -> None:
        """Take in one of the recovery's own records."""
        self.new_records += 1
        order, events = record.command.recover, record.events
        borne = {e.shortfall.transfer_id: e.shortfall.amount for e in events}
        self.debits += [supplied(d, borne.get(d.transfer.transfer_id, 0)) for d in order.debits]
        self.answers += [supplied(answer) for answer in order.answers]
        if record.command.HasField("receive"):
            self.answers.append(supplied(events[0].transfer_received))
        self.abandoned_draws += sum(event.HasField("draw_abandoned") for event in events)
        for ended in (event.round_ended for event in events if event.HasField("round_ended")):
            refunded = sum(event.hand_settled.stake for event in events)
            table_id, config = names.table_id_of(record.book), record.carried.table.config
            self.void_rounds.append(VoidRound(table_id, ended.round, refunded, config.currency))


def supplied(outcome: pb.TransferOutcome, shortfall: int = 0) -> Supplied:
    sent = outcome.transfer
    terms = (sent.transfer_id, sent.source, sent.destination, sent.amount, sent.currency)
    return Supplied(*terms, not outcome.refusal, shortfall)


class Refill(msgspec.Struct):
    """What a trail gave back to the archive, or would."""

    applied: bool = False
    # False if the archive lacked nothing that the trail or Redis knows of.
    needed: bool = True
    segments: int = 0
    records: int = 0
    gap_remains: bool = False
    # Segments that Redis has counted and the trail lacks too.
    missing_segments: int = 0
    # The trail's records after its last leaves. Only accepting a gap uses them.
    unlogged_records: int = 0
    # Whether Redis has lost data as well, so that an ordinary recovery must follow.
    needs_recovery: bool = False


class Accepted(msgspec.Struct):
    """What accepting a gap did, or would do."""

    # As `sette verify` will report it. It has no records if only retired ids were lost.
    gap: Gap
    applied: bool = False
    needed: bool = True
    missing_segments: int = 0
    # The rounds that were live in Redis.
    void_rounds: list[VoidRound] = []
    # Transfers on their way whose receipt is lost, and that count as received.
    presumed: list[Supplied] = []
    # Books that lost records and whose state in Redis is damaged too. They hold no money now.
    unreadable_books: list[str] = []
    # Until when ids that may be lost are refused, and how many new ones in a hundred will be too.
    doubt_until_ms: int = 0
    doubt_percent: float = 0
    # The partial trail of the records that Redis had and that fit on no chain.
    saved_to: str | None = None
    needs_recovery: bool = False
