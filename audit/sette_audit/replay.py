"""Replaying one run of a book's records from its opening. It needs no file and no other book."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec
from google.protobuf.message import DecodeError

from sette import v1 as pb
from sette_audit import unrevealed
from sette_audit.claims import Claims
from sette_audit.difference import require_equal
from sette_audit.gaps import gap_record
from sette_audit.matching import Mark, Stage, stages_in
from sette_audit.revealed import RevealedDraw, SeedUnknown, refuse_reveal
from sette_audit.verdict import Failure, Fault, GapRecord, InPlay, Recovery
from sette_book import chain
from sette_book.keys import verifies
from sette_book.permanent_ids import permanent_id
from sette_book.refusal import Refusal
from sette_book.stored import has_unknown_fields
from sette_engine import books, versions
from sette_game.draws import LONG_DRAW_RECORDS, TableStep
from sette_game.state import COVER, Table
from sette_ledger.accounts import CASHIER, OUTSIDE, SHORTFALL, Accounts

# Leaves room for the records after it within SQLite's integers.
_MAX_OPENING = 2**62
# From 1970 up to the year 9999, so that each can be printed in any zone.
_TIMES_MS = range(253_370_764_800_000)


class Run(msgspec.Struct):
    """What a run came to. After a failure, it is good only up to the record before."""

    book: str
    # Empty if the run starts the book.
    opening_hash: bytes = b""
    opening_ms: int = 0
    opening_balances: dict[str, int] = {}
    # Of every record, end to end.
    hashes: bytearray = bytearray()
    head_ms: int = 0
    head_hash: bytes = b""
    head_sequence: int = 0
    records: int = 0
    rounds: int = 0
    void_rounds: int = 0
    # Empty for a book that holds no money.
    currency: str = ""
    deposited: int = 0
    withdrawn: int = 0
    shortfall: int = 0
    # After the last record.
    balances: dict[str, int] = {}
    in_play: InPlay | None = None
    abandoned: list[InPlay] = []
    # One for each record of a recovery.
    recoveries: list[Recovery] = []
    marks: list[Mark] = []
    failure: Failure | None = None
    # Each with the time that names its gap.
    gaps: list[tuple[int, GapRecord]] = []
    claims: Claims = msgspec.field(default_factory=Claims)


def replay(
    book: str,
    opening: pb.StoredRecord | None,
    records: Iterable[pb.StoredRecord],
    keys: Mapping[str, bytes],
) -> Run:
    """Check each record's link and signature, and that the rules decide just what it says.

    `opening` is the record before the first, and None at the start of a book. Its carried state is
    taken on trust. `keys` are public keys by id. `records` is read twice, once to find the seeds.
    """
    if iter(records) is records:
        records = list(records)
    replayer = _Replayer(book, RevealedDraw(records), keys)
    try:
        if opening is not None:
            replayer.open(opening)
        for stored in records:
            replayer.follow(stored)
        replayer.close()
    except Fault as fault:
        replayer.run.failure = fault.at(book, replayer.draw_number, replayer.sequence).failure
    return replayer.run


def state_after(
    book: str, records: Sequence[pb.StoredRecord], keys: Mapping[str, bytes]
) -> books.State:
    """The state in which a verifier finds a book, given its last record that carries one and all
    after it. Cards that were never shown are stand-ins. Raises `Fault`."""
    replayer = _Replayer(book, RevealedDraw(records[1:]), keys)
    try:
        replayer.open(records[0])
        for stored in records[1:]:
            replayer.follow(stored)
    except Fault as fault:
        raise fault.at(book, replayer.draw_number, replayer.sequence) from None
    assert replayer.state is not None
    return replayer.state


def is_at_stake(account: str) -> bool:
    return account == COVER or account.startswith("escrow/")


class _Replayer:
    def __init__(self, book: str, draw: RevealedDraw, keys: Mapping[str, bytes]) -> None:
        self.run = Run(book)
        # Where a fault would be.
        self.sequence: int | None = 1
        self.draw_number: int | None = None
        self._draw = draw
        self._keys = keys
        self.state: books.State | None = None
        self._unreplayed = 0
        self._rules_version = versions.FIRST
        # The last record that carried the state.
        self._opening = 0

    def open(self, stored: pb.StoredRecord) -> None:
        run, self.sequence = self.run, None
        run.opening_hash = run.head_hash = chain.hash_of(stored.body)
        record = self._read(stored)
        self.sequence = self._opening = run.head_sequence = record.sequence
        self._check_signature(stored, record, run.head_hash)
        if not record.HasField("carried"):
            raise Fault("the opening record carries no state")
        if record.sequence not in range(1, _MAX_OPENING):
            raise Fault("the opening record has no possible sequence", "1 or more", record.sequence)
        try:
            self.state = books.restore(run.book, record.carried)
            if isinstance(self.state, Table):
                self._draw.look_ahead(self.state, self.state.commitment)
        except Exception as error:
            raise Fault("the opening state makes no sense", "a book's state", error) from None
        if accounts := _accounts_of(self.state):
            run.opening_balances = dict(accounts.balances)
            _check_opening(accounts)
        run.opening_ms = run.head_ms = record.time_ms
        self._rules_version = record.rules_version
        self._move_on()

    def follow(self, stored: pb.StoredRecord) -> None:
        run, digest = self.run, chain.hash_of(stored.body)
        record = self._read(stored)
        if record.sequence != self.sequence:
            raise Fault("a record is out of sequence", self.sequence, record.sequence)
        if record.previous_hash != run.head_hash:
            what = "the chain is broken between this record and the one before"
            raise Fault(what, run.head_hash, record.previous_hash)
        if record.time_ms < run.head_ms:
            raise Fault("time goes back", f"{run.head_ms} or later", record.time_ms)
        self._follow_version(record.rules_version)
        self._follow_draw(record)
        if order := _repair_in(record):
            _check_began(record, order.began_ms, run.head_ms)
        self._check_signature(stored, record, digest)
        if isinstance(self.state, Table) and not self._draw.seed:
            self._follow_without_seed(self.state, stored, record)
        else:
            self._decide(_inputs_of(stored), stored, record)
        self._count(record)
        run.head_hash, run.head_sequence, run.head_ms = digest, record.sequence, record.time_ms
        run.hashes += digest
        self._move_on()

    def close(self) -> None:
        run, state = self.run, self.state
        if state is None or not run.records:
            raise Fault("a segment has no records")
        if accounts := _accounts_of(state):
            run.currency, run.balances = accounts.currency, accounts.balances
        if isinstance(state, Table) and state.round:
            run.in_play = self._in_play(state)

    def _move_on(self) -> None:
        self.sequence = self.run.head_sequence + 1
        if isinstance(self.state, Table):
            self.draw_number = self.state.draw

    def _read(self, stored: pb.StoredRecord) -> pb.Record:
        try:
            record = pb.Record.FromString(stored.body)
        except DecodeError:
            raise Fault("a record is damaged, and cannot be read") from None
        if record.format_version != chain.FORMAT_VERSION:
            raise Fault(
                "the format version is unknown", chain.FORMAT_VERSION, record.format_version
            )
        if not versions.is_known(record.rules_version):
            known = f"{versions.FIRST} to {versions.newest()}"
            raise Fault("the rules version is unknown", known, record.rules_version)
        # The rules would ignore it, and so pass a record that they only partly understand.
        if has_unknown_fields(record):
            raise Fault("a record has a field that this release does not know")
        if record.book != self.run.book:
            raise Fault("a record is of another book", self.run.book, record.book)
        _check_time(record.time_ms)
        return record

    def _follow_version(self, version: int) -> None:
        before, self._rules_version = self._rules_version, version
        if isinstance(self.state, Table) and version != before:
            raise Fault("a table changes its rules version", before, version)
        if version < before:
            raise Fault("the rules version goes back", f"{before} or later", version)

    def _follow_draw(self, record: pb.Record) -> None:
        """Or the service could renew draws until it liked the pack."""
        count = record.sequence - 1 - self._opening
        if record.command.HasField("renew_draw") and count < LONG_DRAW_RECORDS:
            raise Fault("a draw is renewed early", f"{LONG_DRAW_RECORDS} records", count)
        if record.HasField("carried"):
            self._opening = record.sequence

    def _check_signature(self, stored: pb.StoredRecord, record: pb.Record, digest: bytes) -> None:
        if not chain.needs_signature(record):
            if stored.key_id or stored.signature:
                raise Fault("a record that needs no signature has one")
        elif stored.key_id not in self._keys:
            raise Fault(
                "the record is signed by no known key", ", ".join(self._keys), stored.key_id
            )
        elif not verifies(
            self._keys[stored.key_id], chain.RECORD_PURPOSE, digest, stored.signature
        ):
            expected = f"one by key {stored.key_id}"
            raise Fault("the record's signature is false", expected, stored.signature)

    def _decide(self, inputs: pb.Record, stored: pb.StoredRecord, record: pb.Record) -> None:
        self._draw.record = record
        with _faults_of_rules():
            self.state = books.decide(self.state, inputs, self._draw)
        # Equal bytes are the quick proof, but protobuf does not promise them.
        if inputs.SerializeToString() != stored.body:
            require_equal("the replay", inputs, record)

    def _follow_without_seed(
        self, table: Table, stored: pb.StoredRecord, record: pb.Record
    ) -> None:
        refuse_reveal(table, record)
        inputs = _inputs_of(stored)
        if _repair_in(record):
            if table.commitment:
                self.run.abandoned.append(self._in_play(table))
            self._unreplayed = 0
            self._decide(inputs, stored, record)
            return
        dealt = bool(self._unreplayed)
        if not dealt:
            with contextlib.suppress(SeedUnknown):
                self._decide(inputs, stored, record)
                return
        with _faults_of_rules():
            unrevealed.follow(table, TableStep(inputs, self._draw), record, dealt=dealt)
        self._unreplayed += 1

    def _in_play(self, table: Table) -> InPlay:
        amount, currency = unrevealed.at_risk(table), table.config.currency
        return InPlay(self.run.book, table.draw, amount, currency, self._unreplayed)

    def _count(self, record: pb.Record) -> None:
        run = self.run
        if isinstance(self.state, Table):
            if record.HasField("carried"):
                for event in record.events:
                    if event.HasField("round_ended"):
                        run.void_rounds += event.round_ended.void
                        run.rounds += not event.round_ended.void
        else:
            run.deposited += sum(e.amount for e in record.entries if e.source == CASHIER)
            run.withdrawn += sum(e.amount for e in record.entries if e.destination == CASHIER)
            if (kind := record.command.WhichOneof("kind")) in ("deposit", "withdraw"):
                reference, paid = getattr(record.command, kind).reference, record.command
                encoded = paid.SerializeToString()
                run.marks.append(Mark(Stage.PAID, reference, None, record.sequence, encoded))
            elif kind == "adjust" or (kind == "buy_in" and record.request_id):
                run.marks.append(
                    Mark(Stage.ASKED, permanent_id(record).hex(), None, record.sequence)
                )
        if record.command.HasField("recover"):
            order = record.command.recover
            run.shortfall += sum(e.amount for e in record.entries if e.source == SHORTFALL)
            counts = len(order.debits), len(order.answers)
            amounts = _accepted(order.debits), _accepted(order.answers)
            run.recoveries.append(Recovery(order.began_ms, 1, *counts, *amounts))
        elif record.command.HasField("bridge_gap"):
            run.gaps.append((record.command.bridge_gap.began_ms, gap_record(record)))
        for stage, outcome in stages_in(record):
            if stage == Stage.RECEIVED:
                self._check_receipt(outcome)
            name, encoded = outcome.transfer.transfer_id, outcome.SerializeToString()
            run.marks.append(Mark(stage, name, self.draw_number, record.sequence, encoded))
        run.claims.note(record, self.draw_number)
        run.records += 1

    def _check_receipt(self, outcome: pb.TransferOutcome) -> None:
        """The rules take a transfer on the relay's word, so replaying them does not show this."""
        accounts = _accounts_of(self.state)
        transfer, currency = outcome.transfer, accounts.currency if accounts else ""
        if transfer.destination != self.run.book:
            raise Fault(
                "a transfer is received by the wrong book", transfer.destination, self.run.book
            )
        if transfer.currency != currency and not outcome.refusal:
            raise Fault("a transfer is accepted in another currency", currency, transfer.currency)


@contextlib.contextmanager
def _faults_of_rules() -> Iterator[None]:
    try:
        yield
    except (Fault, SeedUnknown):
        raise
    except Refusal as refusal:
        raise Fault("the rules refuse this command", "a legal command", refusal) from None
    except Exception as error:  # a signed record can still hold what no worker would write
        found = f"{type(error).__name__}: {error}"
        raise Fault("the rules cannot decide this command", "a legal command", found) from None


def _accounts_of(state: books.State | None) -> Accounts | None:
    return getattr(state, "accounts", None)


def _check_time(time_ms: int) -> None:
    if time_ms not in _TIMES_MS:
        raise Fault("a time is out of range", "one in the years 1970 to 9998", time_ms)


def _repair_in(record: pb.Record) -> pb.Recover | pb.BridgeGap | None:
    """The commands that end a draw without its seed."""
    if record.command.HasField("recover"):
        return record.command.recover
    return record.command.bridge_gap if record.command.HasField("bridge_gap") else None


def _check_began(record: pb.Record, began_ms: int, previous_ms: int) -> None:
    """Or a later record could pass for part of an old recovery."""
    _check_time(began_ms)
    if record.time_ms != (due_ms := max(began_ms, previous_ms)):
        raise Fault("a record does not bear the time of its recovery", due_ms, record.time_ms)


def _accepted(outcomes: Iterable[pb.TransferOutcome]) -> dict[str, int]:
    amounts = Counter[str]()
    for outcome in outcomes:
        if not outcome.refusal:
            amounts[outcome.transfer.currency] += outcome.transfer.amount
    return dict(amounts)


def _check_opening(accounts: Accounts) -> None:
    if total := sum(accounts.balances.values()):
        raise Fault("the opening balances do not sum to zero", 0, total)
    for account, amount in accounts.balances.items():
        if amount < 0 and account not in OUTSIDE:
            raise Fault(f"the opening balance of {account[:80]} is overdrawn", "0 or more", amount)


def _inputs_of(stored: pb.StoredRecord) -> pb.Record:
    inputs = pb.Record.FromString(stored.body)
    inputs.ClearField("events")
    inputs.ClearField("entries")
    inputs.ClearField("carried")
    return inputs
