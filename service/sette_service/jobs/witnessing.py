"""Having outside witnesses cosign the log's checkpoints.

The worker that archives offers one checkpoint to all of them on a fixed beat, so that their
cosignatures meet on the same one, and none waits for another. What it knows of them is in the
archive, so any worker can take over, and two that overlap only repeat each other.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable

import structlog

from sette_audit import checkpoint
from sette_audit.witness_policy import Policy, Witness
from sette_book.keys import KeyRing
from sette_book.refusal import Refusal
from sette_service.archive import checkpoints, cosignatures
from sette_service.archive.archiver import Archiver
from sette_service.archive.cosignatures import Standing
from sette_service.archive.database import Archive
from sette_service.jobs.witness_call import Cosigned, Failed, Forked, HasSize, add_checkpoint
from sette_service.runtime import ticks

BEAT_S = 5.0
# How often a witness is asked while the log does not grow, or while it disagrees.
REFRESH_MS = 60_000
_TRIES = 3

log = structlog.get_logger()


class Witnessing:
    def __init__(
        self,
        policy: Policy,
        archive: Archive,
        archiver: Archiver,
        keys: KeyRing,
        now_ms: Callable[[], int],
    ) -> None:
        self.witnesses = [witness for witness in policy.witnesses if witness.url]
        self.began_s = time.monotonic()
        self._archive = archive
        self._archiver = archiver
        self._keys = keys
        self._now_ms = now_ms

    async def run(self) -> None:
        offers: dict[Witness, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                while not self._archiver.has_turn:
                    await ticks.after()
                with contextlib.suppress(Refusal):
                    note = await checkpoints.latest(self._archive, self._keys)
                    for witness in self.witnesses:
                        if witness not in offers or offers[witness].done():
                            offers[witness] = group.create_task(self.offer(witness, note))
                await ticks.after(BEAT_S)

    async def offer(self, witness: Witness, note: str) -> None:
        """If the archive fails, the status says so, and a later offer learns the same again."""
        size = checkpoint.parse(note).size
        with contextlib.suppress(Refusal):
            was = await self._archive.read(
                lambda db: cosignatures.standing_of(db, witness.key.public)
            )
            is_wanted = not was.alarm and (was.trouble or was.size < size)
            if is_wanted or self._now_ms() - was.asked_ms >= REFRESH_MS:
                await self._ask(witness, was, note, size)

    async def _ask(self, witness: Witness, was: Standing, note: str, size: int) -> None:
        old_size = was.size
        for _ in range(_TRIES):
            if old_size > size:
                # Read only now, since another worker may have sent it a later checkpoint of ours.
                if old_size > (ours := await self._archive.read(checkpoints.signed_size)):
                    alarm = f"it has seen a log of size {old_size}, and the archive's is {ours}"
                    await self._raise_alarm(witness, old_size, alarm)
                return
            proof = await checkpoints.prove_consistency(self._archive, old_size, size)
            match await add_checkpoint(witness, note, old_size, proof.hashes):
                case HasSize(theirs) if not was.alarm or theirs >= was.size:
                    old_size = theirs
                    continue
                case HasSize():
                    # Going on from there would have it vouch for the history that it disputed.
                    await self._note_trouble(witness, was, "it has since forgotten that log")
                case Forked():
                    alarm = f"its log of size {old_size} is not a part of the archive's"
                    await self._raise_alarm(witness, old_size, alarm)
                case Failed(why):
                    await self._note_trouble(witness, was, why)
                case Cosigned(line):
                    await self._keep(witness, was, old_size, size, line)
            return

    async def _keep(
        self, witness: Witness, was: Standing, old_size: int, size: int, line: str
    ) -> None:
        if was.trouble or was.alarm:
            log.info("witness up", witness=witness.name)
        key, now_ms = witness.key.public, self._now_ms()
        await self._archive.write(
            lambda db: cosignatures.keep(db, key, now_ms, old_size=old_size, size=size, line=line)
        )

    async def _note_trouble(self, witness: Witness, was: Standing, why: str) -> None:
        if why != was.trouble:
            log.warning("witness down", witness=witness.name, cause=why)
        key, now_ms = witness.key.public, self._now_ms()
        await self._archive.write(lambda db: cosignatures.note_trouble(db, key, now_ms, why))

    async def _raise_alarm(self, witness: Witness, size: int, alarm: str) -> None:
        log.error("witness disagrees", witness=witness.name, cause=alarm)
        key, now_ms = witness.key.public, self._now_ms()
        await self._archive.write(lambda db: cosignatures.raise_alarm(db, key, now_ms, size, alarm))
