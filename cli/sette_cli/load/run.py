"""One run: seat the bots, warm up, measure, then export the trail and prove it."""

import contextlib
import gc
import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from sette_audit.verdict import Failure
from sette_audit.verify import verify
from sette_cli import eventloop
from sette_cli.load.plan import Plan, Target, Way
from sette_cli.load.results import Proof, Result
from sette_cli.load.session import Session, seated
from sette_cli.local.stack import Stack
from sette_cli.output import UnusableInput, progress, stderr
from sette_service.runtime.settings import Settings

TOKEN_TTL_S = 86_400

_HELD_BACK_S = 3600
_SPARE_FILES = 256


def on_own_stack(plan: Plan) -> Result:
    with tempfile.TemporaryDirectory(prefix="sette-bench-") as scratch:
        trail = Path(scratch) / "trail.sette"
        with own_stack(plan) as stack:
            stderr.print(f"Worker pids: {' '.join(map(str, stack.worker_pids))}", style="dim")
            session = eventloop.run(_play(target_of(stack), plan, trail, stack))
        return session.result(prove(trail, stack.public_key, session, own=True))


def against(target: Target, plan: Plan) -> Result:
    allow_connections(plan.connections)
    with tempfile.TemporaryDirectory(prefix="sette-bench-") as scratch:
        trail = Path(scratch) / "trail.sette"
        session = eventloop.run(_play(target, plan, trail, None))
        return session.result(prove(trail, target.public_key, session, own=False))


@contextlib.contextmanager
def own_stack(plan: Plan, archive: str = "") -> Iterator[Stack]:
    """With the defaults of `sette serve`, unless the plan holds the archive back."""
    allow_connections(plan.connections)
    after_s = Settings.archive_after_s if plan.archive else _HELD_BACK_S
    args = ["--web", "--web-listen", "127.0.0.1:0"] if plan.way is Way.BROWSER else []
    if not plan.archive:
        # Nothing can retire unarchived, and every wallet would be tried again each minute.
        args += ["--retire-after", str(_HELD_BACK_S)]
    with (
        tempfile.TemporaryDirectory(prefix="sette-bench-") as scratch,
        Stack(
            Path(scratch), plan.workers, worker_args=args, archive=archive, archive_after_s=after_s
        ) as stack,
    ):
        yield stack
        for worker in stack.workers:
            worker.kill()  # Draining would fill an archive that is about to be deleted.


def target_of(stack: Stack) -> Target:
    return Target(
        stack.addresses,
        lambda role, subject: stack.token(role, subject, bot=True, ttl_s=TOKEN_TTL_S),
        stack.public_key,
        web_urls=[worker.web_url for worker in stack.workers],
    )


def allow_connections(count: int) -> None:
    """Raise the limit on open files, which the processes started from here inherit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = count + _SPARE_FILES
    if soft != resource.RLIM_INFINITY and soft < needed:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
        except (ValueError, OSError):
            raise UnusableInput(
                f"{count} connections need {needed} open files; raise `ulimit -n`"
            ) from None


async def _play(target: Target, plan: Plan, trail: Path, stack: Stack | None) -> Session:
    async with seated(target, plan, stack) as session:
        await session.follow_plan()
        session.weigh()
        if not stack:
            with progress("Closing tables", plan.tables) as advance:
                await session.room.close_tables(advance)
        await session.export(trail)
    return session


def prove(trail: Path, public_key: bytes | None, session: Session, *, own: bool) -> Proof:
    size = trail.stat().st_size
    gc.freeze()  # Walking the seats is no part of the replay's cost.
    with progress("Verifying bytes", size) as advance:
        began_s = time.process_time()
        verdict = verify(trail, public_key, progress=advance, jobs=1)
        cpu_s = time.process_time() - began_s
    gc.unfreeze()
    failure = verdict.failure
    if verdict.ok and verdict.rounds < session.rounds:
        failure = Failure("the trail lacks rounds", str(session.rounds), str(verdict.rounds))
    replayed = session.commands - sum(live.unreplayed_records for live in verdict.in_play)
    return Proof(
        ok=failure is None,
        failure=failure,
        trail_bytes=size,
        records=verdict.records,
        rounds=verdict.rounds,
        cpu_s=cpu_s,
        # Another's trail may hold other people's play.
        commands_per_cpu_s=replayed / cpu_s if own and failure is None else None,
    )
