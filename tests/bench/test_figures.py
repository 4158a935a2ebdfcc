from pathlib import Path

import msgspec
import pytest

from bench import figures, page, references
from sette_cli.load.driving import Tally
from sette_cli.load.plan import Plan
from sette_cli.load.results import step_of

PAGE = (Path(__file__).parents[2] / "docs/operators/performance.md").read_text("utf-8")


def step(cpu_us):
    tally = Tally(commands=10**6, seconds=1000, latencies_s=[0.15])
    spent_s = {"worker": cpu_us - 30, "redis": 30, "generator": 1}
    return msgspec.to_builtins(step_of(tally, 1000, spent_s))


def run(cpu_us):
    levels = [(0, 1), (160, 100), (200, 110)]
    return {
        "tables": 2000,
        "steps": [step(cpu_us)],
        "memory": {
            "worker_kb_per_table": 50,
            "redis_kb_per_table": 9,
            "redis_kb_over_time": levels,
        },
        "trail": {"ok": True, "commands_per_cpu_s": 15_000, "trail_bytes": 500, "records": 1},
    }


COSTS_US = {"play": 200, "stream": 1200, "archived": 250, "unary": 800, "scattered": 1000}
COSTS_US |= {"crowded": 220, "paced": 630, "soak": 900}
RUNS = {name: run(us) for name, us in COSTS_US.items()} | {"peer": step(600), "floor": step(400)}
LINE = figures.figures(RUNS) | {"runs": RUNS, "took_s": 1, "machine": "a machine"}


def test_each_figure_is_the_right_way_up():
    assert figures.figures(RUNS) == {
        "play_vs_peer": 3,
        "stream_vs_peer": 0.5,
        "unary_vs_floor": 0.5,
        "verify_vs_play": 3,
        "cpu_4_workers_vs_1": 1.25,
        "cpu_2000_tables_vs_200": 1.1,
        "paced_p99_ms": 150,
        "paced_errors": 0,
        "worker_kb_per_table": 50,
        "redis_kb_per_table": 9,
        "archive_cpu_us": 50,
        "archive_share_of_play": 0.25,
        "play_with_archive_vs_peer": 2.4,
        "redis_level_kb": 110,
        "redis_level_drift": 1.1,
    }


def test_a_figure_whose_runs_were_not_made_is_left_out():
    assert figures.figures({"play": RUNS["play"]}) == {"verify_vs_play": 3}


def test_the_page_shows_misses_and_sizing_and_can_be_filled_again():
    filled = page.filled(PAGE, LINE)
    assert "| 3 | at least 2: met |" in filled
    assert "| 150 | under 100: **missed** |" in filled
    assert "| Workers, a core each | 50 |" in filled
    assert page.filled(filled, LINE) == filled


def test_the_page_refuses_part_of_a_run():
    with pytest.raises(ValueError, match="lacks paced_p99_ms"):
        page.filled(PAGE, LINE | {"paced_p99_ms": None})


def test_the_floor_commits_without_errors():
    sizes = {"record": 300, "snapshot": 900, "outcome": 60, "answer": 800}
    found = references.floor(Plan(tables=2, seconds=0.3, warm_up_s=0.1), sizes)
    assert found.commands > 0
    assert found.errors == {}
