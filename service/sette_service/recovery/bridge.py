"""Deciding the records that take each book across a gap, in memory and by the rules."""

from collections import defaultdict
from dataclasses import dataclass, field

from sette import v1 as pb
from sette_audit.gaps import gap_record
from sette_audit.matching import Stage
from sette_book import names
from sette_engine import books as kinds
from sette_engine import records
from sette_engine.snapshot import Snapshot
from sette_game import config
from sette_game.state import Table
from sette_ledger.accounts import Accounts
from sette_ledger.operator_log import Log
from sette_ledger.standing import Player
from sette_ledger.wallet import Wallet
from sette_service.recovery.report import Accepted, VoidRound, supplied
from sette_service.recovery.run import Site
from sette_service.recovery.scan import Book, Ids, receipt_id
from sette_service.store import retirement

# Of stages and lost ids together, so that a record stays far below a trail's largest frame.
ITEMS_PER_RECORD = 1_000

_LISTS = ("sent", "received", "resolved", "lost_ids")


@dataclass(slots=True)
class Lost:
    """What is known of a book's lost records."""

    # As they left the book. It has no state if the book has retired, or cannot be read.
    snapshot: Snapshot = field(default_factory=Snapshot)
    count: int = 0
    # Only the lists in `_LISTS`.
    known: pb.BridgeGap = field(default_factory=pb.BridgeGap)


class Bridge:
    def __init__(self, site: Site, dropped: Ids, report: Accepted) -> None:
        self.books: dict[str, Book] = {}
        self.lost: dict[str, Lost] = {}
        # The shards from which something retired to the part of the archive that is lost.
        self.doubted: set[int] = set()
        # By book: the new records, encoded.
        self.new: defaultdict[str, list[bytes]] = defaultdict(list)
        self._site = site
        # Of the records that Redis has and that fit on no chain.
        self._dropped = dropped
        self._report = report

    async def decide_all(self) -> None:
        ids = self._site.ids
        unfinished = (
            *ids.lacking(Stage.SENT, beside=Stage.RECEIVED),
            *ids.lacking(Stage.RECEIVED, beside=Stage.RESOLVED),
            *ids.lacking(Stage.RESOLVED, beside=Stage.SENT),
        )
        transfers = [outcome.transfer for outcome in unfinished]
        for lost in self.lost.values():
            transfers += lost.snapshot.state.accounts.unresolved() if lost.snapshot.state else ()
        by_id = {transfer.transfer_id: transfer for transfer in transfers}
        # Those with an answer first, as they tell the currency of an unknown table.
        in_order = sorted(by_id.values(), key=lambda each: (not self._answer(each), each.sent_ms))
        to_resolve = [await self._supply(transfer) for transfer in in_order]
        # The log always has a record: books that came and went in the gap leave no other trace.
        self.lost.setdefault(names.LOG, Lost())
        for name in sorted(self.lost):
            self._bridge(name, self.lost[name])
        for outcome in filter(None, to_resolve):
            source = outcome.transfer.source
            if source in self.lost or self._book(source).found == "whole":
                self._decide(source, pb.Command(resolve=outcome))

    async def _supply(self, transfer: pb.Transfer) -> pb.TransferOutcome | None:
        """Note its lost stages. Gives its outcome if the sender waits for a lost receipt."""
        ids, answer = self._site.ids, self._answer(transfer)
        has_ended = False
        if await self._may_lack(transfer.source):
            state = self.lost.get(transfer.source, Lost()).snapshot.state
            has_ended = not (state and transfer.transfer_id in state.accounts.outbox)
            if not ids.stage(transfer, Stage.SENT):
                self._known(transfer.source).sent.append(transfer)
        is_resolved = ids.stage(transfer, Stage.RESOLVED) is not None
        is_waiting = not (has_ended or is_resolved)
        lacks_receipt = (
            not ids.stage(transfer, Stage.RECEIVED)
            and await self._may_lack(transfer.destination)
            and bool(answer or has_ended or await self._may_have_received(transfer))
        )
        if lacks_receipt:
            if answer is None:
                answer = self._presume(transfer)
                self._report.presumed += [supplied(answer)] * is_waiting
            self._known(transfer.destination).received.append(answer)
        if has_ended and answer and not is_resolved:
            self._known(transfer.source).resolved.append(answer)
        return answer if lacks_receipt and is_waiting else None

    def _answer(self, transfer: pb.Transfer) -> pb.TransferOutcome | None:
        found = (
            ids.stage(transfer, stage)
            for ids in (self._site.ids, self._dropped)
            for stage in (Stage.RECEIVED, Stage.RESOLVED)
        )
        return next(filter(None, found), None)

    async def _may_lack(self, name: str) -> bool:
        """A book that has retired may have come back and gone again within the gap."""
        store, book = self._site.store, self.books.get(name)
        if name in self.lost:
            return True
        is_gone = (book is None or book.found == "whole") and not await store.head(name)
        return is_gone and await retirement.count_if_retired(store, name) is not None

    async def _may_have_received(self, transfer: pb.Transfer) -> bool:
        store, book, id_ = self._site.store, transfer.destination, receipt_id(transfer)
        if await store.permanent(book, id_):
            return True
        is_doubted = store.shard_of(book) in self.doubted
        return is_doubted and await retirement.count_if_retired(store, book, id_) is not None

    def _presume(self, transfer: pb.Transfer) -> pb.TransferOutcome:
        """Accepted unless it cannot have been, since a refund might pay it twice."""
        name, outcome = transfer.destination, pb.TransferOutcome(transfer=transfer)
        earlier = self._book(name).snapshot.table
        if earlier and earlier.closing:
            outcome.refusal, outcome.detail = pb.REASON_TABLE_CLOSED, "the table is closed"
        elif names.is_table(name) and self._currency(name) not in ("", transfer.currency):
            outcome.refusal, outcome.detail = pb.REASON_WRONG_CURRENCY, "the table has another"
        return outcome

    def _currency(self, name: str) -> str:
        """A table's, if anything tells it."""
        lost = self.lost.get(name, Lost())
        if table := self._book(name).snapshot.table or lost.snapshot.table:
            return table.config.currency
        accepted = (outcome.transfer for outcome in lost.known.received if not outcome.refusal)
        return next((transfer.currency for transfer in (*lost.known.sent, *accepted)), "")

    def _bridge(self, name: str, lost: Lost) -> None:
        snapshot, live = self._book(name).snapshot, lost.snapshot
        order = kinds.order_to_reach(live.state or self._emptied(name, lost))
        order.lost_records, order.lost_head = lost.count, live.head if lost.count else b""
        if (table := live.table) and table.round:
            staked = sum(hand.stake for hand in table.round.open_hands)
            void = VoidRound(table.table_id, table.draw, staked, table.config.currency)
            self._report.void_rounds.append(void)
        items = [(which, item) for which in _LISTS for item in getattr(lost.known, which)]
        for start in range(0, len(items) or 1, ITEMS_PER_RECORD):
            if start and snapshot.state:
                order = kinds.order_to_reach(snapshot.state)
            order.began_ms = self._report.gap.began_ms
            for which, item in items[start : start + ITEMS_PER_RECORD]:
                getattr(order, which).append(item)
            record = self._decide(name, pb.Command(bridge_gap=order), live)
            self._report.gap.add(gap_record(record))
        snapshot.labels, snapshot.launches = live.labels, live.launches

    def _emptied(self, name: str, lost: Lost) -> kinds.State:
        """Only an empty wallet or a closed table retires."""
        earlier = self._book(name).snapshot.state
        if names.is_wallet(name):
            owner_id, currency = names.owner_and_currency_of(name)
            counts = earlier.counts if isinstance(earlier, Wallet) else {}
            return Wallet(owner_id, Accounts(currency), counts)
        if not names.is_table(name):
            return earlier or (Log() if name == names.LOG else Player())
        table_id = names.table_id_of(name)
        if isinstance(earlier, Table):
            settings, draw = earlier.config, earlier.draw
        else:
            currency = self._currency(name) or lost.known.received[0].transfer.currency
            asked = pb.TableConfig(currency=currency, min_bet=1, max_bet=1)
            settings, draw = config.from_message(table_id, asked), 0
        return Table(table_id, settings, Accounts(settings.currency), draw=draw, closing=True)

    def _known(self, name: str) -> pb.BridgeGap:
        return self.lost.setdefault(name, Lost()).known

    def _book(self, name: str) -> Book:
        return self.books.setdefault(name, Book(name, "whole"))

    def _decide(self, name: str, command: pb.Command, live: Snapshot | None = None) -> pb.Record:
        snapshot, actor = self._book(name).snapshot, pb.Actor(role=pb.ROLE_SERVICE)
        record = records.begin(name, snapshot, actor, command, self._report.gap.began_ms)
        if live and live.table:
            record.rules_version = live.rules_version
        records.decide(snapshot, record)
        self.new[name].append(records.append(snapshot, record, self._site.keys).SerializeToString())
        return record
