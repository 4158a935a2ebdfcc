"""What the commands say of a player who has never been seen."""

import json
import shlex

import pytest
from typer.testing import CliRunner

from sette_cli.args import remote
from sette_cli.local.stack import Stack
from sette_cli.main import app
from tests.service.casino import unique

NOT_SEEN = "has been seen to pay in or play"
NOBODY = "p" + "0" * 24


def sette(stack, line):
    variables = {"SETTE_ADDRESS": stack.addresses[0], "SETTE_KEYS": str(stack.keys)}
    return CliRunner().invoke(app, shlex.split(line), env=variables)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("wallet balance {} EUR", 0),
        ("wallet statement {} EUR", 0),
        ("rounds --player {}", 0),
        ("wallet withdraw {} 5 EUR --reference w", 2),
        ("wallet find {} EUR --reference x", 2),
        ("wallet reverse {} EUR --reference x --reason r", 2),
        ("wallet unfreeze {} EUR --reason r", 2),
        ("player reinstate {} --reason r", 2),
    ],
)
def test_a_misspelt_player_is_told_from_one_with_nothing_to_show(stack, line, code):
    who = unique("ann")
    sette(stack, f"wallet deposit {who} 5 USD --reference r")
    for typed, is_slip in ((who, False), (who.title(), True), (NOBODY, True)):
        result = sette(stack, line.format(typed))
        assert (result.exit_code, NOT_SEEN in result.stderr) == (code, is_slip), result.output
        assert not (is_slip and "holds 0" in result.stdout)


def test_a_script_still_reads_a_balance_of_zero_for_a_new_player(stack):
    result = sette(stack, f"wallet balance {unique()} EUR --json")
    printed = json.loads(result.stdout)
    assert (result.exit_code, printed["ok"], printed["wallet"]["balance"]) == (0, True, "0")
    assert printed["seen"] is False
    assert json.loads(sette(stack, "wallet balance house XTS --id --json").stdout)["seen"] is True


def test_an_opaque_id_that_nobody_has_is_pointed_out(stack):
    result = sette(stack, f"player limits {NOBODY}")
    assert (result.exit_code, NOT_SEEN in result.stderr) == (0, True)


@pytest.mark.slow
def test_balances_are_shown_while_the_archive_is_down(postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "_RETRY_FOR_S", 1)
    with Stack(tmp_path, workers=1, archive=postgres.new_database()) as stack:
        sette(stack, "wallet deposit ann 1250 EUR --reference r")
        postgres.stop()
        try:
            used = sette(stack, "wallet balance ann EUR")
            unused = sette(stack, "wallet balance ann USD --json")
        finally:
            postgres.start()
    assert (used.exit_code, used.stderr) == (0, "")
    assert "holds 1250 EUR" in used.stdout
    assert (unused.exit_code, json.loads(unused.stdout)["seen"]) == (0, None)
    assert "cannot tell" in unused.stderr
