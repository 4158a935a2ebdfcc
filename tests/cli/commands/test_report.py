import asyncio
import csv
import io
import json
import sys

import pytest
from typer.testing import CliRunner

from sette import v1 as pb
from sette_audit.reports import Kind, play
from sette_cli.main import app
from tests.audit.trails import OPERATOR, Casino, Stamping, wallet
from tests.service.casino import unique

FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "＝1"]


@pytest.fixture(scope="module")
def trail(tmp_path_factory):
    casino = Casino().open_table(rules=pb.Rules(rake_bps=500)).play(5)
    for reference in [*FORMULAS, 'a;=1,"[red]b', "\u200b=1"]:
        casino.submit(wallet("pa"), OPERATOR, withdraw=pb.Payment(amount=5, reference=reference))
    casino.deposit("pa", currency="GBP")
    path = tmp_path_factory.mktemp("report") / "trail.sette"
    path.write_bytes(casino.trail())
    return path


def report(trail, *arguments):
    """The folder holds no keys, so there is no service to ask."""
    data = ["--data", str(trail.parent / "none")]
    return CliRunner().invoke(app, ["report", *arguments, "--trail", str(trail), *data])


@pytest.mark.parametrize("kind", Kind)
def test_every_report_has_the_same_rows_in_each_form(trail, kind):
    arguments = [kind, *["--player", "pa"] * (kind is Kind.STATEMENT)]
    results = [report(trail, *arguments, *form) for form in ([], ["--csv"], ["--json"])]
    for result in results:
        assert (result.exit_code, "Verified the trail" in result.stderr) == (0, True)
    rows = json.loads(results[2].stdout)["rows"]
    heading, *lines = csv.reader(io.StringIO(results[1].stdout))
    assert [list(row) for row in rows] == [heading] * len(lines)
    assert ("Nothing to report" in results[0].stdout) == (not rows)


def test_text_stays_text_and_negative_numbers_stay_numbers(trail):
    printed = report(trail, "statement", "--player", "pa", "--csv").stdout
    rows = csv.DictReader(io.StringIO(printed), quoting=csv.QUOTE_NONNUMERIC)
    assert [(row["detail"], row["amount"]) for row in rows if row["what"] == "withdrawal"] == [
        *((f"'{formula}", -5) for formula in FORMULAS),
        ('a;=1,"[red]b', -5),
        ("\\u200b=1", -5),
    ]
    table = report(trail, "statement", "--player", "pa").stdout
    assert ("[red]b" in table, "\u200b" in table) == (True, False)


def test_currencies_are_totalled_apart(trail):
    totals = json.loads(report(trail, "statement", "--player", "pa", "--json").stdout)["totals"]
    assert [total["currency"] for total in totals] == ["EUR", "GBP"]
    only = report(trail, "statement", "--player", " pa ", "--currency", "gbp", "--json")
    assert json.loads(only.stdout)["totals"] == [{"currency": "GBP", "amount": 1_000_000}]


def test_the_period_is_in_the_zone(trail):
    def days(*arguments):
        found = json.loads(report(trail, "daily", "--json", *arguments).stdout)
        return [row["day"] for row in found["rows"]]

    assert days("--until", "14 Jan 2027") == []
    assert days("--until", "14 Jan 2027", "--zone", "Pacific/Honolulu") == ["2027-01-14"]


def test_a_damaged_trail_gives_no_report(trail, tmp_path):
    (tmp_path / "cut").write_bytes(trail.read_bytes()[:-1])
    result = report(tmp_path / "cut", "daily", "--csv")
    assert (result.exit_code, result.stdout, "does not verify" in result.stderr) == (1, "", True)


def test_a_report_that_differs_from_the_ledger_is_not_printed(trail, monkeypatch):
    monkeypatch.setattr(play, "_told_of_play", lambda line, scope: None)
    result = report(trail, "daily")
    assert (result.exit_code, result.stdout, "not reconcile" in result.stderr) == (1, "", True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["statement"], "needs --player"),
        (["statement", "--player", "alice"], "a subject needs the service"),
        (["statement", "--player", " "], "is empty"),
        (["daily", "--player", "pa"], "does not apply"),
        (["daily", "--table", "typo"], "has no table 'typo'"),
        (["daily", "--currency", "usd"], "has no currency 'USD'"),
        (["daily", "--since", "01/02/2027"], "1 February 2027"),
        (["daily", "--csv", "--json"], "either"),
    ],
)
def test_a_mistake_is_named(trail, arguments, message):
    result = report(trail, *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_missing_file_is_named(tmp_path):
    result = report(tmp_path / "absent", "daily")
    assert (result.exit_code, "No such file" in result.stderr) == (2, True)


async def test_a_report_from_the_service_says_who_is_behind_the_ids(casino, stack):
    table, players = await casino.seated()
    await casino.play_round(table, players)
    named = casino.client("player", unique("ann"), name="=Ann [red]")
    await casino.operator.deposit(named.subject, 1234, "EUR", reference="first")
    await named.sit(table, 1000, "EUR")

    async def served(*arguments):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "sette_cli", "report", *arguments, "--since", "yesterday"),
            *("--address", stack.addresses[0], "--token", stack.token("auditor", "a"), "--csv"),
            stdout=asyncio.subprocess.PIPE,
        )
        printed, _ = await process.communicate()
        assert process.returncode == 0
        return list(csv.DictReader(io.StringIO(printed.decode())))

    (flow,), deposits = await asyncio.gather(
        served("flow", "--table", table),
        served("events", "--player", named.subject, "--large", "1"),
    )
    assert {flow["from_subject"], flow["to_subject"]} == {player.subject for player in players}
    assert [(row["player_name"], row["amount"]) for row in deposits] == [("'=Ann [red]", "1234")]


def test_a_trail_that_fails_only_on_a_fact_can_still_be_looked_into(tmp_path):
    casino = Stamping().open_table().stop_listening().pause().wait(60_000)
    casino.time_out()
    (path := tmp_path / "trail.sette").write_bytes(casino.trail())
    assert CliRunner().invoke(app, ["verify", str(path)]).exit_code == 1
    assert "pause_service" in report(path, "events").stdout
