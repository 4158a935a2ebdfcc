import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from sette_cli.args import user_files
from sette_cli.lab.scenario.cases import read_cases
from sette_cli.lab.scenario.trial import play
from sette_cli.main import app

ROOT = Path(__file__).parents[3]
CASES = [case for path in sorted(ROOT.glob("tests/cases/*.toml")) for case in read_cases(path)]

CLEAN = """\
[[case]]
name = "sette è mezzo # True"
rules = { preset = "spanish", bank_sale = true }
stacks = [1000, 1000]
pack = "7h 5s Kc"
steps = ["0 start", "! 1 bet 5", "1 bet 20", "0 sees 1 ??", "1 draw", "0 stand"]
net = [-40, 40]
next_banker = 1
"""


@pytest.fixture
def scenario(tmp_path):
    def run(content, *extra):
        path = tmp_path / "lab.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return CliRunner().invoke(app, ["scenario", str(path), *extra])

    return run


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_worked_round_ends_as_written(case):
    assert play(case) is None


def test_the_example_in_the_manual_passes(scenario):
    page = (ROOT / "docs/integrators/scenarios.md").read_text("utf-8")
    example = page.split("```toml")[1].split("```")[0]
    assert scenario(example).stdout.endswith("1 passed, 0 failed\n")


@pytest.mark.parametrize(
    ("old", "new", "step", "expected", "found"),
    [
        ("-40, 40", "-20, 20", "net", "[-20, 20]", "[-40, 40]"),
        ("next_banker = 1", "next_banker = 0", "next_banker", "0", "1"),
        ("1 ??", "1 7h", "step 4 (0 sees 1 7h)", "7h", "??"),
        ("bet 5", "bet 50", "step 2 (! 1 bet 50)", "refused", "accepted"),
        ("! 1", "1", "step 2 (1 bet 5)", "accepted", "refused (BELOW_MINIMUM"),
    ],
)
def test_a_failure_gives_step_expected_and_found(scenario, old, new, step, expected, found):
    content = CLEAN.replace(old, new) + CLEAN
    result = scenario(content)
    assert result.exit_code == 1
    assert all(part in result.stdout for part in (step, expected, found))
    assert result.stdout.endswith("1 passed, 1 failed\n")
    answer = json.loads(scenario(content, "--json").stdout)
    assert (answer["ok"], answer["passed"], answer["failed"]) == (False, 1, 1)
    failure = answer["cases"][0]
    assert (failure["step"], failure["expected"]) == (step, expected)
    assert failure["found"].startswith(found)


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(code) for code in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        CLEAN.replace("\n", "\r\n").encode("utf-16-le"),
        CLEAN.replace("\n", "\r"),
        CLEAN.upper().replace("SETTE È MEZZO # TRUE", "sette è mezzo # True"),
        CLEAN.replace(" ", " \u00a0\t").replace('"0', '" 0').replace("\n", "  \n  "),
        CLEAN.replace("! 1", "!1").replace("next_banker", "Next-Banker"),
        f"version = 1\n{CLEAN}",
        CLEAN.replace("[-40, 40]", '["-40", " 40"]'),
    ],
    ids=range(12),
)
def test_a_file_reads_the_same_however_it_was_saved(scenario, content):
    result = scenario(content)
    assert result.stdout == "pass  sette è mezzo # True\n1 passed, 0 failed\n"
    assert result.exit_code == 0


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("next_banker", "nxt_banker", "'nxt_banker'; did you mean next_banker?"),
        ("net =", "NET = [0, 0]\nnet =", "net is given twice"),
        ("stacks = [1000, 1000]", "", "stacks is missing"),
        ("[1000, 1000]", "[1000]", "stacks: expected 2 to 10"),
        ("[1000, 1000]", "[1000, true]", "stacks: expected a whole number"),
        ("[1000, 1000]", "[1000, -1]", "stacks: expected 0 to"),
        ("[-40, 40]", "[-40]", "net: expected one number for each"),
        ("5s Kc", "5s 7H", "pack: 7h is in it twice"),
        ("5s Kc", "8s", "pack: '8s' is no card"),
        ("spanish", "french", "rules: preset must be one of basic, italian"),
        ("next_banker = 1", "banker = 2", "banker: expected 0 to 1"),
        ("next_banker = 1", "banker = 1\nhouse_banked = true", "banker: the house banks from"),
        ("next_banker = 1", "min_bet = 200", "min_bet 200 is over max_bet 100"),
        ("1 draw", "1 hit", "steps: step 5 ('1 hit'): after the seat comes"),
        ("1 draw", "2 draw", "expected a seat from 0 to 1"),
        ("bet 20", "bet 1,000", "`S bet N`"),
        ("bet 20", f"bet {2**63}", "64 bits"),
        ("0 sees", "! 0 sees", "cannot be refused"),
        ('"0 stand"', '"0 stand", "1 start"', "at most one round"),
    ],
)
def test_an_unusable_case_is_named_with_its_file_and_key(scenario, old, new, complaint):
    result = scenario(CLEAN.replace(old, new))
    assert (result.exit_code, result.stdout) == (2, "")
    assert all(part in result.stderr for part in ("lab.toml", "sette è mezzo", complaint))


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "no case"),
        (CLEAN.replace("[[case]]", "[case]"), "[[case]]"),
        (CLEAN.replace("[[case]]", "[[cases]]"), "did you mean case?"),
        (f"version = 2\n{CLEAN}", "version"),
        (CLEAN.replace("net =", "net"), "line 7"),
        ("case = " + "[" * 5000, "not valid TOML"),
        (b"\x89PNG\x00\x00", "not a text file"),
        (b" " * (user_files.MAX_FILE_BYTES + 1), "over 16 MiB"),
    ],
    ids=range(8),
)
def test_an_unusable_file_gets_one_line(scenario, content, complaint):
    result = scenario(content)
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, "lab.toml" in line, complaint in line) == (2, True, True)


def test_nothing_is_played_if_any_file_is_missing(scenario):
    result = scenario(CLEAN, "absent.toml")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "absent.toml" in result.stderr


def test_a_name_cannot_steer_the_terminal(scenario):
    assert "pass  \\x1b[2J[red]" in scenario(CLEAN.replace("sette", "\\u001b[2J[red]")).stdout
