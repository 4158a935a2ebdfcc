"""`sette rng`: test the shuffle, or pour its output into somebody else's tests."""

import os
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer
from rich import box
from rich.table import Table

from sette_audit.randomness import samples
from sette_cli.output import JsonOption, UnusableInput, print_json, progress, stdout
from sette_game.cards import NAMES
from sette_game.draws import Draw

if TYPE_CHECKING:
    from sette_audit.randomness.battery import Result

_DEFAULT_DRAWS = 100_000
# Fifty to a cell: enough for the chi-square approximation, and to be sure of the control.
_LEAST_DRAWS = 2_000
_MAX_BYTES_PER_DRAW = 2**20


class Output(StrEnum):
    RAW = "raw"
    PACKS = "packs"
    NUMBERS = "numbers"
    LOTS = "lots"


def command(
    draws: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="Make this many draws. The default is 100,000, or no end with --emit.",
        ),
    ] = None,
    alpha: Annotated[
        float,
        typer.Option(
            metavar="CHANCE",
            help="Accept this chance, between 0 and 1, that a fair shuffle fails the tests.",
        ),
    ] = 0.001,
    seed: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT",
            help="Derive every seed from this text, so that the run can be repeated.",
        ),
    ] = None,
    emit: Annotated[
        Output | None,
        typer.Option(
            case_sensitive=False,
            help="Run no tests, and write this kind of output for each draw, for other tools "
            "to test.",
        ),
    ] = None,
    bytes_per_draw: Annotated[
        int,
        typer.Option(
            metavar="N",
            min=1,
            max=_MAX_BYTES_PER_DRAW,
            help="Write this many bytes for each draw with --emit raw.",
        ),
    ] = 64,
    as_json: JsonOption = False,
) -> None:
    """Run statistical tests on the shuffle and the drawing of lots.

    A biased shuffle is tested too, as a control that must fail. Exits with 1 if the real shuffle
    fails or the control passes.
    """
    new_seed = samples.seeds(None if seed is None else os.fsencode(seed))
    ours = Draw(b"", new_seed)
    if emit is None:
        _report(ours, samples.BiasedDraw(b"", new_seed), draws or _DEFAULT_DRAWS, alpha, as_json)
    elif as_json:
        raise UnusableInput("--json is for the report, and does not go with --emit")
    else:
        _emit(ours, emit, draws, bytes_per_draw)


def _emit(draw: Draw, output: Output, draws: int | None, bytes_per_draw: int) -> None:
    if output is Output.RAW and sys.stdout.isatty():
        raise UnusableInput("raw bytes would garble the terminal; send them to a pipe or a file")
    write = sys.stdout.buffer.write
    for table in samples.tables(draw, draws):
        if output is Output.RAW:
            write(draw.stream(table, "pack").read(bytes_per_draw))
            continue
        drawn = samples.lot(draw, table) if output is Output.LOTS else draw.pack(table)
        words = (NAMES[number] if output is Output.PACKS else str(number) for number in drawn)
        write(" ".join(words).encode() + b"\n")


def _report(ours: Draw, control: Draw, draws: int, alpha: float, as_json: bool) -> None:
    if draws < _LEAST_DRAWS:
        raise UnusableInput(f"the tests need {_LEAST_DRAWS:,} draws or more, found {draws:,}")
    if not 0 < alpha < 1:
        raise UnusableInput(f"--alpha is between 0 and 1, such as 0.001, found {alpha}")
    try:
        from sette_audit.randomness import battery
    except ImportError as error:
        raise UnusableInput(
            f"the report needs SciPy ({error}); "
            "in a clone of the repository, run: pip install '.[stats]'"
        ) from None

    with progress("Draws", 2 * draws) as advance:
        real, biased = (battery.judge(battery.count(d, draws, advance)) for d in (ours, control))
    passed, control_passed = (all(r.corrected_p > alpha for r in rs) for rs in (real, biased))
    ok = passed and not control_passed
    if as_json:
        print_json(
            {
                "ok": ok,
                "draws": draws,
                "alpha": alpha,
                "shuffle": {"passed": passed, "tests": msgspec.to_builtins(real)},
                "control": {"passed": control_passed, "tests": msgspec.to_builtins(biased)},
            }
        )
    else:
        _print("The shuffle", real, alpha)
        _print("A biased control", biased, alpha)
        stdout.print(f"{draws:,} draws each, at a level of {alpha:g} after Holm's correction.")
        stdout.print(
            f"The shuffle {'passed' if passed else 'FAILED'}. The control "
            + ("PASSED, so this run proves nothing." if control_passed else "failed, as it must."),
            style="bold green" if ok else "bold red",
        )
    if not ok:
        raise typer.Exit(1)


def _print(title: str, results: list["Result"], alpha: float) -> None:
    table = Table(title, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for heading in ("Statistic", "p", "Corrected", ""):
        table.add_column(heading, justify="right")
    for result in results:
        degrees = result.degrees_of_freedom
        table.add_row(
            result.name,
            f"χ²({degrees}) {result.statistic:.1f}" if degrees else f"z {result.statistic:.2f}",
            *(f"{p:.3g}" if p > 1e-99 else "<1e-99" for p in (result.p, result.corrected_p)),
            "pass" if result.corrected_p > alpha else "fail",
        )
    stdout.print(table)
    stdout.print()
