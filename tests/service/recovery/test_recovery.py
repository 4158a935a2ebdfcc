"""Redis is lost or comes back older, and `sette recover` makes the books whole."""

import asyncio
import contextlib
import random
import shutil

import pytest
from typer.testing import CliRunner

from sette import v1 as pb
from sette_audit import checkpoint
from sette_audit.verify import verify
from sette_book import chain
from sette_cli.main import app
from sette_service import worker
from sette_service.archive import checkpoints, segments
from sette_service.archive.database import Archive
from sette_service.recovery import install, run
from sette_service.runtime.settings import CannotStart
from sette_service.store import restore
from tests.audit import trails
from tests.service.casino import do, events, inside, refused
from tests.service.commands import sette
from tests.service.recovery.copies import archive_only
from tests.service.recovery.cutting import cut_and_repair

UNFREEZE = ("wallet", "unfreeze", "--reason", "compared with the cashier")
NEVER_PASSES = {"bank_passes_on": "never"}


@contextlib.asynccontextmanager
async def crashing(stack):
    """A worker that archives nothing as it ends."""
    async with inside(stack) as (casino, services):
        yield casino, services
        services.archiver.flush = lambda: asyncio.sleep(0)


def wallet_of(services, player):
    return f"wallet/{services.keys.opaque_id(player.subject)}/EUR"


def again(casino, players):
    return [casino.client("player", player.subject) for player in players]


async def deal(table, players):
    await do(players[0], table, "START")
    return await do(players[1], table, "BET", 40)


@pytest.mark.usefixtures("unheard")
async def test_a_redis_lost_in_mid_round_and_mid_transfer_is_rebuilt(bare_on_each_archive):
    stack = bare_on_each_archive
    async with crashing(stack) as (casino, services):
        table, players = await casino.seated(2, rules=NEVER_PASSES)
        await casino.play_round(table, players)
        stacks = {seat.player_id: seat.stack for seat in (await casino.view(table)).seats}
        late = await casino.player(300)
        await services.archiver.flush()
        await checkpoints.advance(services.archive, services.keys)
        old = checkpoint.parse(await checkpoints.latest(services.archive, services.keys))
        lost = (await deal(table, players)).table
        # The table's credit is archived; the debit, and a deposit that it needed, are not.
        await casino.operator.deposit(late.subject, 200, "EUR", reference="lost")
        await late.sit(table, 500, "EUR")
        await archive_only(services, f"table/{table}")
    casino.redis().flushall()

    planned = await sette(stack, "recover", "--json")
    assert (planned["applied"], casino.redis().keys()) == (False, [])
    assert [(d["amount"], d["shortfall"]) for d in planned["debits"]] == [(500, 200)]
    assert "round 3: 40 EUR back" in await sette(stack, "recover", "--apply")
    assert "Nothing to recover" in await sette(stack, "recover", "--apply")

    async with inside(stack, memory_mark_bytes=2**30) as (casino, services):
        view, (*players, late) = await casino.view(table), again(casino, [*players, late])
        assert [seat.stack for seat in view.seats] == [*stacks.values(), 500]
        assert view.commitment != lost.commitment
        assert [listed.table_id for listed in await late.list_tables()] == [table]
        paid = await casino.operator.deposit(late.subject, 300, "EUR", reference="opening")
        assert (paid.balance, paid.frozen) == (0, True), "a permanent id has no second effect"
        await do(late, table, "LEAVE")
        assert await casino.balance(late) == 500, "a frozen wallet is still paid"
        with refused("WALLET_FROZEN"):
            await casino.operator.withdraw(late.subject, 1, "EUR", reference="early")
        with refused("WALLET_FROZEN"):
            await late.sit(table, 500, "EUR")
        assert (await sette(stack, "status", "--json", code=1))["frozen_wallet_count"] == 3
        await sette(stack, *UNFREEZE, late.subject, "eur")
        await casino.operator.withdraw(late.subject, 1, "EUR", reference="later")
        assert (await sette(stack, *UNFREEZE, "--all", "--json"))["unfrozen_count"] == 2
        await casino.play_round(table, players)
        await services.archiver.flush()
        assert "All is well" in await sette(stack, "status")

        path = stack.folder / "trail.sette"
        path.write_bytes(await casino.trail())
        verdict = await asyncio.to_thread(verify, path, stack.public_key, checkpoint=old)
        assert verdict.ok, verdict.failure
        [balance], [abandoned] = verdict.trial_balance, verdict.abandoned
        assert (verdict.rounds, abandoned.round, abandoned.amount) == (2, 3, 80)
        assert (balance.shortfall, balance.due) == (200, balance.held)
        assert "1 debit (500 EUR) and 0 answers" in await sette(stack, "verify", path)
        fed = [item async for page in casino.operator.feed(follow=False) for item in page.items]
        [item] = [item for item in fed if item.HasField("shortfall")]
        assert (item.shortfall.amount, item.shortfall.currency) == (200, "EUR")
        assert item.subjects[item.shortfall.owner_id] == late.subject
        assert len({item.id for item in fed}) == len(fed)
        story = await sette(stack, "show", table, 3, "--json")
        assert (story["round"], story["void"], story["seed"]) == (3, True, "")
        assert "no card could be checked" in await sette(stack, "show", table, 3)
        async with contextlib.aclosing(casino.operator.watch(table, after=0)) as history:
            assert events([await anext(history)], "draw_abandoned")
        await sette(stack, "monitor", "--once", "--key", stack.public_key_path)


@pytest.mark.usefixtures("unheard")
async def test_an_older_redis_keeps_its_whole_books_but_deals_from_no_old_seed(bare):
    backup, data = bare.folder / "backup", bare.redis.folder / "appendonlydir"
    async with crashing(bare) as (casino, services):
        table, players = await casino.seated(2, rules=NEVER_PASSES)
        spender = await casino.player(100)
        await services.archiver.flush()
        await casino.play_round(table, players)
        await do(players[0], table, "START")
        shutil.copytree(data, backup)
        shown = (await do(players[1], table, "BET")).table
        await casino.operator.withdraw(spender.subject, 100, "EUR", reference="once")
        await archive_only(services, wallet_of(services, spender))
    bare.redis.kill()
    shutil.rmtree(data)
    backup.rename(data)
    await asyncio.to_thread(bare.redis.start)
    async with crashing(bare) as (casino, services):
        assert wallet_of(services, spender) in await services.store.quarantined()

    report = await run.recover(bare.settings(), apply=True)

    assert (report.kept_books, report.rebuilt_books, report.abandoned_draws) == (3, 1, 0)
    async with inside(bare) as (casino, services):
        view = await casino.view(table)
        assert (view.round, view.commitment != shown.commitment) == (shown.round + 1, True)
        assert (await casino.balance(spender), await services.store.quarantined()) == (0, {})
        await casino.play_round(table, again(casino, players))
        verdict = await casino.verified()
        assert (verdict.rounds, verdict.void_rounds) == (2, 1), "the unarchived round was kept"


@pytest.mark.usefixtures("unheard")
async def test_a_deposit_that_was_dropped_with_a_fork_is_credited_when_sent_again(bare):
    async with crashing(bare) as (casino, services):
        player = await casino.player(100)
        await services.archiver.flush()
        name, book = (
            pb.WalletName(player=player.subject, currency="EUR"),
            wallet_of(services, player),
        )
        request = pb.DepositRequest(request_id="resent", wallet=name, amount=50, reference="ours")
        await casino.operator.call(request)
        [stored] = await services.store.untrimmed(book, 999)
        other = pb.Record.FromString(pb.StoredRecord.FromString(stored).body)
        other.command.deposit.reference = other.events[0].deposited.reference = "theirs"
        fork = {book: [chain.store(other, services.keys)[0].SerializeToString()]}
        await services.archive.write(lambda db: segments.append(db, fork))

    assert (await run.recover(bare.settings(), apply=True)).forked_books == [book]

    async with inside(bare) as (casino, _):
        await casino.operator.call(request)
        assert await casino.balance(player) == 200


@pytest.mark.usefixtures("unheard")
async def test_a_lost_withdrawal_is_sent_again_once_its_wallet_is_unfrozen(bare):
    async with crashing(bare) as (casino, services):
        player = await casino.player(100)
        await services.archiver.flush()
        await casino.operator.withdraw(player.subject, 60, "EUR", reference="paid")
    casino.redis().flushall()
    await run.recover(bare.settings(), apply=True)

    async with inside(bare) as (casino, _):
        await sette(bare, *UNFREEZE, player.subject, "EUR")
        await casino.operator.withdraw(player.subject, 60, "EUR", reference="paid")
        [balance] = (await casino.verified()).trial_balance
        assert (balance.withdrawn, balance.held) == (60, 40)


@pytest.mark.usefixtures("unheard")
@pytest.mark.parametrize(
    ("module", "step"), [(install, "commit"), (install, "restore_book"), (restore, "mark_checked")]
)
async def test_an_interrupted_recovery_lets_no_worker_start_and_can_be_rerun(bare, module, step):
    async with crashing(bare) as (casino, services):
        table, players = await casino.seated(2, rules=NEVER_PASSES)
        await services.archiver.flush()
        await do(players[1], table, "LEAVE")
        await archive_only(services, wallet_of(services, players[1]))
    casino.redis().flushall()
    real = getattr(module, step)

    async def die(*args):
        await real(*args)
        raise RuntimeError("killed")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(install, "BOOKS_PER_STEP", 1)
        patch.setattr(module, step, die)
        with pytest.raises(RuntimeError, match="killed"):
            await run.recover(bare.settings(), apply=True)
    with pytest.raises(CannotStart, match="sette recover"):
        async with worker.running(bare.settings()):
            pass
    await run.recover(bare.settings(shards=2), apply=True)

    async with inside(bare) as (casino, _):
        [balance] = (await casino.verified()).trial_balance
        assert (balance.wallets, balance.stacks, balance.shortfall) == (9000, 1000, 0)


async def test_recovery_refuses_running_workers_and_a_missing_archive(casino, tmp_path):
    assert "stop them all" in await sette(casino.stack, "recover", code=2)
    assert "stop them all" in await sette(casino.stack, "recover", "--accept-gap", code=2)
    missing, empty = tmp_path / "missing.sqlite", tmp_path / "empty.sqlite"
    Archive(str(empty)).close()
    for path, said in ((missing, "there is no archive"), (empty, "no worker has ever used")):
        assert said in await sette(casino.stack, "recover", "--archive", path, code=2)


@pytest.mark.parametrize("seed", range(12))
def test_books_cut_off_anywhere_are_repaired_into_a_trail_that_verifies(seed, tmp_path):
    casino, luck = trails.Casino(seed), random.Random(seed)
    casino.open_table(rules={"rake_bps": 500}).churn(120)
    if seed % 2:
        casino.close_table()
    path, _ = cut_and_repair(casino, luck, tmp_path)
    for kind in ("balance", "voids", "events"):
        assert CliRunner().invoke(app, ["report", kind, "--trail", str(path)]).exit_code == 0
