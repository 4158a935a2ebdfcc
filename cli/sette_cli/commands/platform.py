"""`sette platform`: try a casino platform's wallet before going live."""

import asyncio
import contextlib
import getpass
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from sette_book import names
from sette_book.refusal import Refusal
from sette_cli import eventloop
from sette_cli.args.brands_file import read_brands
from sette_cli.output import JsonOption, UnusableInput, plain, print_json, stderr, stdout
from sette_cli.platform import checks
from sette_cli.platform.checks import Result
from sette_cli.platform.trial import Trial
from sette_engine.snapshot import Launch
from sette_ledger.money import check_currency
from sette_service.runtime.brands import SeamlessWallet

_TOKEN_VARIABLE = "SETTE_PLATFORM_TOKEN"
_MAX_LINE = 8_192
_MARKS = {"passed": ("pass", "green"), "failed": ("FAIL", "bold red"), "skipped": ("skip", "dim")}

app = typer.Typer(
    help="Try a casino platform's wallet before going live.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode="markdown",
)


@app.command()
def check(
    brand: Annotated[
        str, typer.Argument(metavar="BRAND", help="The brand whose wallet is to be checked.")
    ],
    brands: Annotated[
        Path,
        typer.Option(envvar="SETTE_BRANDS", help="Read the brand's wallet from this TOML file."),
    ],
    user: Annotated[
        str, typer.Option(metavar="NAME", help="The test player, as the platform names them.")
    ],
    currency: Annotated[
        str, typer.Option(metavar="CODE", help="The currency of the player's account.")
    ],
    token: Annotated[
        str | None,
        typer.Option(
            "--token",
            envvar=_TOKEN_VARIABLE,
            metavar="TEXT",
            help="The platform's token for the player. Without it, standard input is read.",
        ),
    ] = None,
    game: Annotated[
        str, typer.Option(metavar="CODE", help="Send this as the `game_code` of every call.")
    ] = "check",
    as_json: JsonOption = False,
) -> None:
    """Send a wallet the calls that go wrong in real life, and say what to fix.

    It moves a few minor units and puts them back, so nothing else may use the account meanwhile.
    One bet is for more than the balance, and must be refused. No worker is needed.
    It exits with 1 unless every check passes and nothing is left behind.
    """
    wallet = _wallet_of(brands, brand)
    try:
        names.check_foreign_id("--user", user)
        names.check_id("--game", game)
        currency = check_currency(currency.upper())
    except Refusal as refusal:
        raise UnusableInput(refusal.detail) from None
    trial = Trial(brand, wallet, Launch(user, _read_token(token), game), currency)
    results = eventloop.run(_run(trial))
    left = trial.left()
    why = "An earlier check left something behind." if left else "The run was stopped."
    results += [Result(name, "skipped", why) for name in list(checks.CHECKS)[len(results) :]]
    ok = not left and all(result.outcome == "passed" for result in results)
    if as_json:
        balances = {"balance_before": trial.start or None, "balance_after": trial.latest}
        listed = [result._asdict() for result in results]
        print_json({"ok": ok, "checks": listed, "currency": currency, **balances, "left": left})
    else:
        _print(results, trial)
    if not ok:
        raise typer.Exit(1)


def _wallet_of(path: Path, brand: str) -> SeamlessWallet:
    known = read_brands(path)
    if brand not in known:
        raise UnusableInput(f"{path} has no brand {brand[:40]!a}; it has {', '.join(known)}")
    if not (wallet := known[brand].wallet):
        raise UnusableInput(f"{path} has no [brands.{brand}.wallet], so there is nothing to check")
    return wallet


def _read_token(given: str | None) -> str:
    if given is None and sys.stdin:
        with contextlib.suppress(EOFError, UnicodeError):
            if sys.stdin.isatty():
                given = getpass.getpass("The test player's token: ")
            else:
                given = sys.stdin.readline(_MAX_LINE)
    if not (token := (given or "").removeprefix("\ufeff").strip()):
        raise UnusableInput(f"give the player's token in {_TOKEN_VARIABLE}, or on standard input")
    if len(given or "") >= _MAX_LINE or not token.isprintable():
        raise UnusableInput(f"give the token as a line of UTF-8, under {_MAX_LINE} characters")
    return token


async def _run(trial: Trial) -> list[Result]:
    """A first signal lets the check under way finish and clean up. A second does not."""
    results, is_stopping = list[Result](), False

    def stop() -> None:
        nonlocal is_stopping
        if is_stopping:
            running.cancel()
            return
        is_stopping = True
        stderr.print("Putting the balance back. Ctrl-C again stops at once.", style="dim")

    running = asyncio.create_task(checks.run(trial, results, lambda: not is_stopping))
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    async with contextlib.aclosing(trial):
        with contextlib.suppress(asyncio.CancelledError):
            await running
    return results


def _print(results: list[Result], trial: Trial) -> None:
    for name, outcome, found, fix in results:
        why = (f"  ({found})", "dim") if outcome == "skipped" else ""
        stdout.print(Text.assemble(_MARKS[outcome], f"  {name}", why))
        if outcome == "failed":
            stdout.print(f"      {plain(found)}\n      Fix: {fix}")
    passed = sum(result.outcome == "passed" for result in results)
    stdout.print(f"\n{passed} of {len(results)} checks passed.", style="bold")
    if left := trial.left():
        stdout.print("This is left to put right on the platform:", style="bold red")
        for line in left:
            stdout.print(f"  {line}")
    elif trial.start:
        stdout.print(f"The balance is {trial.money(trial.start)}, as it was.")
