import json

import pytest
from typer.testing import CliRunner

from sette_cli.main import app
from sette_game.rules import PRESETS

RULES = 'preset = "basic"\ntwo_card_bonus = true\nwild = "Kd"\n'


def run(*args):
    return CliRunner().invoke(app, ["odds", *map(str, args)])


def gain(*args):
    return round(json.loads(run(*args, "--json").stdout)["player_gain_percent"], 2)


def test_options_are_read_as_people_type_them():
    typed = ["--rules", " Basic", "--set", "Two-Card Bonus = TRUE", "--set", "wild=kd"]
    assert gain(*typed) == -11.45
    assert gain(*typed, "--player-stands-on", "5,0") == -13.29


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_rules_file_is_read_and_may_be_overridden(tmp_path, encoding):
    path = tmp_path / "rules.toml"
    path.write_text(RULES.upper(), encoding, newline="\r\n")
    assert gain("--rules", path) == -11.45
    assert gain("--rules", path, "--set", "wild=none") == -13.12


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_shows_its_figure_and_strategy(preset):
    shown = run("--rules", preset).stdout
    assert f"{gain('--rules', preset):+.2f}% of the first bet" in shown
    assert "First card" in shown
    assert ("errs low" in shown) == (preset == "spanish")


def test_the_casino_game_shows_its_return_and_a_move_against_each_first_card():
    assert "Return to player  99.3139%" in run("--rules", "casino").stdout
    rows = json.loads(run("--rules", "casino", "--json").stdout)["strategy"]["first_cards"]
    on_five = {row["against"]: row["move"] for row in rows if row["hand"] == "5"}
    assert (on_five["4"], on_five["5"], on_five["W"]) == ("stand", "draw", "draw")


def test_a_change_is_judged_with_the_preset_that_it_changes():
    assert gain("--rules", "italian", "--set", "open_deal=true") > gain("--rules", "italian")
    assert gain("--rules", "casino", "--set", "must_draw=true") == -0.69


def test_the_limits_price_a_late_bet():
    late = ["--set", "two_card_bonus=true", "--set", "bet_after_card=true", "--min-bet", 10]
    assert gain(*late, "--max-bet", 28) < 0 < gain(*late, "--max-bet", 29)


@pytest.mark.parametrize(
    ("args", "named"),
    [
        ("--rules french", "basic, italian, spanish, brazilian"),
        ("--rules absent.toml", "absent.toml: No such file"),
        ("--set wild", "OPTION=VALUE"),
        ("--set wild=Ad", "wild must be one of none, Jd"),
        ("--set joker=true", "choose from"),
        ("--set wild=Kd --set wild=Kh", "twice"),
        ("--set wild=Kd --set WILD=Kh", "twice"),
        ("--set preset=italian", "--rules"),
        ("--rules casino --set face_down=all", "open_deal=true cannot go with face_down=all"),
        ("--max-bet 5", "under --min-bet 1000"),
        ("--player-stands-on 8", "0.5 to 7.5"),
    ],
)
def test_a_mistake_is_named(args, named):
    result = run(*args.split())
    assert result.exit_code == 2
    assert named in result.stderr


@pytest.mark.parametrize(
    ("text", "named"),
    [("", "no option"), ("wilde = 1", "did you mean wild"), ("version = 2", "version must be 1")],
)
def test_a_mistake_in_a_file_is_named_with_the_file(tmp_path, text, named):
    (path := tmp_path / "rules.toml").write_text(text)
    result = run("--rules", path)
    assert result.exit_code == 2
    assert named in result.stderr
    assert str(path) in result.stderr
