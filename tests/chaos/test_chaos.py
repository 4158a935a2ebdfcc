"""A short chaos run, and proof that its checker can fail."""

import collections
import functools
import time

import pytest

from sette import v1 as pb
from sette_cli.local.redis_cluster import ask
from sette_cli.local.stack import Stack
from sette_cli.platform.books import Books
from sette_client.fairness import Mismatch, Witness
from sette_service.store import library
from tests.chaos import checker, faults, plan, platforms, recoveries
from tests.chaos.deployment import Platform, Site, cluster_site, serving
from tests.chaos.diary import Diarist, Diary, Told
from tests.chaos.platform_checks import check_secrecy
from tests.chaos.pool_checks import check_pools
from tests.chaos.run import run


@pytest.mark.timeout(600)
@pytest.mark.slow
async def test_one_fault_of_each_kind_costs_nothing(tmp_path, postgres):
    async with serving(cluster_site(tmp_path, postgres)) as site:
        counts = await run(site, plan.weighted(len(plan.ALL), 1), seed=1, tables=4)
    assert counts["problems"] == {}
    assert len(counts["faults"]) == len(plan.ALL)
    assert min(counts["rounds"], counts["commands"]["refused"], counts["replies_lost"]) > 0
    assert min(counts["seat_views"]["compared"], *counts["retired"].values()) > 0
    assert counts["books_rebuilt"] == 2
    assert min(counts["asked_twice_at_once"], counts["pools"]["seats"]) > 0
    assert min(counts["platform"][name] for name in ("bet", "win", "rollback", "settled")) > 0


@pytest.mark.timeout(300)
@pytest.mark.slow
async def test_the_checker_fails_without_the_durability_gate(tmp_path, postgres):
    # The lag lasts until the deposit is answered, and no archive keeps what the replica lacks.
    fault = faults.fail_over_to_late_replica
    until_answered = functools.wraps(fault)(functools.partial(fault, lag_s=None))
    async with serving(cluster_site(tmp_path, postgres, replicas=0, archive_after_s=3600)) as site:
        counts = await run(site, [until_answered], seed=1, tables=2, patience_s=4)
    assert counts["problems"].keys() >= {"answered", "wallets"}, counts["problems"]


async def problems_with(folder, edits, count):
    """Of a run on one Redis whose commit function has been tampered with."""
    source = library.SOURCE
    for sound, broken in edits.items():
        assert source.count(sound) == 1
        source = source.replace(sound, broken)
    async with serving(Site(Stack(folder, 0, archive_after_s=3600))) as site:
        ask(site.stack.redis, "FUNCTION", "LOAD", "REPLACE", source)
        drops = [faults.drop_redis_replies] * count
        # A bet whose commit lost its reply is never sent, and is given up after 4 s.
        counts = await run(site, drops, seed=1, tables=2, patience_s=8)
    return counts["problems"]


@pytest.mark.slow
async def test_the_checker_fails_without_idempotency(tmp_path):
    problems = await problems_with(tmp_path, {"if first then": "if false then"}, 5)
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


@pytest.mark.slow
async def test_the_checker_fails_on_a_false_private_card_and_on_a_draw_mismatch(
    tmp_path, monkeypatch
):
    see, check, mismatches = Diarist._see, Witness._check, []

    def misread(self, response):
        if getattr(response, "update", pb.Update()).seat.hands:
            altered = type(response).FromString(response.SerializeToString())
            altered.update.seat.hands[0].cards[:] = ["none"]
            see(self, altered)
        return see(self, response)

    def object_once(self, reveal):
        if self._own_cuts and not mismatches:
            mismatches.append(reveal)
            raise Mismatch("the cards differ")
        check(self, reveal)

    monkeypatch.setattr(Diarist, "_see", misread)
    monkeypatch.setattr(Witness, "_check", object_once)
    problems = await problems_with(tmp_path, {}, 1)
    assert problems.keys() == {"seat views", "errors"}
    assert [error.partition(":")[0] for error in problems["errors"]] == ["DRAW_MISMATCH"]


@pytest.mark.parametrize(
    ("flaw", "expected"),
    [
        ("pays twice", {"wallets"}),
        ("loses a win", {"wallets", "platform transactions", "platform rounds"}),
        ("refuses a win", {"pending", "mirrors", "wallets", "platform rounds"}),
    ],
)
@pytest.mark.slow
async def test_the_checker_fails_on_a_platform_with_a_flaw(tmp_path, monkeypatch, flaw, expected):
    decide, struck = Books._decide, []

    def flawed(self, call, asked, session):
        if call == "win" and asked["amount"] and not struck:
            struck.append(asked["transaction_uuid"])
        if asked.get("transaction_uuid") not in struck:
            return decide(self, call, asked, session)
        if flaw == "pays twice":
            session.account.balance += asked["amount"]
            return decide(self, call, asked, session)
        return "RS_OK" if flaw == "loses a win" else "USER_DISABLED"

    monkeypatch.setattr(Books, "_decide", flawed)
    problems = await problems_with(tmp_path, {}, 1)
    assert problems.keys() == expected, problems


async def test_a_recovery_must_list_every_round_that_is_open_on_the_platform():
    with pytest.raises(AssertionError, match="does not list the open rounds"):
        await platforms.reconcile(None, None, {"a", "b"}, [{"round": "a"}])


def test_a_log_must_not_hold_a_token_of_the_platform(tmp_path):
    brand, logs = Platform(tmp_path).brands["lido"], [tmp_path / "clean", tmp_path / "leaky"]
    brand.books.open_account("ann", "EUR", 0)
    for log, text in zip(logs, ("ann", brand.books.sign_in("ann")), strict=True):
        log.write_text(f"launched {text}")
    assert list(check_secrecy([brand], logs)) == ["leaky holds a token of the platform"]


def test_a_fault_explains_only_its_own_error_book_and_time():
    diary, began_s = Diary(), time.monotonic()
    with diary.explaining("BOOK_QUARANTINED", "table/a"):
        pass
    assert diary.explains("BOOK_QUARANTINED", ["table/a"], began_s)
    assert not diary.explains("BOOK_QUARANTINED", ["table/b"], began_s)
    assert not diary.explains("INTERNAL", ["table/a"], began_s)
    assert not diary.explains("BOOK_QUARANTINED", ["table/a"], time.monotonic() + 1)


def test_no_fault_overlaps_a_recovery_or_another_of_its_lane():
    recovery, kill, pause = recoveries.lose_redis, faults.kill_worker, faults.pause_worker
    assert plan.next_of([pause, faults.move_slot], [kill]) is faults.move_slot
    assert plan.next_of([pause, recovery, faults.move_slot], [kill]) is None
    assert plan.next_of([kill], [recovery]) is None
    assert plan.next_of([recovery, kill], []) is recovery


@pytest.mark.parametrize(
    ("outcome", "copies", "wrong"),
    [
        ("answered", 1, []),
        ("answered", 0, ["answered"]),
        ("answered", 2, ["answered"]),
        ("refused", 0, []),
        ("refused", 1, ["refused"]),
        ("repeated", 1, ["repeated"]),
        ("unknown", 0, ["unknown"]),
    ],
)
def test_a_command_must_be_in_the_trail_as_often_as_its_client_was_told(outcome, copies, wrong):
    diary = [Told(pb.DepositRequest(request_id="a"), outcome)]
    found = checker.check_commands(diary, [pb.Record(request_id="a")] * copies)
    assert [name for name, problems in found.items() if problems] == wrong


def pool_table(name, *events):
    """Its records, from pairs of a time and an event."""
    created = {"table_created": {"pool": {"pool_id": "a", "house_stack": 200}}}
    pairs = [(0, created), *events]
    return [pb.Record(book=name, time_ms=at_ms, events=[event]) for at_ms, event in pairs]


@pytest.mark.parametrize(("sat_again_ms", "wrong"), [(19, 1), (20, 0)])
def test_a_player_must_have_left_one_table_of_a_pool_to_sit_at_another(sat_again_ms, wrong):
    sits, leaves = ({kind: {"player_id": "ann"}} for kind in ("seat_taken", "seat_left"))
    tables = [pool_table("1", (10, sits), (20, leaves)), pool_table("2", (sat_again_ms, sits))]
    assert len(check_pools(tables, collections.Counter())["two seats"]) == wrong


@pytest.mark.parametrize(("lost", "wrong"), [(100, 1), (101, 0)])
def test_the_house_must_have_lost_over_half_to_be_funded_again(lost, wrong):
    funded = {"transfer_received": {"transfer": {"owner_id": "house", "amount": 200}}}
    table = pool_table("1", (1, funded), (2, {"hand_settled": {"winnings": lost}}), (3, funded))
    assert len(check_pools([table], collections.Counter())["funded twice"]) == wrong
