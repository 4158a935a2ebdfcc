"""The operator's commands against real workers."""

import json
import shlex

import pytest
from typer.testing import CliRunner

from sette_cli.main import app
from sette_service.auth import keyfiles
from tests.service.casino import unique


@pytest.fixture
def sette(stack):
    def run(line, *more, code=0):
        variables = {"SETTE_ADDRESS": stack.addresses[0], "SETTE_KEYS": str(stack.keys)}
        result = CliRunner().invoke(app, [*shlex.split(line), *more], env=variables)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in line else result.output

    return run


def test_a_table_is_opened_funded_paused_and_closed(sette):
    table = unique()
    made = sette(
        f"table create {table} --currency chf --min-bet 10 --rules spanish --set rake_bps=50 "
        "--house-banked --allow-player-edge --min-round-ms 2500 --name '[red]Sala' --json"
    )["table"]["config"]
    assert (made["rules"]["split"], made["rules"]["rake_bps"]) == ("equal", 50)
    assert (made["currency"], made["max_bet"], made["min_round_ms"]) == ("CHF", "100", "2500")
    assert "deposit house --id" in sette(f"table fund {table} 1000000000", code=2)
    sette(f"wallet deposit house 900 CHF --id --reference {table}")
    assert sette(f"table fund {table} 900 --json")["table"]["seats"][0]["stack"] == "900"
    assert "paused" in sette(f"table pause {table} --reason repairs")
    assert "[red]Sala" in sette("table list --currency chf")
    assert not sette(f"table resume {table} --reason done --json")["table"]["paused"]
    assert "no round is" in sette(f"table void {table} 1 --reason none", code=2)
    sette(f"table close {table}")
    assert "closed" in sette(f"table show {table}")


def test_a_wallet_is_paid_corrected_and_read(sette):
    who = unique()
    sette(f"wallet deposit {who} 500 gbp --reference a")
    sette(f"wallet deposit {who} 70 GBP --reference b")
    sette(f"wallet withdraw {who} 20 GBP --reference c")
    sette(f"wallet adjust {who} GBP --debit 30 --reference d --reason dispute")
    sette(f"wallet adjust {who} GBP --credit 5 --reference e --reason dispute")
    sette(f"wallet reverse {who} GBP --reference b --reason chargeback")
    assert "holds 455 GBP" in (held := sette(f"wallet balance {who} GBP"))
    assert "4.55 GBP" in held
    assert "reversal of b, -70" in sette(f"wallet find {who} GBP --reference b")
    assert "adjustment e" in sette(f"wallet statement {who} GBP")
    lines = sette(f"wallet statement {who} GBP --json")["lines"]
    assert [int(line["amount"]) for line in lines] == [500, 70, -20, -30, 5, -70]


def test_a_player_is_limited_suspended_and_reinstated(sette):
    who = unique()
    shown = sette(
        f"player limits {who} --currency eur --deposit ' Day = 50' --buy-in week=9 --reason risk",
        "--unseen",
    )
    assert "deposit limit 50 EUR a day; 0 used; set by the operator" in shown
    assert "leaves 50 EUR" in sette(f"wallet deposit {who} 51 EUR --reference a", code=2)
    eased = sette(f"player limits {who} --currency EUR --deposit day=none --reason r --json")
    assert eased["player"]["limits"][0]["limit"]["eases_ms"] != "0"
    shown = sette(f"player suspend {who} --until '5 March 2090' --reason check")
    assert "suspended until 2090-03-06 00:00:00 UTC" in shown
    assert "is excluded" in sette(f"player exclude {who} --reason asked")
    assert "free to play" in sette(f"player reinstate {who} --reason asked")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("table show nowhere", "no table"),
        ("table create --currency EUR --min-bet 10 --set wild=8x", "wild must be"),
        ("table pause \udcff --reason r", "not valid text"),
        (f"wallet deposit ann {2**63} EUR --reference r", str(10**15)),
        ("wallet deposit house 5 EUR --reference r", "add --id"),
        ("wallet adjust ann EUR --reference r --reason r", "either --credit or --debit"),
        ("player limits ann --deposit year=5", "day, week or month"),
        ("player limits ann --deposit day=5", "needs --currency"),
        ("player limits ann --deposit day=5 --currency EUR --unseen", "needs a reason"),
        ("player suspend ann --until 2001-01-01 --reason r --unseen", "in the future"),
        ("service resume --reason r", "already running"),
        ("service release lobby --reason r", "a book is table/ID"),
        ("service release table/none --reason r", "not quarantined"),
    ],
)
def test_a_mistake_is_named(sette, line, said):
    assert said in sette(line, code=2)


def test_keys_rotate_in_two_steps_and_the_auditors_key_stays(tmp_path):
    def keys(*words):
        return CliRunner().invoke(app, ["keys", *words, "--keys", str(tmp_path), "--json"])

    assert keys().exit_code == 0
    public = (tmp_path / keyfiles.OPERATOR_PUBLIC).read_bytes()
    assert "no key waits" in keys("activate").output
    assert "after `add`" in keys("--data", str(tmp_path), "add").output
    added = json.loads(keys("add", "--signing").stdout)
    assert (len(added["signing"]["waiting"]), added["sealing"]["waiting"]) == (1, [])
    assert "still waits" in keys("add").output
    assert json.loads(keys("activate").stdout)["signing"]["active"] == added["signing"]["waiting"]
    assert (tmp_path / keyfiles.OPERATOR_PUBLIC).read_bytes() == public
    assert (tmp_path / keyfiles.RING).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("amount", ["50.00", "1.000", "1,000", "5e3", "0"])
def test_an_amount_is_minor_units_in_digits_alone(sette, amount):
    assert "digits" in sette(f"wallet deposit a {amount} EUR --reference r", code=2)


def test_a_slip_in_a_players_name_is_not_taken_for_success(sette):
    who = unique("ann")
    opaque = sette(f"wallet deposit {who} 5 EUR --reference r --json")["wallet"]
    assert "--unseen" in sette(f"player exclude {who.title()} --reason asked", code=2)
    adjust = f"wallet adjust {who}e EUR --credit 5 --reference a --reason b"
    assert "--unseen" in sette(adjust, code=2)
    sette(f"player exclude {opaque['owner_id']} --reason asked")
    assert "excluded" in sette(f"player limits {who}")
