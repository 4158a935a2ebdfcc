"""Carrying a transfer from the book that sent it to the one that receives it, and back."""

import asyncio
import contextlib
from collections.abc import Mapping

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_game.views import Label
from sette_service.auth.tokens import SERVICE
from sette_service.commit.requests import Decision, Request, Result
from sette_service.commit.submit import Books
from sette_service.runtime.tasks import Tasks


class Relay:
    def __init__(self, books: Books, tasks: Tasks) -> None:
        self._books = books
        self._tasks = tasks
        self._under_way: dict[str, asyncio.Task[Result]] = {}

    def on_commit(self, made: list[Decision]) -> None:
        """Set off a table's cash-outs and rake. Buy-ins are carried by the call that made them."""
        for decision in made:
            if (table := decision.snapshot.table) and table.accounts.outbox:
                for transfer in sent_by(decision.record):
                    self.carry(transfer)

    def carry(
        self, transfer: pb.Transfer, labels: Mapping[str, Label] | None = None
    ) -> asyncio.Task[Result]:
        """Finish a transfer from whichever step it has reached, and give the receiver's result.

        Every step is safe to repeat. If this fails, the sender's wake time brings a worker back.
        """
        name = transfer.transfer_id
        if name not in self._under_way:
            self._under_way[name] = self._tasks.spawn(self._carry(transfer, labels or {}))
        return self._under_way[name]

    async def await_payouts(self, record: pb.Record) -> None:
        """So that a caller who leaves or closes a table finds the money in the wallet."""
        for payout in [self.carry(transfer) for transfer in sent_by(record)]:
            # The command itself is committed, and the money will follow.
            with contextlib.suppress(Refusal):
                await payout

    async def _carry(self, transfer: pb.Transfer, labels: Mapping[str, Label]) -> Result:
        try:
            receive = Request(transfer.destination, pb.Command(receive=transfer), labels=labels)
            receipt = await self._books.submit(SERVICE, receive)
            outcome = outcome_in(receipt.record, transfer)
            resolve = Request(transfer.source, pb.Command(resolve=outcome))
            try:
                await self._books.submit(SERVICE, resolve)
            except Refusal as refusal:
                # Unless another worker was quicker.
                if refusal.reason != pb.REASON_UNKNOWN_TRANSFER:
                    raise
            return receipt
        finally:
            del self._under_way[transfer.transfer_id]


def sent_by(record: pb.Record) -> list[pb.Transfer]:
    return [event.transfer_sent for event in record.events if event.HasField("transfer_sent")]


def outcome_in(receipt: pb.Record, transfer: pb.Transfer) -> pb.TransferOutcome:
    """A recovery's record can answer several transfers."""
    outcomes = (event.transfer_received for event in receipt.events)
    return next(each for each in outcomes if each.transfer.transfer_id == transfer.transfer_id)
