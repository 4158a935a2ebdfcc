"""`sette recover`: make Redis and the archive agree again, whichever has lost data."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from sette_book.names import check_book
from sette_book.refusal import Refusal
from sette_cli import eventloop
from sette_cli.args.archives import ArchiveOption, existing_archive
from sette_cli.args.dates import format_time
from sette_cli.args.folders import DEFAULT_DATA, DataOption, KeysOption, keys_folder
from sette_cli.local.redis_server import reach
from sette_cli.output import JsonOption, UnusableInput, plain, print_json, progress, stdout
from sette_cli.render import files
from sette_cli.render.recoveries import (
    describe_dealing,
    describe_transfer,
    print_accepted,
    print_refill,
    print_void,
)
from sette_cli.render.verdicts import print_list
from sette_service.recovery.older_archive import DEFAULT_DOUBT_DAYS, Accepting, catch_up
from sette_service.recovery.one_book import drop_side_records, recover_book
from sette_service.recovery.report import Report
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
    book: Annotated[
        str | None,
        typer.Option(
            metavar="BOOK",
            help="Rebuild only this damaged book, such as table/ID, while the others play on.",
        ),
    ] = None,
    side_records: Annotated[
        bool,
        typer.Option(
            "--side-records",
            help="Only drop the names and refused actions that cannot be read, while play goes on.",
        ),
    ] = False,
    refill: Annotated[
        Path | None,
        typer.Option(
            metavar="TRAIL",
            help="Refill an archive that is older than Redis from this exported trail.",
        ),
    ] = None,
    accept_gap: Annotated[
        bool,
        typer.Option(
            "--accept-gap",
            help="Go on from Redis's state without the records that the archive has lost, and "
            "record the gap for good.",
        ),
    ] = False,
    doubt_days: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=36_500,
            metavar="DAYS",
            help="With --accept-gap, refuse for this long the references that may have been used "
            "in the gap.",
            show_default=str(DEFAULT_DOUBT_DAYS),
        ),
    ] = None,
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
    replicas: Annotated[
        int,
        typer.Option(
            min=0,
            help="Wait until this many replicas have each write, so that no failover undoes it.",
        ),
    ] = 0,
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

    If it is the archive that has lost data, pass --refill, --accept-gap or both, which freeze no
    wallet. Stop all workers first, unless you pass --book or --side-records. It is safe to
    interrupt, and to run again.
    """
    logs.configure("error")
    location = existing_archive(archive, data)
    repairs_archive = accept_gap or refill is not None
    if force + side_records + (book is not None) + repairs_archive > 1:
        raise UnusableInput(
            "pass only one of --force, --book and --side-records, and none of them with --refill "
            "or --accept-gap"
        )
    if doubt_days is not None and not accept_gap:
        raise UnusableInput("--doubt-days needs --accept-gap")
    with contextlib.ExitStack() as private:
        settings = Settings(
            redis_url=redis or private.enter_context(reach(data / "redis")),
            keys=keys_folder(data, keys),
            archive=location,
            shards=shards,
            replicas=replicas,
            accept_unsafe_redis=accept_unsafe_redis,
        )
        try:
            if repairs_archive:
                accepting = _accepting(data, doubt_days) if accept_gap else None
                _catch_up(settings, refill, accepting, apply=apply, as_json=as_json)
            elif side_records:
                _drop_side_records(settings, apply=apply, as_json=as_json)
            elif book is not None:
                _recover_book(settings, check_book(book.strip()), apply=apply, as_json=as_json)
            else:
                _recover_all(settings, apply=apply, force=force, as_json=as_json)
        except CannotStart as error:
            raise UnusableInput(str(error)) from None
        except Refusal as refusal:
            raise UnusableInput(refusal.detail) from None


def _recover_all(settings: Settings, *, apply: bool, force: bool, as_json: bool) -> None:
    with progress("Reading books", None) as advance:
        report = eventloop.run(recover(settings, apply=apply, force=force, progress=advance))
    if as_json:
        print_json({"ok": True, **msgspec.to_builtins(report)})
    elif report.new_records:
        _print(report)
    else:
        stdout.print(
            "Nothing to recover: Redis lacks nothing that the archive has. If it was restored from "
            "a backup all the same, pass --force."
        )


def _accepting(data: Path, doubt_days: int | None) -> Accepting:
    async def save(chunks: AsyncIterator[bytes], began_ms: int) -> str:
        file = data / f"gap-{began_ms}.sette"
        with contextlib.suppress(OSError):  # Saving names the cause.
            file.parent.mkdir(0o700, parents=True, exist_ok=True)
        await files.save(chunks, file)
        return str(file)

    return Accepting(save, DEFAULT_DOUBT_DAYS if doubt_days is None else doubt_days)


def _catch_up(
    settings: Settings,
    trail: Path | None,
    accepting: Accepting | None,
    *,
    apply: bool,
    as_json: bool,
) -> None:
    refilled, accepted = eventloop.run(catch_up(settings, trail, accepting, apply=apply))
    is_ok = not (refilled and refilled.gap_remains and accepted is None)
    if as_json:
        print_json(msgspec.to_builtins({"ok": is_ok, "refill": refilled, "accepted": accepted}))
    else:
        if refilled:
            print_refill(refilled, accepts_gap=accepted is not None)
        if accepted:
            print_accepted(accepted)
    if not is_ok:
        raise typer.Exit(1)


def _recover_book(settings: Settings, book: str, *, apply: bool, as_json: bool) -> None:
    report = eventloop.run(recover_book(settings, book, apply=apply))
    if as_json:
        print_json({"ok": True, **msgspec.to_builtins(report)})
        return
    if not report.needed:
        stdout.print(plain(f"Nothing to recover: {book} is whole."))
        return
    done = "is rebuilt" if apply else "is damaged, and nothing was changed. --apply rebuilds it"
    stdout.print(plain(f"{book} {done} from its records."), style="bold")
    print_void(report.void_rounds)


def _drop_side_records(settings: Settings, *, apply: bool, as_json: bool) -> None:
    count = eventloop.run(drop_side_records(settings, apply=apply))
    if as_json:
        print_json({"ok": True, "applied": apply, "unreadable_side_records": count})
    else:
        done = "Dropped" if apply else "Nothing was changed. --apply drops"
        stdout.print(f"{done} {count:,} side records that cannot be read.")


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
    print_void(report.void_rounds)
    debits = sorted(report.debits, key=lambda debit: not debit.shortfall)
    print_list("Debits supplied", [*map(describe_transfer, debits)])
    print_list("Transfers completed", [*map(describe_transfer, report.answers)])
    if report.last_record_ms:
        stdout.print(f"\nThe last record that survives is of {format_time(report.last_record_ms)}.")
    open_there = [*map(describe_dealing, report.to_reconcile)]
    print_list("To reconcile with platforms, before their wallets are unfrozen", open_there)
    print_list("Unknown, since each book's last surviving record", report.unknown)
    if report.applied:
        stdout.print(
            "\nStart the workers, check the wallets, and then run "
            "`sette wallet unfreeze --all --reason TEXT`."
        )
