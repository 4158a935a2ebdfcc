import json

import pytest
from typer.testing import CliRunner

from sette_cli.main import app
from tests.rng.test_shuffle import VECTORS


def shuffle(vector, *extra):
    args = [f"--{name}={vector[name]}" for name in ("table", "draw", "seed")]
    cuts = [f"--cut={seat}:{cut}" for seat, cut in vector["cuts"].items()]
    return CliRunner().invoke(app, ["shuffle", *args, *cuts, *extra])


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["commitment"][:8])
def test_json_gives_the_commitment_and_the_pack(vector):
    answer = json.loads(shuffle(vector, "--json").stdout)
    assert answer == {"commitment": vector["commitment"], "pack": vector["pack"].split()}


def test_the_readable_form_gives_the_cards_in_order():
    commitment, _, *rows = shuffle(VECTORS[0]).stdout.splitlines()
    assert commitment.endswith(VECTORS[0]["commitment"])
    assert [card for row in rows for card in row.split()[1:]] == VECTORS[0]["pack"].split()


def test_hex_may_be_pasted_with_capitals_spaces_and_a_prefix():
    clean = VECTORS[1]
    pasted = clean | {"seed": f" 0x{clean['seed'].upper()}\r\n", "cuts": {" 3 ": " 01"}}
    assert clean["commitment"] in shuffle(pasted).stdout
    assert shuffle(pasted).stdout == shuffle(clean).stdout


@pytest.mark.parametrize(
    ("extra", "reason"),
    [
        (["--seed=xyz"], "--seed must be pairs of hex digits"),
        (["--seed=00"], "a seed is 32 bytes, found 1"),
        (["--draw=0"], "a draw is numbered from 1"),
        (["--table=\udcff"], "not valid UTF-8"),
        (["--cut=01"], "SEAT:HEX"),
        (["--cut=-1:01"], "SEAT:HEX"),
        (["--cut=4294967296:01"], "a seat is numbered"),
        (["--cut=1:"], "a cut is 1 to 64 bytes"),
        (["--cut=1:01", "--cut=1:02"], "seat 1 has two cuts"),
    ],
)
def test_bad_input_is_named(extra, reason):
    done = shuffle(VECTORS[0], *extra)
    assert (done.exit_code, done.stdout) == (2, "")
    assert reason in done.stderr
