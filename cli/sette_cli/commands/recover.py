"""`sette recover`: rebuild a Redis that is lost, or older than the archive."""

import contextlib
from typing import Annotated

import msgspec
import typer

from sette_cli import eventloop
from sette_cli.args.archives import ArchiveOption, existing_archive
from sette_cli.args.dates import format_time
from sette_cli.args.folders import DEFAULT_DATA, DataOption, KeysOption, keys_folder
from sette_cli.local.redis_server import LocalRedis
from sette_cli.output import JsonOption, UnusableInput, print_json, progress, stdout
from sette_cli.render.verdicts import print_list
from sette_service.recovery.report import Report, Supplied
from sette_service.recovery.run import recover
from sette_service.runtime import logs
from sette_service.runtime.settings import DEFAULT_SHARDS, CannotStart, Settings


def command(
    apply: Annotated[
        bool,
        typer.Option(
            "--apply",
            help="Carry out the recovery. Without this, the command only reports what it would do.",
        ),
    ] = False,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Recover even if Redis already holds everything that the archive has."
        ),
    ] = False,
    redis: Annotated[
        str | None,
        typer.Option(
            envvar="SETTE_REDIS",
            metavar="URL",
            help="Rebuild the Redis at this URL.",
            show_default="the private one in the --data folder",
        ),
    ] = None,
    shards: Annotated[
        int,
        typer.Option(
            envvar="SETTE_SHARDS",
            min=1,
            max=1024,
            help="Spread the data over this many shards, if Redis is empty.",
        ),
    ] = DEFAULT_SHARDS,
    accept_unsafe_redis: Annotated[
        bool,
        typer.Option(
            "--accept-unsafe-redis",
            envvar="SETTE_ACCEPT_UNSAFE_REDIS",
            help="Run even if Redis has settings that can lose money.",
        ),
    ] = False,
    archive: ArchiveOption = None,
    data: DataOption = DEFAULT_DATA,
    keys: KeysOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rebuild Redis from the archive, void unfinished rounds and freeze every wallet.

    Stop all workers first. It is safe to interrupt, and to run again.
    """
    logs.configure("error")
    location = existing_archive(archive, data)
    with contextlib.ExitStack() as private, progress("Reading books", None) as advance:
        settings = Settings(
            redis_url=redis or private.enter_context(LocalRedis(data / "redis")).url,
            keys=keys_folder(data, keys),
            archive=location,
            shards=shards,
            accept_unsafe_redis=accept_unsafe_redis,
        )
        try:
            report = eventloop.run(recover(settings, apply=apply, force=force, progress=advance))
        except CannotStart as error:
            raise UnusableInput(str(error)) from None
    if as_json:
        print_json({"ok": True, **msgspec.to_builtins(report)})
    elif report.new_records:
        _print(report)
    else:
        stdout.print(
            "Nothing to recover: Redis lacks nothing that the archive has. If it was restored from "
            "a backup all the same, pass --force."
        )


def _print(report: Report) -> None:
    done = "Recovered." if report.applied else "Nothing was changed. With --apply:"
    stdout.print(done, style="bold")
    for title, count in {
        "Books kept from Redis": report.kept_books,
        "Books rebuilt": report.rebuilt_books,
        "Wallets frozen": report.frozen_wallets,
        "Draws abandoned": report.abandoned_draws,
        "New records": report.new_records,
    }.items():
        stdout.print(f"  {title:<23}{count:,}")
    print_list("Books whose records in Redis contradict the archive's", report.forked_books)
    void = report.void_rounds
    print_list(
        "Void", [f"{r.table_id} round {r.round}: {r.refunded:,} {r.currency} back" for r in void]
    )
    debits = sorted(report.debits, key=lambda debit: not debit.shortfall)
    print_list("Debits supplied", [*map(_transfer, debits)])
    print_list("Transfers completed", [*map(_transfer, report.answers)])
    if report.last_record_ms:
        stdout.print(f"\nThe last record that survives is of {format_time(report.last_record_ms)}.")
    print_list("Unknown, since each book's last surviving record", report.unknown)
    if report.applied:
        stdout.print("\nStart the workers, check the wallets, and run `sette wallet unfreeze`.")


def _transfer(supplied: Supplied) -> str:
    line = (
        f"{supplied.amount:,} {supplied.currency} from {supplied.source} to {supplied.destination}"
    )
    if supplied.shortfall:
        return f"{line}, of which the operator bears {supplied.shortfall:,}"
    return line if supplied.accepted else f"{line}, sent back"
