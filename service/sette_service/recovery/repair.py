"""Deciding the records of a recovery, in memory and by the same rules as any other."""

from collections import defaultdict
from collections.abc import Iterable

from sette import v1 as pb
from sette_audit.matching import Stage
from sette_book import names
from sette_book.keys import KeyRing
from sette_engine import records
from sette_ledger.mirror import bet_id_of
from sette_ledger.transfers import RECOVERY_REASON
from sette_ledger.wallet import Wallet
from sette_service.recovery.report import Report
from sette_service.recovery.scan import Book, Ids


class Repair:
    def __init__(self, books: dict[str, Book], ids: Ids, keys: KeyRing, report: Report) -> None:
        self._books = books
        self._ids = ids
        self._keys = keys
        self._report = report

    def decide_all(self) -> None:
        """Wallets are debited last, when all that was on its way to them has come in."""
        debits = _by_book(self._ids.lacking(Stage.SENT, beside=Stage.RECEIVED), "source")
        answered = self._ids.lacking(Stage.RECEIVED, beside=Stage.RESOLVED)
        given = {outcome.transfer.transfer_id: outcome for outcome in answered}
        unreceived = (
            given.get(sent.transfer.transfer_id) or _answer(sent.transfer, debits)
            for sent in self._ids.lacking(Stage.RECEIVED, beside=Stage.SENT)
        )
        answers = _by_book(unreceived, "destination")
        for name in sorted(filter(names.is_table, {*self._books, *debits, *answers})):
            table = self._book(name).snapshot.table
            if debits[name] or answers[name] or (table and table.commitment):
                self._recover(name, debits[name], answers[name])

        for sent in self._ids.lacking(Stage.RECEIVED, beside=Stage.SENT):
            self._decide(sent.transfer.destination, pb.Command(receive=sent.transfer))
        for outcome in self._ids.lacking(Stage.RESOLVED, beside=Stage.RECEIVED):
            if outcome not in debits[outcome.transfer.source]:
                self._decide(outcome.transfer.source, pb.Command(resolve=outcome))

        for name in sorted(filter(names.is_wallet, {*self._books, *debits})):
            for outcome in debits[name]:
                self._supply_bet(name, outcome.transfer)
                self._recover(name, [outcome])
            if isinstance(wallet := self._book(name).snapshot.state, Wallet):
                if (lost := self._lost_sittings(wallet)) or not wallet.frozen:
                    order = pb.Recover(began_ms=self._report.began_ms, lost_sittings=lost)
                    self._decide(name, pb.Command(recover=order))
                self._report.frozen_wallets += 1
                self._report.add_dealings(wallet)
        self._log()

    def _recover(
        self,
        name: str,
        debits: Iterable[pb.TransferOutcome] = (),
        answers: Iterable[pb.TransferOutcome] = (),
    ) -> None:
        order = pb.Recover(began_ms=self._report.began_ms, debits=debits, answers=answers)
        self._decide(name, pb.Command(recover=order))

    def _supply_bet(self, name: str, transfer: pb.Transfer) -> None:
        wallet = self._book(name).snapshot.state
        calls = wallet.dealings.calls if isinstance(wallet, Wallet) else ()
        paid = {call.transaction_id for call in calls if call.custody}
        if transfer.sitting.sitting_id and bet_id_of(transfer) not in paid:
            order = pb.Recover(began_ms=self._report.began_ms, paid_bet=transfer)
            self._decide(name, pb.Command(recover=order))

    def _lost_sittings(self, wallet: Wallet) -> list[str]:
        """Those that are paid for and have no seat, so that nothing would ever end them."""
        dealings = wallet.dealings
        alive = {call.transaction_id for call in dealings.calls}
        for sitting in dealings.sittings:
            book = self._books.get(names.table_book(sitting.table_id))
            table = book.snapshot.table if book else None
            if table and (seat := table.seat_of(wallet.owner_id)) and seat.sitting:
                alive.add(seat.sitting.sitting_id)
        return [each.sitting_id for each in dealings.sittings if each.sitting_id not in alive]

    def _log(self) -> None:
        report = self._report
        note = pb.Controlled(
            what="recover",
            reason=RECOVERY_REASON,
            before=f"{report.kept_books} books whole, {report.rebuilt_books} behind the archive",
            after=f"{report.frozen_wallets} wallets frozen, {len(report.debits)} debits supplied",
        )
        self._decide(names.LOG, pb.Command(note=note))

    def _book(self, name: str) -> Book:
        return self._books.setdefault(name, Book(name))

    def _decide(self, name: str, command: pb.Command) -> None:
        book = self._book(name)
        actor = pb.Actor(role=pb.ROLE_SERVICE)
        record = records.begin(name, book.snapshot, actor, command, self._report.began_ms)
        records.decide(book.snapshot, record)
        stored = records.append(book.snapshot, record, self._keys)
        book.unarchived.append(stored.SerializeToString())
        self._ids.add(record)
        self._report.add(record)


def _answer(
    transfer: pb.Transfer, debits: defaultdict[str, list[pb.TransferOutcome]]
) -> pb.TransferOutcome:
    """For a buy-in whose answer nobody knows. It goes back, unless a cash-out shows it arrived."""
    whose = (transfer.owner_id, transfer.currency)
    paid_out = (debit.transfer for debit in debits[transfer.destination])
    if any((paid.owner_id, paid.currency) == whose for paid in paid_out):
        return pb.TransferOutcome(transfer=transfer)
    detail = "a recovery sent the buy-in back"
    return pb.TransferOutcome(transfer=transfer, refusal=pb.REASON_WALLET_FROZEN, detail=detail)


def _by_book(
    outcomes: Iterable[pb.TransferOutcome], side: str
) -> defaultdict[str, list[pb.TransferOutcome]]:
    found = defaultdict(list)
    for outcome in outcomes:
        found[getattr(outcome.transfer, side)].append(outcome)
    return found
