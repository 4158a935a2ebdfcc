"""Subjects and references in the forms that other systems give them."""

import asyncio
import json
from contextlib import aclosing

import pytest
from typer.testing import CliRunner

from sette import v1 as pb
from sette_cli.main import app
from sette_client import Client
from tests.service.casino import Casino, refused, unique

LONGEST = "https://id.example.com/users/" + "七" * 226
# Many differ only by a character that parts a key or a book's name, or only at the very end.
IDS = [
    *("f:realm:ana", "f:realm", "f/realm/ana", "f_realm_ana", "F:realm:ana", "f%3Arealm%3Aana"),
    *("urn:uuid:6e8bc430-9c3a", "auth0|ana", "{ana}", "ana", "ana/EUR", "a:reversal:ana"),
    *(LONGEST, LONGEST[:-1], LONGEST[:-1] + "八"),
]


async def test_no_two_subjects_share_a_wallet(casino):
    currency = unique()[-8:].upper()
    for amount, subject in enumerate(IDS, 1):
        await casino.operator.deposit(subject, amount, currency, reference="r")
    for amount, subject in enumerate(IDS, 1):
        assert (await casino.client("player", subject).wallet(currency=currency)).balance == amount


async def test_no_two_references_name_one_payment(casino):
    operator, wallet = casino.operator, {"player": unique(), "currency": "EUR"}
    for amount, reference in [*enumerate(IDS, 1)] * 2:
        await operator.call(pb.DepositRequest(wallet=wallet, amount=amount, reference=reference))
    for amount, reference in enumerate(IDS, 1):
        named = {"wallet": wallet, "reference": reference}
        await operator.call(pb.ReverseDepositRequest(**named, reason="chargeback"))
        found = await operator.call(pb.FindPaymentRequest(**named))
        assert (found.line.amount, found.reversal.amount) == (amount, -amount)
    assert len(await operator.statement(wallet["player"], "EUR")) == 2 * len(IDS)


async def test_no_reference_can_pose_as_a_reversal(casino):
    named = {"wallet": {"player": unique(), "currency": "EUR"}, "reference": "reversal:r"}
    for request in (
        pb.DepositRequest(**named, amount=1),
        pb.WithdrawRequest(**named, amount=1),
        pb.AdjustWalletRequest(**named, amount=1, reason="r"),
        pb.FindPaymentRequest(**named),
        pb.ReverseDepositRequest(**named, reason="r"),
    ):
        with refused("INVALID_ID") as caught:
            await casino.operator.call(request)
        assert "'reversal:'" in caught.value.detail


@pytest.mark.slow
async def test_they_come_back_whole_from_every_command(bare_on_each_archive):
    stack, who, reference = bare_on_each_archive, LONGEST, "psp:" + "9" * 251

    async def sette(*words):
        variables = {"SETTE_ADDRESS": stack.addresses[0], "SETTE_KEYS": str(stack.keys)}
        result = await asyncio.to_thread(CliRunner().invoke, app, [*words, "--json"], env=variables)
        assert result.exit_code == 0, result.output
        return [json.loads(line) for line in result.stdout.splitlines()]

    stack.add_worker().start()
    async with aclosing(Casino(stack)) as casino:
        paid = ("--reference", reference)
        await sette("wallet", "deposit", who, "70", "EUR", *paid)
        await sette("wallet", "deposit", who, "2000", "EUR", "--reference", "urn:pay:1")
        await sette("wallet", "reverse", who, "EUR", *paid, "--reason", "r")
        await sette("wallet", "adjust", who, "EUR", *paid, "--debit", "5", "--reason", "r")
        [minted] = await sette("token", "player", who)
        table, other = await casino.table(), await casino.player()
        async with Client(stack.addresses, minted["token"]) as player:
            for each in (player, other):
                await each.sit(table, 1000, "EUR")
            await casino.reaches(table, pb.PHASE_STARTING)
            await casino.play_round(table, [player, other])
        await sette("player", "suspend", who, "--reason", "r")
        await casino.archived()

        [statement] = await sette("wallet", "statement", who, "EUR")
        assert statement["lines"][0]["event"]["deposited"]["reference"] == reference
        [listed] = await sette("rounds", "--player", who)
        assert who in [seat["subject"] for seat in listed["rounds"][0]["seats"]]
        fed = [item for item in await sette("feed") if who in item["subjects"].values()]
        assert any("round" in item for item in fed)
        assert sum(reference in json.dumps(item) for item in fed) == 3
        key = ("--key", str(stack.public_key_path))
        [report] = await sette("report", "statement", "--player", who, *key)
        assert sum(reference in row.values() for row in report["rows"]) >= 3
        await casino.verified()
