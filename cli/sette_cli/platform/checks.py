"""What sette relies on a wallet to do. Each check says in its docstring what to fix if it fails."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Literal, NamedTuple

from sette_cli.output import UnusableInput
from sette_cli.platform.trial import DUPLICATE, ROLLED_BACK, Trial
from sette_ledger.platform_calls import BAD_ANSWER, DOES_NOT_EXIST, NO_ANSWER, OK
from sette_service.platforms import signatures, wire

# In minor units. A wallet that takes every repeat is out by this much.
LEAST_BALANCE = 3

_NOT_ENOUGH_MONEY = "RS_ERROR_NOT_ENOUGH_MONEY"
_INVALID_SIGNATURE = "RS_ERROR_INVALID_SIGNATURE"
# These have the same cure in any check.
_FIXES = {
    NO_ANSWER: "Answer every call within the brand's timeout_s.",
    BAD_ANSWER: "Answer with HTTP 200 and a JSON object that has a status, also for an error. "
    "A request_uuid or currency in it must be the request's.",
    _INVALID_SIGNATURE: "Give the wallet the public half of the brand's signing_key, and verify "
    "RSASSA-PKCS1-v1_5 with SHA-256 over the exact bytes of the body.",
    "RS_ERROR_INVALID_GAME": "Name a game_code that the wallet knows, with --game.",
    "RS_ERROR_WRONG_CURRENCY": "Name the currency of the player's account, with --currency.",
}
_NOT_THE_WALLET = {
    NO_ANSWER: "the wallet did not answer; check its url, its certificate and timeout_s",
    "RS_ERROR_INVALID_TOKEN": "the wallet does not know this token",
    "RS_ERROR_TOKEN_EXPIRED": "this token has expired",
    "RS_ERROR_USER_DISABLED": "this player is disabled",
    "RS_ERROR_INVALID_GAME": "the wallet does not know this game_code; name another with --game",
}


class Result(NamedTuple):
    name: str
    outcome: Literal["passed", "failed", "skipped"]
    found: str = ""
    fix: str = ""


class _Failed(Exception):
    def __init__(self, found: str, fix: str = "") -> None:
        self.found, self.fix = found, fix


async def _balance(trial: Trial) -> None:
    """Answer /user/balance with RS_OK and an integer balance, in 1/100,000 of the major unit."""
    status, balance = await trial.balance()
    if status in _NOT_THE_WALLET:
        raise UnusableInput(f"{_NOT_THE_WALLET[status]} ({status})")
    if status == BAD_ANSWER:
        fix = f"Check the wallet's url, and that the account is in {trial.currency}."
        raise _Failed(f"{wire.BALANCE} got {status}.", f"{fix} {_FIXES[status]}")
    _expect_status(wire.BALANCE, status, OK)
    if balance is None:
        raise _Failed("The answer has no whole number as its balance.")
    if balance < LEAST_BALANCE:
        needed = trial.money(LEAST_BALANCE)
        raise UnusableInput(f"the player has {trial.money(balance)}, and the checks need {needed}")
    trial.start = balance


async def _bet_and_win(trial: Trial) -> None:
    """Debit a bet's amount and credit a win's, each in 1/100,000 of the major unit."""
    sitting = trial.sitting()
    await _expect(trial, "The bet", trial.bet(sitting), -1, OK)
    await _expect(trial, "The win", trial.win(sitting), +1, OK)
    trial.can_correct = True


async def _bad_signature(trial: Trial) -> None:
    """Verify X-Hub88-Signature before anything else, and answer RS_ERROR_INVALID_SIGNATURE."""
    # The right key's signature, of another body.
    forged = trial.bet(trial.sitting(), signature=signatures.sign(trial.key, b"{}"))
    await _expect(trial, "A bet with a bad signature", forged, 0, _INVALID_SIGNATURE)


async def _repeated_bet(trial: Trial) -> None:
    """Answer a repeat of a transaction_uuid with RS_OK and move nothing, whatever its
    request_uuid."""
    sitting = trial.sitting()
    await _expect(trial, "The bet", trial.bet(sitting), -1, OK)
    await _expect(trial, "The same bet again", trial.bet(sitting), 0, OK)
    await _expect(trial, "The bet with a new request_uuid", trial.bet(sitting, anew=True), 0, OK)
    await trial.win(sitting)


async def _conflicting_repeat(trial: Trial) -> None:
    """Answer RS_ERROR_DUPLICATE_TRANSACTION if a transaction_uuid comes again with other
    content."""
    sitting = trial.sitting()
    await _expect(trial, "The bet", trial.bet(sitting), -1, OK)
    other = trial.bet(sitting, more=1, anew=True)
    await _expect(trial, "Its id with another amount", other, 0, DUPLICATE)
    await trial.win(sitting)


async def _repeated_win(trial: Trial) -> None:
    """Credit a win once, and answer its repeats with RS_OK although the round is closed."""
    sitting = trial.sitting()
    await _expect(trial, "The bet", trial.bet(sitting), -1, OK)
    await _expect(trial, "The win", trial.win(sitting), +1, OK)
    await _expect(trial, "The same win again", trial.win(sitting), 0, OK)
    await _expect(trial, "The win with a new request_uuid", trial.win(sitting, anew=True), 0, OK)


async def _zero_amounts(trial: Trial) -> None:
    """Accept an amount of 0. A win of 0 closes a lost sitting, and a bet of 0 opens a credit."""
    lost, credit = trial.sitting(1, 0), trial.sitting(0, 1)
    await _expect(trial, "The bet", trial.bet(lost), -1, OK)
    await _expect(trial, "A win of 0", trial.win(lost), 0, OK)
    await _expect(trial, "A bet of 0", trial.bet(credit), 0, OK)
    await _expect(trial, "Its win", trial.win(credit), +1, OK)


async def _rollback(trial: Trial) -> None:
    """Give back the bet that reference_transaction_uuid names, once, and answer RS_OK each time."""
    sitting = trial.sitting()
    await _expect(trial, "The bet", trial.bet(sitting), -1, OK)
    await _expect(trial, "Its rollback", trial.roll_back(sitting), +1, OK)
    await _expect(trial, "The rollback again", trial.roll_back(sitting), 0, OK, DOES_NOT_EXIST)


async def _unknown_rollback(trial: Trial) -> None:
    """Answer RS_ERROR_TRANSACTION_DOES_NOT_EXIST or RS_OK, and move nothing. Any other answer
    has the rollback sent for ever."""
    await _expect(trial, "The rollback", trial.roll_back(trial.sitting()), 0, DOES_NOT_EXIST, OK)


async def _late_bet(trial: Trial) -> None:
    """Remember the rollback of a bet that has not come, and answer that bet with
    RS_ERROR_TRANSACTION_ROLLED_BACK. Otherwise the player pays for a seat that they never get."""
    sitting = trial.sitting()
    await _expect(trial, "The rollback", trial.roll_back(sitting), 0, DOES_NOT_EXIST, OK)
    await _expect(trial, "The late bet", trial.bet(sitting), 0, ROLLED_BACK, DUPLICATE)


async def _too_little_money(trial: Trial) -> None:
    """Answer a bet that is over the balance with RS_ERROR_NOT_ENOUGH_MONEY, and move nothing."""
    too_much = trial.bet(trial.sitting(trial.start + 1))
    what = f"A bet of {trial.money(trial.start + 1)}"
    await _expect(trial, what, too_much, 0, _NOT_ENOUGH_MONEY, "RS_ERROR_LIMIT_REACHED")


# With the check that each builds on.
CHECKS: dict[str, tuple[Callable[[Trial], Awaitable[None]], str]] = {
    "balance": (_balance, ""),
    "bet and win": (_bet_and_win, "balance"),
    "bad signature": (_bad_signature, "bet and win"),
    "repeated bet": (_repeated_bet, "bet and win"),
    "conflicting repeat": (_conflicting_repeat, "bet and win"),
    "repeated win": (_repeated_win, "bet and win"),
    "amounts of zero": (_zero_amounts, "bet and win"),
    "rollback": (_rollback, "bet and win"),
    "rollback of an unknown bet": (_unknown_rollback, "bet and win"),
    "bet after its rollback": (_late_bet, "rollback of an unknown bet"),
    # The one large amount is risked only on a wallet that can give it back.
    "too little money": (_too_little_money, "rollback"),
}


async def run(trial: Trial, results: list[Result], goes_on: Callable[[], bool]) -> None:
    """Adds to `results` as it goes. It ends early if a check has left something behind."""
    for name, (check, basis) in CHECKS.items():
        if not goes_on() or trial.left():
            return
        if basis and Result(basis, "passed") not in results:
            results.append(Result(name, "skipped", f'It needs "{basis}" to pass.'))
            continue
        try:
            await check(trial)
            results.append(Result(name, "passed"))
        except _Failed as failed:
            fix = failed.fix or " ".join(str(inspect.getdoc(check)).split())
            results.append(Result(name, "failed", failed.found, fix))
        if basis:
            await trial.put_right()


async def _expect(trial: Trial, what: str, call: Awaitable[str], change: int, *good: str) -> None:
    """A call must get one of these statuses, and change the balance by so many minor units."""
    before = trial.latest
    _expect_status(what, await call, *good)
    status, after = await trial.balance()
    _expect_status(f"{what} was answered, but then {wire.BALANCE}", status, OK)
    if before is None or after is None:
        raise _Failed(f"{wire.BALANCE} gave no balance.", str(inspect.getdoc(_balance)))
    if after - before != change:
        moved, due = trial.money(after - before), trial.money(change)
        raise _Failed(f"{what} changed the balance by {moved}, and not by {due}.")


def _expect_status(what: str, status: str, *good: str) -> None:
    if status not in good:
        raise _Failed(f"{what} got {status}, and not {good[0]}.", _FIXES.get(status, ""))
