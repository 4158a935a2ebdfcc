"""Showing who has cosigned a checkpoint."""

from collections.abc import Mapping

from sette_cli.args.dates import format_time
from sette_cli.output import plain, stdout

# The year 9999. A witness can state a later time than any date can show.
_LAST_S = 253_402_000_000


def cosigners_json(times: Mapping[str, int]) -> list[dict[str, object]]:
    return [{"name": name, "cosigned_ms": time_s * 1000} for name, time_s in times.items()]


def print_cosigners(times: Mapping[str, int]) -> None:
    if not times:
        stdout.print("No witness has cosigned the checkpoint, and the policy needs none.")
        return
    stdout.print("The checkpoint has the policy's quorum of witnesses:")
    for name, time_s in times.items():
        when = format_time(time_s * 1000) if time_s < _LAST_S else "at an impossible time"
        stdout.print(f"  {plain(name)} cosigned it {when}")
