"""`sette bench`: bots play under measurement, and the trail is proved."""

import contextlib
import importlib.util
import os
import signal
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
import psutil
import typer

from sette_cli.args.evidence import UNCHECKED_SIGNER, read_key
from sette_cli.args.folders import DEFAULT_DATA, DataOption, KeysOption, keys_folder
from sette_cli.load import run, showing
from sette_cli.load.plan import Plan, Target, Way
from sette_cli.load.results import Result
from sette_cli.output import JsonOption, UnusableInput, print_json, stderr
from sette_client import SetteError, Tls
from sette_service.auth import keyfiles, tokens
from sette_service.runtime.settings import DEFAULT_AUDIENCE, CannotStart, Settings, host_and_port

MAX_TABLES = 20_000
MAX_SECONDS = 1_800
MAX_RATE = 100_000
MAX_STEPS = 20

_PLOTTED_SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)
_PLOT_SUFFIXES = (".svg", ".png", ".pdf")


def _remote(flag: str, text: str, **more: Any) -> Any:
    # No variable stands in for these: load goes to a deployment only when that is typed.
    return typer.Option(flag, help=text, rich_help_panel="Another deployment", **more)


def command(
    way: Annotated[
        Way,
        typer.Option(
            case_sensitive=False,
            help="Choose how the bots call: on shared `Play` streams (play), on a stream for "
            "each seat (stream), by single calls with nobody watching (unary), or on a WebSocket "
            "for each seat, as the browser table does (browser).",
        ),
    ] = Plan.way,
    tables: Annotated[
        int,
        typer.Option(
            metavar="N", min=1, max=MAX_TABLES, help="Play at this many tables, of five seats each."
        ),
    ] = Plan.tables,
    seconds: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", min=0.1, max=MAX_SECONDS, help="Measure each step for this long."
        ),
    ] = Plan.seconds,
    warm_up: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            min=0,
            max=MAX_SECONDS,
            help="Play for this long before measuring.",
            show_default="2, after the archive has begun",
        ),
    ] = None,
    rate: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N",
            min=1,
            max=MAX_RATE,
            help="Send this many commands a second, over all tables. Repeat this to measure "
            "several rates, one step each.",
            show_default="as fast as possible",
        ),
    ] = None,
    workers: Annotated[
        int, typer.Option(metavar="N", min=1, max=64, help="Start this many workers.")
    ] = 1,
    archive: Annotated[
        bool, typer.Option(help="Archive records during the run, or hold them back.")
    ] = True,
    scatter: Annotated[
        bool, typer.Option("--scatter", help="Spread each table over all the workers.")
    ] = False,
    streams: Annotated[
        int,
        typer.Option(
            metavar="N", min=1, max=1000, help="Open this many shared streams to each worker."
        ),
    ] = Plan.streams,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Draw latency against load in this SVG, PNG or PDF file."
        ),
    ] = None,
    address: Annotated[
        list[str] | None,
        _remote(
            "--address",
            "Send the load to this running worker. Repeat this for several workers.",
            metavar="HOST:PORT",
        ),
    ] = None,
    web_url: Annotated[
        list[str] | None,
        _remote(
            "--web-url",
            "With --way browser, open the WebSockets at this web port. Repeat this for several.",
            metavar="URL",
        ),
    ] = None,
    tls: Annotated[
        bool, _remote("--tls", "Use TLS, and trust the usual certificate authorities.")
    ] = False,
    ca: Annotated[
        Path | None, _remote("--ca", "Use TLS, and trust the certificate authority in this file.")
    ] = None,
    audience: Annotated[
        str, _remote("--audience", "Put this `aud` claim in the bots' tokens.")
    ] = DEFAULT_AUDIENCE,
    issuer: Annotated[
        str | None, _remote("--issuer", "Put this `iss` claim in the bots' tokens.")
    ] = None,
    data: DataOption = DEFAULT_DATA,
    keys: KeysOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure throughput and latency under real play, then verify that play.

    It starts a private Redis and workers. With --address it plays on your deployment instead, with
    tokens that it issues from the keys, and that play stays in your books for good, in the
    currency BENCH.

    Exits with 1 if a command fails or the trail does not verify.
    """
    if len(rate or ()) > MAX_STEPS:
        raise UnusableInput(f"--rate may be given {MAX_STEPS} times")
    if address and (workers != 1 or not archive):
        raise UnusableInput("--workers and --no-archive set up a stack, so not with --address")
    if bool(web_url) != bool(address and way is Way.BROWSER):
        raise UnusableInput("--way browser with --address needs --web-url, and nothing else does")
    for url in web_url or ():
        _check_web_url(url)
    if plot:
        _check_plot(plot)
    if warm_up is None:
        warm_up = Plan.warm_up_s + (Settings.archive_after_s if archive else 0)
    plan = Plan(
        way=way,
        tables=tables,
        seconds=seconds,
        warm_up_s=warm_up,
        rates=rate or Plan.rates,
        shares=_PLOTTED_SHARES if plot and not rate else (),
        scatter=scatter,
        streams=streams,
        workers=workers,
        archive=archive,
    )
    folder = keys_folder(data, keys)
    target = _target(address, folder, tls, ca, audience, issuer) if address else None
    result = _run(plan, target and target._replace(web_urls=web_url or ()))
    if plot:
        try:
            showing.plot(result, plot)
        except OSError as error:
            showing.print_result(result)
            raise UnusableInput(f"cannot write {plot}: {error.strerror}") from None
    if as_json:
        print_json(msgspec.to_builtins(result))
    else:
        showing.print_result(result)
    if not result.ok:
        raise typer.Exit(1)


def _run(plan: Plan, target: Target | None) -> Result:
    # Ctrl-C unwinds in good order, stopping the servers and removing their data.
    before = signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        return run.against(target, plan) if target else run.on_own_stack(plan)
    except* (SetteError, OSError, psutil.Error) as errors:
        cause = errors.exceptions[0]
    finally:
        signal.signal(signal.SIGTERM, before)
    if target and isinstance(cause, SetteError) and cause.reason == "UNAVAILABLE":
        raise UnusableInput(f"no worker answers at {', '.join(target.addresses)}")
    raise UnusableInput(f"the run cannot go on: {str(cause) or 'a table took too long'}")


def _target(
    addresses: list[str], keys: Path, tls: bool, ca: Path | None, audience: str, issuer: str | None
) -> Target:
    public = keys / keyfiles.OPERATOR_PUBLIC
    try:
        for address in addresses:
            host_and_port("--address", address)
        minter = keyfiles.read_minter(keys)
        security = Tls(keyfiles.read(ca) if ca else None) if tls or ca else None
    except CannotStart as error:
        raise UnusableInput(str(error)) from None
    if not public.exists():
        stderr.print(UNCHECKED_SIGNER)

    def mint(role: str, subject: str) -> str:
        return tokens.mint(
            minter, role, subject, ttl_s=run.TOKEN_TTL_S, bot=True, audience=audience, issuer=issuer
        )

    return Target(addresses, mint, read_key(public) if public.exists() else None, security)


def _check_web_url(url: str) -> None:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        is_origin = url.rstrip("/") == f"{parts.scheme}://{parts.netloc}" and "@" not in url
        if is_origin and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return
    raise UnusableInput(f"--web-url takes http://HOST:PORT or https://HOST:PORT, not {url!a}")


def _check_plot(file: Path) -> None:
    """Find out now, and not after the play, that nothing can be drawn."""
    if importlib.util.find_spec("matplotlib") is None:
        raise UnusableInput(
            "--plot needs matplotlib; in a clone of the repository, run: pip install '.[plot]'"
        )
    if file.suffix.lower() not in _PLOT_SUFFIXES:
        raise UnusableInput(f"--plot takes a file that ends in {', '.join(_PLOT_SUFFIXES)}")
    if file.is_dir() or not os.access(file.parent, os.W_OK):
        raise UnusableInput(f"cannot write {file}")
