"""Making a data folder from a backup.

Play went on after the backup, so its pending seeds have been revealed and its balances may have
been paid out. The copy is therefore recovered out of sight, and only then put where `serve` looks.
"""

from pathlib import Path

from sette_cli import eventloop
from sette_cli.args.folders import default_archive, keys_folder
from sette_cli.backup import file as backup_file
from sette_cli.backup import staging
from sette_cli.local import redis_copy
from sette_cli.local.redis_server import reach
from sette_cli.output import UnusableInput, progress
from sette_service.auth import keyfiles
from sette_service.recovery.report import Report
from sette_service.recovery.run import recover
from sette_service.runtime.settings import CannotStart, Settings


def restore(file: Path, data: Path) -> tuple[int, Report]:
    """Gives the time of the backup, and what the recovery did. A failure leaves nothing behind."""
    try:
        with staging.within(data) as stage:
            manifest = backup_file.unpack(file, stage)
            redis_copy.install(stage / backup_file.REDIS, stage / "redis")
            report = _recover(stage)
            staging.require_empty(data)
            # The keys go last, since nothing can be served without them.
            for path in sorted(stage.iterdir(), key=lambda path: path.name == backup_file.KEYS):
                path.rename(data / path.name)
        keyfiles.sync(data)
    except OSError as error:
        raise UnusableInput(f"cannot restore into {data}: {error.strerror}") from None
    except CannotStart as error:
        raise UnusableInput(f"cannot restore {file}: {error}") from None
    return manifest.taken_ms, report


def _recover(stage: Path) -> Report:
    with reach(stage / "redis") as url, progress("Reading books", None) as advance:
        settings = Settings(
            redis_url=url, keys=keys_folder(stage, None), archive=default_archive(stage)
        )
        return eventloop.run(recover(settings, apply=True, force=True, progress=advance))
