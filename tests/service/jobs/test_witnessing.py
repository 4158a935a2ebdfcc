"""A worker and its witnesses."""

import asyncio
import contextlib

import pytest
import sqlalchemy as sql

from sette import v1 as pb
from sette_audit import checkpoint, witness_policy
from sette_service.archive import checkpoints, cosignatures, schema
from sette_service.auth import keyfiles
from sette_service.jobs import witness_call, witnessing
from sette_service.ops import prometheus, status
from sette_service.ops import witnesses as witness_status
from sette_service.recovery.older_archive import catch_up
from tests.service.casino import inside, unique, until
from tests.service.commands import sette
from tests.service.recovery import copies
from tests.stand_in_witness import EMPTY, StandIn, policy_text

pytestmark = pytest.mark.slow


@pytest.fixture
def lab():
    with StandIn("lab") as witness:
        yield witness


@pytest.fixture
def state():
    with StandIn("state") as witness:
        yield witness


@contextlib.asynccontextmanager
async def witnessed(stack, *witnesses, needed="all", **settings):
    """The policy is also saved in the stack's folder, and new witnesses are told of the log."""
    (stack.folder / "policy").write_text(text := policy_text(*witnesses, needed=needed))
    policy = witness_policy.parse(text)
    async with inside(stack, witness_policy=policy, shards=copies.SHARDS, **settings) as parts:
        key = (await sette(stack, "witness", "--json"))["verifier_key"]
        for witness in witnesses:
            if not witness.origin:
                witness.register(key)
        yield parts


@contextlib.asynccontextmanager
async def by_hand(stack, *witnesses, **settings):
    """With `unheard`, this worker archives and offers only when told to."""
    async with witnessed(stack, *witnesses, **settings) as (casino, services):
        yield casino, services
        services.archiver.flush = lambda: asyncio.sleep(0)


async def grow(casino, services, steps=1):
    for _ in range(steps):
        await casino.operator.deposit(unique(), 1, "EUR", reference="in")
        await copies.archive_all(services, retire=False)
    return await checkpoints.latest(services.archive, services.keys)


async def offer(services, note=None):
    """Gives the problems that concern witnesses, and whether each is only a warning."""
    note = note or await checkpoints.latest(services.archive, services.keys)
    job = services.witnessing
    await asyncio.gather(*(job.offer(witness, note) for witness in job.witnesses))
    problems = (await status.gather(services)).problems
    return {each.kind: each.warning for each in problems if each.kind.startswith("witness")}


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(witnessing, "REFRESH_MS", -1000)


DOWN = {"witness_down": True, "witness_quorum_lost": False}
ALARM = {"witness_disagrees": False, "witness_quorum_lost": False}


async def test_a_busy_log_gives_a_checkpoint_with_the_quorum(bare, lab, state, monkeypatch):
    """The second witness answers only once the log has grown, so it never signs the latest."""
    monkeypatch.setattr(witnessing, "BEAT_S", 0.4)
    file, trail = bare.folder / "checkpoint.txt", bare.folder / "trail"
    policy = ("--witness-policy", bare.folder / "policy")
    loop = asyncio.get_running_loop()
    async with witnessed(bare, lab, state, archive_after_s=0.05) as (casino, services):

        def late(*answer):
            asyncio.run_coroutine_threadsafe(grow(casino, services), loop).result()
            return answer

        state.distort = late
        before = checkpoint.parse(await grow(casino, services)).size
        await sette(bare, "checkpoint", file)
        saved = await sette(bare, "checkpoint", file, *policy, "--json")
        assert [each["name"] for each in saved["witnesses"]] == ["lab", "state"]
        assert saved["size"] >= saved["extends"][0] >= before
        await sette(bare, "export", trail)
        assert "state cosigned it" in await sette(
            bare, "verify", trail, "--checkpoint", file, *policy
        )

        state.stop()
        await grow(casino, services)
        kept = file.read_bytes()
        said = await sette(bare, "checkpoint", file, *policy, "--wait", 1, code=1)
        assert "lacks the quorum" in said
        assert file.read_bytes() == kept


async def test_a_silent_witness_holds_up_nobody(bare, lab, state, monkeypatch):
    monkeypatch.setattr(witnessing, "BEAT_S", 0.05)
    monkeypatch.setattr(witness_call, "TIMEOUT_S", 600)
    state.awake.clear()
    async with witnessed(bare, state, lab) as (casino, services):
        for _ in range(3):
            note = await grow(casino, services)

            async def is_cosigned(note=note):
                served = await casino.operator.call(pb.GetCheckpointRequest())
                return served.note.startswith(note) and lab.key_name in served.note

            await until(is_cosigned)
    assert state.heard == []


@pytest.mark.usefixtures("unheard")
async def test_every_size_is_proved_and_few_are_kept(bare_on_each_archive, lab):
    async with by_hand(bare_on_each_archive, lab) as (casino, services):
        assert await offer(services) == {}
        notes = []
        for steps in (1, 1, 2, 1, 3, 1):
            notes.append(await grow(casino, services, steps))
            assert await offer(services) == await offer(services) == {}
        sizes = [0, *(checkpoint.parse(note).size for note in notes)]
        assert lab.heard == [(old, new, 200) for old, new in zip([0, *sizes], sizes, strict=False)]
        newest = await grow(casino, services)
        served = await casino.operator.call(pb.GetCheckpointRequest())
        assert served.note == newest
        earlier = [checkpoint.parse(note) for note in served.earlier_notes]
        assert [each.size for each in earlier] == sizes[::-1][: cosignatures.CHECKPOINTS_KEPT]
        assert all(services.settings.witness_policy.check(each) for each in earlier)


@pytest.mark.usefixtures("unheard", "eager")
async def test_a_witness_that_is_down_shows_until_it_is_back(bare, lab, state, monkeypatch):
    async with by_hand(bare, lab, state, needed="any") as (casino, services):
        await grow(casino, services)
        # It has taken the checkpoint, and the answer is lost.
        lab.distort = lambda *_: (502, "")
        assert await offer(services) == {"witness_down": True}
        assert "lab is down: it answers with HTTP 502" in await sette(bare, "status")
        families = prometheus._families(prometheus._figures_of(await status.gather(services)))
        [up] = [family.samples for family in families if family.name == "sette_witness_up"]
        assert {each.labels["witness"]: each.value for each in up} == {"lab": 0, "state": 1}

        state.stop()
        assert await offer(services) == DOWN
        assert "too few witnesses" in await sette(bare, "status", code=1)
        lab.distort = lambda *answer: answer
        await grow(casino, services)
        assert await offer(services) == {"witness_down": True}
        assert [answer for *_, answer in lab.heard[-2:]] == [409, 200]

        monkeypatch.setattr(witness_status, "SILENT_MS", -1000)
        assert "lab is down: it has cosigned nothing" in await sette(bare, "status", code=1)


@pytest.mark.usefixtures("unheard", "eager")
async def test_workers_that_race_raise_no_alarm(bare, lab):
    async with by_hand(bare, lab) as (casino, services):
        older, newer = await grow(casino, services), await grow(casino, services, 2)
        # Another worker sends the newer one, and dies before it can store the answer.
        await witness_call.add_checkpoint(services.witnessing.witnesses[0], newer, 0, [])
        assert await offer(services, older) == {}
        assert lab.heard[-1] == (0, checkpoint.parse(older).size, 409)
        notes = [await grow(casino, services) for _ in range(6)]
        assert not any(await asyncio.gather(*(offer(services, n) for n in notes[::-1] + notes)))
        assert await offer(services) == {}
        assert lab.tree[0] == checkpoint.parse(notes[-1]).size


@contextlib.asynccontextmanager
async def rolled_back(stack, lab):
    """An archive that lacks what the witness has cosigned. Gives a trail of all that it had."""
    async with by_hand(stack, lab) as (casino, services):
        await grow(casino, services)
        await offer(services)
        copy = await copies.copy_archive(stack)
        await grow(casino, services, 3)
        assert await offer(services) == {}
        trail = await copies.export(casino, "whole")
        await copies.put_archive(stack, copy)
        assert await offer(services) == ALARM
        assert "lab disagrees: it has seen a log of size" in await sette(stack, "status", code=1)
    yield trail


@pytest.mark.usefixtures("unheard", "eager")
async def test_an_alarm_ends_once_the_archive_is_refilled(bare, lab):
    async with rolled_back(bare, lab) as trail:
        await catch_up(bare.settings(shards=copies.SHARDS), trail, None, apply=True)
    async with by_hand(bare, lab) as (_, services):
        assert (await status.gather(services)).witnesses[0].alarm
        assert await offer(services) == {}


@pytest.mark.usefixtures("unheard", "eager")
async def test_after_a_gap_the_alarm_outlasts_growth_and_a_witness_that_forgets(bare, lab, state):
    async with rolled_back(bare, lab):
        await copies.accept_gap(bare)
    disputed, asked = lab.tree[0], len(lab.heard)
    async with by_hand(bare, lab) as (casino, services):
        await grow(casino, services, 4)
        assert await offer(services) == ALARM
        assert lab.heard[-1][2] == 422
        lab.tree = EMPTY
        assert await offer(services) == await offer(services) == ALARM
        assert {old for old, *_ in lab.heard[asked:]} == {disputed}

        # Nor does it end by the late answer to a call that began before it.
        key = services.witnessing.witnesses[0].key.public
        late = {"old_size": 0, "size": disputed, "line": "late\n"}
        await services.archive.write(lambda db: cosignatures.keep(db, key, 1, **late))
        assert (await status.gather(services)).witnesses[0].alarm
    async with by_hand(bare, state) as (_, services):
        assert await offer(services) == {}


@pytest.mark.usefixtures("unheard", "eager")
async def test_two_roots_of_one_size_are_an_alarm(bare, lab):
    async with by_hand(bare, lab) as (casino, services):
        lab.tree = (checkpoint.parse(await grow(casino, services)).size, bytes(32))
        assert await offer(services) == ALARM


@pytest.mark.usefixtures("unheard", "eager")
async def test_a_new_key_can_be_registered_before_it_is_used(bare, lab, state):
    keyfiles.add_keys(bare.keys, signing=True, sealing=False)
    async with by_hand(bare, lab, state) as (casino, services):
        [waiting] = (await sette(bare, "witness", "--json"))["waiting_keys"]
        assert f"-key {waiting}" in await sette(bare, "witness")
        lab.register(waiting)
        await grow(casino, services)
        assert await offer(services) == {}
    new_key = keyfiles.activate_keys(bare.keys).public_keys[1].key
    async with by_hand(bare, lab, state) as (casino, services):
        served = checkpoint.parse((await casino.operator.call(pb.GetCheckpointRequest())).note)
        assert served.signer([new_key])
        assert services.settings.witness_policy.check(served).keys() == {"lab", "state"}
        await grow(casino, services)
        assert await offer(services) == DOWN
        assert [witness.heard[-1][2] for witness in (lab, state)] == [200, 403]
        state.register(waiting)
        assert await offer(services) == {}


@pytest.mark.usefixtures("unheard")
async def test_an_archive_without_the_tables_still_answers(bare, lab):
    async with by_hand(bare, lab) as (casino, services):
        note = await grow(casino, services)
        for table in (schema.witnesses, schema.cosignatures):
            await services.archive.write(lambda db, t=table: db.execute(sql.schema.DropTable(t)))
        assert (await casino.operator.call(pb.GetCheckpointRequest())).note == note
        assert "lab has cosigned nothing yet" in await sette(bare, "status")
