import hashlib
import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from sette_audit import randomness
from sette_audit.randomness import samples
from sette_cli.main import app
from sette_game.cards import NAMES
from sette_game.draws import Draw
from sette_rng import Stream, commit


def rng(*arguments):
    return CliRunner().invoke(app, ["rng", *arguments])


def report():
    result = rng("--draws", "2000", "--seed", "s", "--json")
    found = json.loads(result.stdout)
    return result.exit_code, found["shuffle"]["passed"], found["control"]["passed"]


def test_the_shuffle_passes_and_the_control_fails():
    assert report() == (0, True, False)
    assert "passed. The control failed" in rng("--draws", "2000", "--seed", "s").stdout


def test_a_fault_in_the_shuffle_that_play_uses_fails_the_report(monkeypatch):
    below = Stream.below
    monkeypatch.setattr(Stream, "below", lambda self, n: below(self, 64) % n)
    assert report() == (1, False, False)


def test_a_control_that_passes_fails_the_report(monkeypatch):
    monkeypatch.setattr(samples, "BiasedDraw", Draw)
    assert report() == (1, True, True)


def test_output_is_keyed_afresh_for_each_draw():
    def streams(purpose):
        for draw, cuts in [(1, {0: b"\0"}), (2, {0: b"\0", 1: b"\0"})]:
            seed = hashlib.sha256(b"s" + draw.to_bytes(8)).digest()
            yield Stream(seed, commit("rng", draw, seed), cuts, purpose)

    def emit(kind):
        return rng("--emit", kind, "--draws", "2", "--seed", "s").stdout_bytes

    assert emit("raw") == b"".join(stream.read(64) for stream in streams("pack"))
    packs = [stream.shuffle(NAMES) for stream in streams("pack")]
    assert [line.split() for line in emit("packs").decode().splitlines()] == packs
    assert [NAMES[int(number)] for number in emit("numbers").split()] == packs[0] + packs[1]
    first, second = streams("lots")
    assert emit("lots").decode() == f"2 {first.below(2)}\n3 {second.below(3)}\n"


def test_unseeded_output_never_repeats():
    assert len({rng("--emit", "packs", "--draws", "1").stdout for _ in range(3)}) == 3


def test_endless_output_stops_quietly_when_its_reader_does():
    command = [sys.executable, "-m", "sette_cli", "rng", "--emit", "raw"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert len(process.stdout.read(10_000)) == 10_000
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_without_scipy_the_report_names_the_extra_and_output_still_works(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy", None)
    monkeypatch.delitem(sys.modules, "sette_audit.randomness.battery", raising=False)
    monkeypatch.delattr(randomness, "battery", raising=False)
    result = rng()
    assert (result.exit_code, "pip install '.[stats]'" in result.stderr) == (2, True)
    assert rng("--emit", "packs", "--draws", "1").exit_code == 0


@pytest.mark.parametrize("bad", ["--draws 10", "--alpha nan", "--alpha 5", "--emit raw --json"])
def test_unusable_options_are_refused(bad):
    assert rng(*bad.split()).exit_code == 2
