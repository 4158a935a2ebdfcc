"""Trial transactions with a real wallet, and undoing them whatever that wallet has made of them."""

import asyncio
import enum
import uuid
from dataclasses import dataclass, field

from sette import v1 as pb
from sette_engine.snapshot import Launch
from sette_ledger.currencies import in_major_units
from sette_ledger.mirror import rollback_id_of
from sette_ledger.platform_calls import BET, CLEAN_REFUSALS, DOES_NOT_EXIST, OK, ROLLBACK, WIN
from sette_service.platforms import signatures, wire
from sette_service.platforms.link import Link
from sette_service.platforms.wire import Answer
from sette_service.runtime.brands import SeamlessWallet

DUPLICATE = "RS_ERROR_DUPLICATE_TRANSACTION"
ROLLED_BACK = "RS_ERROR_TRANSACTION_ROLLED_BACK"

_UNKNOWN = "RS_ERROR_UNKNOWN"
_TRIES = 4
_PAUSE_S = 0.25


class State(enum.Enum):
    """How a sitting is on the platform, as far as its answers show."""

    CLEAR = "has left nothing"
    BETTING = "may have been debited: roll it back"
    STANDS = "was debited, and its round is open: roll it back"
    UNDOING = "may not have been rolled back: roll it back"
    PAYING = "was debited, and its win may not have been credited"
    CLOSED = "was followed by its win"


@dataclass
class Sitting:
    """One bet, and what follows it. Amounts are in minor units."""

    stake: int
    prize: int
    bet_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    win_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    state: State = State.CLEAR
    # A bet that has had no answer could still arrive.
    may_come_late: bool = False
    is_rollback_answered: bool = False

    @property
    def is_open(self) -> bool:
        return self.state not in (State.CLEAR, State.CLOSED)


class Trial:
    """A sitting's state is set before each call, so that it is true if the call is cut short."""

    def __init__(self, brand: str, wallet: SeamlessWallet, launch: Launch, currency: str) -> None:
        self.currency = currency
        # The balance at the start, and as read since the last transaction.
        self.start = 0
        self.latest: int | None = None
        # Whether a bet and a win have moved the right amounts, and so can correct a balance.
        self.can_correct = False
        self.key = signatures.private_key(wallet.signing_key)
        self._link, self._launch = Link(brand, wallet), launch
        # These are since the balance was last right.
        self._sittings: list[Sitting] = []
        self._most_moved = 0
        self._refused: set[int] = set()

    async def aclose(self) -> None:
        await self._link.close()

    def sitting(self, stake: int = 1, prize: int | None = None) -> Sitting:
        self._sittings.append(Sitting(stake, stake if prize is None else prize))
        return self._sittings[-1]

    def money(self, amount: int) -> str:
        return f"{in_major_units(amount, self.currency)} {self.currency}"

    async def balance(self) -> Answer:
        answer = await self._link.post(wire.balance_request(self._launch, self.currency))
        self.latest = answer.balance if answer.status == OK else None
        return answer

    async def bet(
        self, sitting: Sitting, *, more: int = 0, anew: bool = False, signature: str | None = None
    ) -> str:
        """`anew` gives it another `request_uuid`, and `more` another amount."""
        before, could_come_late = sitting.state, sitting.may_come_late
        call = self._call(sitting, BET, sitting.bet_id, sitting.stake + more, anew=anew)
        if before is State.STANDS:
            return await self._post(call, signature)
        sitting.state, sitting.may_come_late = State.BETTING, True
        status = await self._post(call, signature)
        if _is_said(status):
            sitting.may_come_late = could_come_late and status == _UNKNOWN
            sitting.state = {OK: State.STANDS, _UNKNOWN: State.BETTING}.get(status, State.CLEAR)
        return status

    async def win(self, sitting: Sitting, *, anew: bool = False) -> str:
        before = sitting.state
        call = self._call(sitting, WIN, sitting.win_id, sitting.prize, anew=anew)
        if before is State.CLOSED:
            return await self._post(call)
        sitting.state = State.PAYING
        status = await self._post(call)
        if status == OK or (status, before) == (DUPLICATE, State.PAYING):
            sitting.state = State.CLOSED
        elif _is_said(status):
            sitting.state = State.CLEAR if status == ROLLED_BACK else State.STANDS
        return status

    async def roll_back(self, sitting: Sitting) -> str:
        before = sitting.state
        call = self._call(sitting, ROLLBACK, rollback_id_of(sitting.bet_id), sitting.stake)
        if before is State.STANDS:
            sitting.state = State.UNDOING
        status = await self._post(call)
        sitting.is_rollback_answered |= _is_said(status)
        if status == OK:
            sitting.state = State.CLEAR
        elif _is_said(status) and sitting.state is State.UNDOING:
            sitting.state = State.STANDS
        elif status == DOES_NOT_EXIST and not sitting.may_come_late:
            sitting.state = State.CLEAR
        return status

    async def put_right(self) -> None:
        """Close every round, and bring the balance back. `left` says what that did not achieve."""
        if (short := await self._close_all()) and self._could_be_ours(short):
            await self._correct(short)
            short = await self._close_all()
        if short == 0:
            self._sittings, self._most_moved, self._refused = [], 0, set()

    def left(self) -> list[str]:
        lines = [
            f"The bet {each.bet_id} of {self.money(each.stake)} {each.state.value}."
            + f" That is {each.win_id}, of {self.money(each.prize)}." * (each.state is State.PAYING)
            for each in self._sittings
            if each.is_open
        ]
        was = self.money(self.start)
        if self.latest is None and self._sittings:
            lines.append(f"The balance could not be read. It should be {was}.")
        elif self.latest is not None and (short := self.start - self.latest):
            change = f"{'Credit' if short > 0 else 'Debit'} {self.money(abs(short))}"
            advice = f"{change}, unless something else has used the account."
            lines.append(
                f"The balance is {self.money(self.latest)}, and was {was}."
                + f" {advice}" * (not lines)
            )
        return lines

    async def _close_all(self) -> int | None:
        """What the balance then lacks; None if that, or the end of a sitting, is unknown."""
        for sitting in self._sittings:
            for tries in range(_TRIES):
                if sitting.is_open:
                    await asyncio.sleep(tries * _PAUSE_S)
                    await self._close(sitting)
        for tries in range(_TRIES):
            await asyncio.sleep(tries * _PAUSE_S)
            await self.balance()
            if self.latest is not None:
                is_open = any(sitting.is_open for sitting in self._sittings)
                return None if is_open else self.start - self.latest
        return None

    async def _close(self, sitting: Sitting) -> None:
        """One step. It is a rollback, as the service would send, until that proves useless."""
        if sitting.state is State.PAYING:
            await self.win(sitting)
        elif sitting.state is State.STANDS and sitting.is_rollback_answered:
            sitting.prize = sitting.stake
            await self.win(sitting, anew=True)
        elif _is_said(await self.roll_back(sitting)) and sitting.state is State.BETTING:
            # This wallet may forget the rollback. Once it has had the bet, a late one is a repeat.
            await self.bet(sitting)

    async def _correct(self, short: int) -> None:
        if short > 0 and not self.can_correct:
            await self.roll_back(self._sittings[-1])
            return
        # Some wallets refuse an amount of zero.
        spare = int(self.can_correct and self.start > short)
        sitting = self.sitting(max(-short, 0) + spare, max(short, 0) + spare)
        if await self.bet(sitting) == OK:
            await self.win(sitting)

    def _could_be_ours(self, short: int) -> bool:
        """Someone else's deposit or bet must not be undone."""
        return abs(short) <= self._most_moved or short in self._refused

    def _call(
        self,
        sitting: Sitting,
        kind: pb.PlatformCallKind.ValueType,
        own_id: str,
        amount: int,
        *,
        anew: bool = False,
    ) -> pb.PlatformCall:
        return pb.PlatformCall(
            transaction_id=own_id,
            kind=kind,
            sitting=pb.Sitting(sitting_id=sitting.bet_id, game_code=self._launch.game_code),
            amount=amount,
            bet_id=sitting.bet_id,
            errors=int(anew),
        )

    async def _post(self, call: pb.PlatformCall, signature: str | None = None) -> str:
        self.latest = None
        request = wire.request_for(call, self._launch, self.currency)
        status = (await self._link.post(request, signature)).status
        if status in CLEAN_REFUSALS:
            self._refused.add(call.amount)
        else:
            self._most_moved += call.amount
        return status


def _is_said(status: str) -> bool:
    return status.startswith("RS_")
