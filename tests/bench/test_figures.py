from pathlib import Path

import msgspec
import pytest

from bench import figures, page, plot
from sette_cli.load.driving import Tally
from sette_cli.load.results import step_of

PAGE = (Path(__file__).parents[2] / "docs/operators/performance.md").read_text("utf-8")
README = (Path(__file__).parents[2] / "README.md").read_text("utf-8")


def step(cpu_us, latency_ms=50, began_s=0, errors=()):
    tally = Tally(commands=10**6, seconds=1000, latencies_s=[latency_ms / 1000])
    tally.errors.update(errors)
    spent_s = {"worker": cpu_us - 30, "redis": 30, "generator": 1}
    return msgspec.to_builtins(step_of(tally, 1000, spent_s)) | {"began_s": began_s}


def rung(tables, latency_ms, errors=()):
    return {f"paced_{tables}": {"tables": tables, "steps": [step(500, latency_ms, 0, errors)]}}


COSTS_US = {"play": 200, "stream": 1200, "archived": 250, "unary": 800, "scattered": 1000}
COSTS_US |= {"crowded": 220, "soak": 900, "browser": 750, "routed": 880, "peer": 600, "floor": 400}
RUNS = {name: {"tables": 200, "steps": [step(us)] * 3} for name, us in COSTS_US.items()}
RUNS["play"]["trail"] = {"ok": True, "commands_per_cpu_s": 15_000, "trail_bytes": 500, "records": 1}
RUNS["paced"] = {
    "tables": 2000,
    "steps": [step(500, 60), step(520, 80, began_s=149), step(630, 150, began_s=150)],
    "seating": {"seconds": 20, "cpu_us": 1500},
    "memory": {
        "worker_kb_per_table": 50,
        "redis_kb_per_table": 9,
        "redis_kb_over_time": [(0, 1), (160, 100), (200, 110)],
    },
    "late_memory": {"worker_kb_per_table": 55},
}
RUNS |= rung(2500, 90) | rung(3000, 400) | rung(1000, 20)
RUNS["archiver_sqlite"] = {"drains": [{"records_per_s": n} for n in (4000, 5000, 9000)]}
RUNS["archiver_postgres"] = {"drains": [{"records_per_s": 2500}]}
for name, costs_us in {"lobby": (2000, 500), "lobby_crowded": (2400, 550)}.items():
    RUNS[name] = {"turns": [dict(zip(("quick_seat_cpu_us", "page_cpu_us"), costs_us, strict=True))]}
RUNS["cash_out"] = {"p50_ms": 12, "p99_ms": 30}
RUNS["platform_prompt"] = {"tables": 200, "steps": [step(500, 10)]}
RUNS["platform_hanging"] = {"tables": 200, "steps": [step(550, 12) | {"p99_ms": 15}]}
LINE = figures.figures(RUNS) | {"runs": RUNS, "took_s": 1, "machine": "2 cores (some), 8 GB"}


def test_each_figure_is_the_right_way_up():
    assert figures.figures(RUNS) | {"ranges": None} == {
        "browser_vs_peer": 0.8,
        "play_vs_peer": 3,
        "stream_vs_peer": 0.5,
        "unary_vs_floor": 0.5,
        "verify_vs_play": 3,
        "cpu_4_workers_vs_1": 1.1,
        "cpu_4_scattered_vs_1": 1.25,
        "cpu_2000_tables_vs_200": 1.1,
        "quick_seat_cpu_us": 2000,
        "quick_seat_2000_vs_200": 1.2,
        "lobby_page_cpu_us": 500,
        "lobby_page_2000_vs_200": 1.1,
        "cash_out_p50_ms": 12,
        "cash_out_p99_ms": 30,
        "cpu_hanging_vs_prompt": 1.1,
        "p50_hanging_vs_prompt": 1.2,
        "p99_hanging_vs_prompt": 1.5,
        "paced_p99_ms": 80,
        "paced_errors": 0,
        "tables_under_100_ms": 2500,
        "cpu_us_before_expiry": 510,
        "cpu_us_after_expiry": 630,
        "seating_s": 20,
        "seating_cpu_us": 1500,
        "light_worker_cpu_us": 870,
        "worker_kb_per_table": 50,
        "late_worker_kb_per_table": 55,
        "redis_kb_per_table": 9,
        "archive_cpu_us": 50,
        "archive_share_of_play": 0.25,
        "play_with_archive_vs_peer": 2.4,
        "sqlite_records_per_s": 5000,
        "postgres_records_per_s": 2500,
        "redis_level_kb": 110,
        "redis_level_drift": 1.1,
        "ranges": None,
    }


def test_a_ratio_is_taken_within_each_turn():
    costs_us = {"peer": (600, 1200, 900), "browser": (600, 800, 1800)}
    runs = {name: {"steps": list(map(step, each))} for name, each in costs_us.items()}
    assert figures.figures(runs) == {
        "browser_vs_peer": 1,
        "ranges": {"browser_vs_peer": [0.5, 1.5]},
    }


@pytest.mark.parametrize(
    ("changed", "tables"),
    [(rung(2500, 100), 2000), (rung(2500, 10, ["OVERLOADED"]), 2000), (rung(1000, 200), 0)],
)
def test_the_most_tables_have_no_slow_or_failed_step_below(changed, tables):
    assert figures.figures(RUNS | changed)["tables_under_100_ms"] == tables


@pytest.mark.parametrize(("lag_s", "tables"), [(6, 2500), (15, 2000), (None, 2000)])
def test_a_step_whose_archive_fell_behind_does_not_count(lag_s, tables):
    runs = RUNS | {"paced_2500": RUNS["paced_2500"] | {"archive_lag_s": lag_s}}
    assert figures.figures(runs)["tables_under_100_ms"] == tables


def test_errors_fail_the_benchmark_except_where_it_seeks_the_limit():
    [failed] = rung(3000, 10, ["OVERLOADED"]).values()
    assert figures.is_ok(RUNS | {"paced_3000": failed})
    assert not figures.is_ok(RUNS | {"paced": failed})


def test_a_figure_whose_runs_were_not_made_is_left_out():
    assert set(figures.figures({"play": RUNS["play"]})) == {"verify_vs_play", "ranges"}
    assert "tables_under_100_ms" not in figures.figures({"paced": RUNS["paced"]})


def test_the_page_shows_misses_and_sizing_and_can_be_filled_again():
    filled = page.filled(PAGE, LINE)
    assert "| 80 | 60 to 150 | under 100: met |" in filled
    assert "| at least 3,000: **missed** by 500 (16.7%) |" in filled
    assert "| Workers, a core each | 50 |" in filled
    assert "| SQLite | 5,000 | 10,000 | 17 |" in filled
    assert page.filled(filled, LINE) == filled


def test_the_readme_leads_with_the_like_for_like_figure():
    written = page.headlined(README, LINE)
    headline = " ".join(written.partition(page.BEGIN)[2].split())
    assert headline.startswith("With a WebSocket for each seat")
    assert headline.index("0.80 times") < headline.index("3.00 times") < headline.index("2,500")
    assert page.headlined(written, LINE) == written


def test_the_page_refuses_part_of_a_run():
    with pytest.raises(ValueError, match="lacks paced_p99_ms"):
        page.filled(PAGE, LINE | {"paced_p99_ms": None})


@pytest.mark.slow
def test_the_plot_shows_each_step_and_marks_failures(tmp_path):
    behind = {"paced": RUNS["paced"] | {"archive_lag_s": 60}}
    plot.draw(RUNS | behind | rung(3000, 400, ["OVERLOADED"]), tmp_path / "plot.svg")
    drawn = (tmp_path / "plot.svg").read_text()
    assert all(text in drawn for text in (">1,000<", ">2,500<", "commands failed", "fell behind"))
