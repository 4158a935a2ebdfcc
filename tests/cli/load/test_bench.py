import asyncio
import json

import grpc
import pytest
from typer.testing import CliRunner

from sette import v1 as pb
from sette_cli.load import run
from sette_cli.load.driving import Tally, drive, latency_of, percentile, schedule
from sette_cli.load.plan import Plan, Way
from sette_cli.load.results import step_of
from sette_cli.load.session import seated
from sette_cli.main import app
from sette_client import SetteError

TINY = ["--tables", "2", "--seconds", "0.5", "--warm-up", "0.1", "--json"]


def bench(*args):
    result = CliRunner().invoke(app, ["bench", *map(str, args)], catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout)


@pytest.mark.parametrize(
    ("count", "percent", "expected"),
    [(1, 50, 1), (2, 50, 1), (3, 50, 2), (100, 99, 99), (101, 99, 100), (10, 99, 10), (7, 100, 7)],
)
def test_a_percentile_is_the_value_of_nearest_rank(count, percent, expected):
    assert percentile(range(1, count + 1), percent) == expected


def test_latency_is_in_milliseconds_and_absent_without_commands():
    assert latency_of([3, 1, 2]) == (2000, 3000, 3000)
    assert latency_of([]) == (None, None, None)


def test_tables_share_an_even_schedule():
    assert [schedule(n, 3, rate=4, seconds=2) for n in range(3)] == [
        [0, 0.75, 1.5],
        [0.25, 1, 1.75],
        [0.5, 1.25],
    ]


def test_the_generators_cpu_is_reported_and_not_counted():
    tally = Tally(commands=1000, seconds=2)
    step = step_of(tally, None, {"worker": 0.75, "redis": 0.25, "generator": 9})
    assert (step.cpu_us, step.commands_per_cpu_s, step.generator_cpu_us) == (1000, 1000, 9000)


async def test_commands_behind_a_stall_are_all_sent_and_late_by_the_wait():
    stalls_s = [0.3]

    async def move(_):
        if stalls_s:
            await asyncio.sleep(stalls_s.pop())

    tally = await drive([move], seconds=0.1, rate=100)
    assert (tally.commands, tally.errors) == (10, {})
    # Each was due before 0.1 s, and none could be sent until the stall had ended.
    assert min(tally.latencies_s) > 0.2


@pytest.mark.parametrize(("rate", "due"), [(100, 5), (None, 1)])
async def test_commands_that_never_finish_are_errors_with_a_latency(rate, due):
    tally = await drive([lambda _: asyncio.Event().wait()], 0.05, rate, grace_s=0.05)
    assert (tally.commands, tally.errors, len(tally.latencies_s)) == (0, {"UNFINISHED": due}, due)


async def test_a_refused_command_is_an_error_and_no_command():
    async def move(_):
        raise SetteError("OVERLOADED", grpc.StatusCode.RESOURCE_EXHAUSTED, "")

    tally = await drive([move], seconds=0.02, rate=100)
    assert (tally.commands, tally.errors) == (0, {"OVERLOADED": 2})


@pytest.mark.slow
def test_a_run_on_its_own_stack_plays_measures_plots_and_proves(tmp_path):
    code, result = bench(*TINY, "--rate", 200, "--plot", tmp_path / "latency.svg")
    [step] = result["steps"]
    assert (code, step["commands"], step["errors"]) == (0, 100, {})
    assert step["cpu_us"] == step["worker_cpu_us"] + step["redis_cpu_us"] > 0
    assert result["memory"]["redis_kb_per_table"] > 0
    assert result["seating"]["players"] == 10
    assert result["seating"]["cpu_us"] > 0
    assert result["trail"]["ok"]
    assert result["trail"]["rounds"] > 0
    assert "Latency from when due" in (tmp_path / "latency.svg").read_text()


@pytest.mark.parametrize("way", ["stream", "unary"])
def test_a_run_at_given_addresses_needs_no_reads_and_proves_its_part(own_stack, way):
    places = [f"--address={address}" for address in own_stack.addresses]
    code, result = bench(
        *TINY, *places, "--keys", own_stack.keys, "--way", way, "--scatter", "--rate", 200
    )
    [step] = result["steps"]
    assert (code, step["commands"], step["reads"], step["cpu_us"]) == (0, 100, 0, None)
    assert result["trail"]["rounds"] > 0


@pytest.mark.slow
def test_browsers_play_at_a_given_web_port():
    with run.own_stack(Plan(way=Way.BROWSER)) as stack:
        where = ["--address", stack.addresses[0], "--keys", stack.keys, "--way", "browser"]
        code, result = bench(*TINY, *where, "--web-url", stack.workers[0].web_url, "--rate", 200)
        assert (code, result["steps"][0]["commands"]) == (0, 100)
        assert result["trail"]["rounds"] > 0
        code, result = bench(*TINY, *where, "--web-url", f"http://{stack.addresses[0]}")
        assert code == 2
        assert "gave no WebSocket" in result["error"]


async def test_new_tables_are_spread_over_a_round(stack):
    async with seated(run.target_of(stack), Plan(tables=15), None) as session:
        phases = {table.last.table.phase for table in session.room.tables}
        assert {pb.PHASE_BETTING, pb.PHASE_PLAYING} <= phases
        assert (session.commands, session.warm_up_errors) == (sum(range(15)), {})
        await session.room.close_tables(lambda _: None)


@pytest.mark.slow
def test_a_damaged_trail_fails_the_run(monkeypatch):
    def verify_cut_short(trail, *args, verify=run.verify, **options):
        trail.write_bytes(trail.read_bytes()[:-1])
        return verify(trail, *args, **options)

    monkeypatch.setattr(run, "verify", verify_cut_short)
    code, result = bench(*TINY)
    assert (code, result["ok"], result["trail"]["ok"]) == (1, False, False)


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["--plot", "latency.txt"], "ends in .svg"),
        (["--plot", "no/such/folder.svg"], "cannot write"),
        (["--address", "nonsense"], "HOST:PORT"),
        (["--address", "nonsense", "--workers", 2], "not with --address"),
        (["--address", "127.0.0.1:1", "--way", "browser"], "needs --web-url"),
        (["--web-url", "http://127.0.0.1:1"], "needs --web-url"),
        (["--address", "127.0.0.1:1", "--way", "browser", "--web-url", "127.0.0.1:1"], "http://"),
        (["--seconds", "nan"], "--seconds"),
        (["--tables", 0], "--tables"),
    ],
)
def test_unusable_options_are_named_before_anything_starts(args, said):
    code, result = bench(*args, "--json")
    assert code == 2
    assert said in result["error"]
