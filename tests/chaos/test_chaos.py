"""A short chaos run, and proof that its checker can fail."""

import pytest

from sette import v1 as pb
from sette_cli.local.redis_cluster import ask
from sette_cli.local.stack import Stack
from sette_service.store import library
from tests.chaos import checker, faults
from tests.chaos.crowd import Told
from tests.chaos.run import Site, cluster_site, run, serving


@pytest.mark.timeout(300)
@pytest.mark.slow
async def test_one_fault_of_each_kind_costs_nothing(tmp_path, postgres):
    async with serving(cluster_site(tmp_path, postgres)) as site:
        counts = await run(site, seed=1, count=len(faults.ALL), tables=3)
    assert counts["problems"] == {}
    assert len(counts["faults"]) == len(faults.ALL)
    assert min(counts["rounds"], counts["commands"]["refused"], counts["replies_lost"]) > 0


async def problems_with(folder, edits, count):
    """Of a run on one Redis whose commit function has been tampered with."""
    source = library.SOURCE
    for sound, broken in edits.items():
        assert source.count(sound) == 1
        source = source.replace(sound, broken)
    async with serving(Site(Stack(folder, 0, archive_after_s=3600))) as site:
        ask(site.stack.redis, "FUNCTION", "LOAD", "REPLACE", source)
        kinds = [faults.drop_redis_replies]
        counts = await run(site, seed=1, count=count, tables=2, kinds=kinds, patience_s=4)
    return counts["problems"]


@pytest.mark.slow
async def test_the_checker_fails_without_idempotency(tmp_path):
    problems = await problems_with(tmp_path, {"if repeated or permanent then": "if false then"}, 5)
    assert problems.keys() & {"answered", "refused"}


@pytest.mark.slow
async def test_the_checker_fails_without_the_head_check(tmp_path):
    edits = {
        "(old_head or is_looked_up and archived_head or '') ~= expected_head": "false",
        # The chain's stream would still refuse a sequence number that it has had.
        "redis.call('XADD'": "redis.pcall('XADD'",
    }
    problems = await problems_with(tmp_path, edits, 1)
    assert problems.keys() & {"answered", "trail"}


@pytest.mark.parametrize(
    ("outcome", "copies", "wrong"),
    [
        ("answered", 1, []),
        ("answered", 0, ["answered"]),
        ("answered", 2, ["answered"]),
        ("refused", 0, []),
        ("refused", 1, ["refused"]),
        ("unknown", 0, ["unknown"]),
    ],
)
def test_a_command_must_be_in_the_trail_as_often_as_its_client_was_told(outcome, copies, wrong):
    diary = [Told(pb.DepositRequest(request_id="a"), outcome)]
    found = checker.check_commands(diary, [pb.Record(request_id="a")] * copies)
    assert [name for name, problems in found.items() if problems] == wrong
