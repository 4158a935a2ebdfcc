import itertools
import sys
import types

import psutil
import pytest
import sqlalchemy as sql

from bench import archiving, figures, lobby, paced, paging, platforms, reporting, turns
from bench.children import started


def test_a_frozen_child_is_stopped_with_all_it_started_and_still_ends():
    program = (
        "import subprocess; cat = subprocess.Popen('cat'); print(cat.pid, flush=True); cat.wait()"
    )
    with started(sys.executable, "-c", program) as child:
        family = [psutil.Process(int(child.ask())), psutil.Process(child.pid)]
        child.freeze()
        while any(process.status() != psutil.STATUS_STOPPED for process in family):
            pass
        child.thaw()
        assert child.ask("awake") == "awake"
        child.freeze()
    assert not any(process.is_running() for process in family)


@pytest.mark.slow
def test_unary_and_the_floor_take_turns_without_errors():
    _, unwatched = turns.groups(tables=2, seconds=0.2)
    runs = turns.take_turns({name: unwatched[name] for name in ("unary", "floor")}, repeats=2)
    assert figures.is_ok(runs)
    assert [[step["commands"] > 0 for step in run["steps"]] for run in runs.values()] == [
        [True, True]
    ] * 2


@pytest.mark.slow
async def test_the_ladder_seats_more_tables_for_each_step_and_stops_at_a_failure(monkeypatch):
    monkeypatch.setattr(figures, "holds", lambda run: run["tables"] < 6)
    runs = await paced.paced(tables=4, seconds=0.2, steps=1, climb=True)
    climbed = [(run["tables"], run["steps"][0]["rate"]) for run in figures.ladder(runs)]
    assert climbed == [(2, 1), (4, 2), (5, 2.5), (6, 3)]
    assert all(run["archive_lag_s"] > 0 for run in runs.values())


@pytest.mark.slow
async def test_the_archiver_is_timed_on_short_segments(monkeypatch):
    monkeypatch.setattr(archiving.logs, "configure", lambda _: None)
    runs = await archiving.drain("archiver_sqlite", tables=4, repeats=2)
    drains = runs["archiver_sqlite"]["drains"]
    assert [(drain["records"], drain["segments"]) for drain in drains] == [(10, 4)] * 2


@pytest.mark.slow
async def test_no_page_takes_sqlite_more_steps_in_a_larger_archive(monkeypatch):
    steps = itertools.count()

    def count_steps(connection, _):
        connection.set_progress_handler(lambda: next(steps) < 0, 10)

    monkeypatch.setattr(paging, "time", types.SimpleNamespace(perf_counter=steps.__next__))
    sql.event.listen(sql.Engine, "connect", count_steps)
    try:
        costs = await paging.compare(["", ""], count=6_000, turns=3, page_size=4)
    finally:
        sql.event.remove(sql.Engine, "connect", count_steps)
    assert len(costs) == 2 * len(paging.LISTINGS)
    assert all(small > 5 for small, _ in costs.values())
    assert {name: both for name, both in costs.items() if both[1] > 1.5 * both[0]} == {}


@pytest.mark.slow
async def test_two_lobbies_take_turns_and_keep_their_sizes():
    runs = await lobby.compare(tables=2, repeats=2)
    assert [(run["tables"], len(run["turns"])) for run in runs.values()] == [(2, 2), (20, 2)]
    assert figures.figures(runs).keys() >= {"quick_seat_2000_vs_200", "lobby_page_2000_vs_200"}


@pytest.mark.slow
async def test_wins_wait_only_in_the_stretches_of_a_hanging_platform():
    runs = await platforms.compare(tables=8, seconds=0.2, repeats=2)
    stretches = (runs[name]["steps"] for name in ("platform_prompt", "platform_hanging"))
    assert [[step["wins_waiting"] for step in steps] for steps in stretches] == [[0, 0], [12, 12]]
    assert figures.is_ok(runs)
    assert runs["cash_out"]["count"] == 12


@pytest.mark.slow
async def test_play_is_timed_alone_and_beside_a_report():
    line = await reporting.compare(tables=8, seconds=3, repeats=1)
    assert line["ok"]
    assert line["stages"]
    p50 = line["p50_ms"]
    assert p50["ratio"] == pytest.approx(p50["reporting"] / p50["alone"], rel=0.1)
