"""The archive comes back older than Redis, and the operator refills it or accepts the gap."""

import asyncio
import contextlib

import pytest

from sette import v1 as pb
from sette_audit.frames import Frame, Kind
from sette_book.keys import KeyRing
from sette_service import worker
from sette_service.archive import checkpoints
from sette_service.auth import keyfiles
from sette_service.recovery import bridge, gap_install, refill, run
from sette_service.recovery.older_archive import catch_up
from sette_service.runtime.settings import CannotStart
from sette_service.store import keyspace, planned, restore
from tests.audit import trails
from tests.service.casino import do, events, refused
from tests.service.commands import sette
from tests.service.recovery import copies
from tests.service.recovery.copies import accept_gap, archive_all, by_hand

pytestmark = pytest.mark.usefixtures("unheard")

NEVER_PASSES = {"bank_passes_on": "never"}


class Loss:
    """Two players are in mid-round both in the old archive and in Redis."""

    async def suffer(self, stack):
        async with by_hand(stack) as (casino, services):
            office = casino.operator
            self.table, players = await casino.seated(2, rules=NEVER_PASSES)
            self.subjects = banker, better = [player.subject for player in players]
            await office.deposit("gone", 70, "EUR", reference="in")
            await deal(self.table, players)
            await archive_all(services)
            self.old = await copies.copy_archive(stack)
            await casino.play_round(self.table, players)
            await office.withdraw("gone", 70, "EUR", reference="out")
            await office.deposit(banker, 11, "EUR", reference="retired")
            await archive_all(services)
            await office.deposit(better, 5, "EUR", reference="unlogged")
            self.early = await copies.export(casino, "early")
            await office.deposit(better, 22, "EUR", reference="kept")
            exclude = {"restriction": pb.RESTRICTION_EXCLUDED, "reason": "asked to be"}
            await office.call(pb.RestrictPlayerRequest(player={"player": "gone"}, **exclude))
            await casino.play_round(self.table, players)
            self.stacks = [seat.stack for seat in (await casino.view(self.table)).seats]
            await archive_all(services, retire=False)
            self.whole = await copies.export(casino, "whole")
            self.note = stack.folder / "checkpoint"
            self.note.write_text(await checkpoints.latest(services.archive, services.keys))
            self.fed = await copies.feed(casino)
            self.live = (await deal(self.table, players)).table.round
        await copies.put_archive(stack, self.old)
        return self

    def players(self, casino):
        return [casino.client("player", subject) for subject in self.subjects]

    async def balances(self, casino):
        wallets = [casino.operator.wallet(each, "EUR") for each in (*self.subjects, "gone")]
        return [(wallet.balance, wallet.frozen) for wallet in await asyncio.gather(*wallets)]


BALANCES = [(4011, False), (4027, False), (0, False)]


async def deal(table, players):
    await do(players[0], table, "START")
    return await do(players[1], table, "BET", 40)


async def problems(stack):
    async with by_hand(stack):
        found = (await sette(stack, "status", "--json", code=1))["problems"]
    return [problem["kind"] for problem in found]


@pytest.mark.slow
async def test_a_trail_refills_the_archive_and_the_live_round_goes_on(bare_on_each_archive):
    stack = bare_on_each_archive
    loss = await Loss().suffer(stack)
    assert "--refill" in await sette(stack, "recover", code=2)
    assert "Nothing was changed" in await sette(stack, "recover", "--refill", loss.whole)
    assert await copies.copy_archive(stack) == loss.old

    said = await sette(stack, "recover", "--refill", loss.early, "--apply", code=1)
    assert "A gap remains" in said
    assert "archive_older" in await problems(stack)
    done = (await sette(stack, "recover", "--refill", loss.whole, "--apply", "--json"))["refill"]
    assert (done["applied"], done["gap_remains"]) == (True, False)
    assert "Nothing to refill" in await sette(stack, "recover", "--refill", loss.early, "--apply")
    assert "no gap" in await sette(stack, "recover", "--accept-gap", "--apply")

    async with by_hand(stack) as (casino, services):
        await casino.operator.deposit(loss.subjects[0], 11, "EUR", reference="retired")
        assert await loss.balances(casino) == BALANCES
        assert (await casino.view(loss.table)).round == loss.live
        await casino.play_round(loss.table, loss.players(casino))
        await archive_all(services)
        assert (await copies.feed(casino))[: len(loss.fed)] == loss.fed
        path = await copies.export(casino, "after")
    verdict = await sette(stack, "verify", path, "--checkpoint", loss.note, "--json")
    assert (verdict["rounds"], verdict["void_rounds"], verdict["gaps"]) == (3, 0, [])


@pytest.mark.slow
async def test_play_goes_on_from_redis_and_the_gap_is_on_record(bare_on_each_archive):
    stack = bare_on_each_archive
    loss = await Loss().suffer(stack)
    before = copies.copy_redis(stack)
    said = await sette(stack, "recover", "--accept-gap")
    assert f"round {loss.live}: 40 EUR back" in said
    assert (await copies.copy_archive(stack), copies.copy_redis(stack)) == (loss.old, before)
    done = (await sette(stack, "recover", "--accept-gap", "--apply", "--json"))["accepted"]
    assert done["gap"]["net"] == {"EUR": 11 + 5 + 22 - 70}, "the payments that were lost"
    assert "no gap" in await sette(stack, "recover", "--accept-gap", "--apply")
    assert "differs" in await sette(stack, "recover", "--refill", loss.whole, code=2)

    async with by_hand(stack) as (casino, services):
        office, (banker, better) = casino.operator, loss.subjects
        for subject, amount, reference in ((banker, 11, "retired"), (better, 22, "kept")):
            with refused("RECORD_LOST"):
                await office.deposit(subject, amount, "EUR", reference=reference)
            name = pb.WalletName(player=subject, currency="EUR")
            with refused("RECORD_LOST"):
                await office.call(pb.FindPaymentRequest(wallet=name, reference=reference))
        await office.deposit(banker, 5000, "EUR", reference="opening")
        with refused("PLAYER_BARRED"):
            await office.deposit("gone", 1, "EUR", reference="new")
        assert await loss.balances(casino) == BALANCES
        view = await casino.view(loss.table)
        assert (view.round, [seat.stack for seat in view.seats]) == (loss.live + 1, loss.stacks)
        await office.deposit(banker, 1, "EUR", reference="new")
        await casino.play_round(loss.table, loss.players(casino))
        *_, across, _ = await office.statement(banker, "EUR")
        assert (across.kind, across.amount, across.balance) == (pb.ENTRY_KIND_GAP, 11, 4011)
        await archive_all(services)

        fed, earlier = await copies.feed(casino), {item.id: item for item in loss.fed}
        assert all(earlier.get(item.id, item) == item for item in fed)
        assert next(item.gap.book for item in fed if item.HasField("gap")) == "log"
        page, paged = pb.ReadFeedResponse(), []
        while not page.caught_up:
            page = await office.call(pb.ReadFeedRequest(cursor=page.cursor, page_size=1))
            paged += page.items
        assert paged == fed
        async with contextlib.aclosing(office.watch(loss.table, after=0)) as history:
            assert events([await anext(history)], "gap_bridged")
        assert "accept_gap" in await sette(stack, "show", loss.table, 2)
        await sette(stack, "monitor", "--once", "--from-start", "--key", stack.public_key_path)
        assert (await sette(stack, "status", "--json"))["ok"]
        path = await copies.export(casino, "after")
    assert (await sette(stack, "verify", path, "--json"))["gaps"] == [done["gap"]]
    await sette(stack, "verify", path, "--checkpoint", loss.note, code=1)


async def test_a_trail_that_is_too_old_narrows_the_gap_with_all_its_records(bare):
    loss = await Loss().suffer(bare)
    words = ("recover", "--refill", loss.early, "--accept-gap", "--json")
    planned, done = await sette(bare, *words), await sette(bare, *words, "--apply")
    assert planned["accepted"]["gap"]["net"] == done["accepted"]["gap"]["net"] == {"EUR": 22}
    async with by_hand(bare) as (casino, _):
        await casino.operator.deposit(loss.subjects[1], 5, "EUR", reference="unlogged")
        assert await loss.balances(casino) == BALANCES
        assert (await casino.verified()).rounds == 1


def dying_after(real):
    async def die(*args):
        await real(*args)
        raise RuntimeError("killed")

    return die


@pytest.mark.parametrize(
    ("module", "step"),
    [
        (planned, "seal"),
        (restore, "fence"),
        (refill, "sign_log"),
        (gap_install, "write_book"),
        (restore, "mark_caught_up"),
        (restore, "reopen"),
    ],
)
async def test_accepting_a_gap_can_be_interrupted_and_run_again(bare, module, step):
    loss = await Loss().suffer(bare)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gap_install, "BOOKS_PER_STEP", 1)
        patch.setattr(bridge, "ITEMS_PER_RECORD", 1)
        patch.setattr(module, step, dying_after(getattr(module, step)))
        with pytest.raises(RuntimeError, match="killed"):
            await accept_gap(bare)
    if step not in ("seal", "reopen"):
        with pytest.raises(CannotStart, match="sette recover"):
            async with worker.running(bare.settings()):
                pass
        assert "half accepted" in await sette(bare, "recover", "--apply", code=2)
    await accept_gap(bare)

    async with by_hand(bare) as (casino, _):
        assert await loss.balances(casino) == BALANCES
        with refused("RECORD_LOST"):
            await casino.operator.deposit(loss.subjects[1], 22, "EUR", reference="kept")
        await casino.play_round(loss.table, loss.players(casino))
        assert len((await casino.verified()).gaps) == 1


async def test_a_refill_that_is_interrupted_still_counts_as_an_older_archive(bare):
    loss = await Loss().suffer(bare)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(refill, "sign_log", dying_after(refill.sign_log))
        with pytest.raises(RuntimeError, match="killed"):
            await catch_up(bare.settings(), loss.whole, None, apply=True)
    assert "archive_older" in await problems(bare)
    assert "No record is lost" in await sette(bare, "recover", "--refill", loss.whole, "--apply")


async def test_a_trail_refills_the_archive_of_a_redis_that_is_lost_too(bare):
    loss = await Loss().suffer(bare)
    copies.put_redis(bare, {})
    said = await sette(bare, "recover", "--refill", loss.whole, "--apply")
    assert "lost data too" in said
    await sette(bare, "recover", "--apply", "--shards", copies.SHARDS)
    async with by_hand(bare) as (casino, _):
        assert [balance for balance, _ in await loss.balances(casino)] == [4011, 4027, 0]


async def test_a_book_that_is_damaged_as_well_is_named_and_stops_no_other(bare):
    loss = await Loss().suffer(bare)
    book = f"wallet/{keyfiles.read_ring(bare.keys).opaque_id(loss.subjects[0])}/EUR"
    key = keyspace.book_key(keyspace.shard_of(book, copies.SHARDS), book)
    with copies.connected(bare) as store:
        store.hset(key, "snapshot", store.hget(key, "snapshot")[:-1])
    assert (await accept_gap(bare)).unreadable_books == [book]
    async with by_hand(bare) as (casino, _):
        assert await loss.balances(casino) == [(0, False), *BALANCES[1:]]
        await casino.verified()


async def test_a_shard_that_is_lost_as_well_keeps_workers_out_until_a_recovery(bare):
    loss = await Loss().suffer(bare)
    shard = keyspace.shard_of(f"table/{loss.table}", copies.SHARDS)
    with copies.connected(bare) as store:
        store.delete(*store.keys(keyspace.key(shard, "*")))
    assert (await accept_gap(bare)).needs_recovery
    await sette(bare, "recover", "--apply")
    async with by_hand(bare) as (casino, _):
        verdict = await casino.verified()
        assert (len(verdict.gaps), len(verdict.recoveries)) == (1, 1)


async def test_only_a_whole_trail_of_this_archive_under_its_keys_is_taken(bare):
    loss = await Loss().suffer(bare)
    whole, ours = loss.whole.read_bytes(), keyfiles.read_ring(bare.keys)

    def changed(kind, message, change):
        parts = trails.split(whole)
        at = next(n for n, part in enumerate(parts) if part.kind is kind)
        change(parsed := parts[at].parse(message))
        parts[at] = Frame(kind, parsed.SerializeToString())
        return trails.reseal(parts, ours)

    def leaf(number):
        return changed(Kind.LEAVES, pb.TrailLeaves, lambda m: m.heads[number].ClearField("hash"))

    bad = {
        "not a trail": b"hello, world",
        "truncated": whole[:-9],
        "wrong key": trails.reseal(trails.split(whole), KeyRing.generate()),
        "partial": changed(Kind.HEADER, pb.TrailHeader, lambda m: setattr(m, "covers", "some")),
        "this archive is": changed(Kind.HEADER, pb.TrailHeader, lambda m: m.ClearField("origin")),
        "history differs": leaf(0),
        "does not fit": leaf(-1),
    }
    path = bare.folder / "bad.sette"
    assert "cannot read" in await sette(bare, "recover", "--refill", path, code=2)
    for said, content in bad.items():
        path.write_bytes(content)
        with pytest.raises(CannotStart, match=said):
            await catch_up(bare.settings(), path, None, apply=True)
    assert await copies.copy_archive(bare) == loss.old
    assert "only one of" in await sette(bare, "recover", "--accept-gap", "--force", code=2)
    assert "needs --accept-gap" in await sette(bare, "recover", "--doubt-days", 1, code=2)


@pytest.mark.parametrize("days", [0, 2])
async def test_retired_references_are_doubted_only_for_the_days_given(bare, days):
    await Loss().suffer(bare)
    said = await sette(bare, "recover", "--accept-gap", "--doubt-days", days, "--apply", "--json")
    with copies.connected(bare) as store:
        ends = {store.pexpiretime(key) for key in store.keys(f"*:{keyspace.DOUBTED}*")}
    assert ends == ({said["accepted"]["gap"]["began_ms"] + days * 86_400_000} if days else set())


def wallet_of(stack, subject):
    book = f"wallet/{keyfiles.read_ring(stack.keys).opaque_id(subject)}/EUR"
    return book, keyspace.shard_of(book, copies.SHARDS)


async def test_a_wallet_that_redis_has_lost_is_not_emptied_as_if_it_had_retired(bare):
    async with by_hand(bare) as (casino, services):
        await casino.operator.deposit("ann", 5000, "EUR", reference="a")
        await archive_all(services)
        old = await copies.copy_archive(bare)
        await casino.operator.deposit("bob", 7, "EUR", reference="b")
        await archive_all(services, retire=False)
    await copies.put_archive(bare, old)
    book, shard = wallet_of(bare, "ann")
    with copies.connected(bare) as store:
        store.delete(keyspace.book_key(shard, book))

    assert (await accept_gap(bare)).needs_recovery
    await run.recover(bare.settings(), apply=True)

    async with by_hand(bare) as (casino, _):
        assert (await casino.verified()).trial_balance[0].wallets == 5007


@pytest.mark.parametrize("way", ["refill", "accept"])
async def test_a_damaged_record_does_not_bar_the_way_on(bare, way):
    loss = await Loss().suffer(bare)
    book = f"table/{loss.table}"
    with copies.connected(bare) as store:
        key = keyspace.chain_key(keyspace.shard_of(book, copies.SHARDS), book)
        entries = store.xrange(key)
        entries[0][1][b"c"] = b"1"
        store.delete(key)
        for entry_id, fields in entries:
            store.xadd(key, fields, entry_id)

    await (
        accept_gap(bare)
        if way == "accept"
        else catch_up(bare.settings(), loss.whole, None, apply=True)
    )
    await run.recover(bare.settings(), apply=True)

    async with by_hand(bare) as (casino, _):
        assert [balance for balance, _ in await loss.balances(casino)] == [4011, 4027, 0]
        await casino.verified()


async def test_a_lost_reference_stays_refused_when_redis_is_rebuilt_after_the_gap(bare):
    loss = await Loss().suffer(bare)
    await accept_gap(bare)
    copies.put_redis(bare, {})
    with pytest.raises(CannotStart, match=f"--shards {copies.SHARDS}"):
        await run.recover(bare.settings(), apply=True)
    await run.recover(bare.settings(shards=copies.SHARDS), apply=True)
    async with by_hand(bare) as (casino, _):
        with refused("RECORD_LOST"):
            await casino.operator.deposit(loss.subjects[0], 11, "EUR", reference="retired")
        await casino.operator.deposit(loss.subjects[0], 11, "EUR", reference="new")


async def test_a_shard_from_which_nothing_had_retired_doubts_nothing(bare):
    async with by_hand(bare) as (casino, services):
        await casino.operator.deposit("ann", 5000, "EUR", reference="a")
        await archive_all(services)
    old = await copies.copy_archive(bare)
    await run.recover(bare.settings(), apply=True, force=True)
    await copies.put_archive(bare, old)
    await accept_gap(bare)
    shard = wallet_of(bare, "ann")[1]
    other = next(name for name in map(str, range(99)) if wallet_of(bare, name)[1] != shard)
    async with by_hand(bare) as (casino, services):
        await casino.operator.deposit(other, 5, "EUR", reference="in")
        await casino.operator.withdraw(other, 5, "EUR", reference="out")
        await archive_all(services)
        assert (await casino.operator.deposit(other, 5, "EUR", reference="new")).balance == 5
