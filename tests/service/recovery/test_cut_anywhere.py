"""A busy history with retirement on, whose archive is put back to each of many earlier copies."""

import asyncio
import contextlib
import os

import pytest

from sette_audit import checkpoint, reports
from sette_audit.reports.lines import Scope, read_records
from sette_audit.verify import verify
from sette_client import SetteError
from sette_service.archive import checkpoints, schema
from sette_service.ops import monitor
from sette_service.recovery import bridge, run
from sette_service.recovery.older_archive import catch_up
from sette_service.store import keyspace
from tests.service.recovery import copies
from tests.service.recovery.copies import accept_gap, by_hand, put_archive, put_redis

CUTS = 8
# Set SETTE_TEST_SEED to try another history.
SEED = int(os.environ.get("SETTE_TEST_SEED", "1"))

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600), pytest.mark.usefixtures("unheard")]


class History:
    async def play(self, stack, seed):
        self.stack, self.cuts, self.trails = stack, [], []
        async with by_hand(stack) as (casino, services):
            crowd = copies.Crowd(casino, services, seed)
            for number in range(CUTS):
                await crowd.play(20 * bool(number))
                # As the archiver does, take some books before the others.
                books = await services.store.books(keyspace.BOOKS, "", 999)
                await copies.archive_only(services, *crowd.luck.sample(books, len(books) // 2))
                self.cuts.append(await copies.copy_archive(stack))
                await crowd.play(25)
                self.trails.append(await copies.export(casino, f"early-{number}"))
                await copies.archive_all(services, retire=crowd.luck.random() < 0.8)
            self.whole = await copies.export(casino, "whole")
            self.note = await checkpoints.latest(services.archive, services.keys)
            self.fed = {item.id: item for item in await copies.feed(casino)}
            await crowd.play(25)
        self.redis, self.archive = copies.copy_redis(stack), await copies.copy_archive(stack)
        self.payments, self.subjects = crowd.payments, [each.subject for each in crowd.players]
        async with by_hand(stack) as (casino, _):
            self.balances = await copies.wind_up(casino, self.subjects)
            [self.totals] = (await casino.verified()).trial_balance

    async def go_back(self, cut):
        put_redis(self.stack, self.redis)
        await put_archive(self.stack, cut)

    async def check(self):
        """Everyone ends with what they would have had, and no reference pays again."""
        async with by_hand(self.stack) as (casino, services):
            for how, subject, amount, reference in self.payments:
                with contextlib.suppress(SetteError):
                    pay = getattr(casino.operator, how)
                    await pay(subject, amount, "EUR", reference=reference)
            assert await copies.wind_up(casino, self.subjects) == self.balances
            await copies.archive_all(services)
            assert await services.store.quarantined() == {}
            public = {key.key_id: key.key for key in services.keys.public_keys}
            while (await monitor.verify_more(services.archive, public)).runs:
                pass
            assert await services.archive.read(monitor.alarm_count) == 0
            fed = await copies.feed(casino)
            assert len({item.id for item in fed}) == len(fed)
            for item in (item for item in fed if item.id in self.fed):
                assert item.time_ms == self.fed[item.id].time_ms, "an id names another item"
            path = await copies.export(casino, "after")
            players = [services.keys.opaque_id(subject) for subject in self.subjects]
        for kind in set(reports.Kind) - {reports.Kind.RETURN}:
            for player_id in players if kind is reports.Kind.STATEMENT else [""]:
                with reports.report(kind, read_records(path), Scope(player_id=player_id)):
                    pass
        assert not (await run.recover(self.stack.settings(), apply=False)).needed
        verdict = await asyncio.to_thread(verify, path, self.stack.public_key)
        [balance] = verdict.trial_balance
        assert balance.due == balance.held == self.totals.held
        old = checkpoint.parse(self.note)
        return verdict, await asyncio.to_thread(verify, path, checkpoint=old)


async def test_a_gap_from_any_point_costs_nobody_a_cent(bare_on_each_archive, monkeypatch):
    monkeypatch.setattr(bridge, "ITEMS_PER_RECORD", 4)
    history = History()
    await history.play(bare_on_each_archive, SEED)
    for number, cut in enumerate(history.cuts):
        await history.go_back(cut)
        too_old = {2: history.trails[3], 5: history.trails[5]}.get(number)
        accepted = await accept_gap(history.stack, too_old)
        assert (accepted.needs_recovery, accepted.unreadable_books) == (False, [])
        if accepted.saved_to:
            assert verify(history.stack.folder / "rest.sette", history.stack.public_key).ok

        verdict, witnessed = await history.check()
        [gap] = verdict.gaps
        assert gap == accepted.gap
        assert (verdict.recoveries, witnessed.ok) == ([], False)
    # A later loss of Redis must not take a stage that a gap supplied for one that is missing.
    put_redis(history.stack, {})
    recovered = await run.recover(history.stack.settings(), apply=False)
    assert recovered.debits == recovered.answers == []


async def test_a_refill_from_any_point_gives_the_same_archive_back(bare_on_each_archive):
    history = History()
    await history.play(bare_on_each_archive, SEED + 1)
    for number, cut in enumerate(history.cuts):
        await history.go_back(cut)
        refilled, _ = await catch_up(history.stack.settings(), history.whole, None, apply=True)
        assert (refilled.gap_remains, refilled.needs_recovery) == (False, False)
        now = await copies.copy_archive(history.stack)
        for table in (schema.segments, schema.books, schema.rounds, schema.tree):
            assert sorted(map(str, now[table])) == sorted(map(str, history.archive[table]))
        if number % 3 == 0:
            verdict, witnessed = await history.check()
            assert (verdict.gaps, verdict.recoveries, witnessed.ok) == ([], [], True)
