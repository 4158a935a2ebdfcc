"""`sette platform check`, against the reference wallet and against broken ones."""

import asyncio
import contextlib
import json
import os
import signal
import sys
import uuid

import pytest

from sette_cli.args.brands_file import read_brands
from sette_cli.platform import checks, trial
from sette_cli.platform.books import OK, Books
from sette_cli.platform.faults import Fault, Way
from sette_engine.snapshot import Launch
from tests.service.casino import until
from tests.service.platforms.world import CENT, heard, platform

START = 500 * CENT + 7


class IgnoresRepeats(Books):
    call = "bet"

    def _decide(self, call, asked, session):
        earlier = self.transactions.get(asked.get("transaction_uuid"))
        if call == self.call and earlier and earlier.content.get("amount") == asked.get("amount"):
            session.account.balance += earlier.change
        return super()._decide(call, asked, session)


class PaysAgain(IgnoresRepeats):
    call = "win"


class RollsBackAgain(IgnoresRepeats):
    call = "rollback"


class TakesAConflict(Books):
    def _decide(self, call, asked, session):
        if (status := super()._decide(call, asked, session)) != "DUPLICATE_TRANSACTION":
            return status
        session.account.balance -= asked["amount"]
        return OK


class Lends(Books):
    def _move(self, made, session):
        return super()._move(made, session).replace("NOT_ENOUGH_MONEY", OK)


class RefusesButTakes(Books):
    def _move(self, made, session):
        if (status := super()._move(made, session)) == "NOT_ENOUGH_MONEY":
            session.account.balance += made.change
        return status


class RefusesZero(Books):
    def _move(self, made, session):
        return super()._move(made, session) if made.content["amount"] else "WRONG_TYPES"


class Forgets(Books):
    def _roll_back(self, made):
        if (status := super()._roll_back(made)) != OK:
            self.rolled_back.remove(made.content["reference_transaction_uuid"])
        return status


class TripsOnUnknownBets(Books):
    def _roll_back(self, made):
        return super()._roll_back(made).replace("TRANSACTION_DOES_NOT_EXIST", "UNKNOWN")


class HasNoRollback(Books):
    def _roll_back(self, made):
        return "UNKNOWN"


class RollsBackNothing(Books):
    def _roll_back(self, made):
        status, made.change = super()._roll_back(made), 0
        return status


class PaysNothing(Books):
    factor = 0

    def _move(self, made, session):
        status = super()._move(made, session)
        made.change *= self.factor if made.kind == "win" else 1
        return status


class PaysDouble(PaysNothing):
    factor = 2


class GivesText(Books):
    def answer(self, call, asked):
        return super().answer(call, asked) | {"balance": "5.00"}


class Wallet:
    def __init__(self, world, books):
        self.brand, self.brands_file, self.books = world.lido, world.brands_file, books
        self.brand.books = books
        self.account = books.open_account("ann", "EUR", START)
        self.token = books.sign_in("ann")

    async def check(self):
        """The names of the checks that failed."""
        wallet, self.results = read_brands(self.brands_file)["lido"].wallet, []
        made = trial.Trial("lido", wallet, Launch("ann", self.token, "check"), "EUR")
        async with contextlib.aclosing(made):
            await checks.run(made, self.results, lambda: True)
        # A call that was delayed may yet land.
        await until(self._is_idle)
        self.left = made.left()
        return [result.name for result in self.results if result.outcome == "failed"]

    def strike_after(self, count, fault):
        """The call after so many."""

        def arm(_):
            if len(self.brand.heard) == count:
                self.brand.faults.append(fault)

        self.brand.on_heard.append(arm)

    def assert_as_found(self):
        assert (self.left, self.account.balance, self.books.open_rounds()) == ([], START, set())

    async def start(self, *more, brand="lido", **variables):
        command = ["platform", "check", "--brands", self.brands_file, brand, "--user", "ann"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "sette_cli", *command, "--currency", "eur", *more),
            env=os.environ | variables,
            **pipes,
        )

    async def finish(self, process, typed=""):
        out, err = (said.decode() for said in await process.communicate(typed.encode()))
        assert self.token not in out + err
        assert "Traceback" not in err
        return process.returncode, out, err

    async def _is_idle(self):
        return not self.brand.in_flight


@pytest.fixture
async def wallet_with(tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "_PAUSE_S", 0)
    async with contextlib.AsyncExitStack() as opened:

        async def make(books=Books, timeout_s=5):
            return Wallet(await opened.enter_async_context(platform(tmp_path, timeout_s)), books())

        yield make


async def test_the_reference_wallet_passes_and_moves_a_cent_at_a_time(wallet_with):
    wallet = await wallet_with()
    await wallet.check()
    assert wallet.results == [checks.Result(name, "passed") for name in checks.CHECKS]
    assert {abs(made.change) for made in wallet.books.transactions.values()} == {0, CENT}
    wallet.assert_as_found()


BROKEN = {
    GivesText: ["balance"],
    PaysNothing: ["bet and win"],
    PaysDouble: ["bet and win"],
    IgnoresRepeats: ["repeated bet"],
    TakesAConflict: ["conflicting repeat"],
    PaysAgain: ["repeated win"],
    RefusesZero: ["amounts of zero"],
    RollsBackAgain: ["rollback"],
    RollsBackNothing: ["rollback"],
    HasNoRollback: ["rollback", "rollback of an unknown bet"],
    TripsOnUnknownBets: ["rollback of an unknown bet"],
    Forgets: ["bet after its rollback"],
    Lends: ["too little money"],
}


@pytest.mark.parametrize("books", BROKEN)
async def test_a_broken_wallet_fails_its_check_and_is_left_as_found(wallet_with, books):
    wallet = await wallet_with(books)
    assert await wallet.check() == BROKEN[books]
    assert all(each.found and each.fix for each in wallet.results if each.outcome == "failed")
    wallet.assert_as_found()


async def test_a_wallet_that_checks_no_signature_fails(wallet_with):
    wallet = await wallet_with()
    wallet.brand._decide = lambda call, body, _: wallet.books.answer(call, json.loads(body))
    assert await wallet.check() == ["bad signature"]
    wallet.assert_as_found()


async def test_the_large_bet_is_not_risked_without_a_rollback(wallet_with):
    wallet = await wallet_with(HasNoRollback)
    await wallet.check()
    assert max(each.fields["amount"] for each in heard(wallet.brand, "bet")) == 2 * CENT


async def test_what_cannot_be_put_back_is_named_to_the_cent(wallet_with):
    wallet = await wallet_with(RefusesButTakes)
    assert await wallet.check() == ["too little money"]
    [left] = wallet.left
    assert left.startswith("The balance is -0.01 EUR, and was 5.00 EUR. Credit 5.01 EUR")
    assert wallet.account.balance == START - 501 * CENT


@pytest.mark.parametrize(("first", "way"), list(enumerate(Way)))
@pytest.mark.slow
async def test_a_fault_half_way_leaves_the_balance_as_found(wallet_with, first, way):
    # It would take a bet that comes after its rollback.
    books = Forgets
    sound = await wallet_with(books)
    await sound.check()
    positions = [n for n, each in enumerate(sound.brand.heard) if each.call != "balance"]
    for position in positions[first :: len(Way) - 1]:
        wallet = await wallet_with(books, timeout_s=0.3 if "delay" in way else 5)
        wallet.strike_after(position, Fault(way, times=1, delay_s=0.5))
        await wallet.check()
        wallet.assert_as_found()


async def test_a_wallet_that_goes_down_is_told_which_bet_to_roll_back(wallet_with):
    wallet = await wallet_with()
    wallet.brand.faults.append(Fault(Way.DROP_ANSWER, ("bet",), times=1))
    wallet.strike_after(2, Fault(Way.DROP_REQUEST))
    assert await wallet.check() == ["bet and win"]
    [bet_id] = wallet.books.transactions
    assert wallet.left == [
        f"The bet {bet_id} of 0.01 EUR may have been debited: roll it back.",
        "The balance could not be read. It should be 5.00 EUR.",
    ]
    assert len(heard(wallet.brand, "bet")) == 1


async def test_a_deposit_meanwhile_is_not_taken_away(wallet_with):
    wallet = await wallet_with()

    def deposit(_):
        wallet.account.balance += 100 * CENT * (len(wallet.brand.heard) == 8)

    wallet.brand.on_heard.append(deposit)
    await wallet.check()
    assert wallet.account.balance == START + 100 * CENT
    assert "Debit 1.00 EUR, unless something else" in wallet.left[0]


@pytest.mark.slow
async def test_the_command_takes_its_token_from_a_variable_or_its_input(wallet_with):
    wallet = await wallet_with()
    code, out, _ = await wallet.finish(await wallet.start(), f"\ufeff{wallet.token}\r\n")
    assert code == 0
    assert out.endswith("11 of 11 checks passed.\nThe balance is 5.00 EUR, as it was.\n")

    wallet = await wallet_with(PaysAgain)
    code, out, _ = await wallet.finish(
        await wallet.start("--json", SETTE_PLATFORM_TOKEN=wallet.token)
    )
    said = json.loads(out)
    assert (code, said["ok"], said["balance_after"], said["left"]) == (1, False, 500, [])
    assert [each["name"] for each in said["checks"] if each["fix"]] == ["repeated win"]


@pytest.mark.parametrize(
    ("brand", "typed", "message"),
    [
        ("lido", "", "give the player's token"),
        ("lido", uuid.UUID(int=1).hex, "does not know this token"),
        ("plain", "any", "has no [brands.plain.wallet]"),
        ("lodi", "any", "it has lido, riva, plain"),
    ],
)
@pytest.mark.slow
async def test_unusable_input_is_named(wallet_with, brand, typed, message):
    wallet = await wallet_with()
    code, _, err = await wallet.finish(await wallet.start(brand=brand), typed)
    assert (code, message in err, heard(wallet.brand)) == (2, True, [])


@pytest.mark.parametrize("twice", [False, True])
@pytest.mark.slow
async def test_ctrl_c_puts_the_balance_back_or_says_what_is_left(wallet_with, twice):
    wallet, has_bet = await wallet_with(timeout_s=30 if twice else 1), asyncio.Event()
    wallet.brand.faults.append(Fault(Way.DELAY_ANSWER, ("bet",), times=1, delay_s=60))
    wallet.brand.on_heard.append(lambda each: each.call == "bet" and has_bet.set())
    process = await wallet.start(SETTE_PLATFORM_TOKEN=wallet.token)
    await has_bet.wait()
    process.send_signal(signal.SIGINT)
    await process.stderr.readline()
    if twice:
        process.send_signal(signal.SIGINT)
    code, out, _ = await wallet.finish(process)
    bet_id = heard(wallet.brand, "bet")[0].fields["transaction_uuid"]
    assert (code, wallet.account.balance, bet_id in out) == (1, START - CENT * twice, twice)
