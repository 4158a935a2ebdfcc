"""A worker dies at any step, or Redis is lost, and the platform's books still come right."""

import asyncio
import contextlib

import pytest

from sette import v1 as pb
from sette_client import SetteError
from sette_service.store.router import unavailable
from tests.service.casino import do, until
from tests.service.commands import sette
from tests.service.platforms.world import CENT, heard, platform
from tests.service.recovery.copies import archive_only

pytestmark = pytest.mark.slow


def die_before(services, book_kind, kind, nth=1):
    """From the nth such command on, the worker commits nothing."""
    submit, seen = services.books.submit, []

    def dying(caller, request):
        is_it = request.book.startswith(book_kind) and request.command.HasField(kind)
        seen.extend([kind] * is_it)
        if len(seen) >= nth:
            raise unavailable()
        return submit(caller, request)

    services.books.submit = dying
    return lambda: asyncio.sleep(0, len(seen) >= nth)


@pytest.mark.parametrize(
    "step",
    [
        ("wallet", "platform_answer"),
        ("wallet", "send_bet"),
        ("table", "receive"),
        ("wallet", "resolve"),
        ("wallet", "receive"),
        ("wallet", "platform_answer", 2),
    ],
    ids=str,
)
async def test_another_worker_finishes_what_a_dead_one_began(bare, step):
    async with platform(bare.folder, timeout_s=0.2) as w:
        async with w.worker(bare, grace_s=0.1):
            table = await w.casino.table()
            user = (await w.player(table)).subject
            player = w.casino.client("player", user, brand="lido", retry_for_s=0)
            is_dead = die_before(w.services, *step)
            with contextlib.suppress(SetteError):
                await player.sit(table, 1000, "EUR")
                await do(player, table, "LEAVE")
            await until(is_dead)
        async with w.worker(bare):
            await w.settled()
            await w.operator.close_table(table)
            account = w.lido.books.accounts[user]
            await until(lambda: asyncio.sleep(0, account.balance == 5000 * CENT))
            await w.settled()
            await w.casino.verified()
    assert (len(heard(w.lido, "bet")), w.lido.books.open_rounds()) == (1, set())


@pytest.mark.usefixtures("unheard")
async def test_a_recovery_sends_nothing_and_says_what_to_reconcile(bare):
    async with platform(bare.folder) as w:
        async with w.worker(bare, archive_after_s=3600):
            table = await w.casino.table()
            paid, seated = await w.player(table), await w.player(table)
            await paid.sit(table, 1000, "EUR")
            await w.services.archiver.flush()
            await seated.sit(table, 700, "EUR")
            await do(paid, table, "LEAVE")
            await archive_only(w.services, f"table/{table}")
            w.services.archiver.flush = lambda: asyncio.sleep(0)
        w.casino.redis().flushall()
        first, second = (each.fields["round"] for each in heard(w.lido, "bet"))
        w.lido.heard.clear()
        said = " ".join((await sette(bare, "recover", "--apply")).split())
        assert f"round {first}: win" in said
        assert f"round {second}: still open" in said

        async with w.worker(bare):
            [owed] = await w.pending()
            assert (owed.frozen, owed.call.amount) == (True, 1000)
            settle = "--settle", owed.call.transaction_id, "--reason", "the platform has this win"
            await sette(bare, "wallet", "pending", *settle)
            await w.operator.call(pb.UnfreezeWalletsRequest(all=True, reason="reconciled"))
            assert not w.lido.heard
            await do(await w.launch(w.lido, table, seated.subject), table, "LEAVE")
            [balance] = (await w.casino.verified()).trial_balance
            assert (balance.shortfall, balance.held) == (0, 0)
    assert [each.account.balance for each in (paid, seated)] == [5000 * CENT] * 2
