"""`sette monitor`: verify the archive as it grows."""

import asyncio
import contextlib
import signal
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from sette import v1 as pb
from sette_book.keys import key_id
from sette_book.refusal import Refusal
from sette_cli import eventloop
from sette_cli.args.archives import ArchiveOption, existing_archive
from sette_cli.args.evidence import read_key
from sette_cli.args.folders import DEFAULT_DATA, DataOption
from sette_cli.output import JsonOption, UnusableInput, plain, print_json, stdout
from sette_cli.render.answers import as_object
from sette_cli.render.status import alarm_line
from sette_service.archive.database import Archive
from sette_service.ops import monitor
from sette_service.runtime import logs
from sette_service.runtime.settings import CannotStart

_MAX_LISTED = 100


def command(
    key: Annotated[
        list[Path],
        typer.Option(
            metavar="FILE",
            help="Trust the operator's first public key, in this file. It vouches for later keys.",
        ),
    ],
    once: Annotated[
        bool, typer.Option("--once", help="Stop once everything archived so far is verified.")
    ] = False,
    from_start: Annotated[
        bool, typer.Option("--from-start", help="Clear the alarms, and verify everything again.")
    ] = False,
    interval: Annotated[
        float,
        typer.Option(
            min=0.05, max=3600, help="Look for new records this often.", metavar="SECONDS"
        ),
    ] = 5,
    archive: ArchiveOption = None,
    data: DataOption = DEFAULT_DATA,
    as_json: JsonOption = False,
) -> None:
    """Replay records as they are archived, and raise an alarm that `sette status` shows.

    It needs no Redis and no private key. Exits with 1 if any alarm stands.
    """
    keys = {key_id(public): public for public in map(read_key, key)}
    logs.configure("info")
    try:
        with contextlib.closing(Archive(existing_archive(archive, data))) as opened:
            work = _watch(opened, keys, None if once else interval, from_start=from_start)
            done, alarms = eventloop.run(work)
    except CannotStart as error:
        raise UnusableInput(str(error)) from None
    except Refusal:
        raise UnusableInput(f"cannot use the archive: {opened.trouble}") from None
    if as_json:
        print_json(
            {
                "ok": not alarms,
                **done,
                "alarms": [as_object(alarm, numeric=True) for alarm in alarms],
            }
        )
    else:
        stdout.print(f"Rounds verified: {done['rounds']:,}. Records: {done['records']:,}.")
        for alarm in alarms:
            stdout.print(f"Alarm: {plain(alarm_line(alarm))}", style="bold red")
    if alarms:
        raise typer.Exit(1)


async def _watch(
    archive: Archive, keys: Mapping[str, bytes], interval_s: float | None, *, from_start: bool
) -> tuple[Counter[str], list[pb.Alarm]]:
    if not await archive.open():
        raise UnusableInput("no worker has ever used this archive; check --archive")
    if from_start:
        await archive.write(monitor.start_over)
    stop, done = asyncio.Event(), Counter[str]()
    if interval_s:
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    while not stop.is_set():
        # An archive that is down has logged as much, and is worth waiting for.
        with contextlib.suppress(*([Refusal] if interval_s else [])):
            verified = await monitor.verify_more(archive, keys)
            done.update(verified._asdict())
            if verified.runs == monitor.SEGMENTS_PER_PASS:
                continue
        if not interval_s:
            break
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), interval_s)
    return done, await archive.read(lambda db: monitor.alarms(db, _MAX_LISTED))
