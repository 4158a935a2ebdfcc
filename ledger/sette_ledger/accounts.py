"""The accounts of one book. They always sum to zero, since money only moves between them."""

from typing import Self

from sette import v1 as pb
from sette_book.step import Step
from sette_book.stored import Stored

# What a wallet's owner holds.
WALLET = "wallet"
# The operator's cashier or a platform: minus what was paid into a wallet, plus what was paid out.
CASHIER = "cashier"
# The other books: minus what came from them, plus what went to them.
CLEARING = "clearing"
# Money sent to another book that has not yet answered.
TRANSIT = "transit"
# The operator: minus what recoveries had to debit and did not find.
SHORTFALL = "shortfall"
# Records that the archive lost: minus what they brought into the book, plus what they took out.
GAP = "gap"

# Only these stand for the world outside the book, so only these may go below zero.
OUTSIDE = frozenset({CASHIER, CLEARING, SHORTFALL, GAP})


class Overdrawn(Exception):
    """The rules moved money that is not there. This is a fault, never a refusal."""


class Accounts(Stored):
    currency: str
    balances: dict[str, int] = {}
    # Encoded transfers by id, oldest first. Their amounts sum to the transit account.
    outbox: dict[str, bytes] = {}

    def __getitem__(self, account: str) -> int:
        return self.balances.get(account, 0)

    def move(
        self, step: Step, kind: pb.EntryKind.ValueType, source: str, destination: str, amount: int
    ) -> None:
        """Write and post an entry; for a zero amount, do nothing."""
        if amount:
            self.post(source, destination, amount)
            step.record.entries.add(
                kind=kind,
                source=source,
                destination=destination,
                amount=amount,
                currency=self.currency,
            )

    def post(self, source: str, destination: str, amount: int) -> None:
        if amount <= 0 or (self[source] < amount and source not in OUTSIDE):
            raise Overdrawn(f"{source} holds {self[source]} and cannot give {amount}")
        for account, change in ((source, -amount), (destination, amount)):
            if balance := self.balances.pop(account, 0) + change:
                self.balances[account] = balance

    def unresolved(self) -> list[pb.Transfer]:
        return [pb.Transfer.FromString(transfer) for transfer in self.outbox.values()]

    def carry(self, carried: pb.Carried) -> None:
        carried.SetInParent()
        for account, amount in sorted(self.balances.items()):
            carried.balances.add(account=account, amount=amount)
        carried.outbox.extend(self.unresolved())

    @classmethod
    def restore(cls, currency: str, carried: pb.Carried) -> Self:
        return cls(
            currency,
            {balance.account: balance.amount for balance in carried.balances},
            {transfer.transfer_id: transfer.SerializeToString() for transfer in carried.outbox},
        )
