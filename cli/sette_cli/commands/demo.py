"""`sette demo`: bots play on real workers and a real Redis, and the trail is proved."""

import asyncio
import contextlib
import itertools
import shlex
import shutil
import signal
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from rich.text import Text

from sette import v1 as pb
from sette_audit.verdict import Verdict
from sette_audit.verify import verify
from sette_book.refusal import Refusal
from sette_cli import eventloop
from sette_cli.demo.tables import BOT_NAMES, PlayedTable, play_and_export
from sette_cli.local.signals import unwind_on_signals
from sette_cli.local.stack import Stack
from sette_cli.output import JsonOption, UnusableInput, plain, print_json, progress, stderr, stdout
from sette_cli.render.round_text import tell_round
from sette_cli.render.verdicts import print_verdict, verdict_json
from sette_client import SetteError
from sette_game import rules as game_rules
from sette_service.runtime import logs
from sette_service.runtime.settings import CannotStart

MAX_TABLES = 100
MAX_ROUNDS = 100_000

_ROUNDS = 10
_TRAIL = "trail.sette"
_KEY = "operator.pub"


def command(
    tables: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            max=MAX_TABLES,
            help="Let bots play at this many tables.",
            show_default="one for each preset played",
        ),
    ] = None,
    rounds: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            max=MAX_ROUNDS,
            help="Play this many rounds at each table.",
            show_default=str(_ROUNDS),
        ),
    ] = None,
    rules: Annotated[
        str | None,
        typer.Option(
            metavar="PRESET",
            help=f"Play by this preset: {', '.join(game_rules.PRESETS)}.",
            show_default="each in turn",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help=f"Keep {_TRAIL} and {_KEY} in this folder.")
    ] = None,
    web: Annotated[
        bool,
        typer.Option(
            "--web",
            help="Open a lobby instead, to play in your browser with play money.",
        ),
    ] = False,
    platform: Annotated[
        bool,
        typer.Option(
            "--platform",
            help="Open a small casino site instead, which keeps the balance and frames the game.",
        ),
    ] = False,
    port: Annotated[
        int,
        typer.Option(
            metavar="N",
            min=0,
            max=65535,
            show_default=False,
            help="Serve the lobby or the site on this local port. By default, it takes a free one.",
        ),
    ] = 0,
    as_json: JsonOption = False,
) -> None:
    """Let bots play on a private Redis and two workers, then prove every card and chip."""
    choices = list(game_rules.PRESETS) if rules is None else [_read_preset(rules)]
    presets = list(itertools.islice(itertools.cycle(choices), tables or len(choices)))
    if web and platform:
        raise UnusableInput("choose --web or --platform")
    hosted = "--web" if web else "--platform" * platform
    if hosted and (rounds or out):
        raise UnusableInput(f"{hosted} plays until it is stopped, so it takes no --rounds or --out")
    if port and not hosted:
        raise UnusableInput("--port needs --web or --platform")
    if out:
        _check_folder(out)
    logs.configure("error")
    try:
        with unwind_on_signals():
            if hosted:
                _host(presets, port, as_json, is_chosen=rules is not None, framed=platform)
                return
            played, verdict = _run(presets, rounds or _ROUNDS, out)
    except OSError as error:
        raise UnusableInput(f"the demo cannot go on: {error}") from None
    except (SetteError, CannotStart, ExceptionGroup) as errors:
        if isinstance(cause := _first(errors), CannotStart):
            raise UnusableInput(str(cause)) from None
        if not isinstance(cause, SetteError):
            raise
        _fail(cause, as_json)

    if as_json:
        print_json(verdict_json(verdict) | {"tables": [_summary(table) for table in played]})
    else:
        _print_round(played)
        _print_tables(played)
        print_verdict(verdict)
        _print_next_step(out)
    if not verdict.ok:
        raise typer.Exit(1)


def _run(
    presets: Sequence[str], rounds: int, out: Path | None
) -> tuple[list[PlayedTable], Verdict]:
    stderr.print("Starting Redis and two workers", style="dim")
    with tempfile.TemporaryDirectory(prefix="sette-demo-") as scratch:
        trail = Path(scratch) / _TRAIL
        with (
            Stack(Path(scratch) / "data", workers=2) as stack,
            stack.redis.kept_running(),
            progress("Playing rounds", rounds * len(presets)) as advance,
        ):
            played = eventloop.run(play_and_export(stack, presets, rounds, trail, advance))
        if out:
            _keep(trail, out / _TRAIL)
            _keep(stack.public_key_path, out / _KEY)
        with progress("Verifying bytes", trail.stat().st_size) as advance:
            return played, verify(trail, stack.public_key, progress=advance)


def _host(
    presets: Sequence[str], port: int, as_json: bool, *, is_chosen: bool, framed: bool
) -> None:
    from sette_cli.demo.lobby import SOLO_PRESET, office_link, open_lobby

    solo_preset = presets[0] if is_chosen else SOLO_PRESET

    async def until_stopped(stack: Stack) -> None:
        stop = asyncio.Event()
        async with contextlib.AsyncExitStack() as opened:
            enter, check = opened.enter_async_context, ""
            if framed:
                from sette_cli.demo.casino import open_casino

                casino = await enter(open_casino(stack, presets, port, solo_preset))
                url, more, check = casino.url, casino.summary(), casino.check_command()
            else:
                url, more = await enter(open_lobby(stack, presets, port, solo_preset)), {}
            office = office_link(stack, casino.site.game_url if framed else url)
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
            if as_json:
                print_json({"ok": True, "url": url, "office_url": office} | more)
            else:
                place = "casino" if framed else "lobby"
                stdout.print(Text.assemble(f"The {place} is open at ", (url, "bold")))
                stdout.print(f"The back office is at {office}")
                if check:
                    stdout.print("To check its wallet, with its brands file and a test token:")
                    stdout.print(f"  {plain(check)}")
                stderr.print("Play money only, and nothing is kept. Ctrl-C stops it.", style="dim")
            await stop.wait()

    stderr.print("Starting Redis and a worker", style="dim")
    with (
        tempfile.TemporaryDirectory(prefix="sette-demo-") as scratch,
        Stack(Path(scratch), workers=0) as stack,
        stack.redis.kept_running(),
    ):
        eventloop.run(until_stopped(stack))


def _read_preset(typed: str) -> str:
    try:
        return game_rules.from_options({"preset": typed}).preset
    except Refusal as refusal:
        raise UnusableInput(f"--rules: {refusal.detail}") from None


def _check_folder(out: Path) -> None:
    """Find out now, and not after the play, that nothing can be kept."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except FileExistsError:
        raise UnusableInput(f"--out takes a folder, and {out} is a file") from None
    except OSError as error:
        raise UnusableInput(f"cannot write in {out}: {error.strerror}") from None


def _keep(source: Path, target: Path) -> None:
    """A file of the same name may be a real trail or key, so it is set aside and not replaced."""
    if target.exists():
        names = (target.with_stem(f"{target.stem}-{n}") for n in itertools.count(1))
        aside = next(name for name in names if not name.exists())
        target.rename(aside)
        stderr.print(plain(f"The earlier {target} is now {aside.name}"))
    shutil.copyfile(source, target)


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _fail(error: SetteError, as_json: bool) -> NoReturn:
    message = f"the demo failed: {error}"
    stderr.print(f"sette: {plain(message)}")
    if as_json:
        print_json({"ok": False, "rounds": 0, "error": message})
    raise typer.Exit(1)


def _summary(table: PlayedTable) -> dict[str, object]:
    return {
        "table_id": table.table_id,
        "preset": table.rules.preset,
        "rounds": table.rounds,
        "bank_sales": table.bank_sales,
    }


def _print_round(played: Sequence[PlayedTable]) -> None:
    rounds = [(table, events) for table in played for events in table.first_rounds()]
    table, events = max(rounds, key=lambda each: _interest(each[1]))
    number = next(e.round_started.round for e in events if e.HasField("round_started"))
    title = f"Round {number} at {table.table_id}, {table.rules.preset} rules"
    stdout.print(
        Text.assemble("\n", (title, "bold"), ("  (cards in brackets lie face down)", "dim"))
    )
    for line in tell_round(table.table_id, game_rules.from_message(table.rules), events, BOT_NAMES):
        stdout.print(Text.assemble("  ", line))


def _interest(events: Sequence[pb.Event]) -> tuple[int, int]:
    """The round that shows the most kinds of thing, in the fewest lines."""
    kinds = {(event.WhichOneof("kind"), event.hand_settled.result) for event in events}
    return len(kinds), -len(events)


def _print_tables(played: Sequence[PlayedTable]) -> None:
    stdout.print(f"\n{'Table':<11}{'Rules':<11}{'Rounds':>7}{'Bank sales':>12}", style="bold")
    for table in played:
        stdout.print(
            f"{table.table_id:<11}{table.rules.preset:<11}{table.rounds:>7,}{table.bank_sales:>12,}"
        )
    stdout.print()


def _print_next_step(out: Path | None) -> None:
    if out:
        again = shlex.join(["sette", "verify", str(out / _TRAIL), "--key", str(out / _KEY)])
        stdout.print(f"\nProve it again, offline: {plain(again)}")
    else:
        stdout.print(
            "\nTo keep the trail and verify it yourself: sette demo --out DIR", style="dim"
        )
