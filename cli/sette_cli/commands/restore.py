"""`sette restore`: make a data folder from a backup."""

import shlex
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from sette_cli.args.dates import format_time
from sette_cli.args.folders import DEFAULT_DATA, DataOption
from sette_cli.backup.restoring import restore
from sette_cli.local.signals import unwind_on_signals
from sette_cli.output import JsonOption, plain, print_json, stderr, stdout
from sette_cli.render.verdicts import print_list
from sette_service.runtime import logs


def command(
    file: Annotated[Path, typer.Argument(help="The file that `sette backup` wrote.")],
    data: DataOption = DEFAULT_DATA,
    as_json: JsonOption = False,
) -> None:
    """Restore a backup into a new or empty folder. All play after the backup is lost.

    Rounds that were under way are void, and every wallet is frozen until you have checked it.
    """
    logs.configure("error")
    with unwind_on_signals():
        taken_ms, report = restore(file, data)
    lost = f"All play and all payments after {format_time(taken_ms)} are lost."
    if as_json:
        stderr.print(lost)
        recovery = msgspec.to_builtins(report)
        print_json({"ok": True, "data": str(data), "taken_ms": taken_ms, "recovery": recovery})
        return
    folder = plain(shlex.quote(str(data)))
    stdout.print(f"Restored {plain(str(file))} into {folder}.")
    stdout.print(lost, style="bold")
    void = report.void_rounds
    print_list(
        "Void", [f"{r.table_id} round {r.round}: {r.refunded:,} {r.currency} back" for r in void]
    )
    print_list("Unknown, since the backup", report.unknown)
    stdout.print(
        f"\nMake sure that the old service is stopped, and run `sette serve --data {folder}`."
    )
    if report.frozen_wallets:
        stdout.print(
            f"Wallets frozen: {report.frozen_wallets:,}. Check them against your payments, and "
            f"then run `sette wallet unfreeze --all --reason checked --data {folder}`."
        )
