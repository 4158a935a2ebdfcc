"""Which trails may refill an archive."""

import asyncio

from sette_audit.verify import verify
from sette_service.recovery.trail_file import proved
from tests.audit.trails import KEYS, ORIGIN, TABLE, Stamping


async def test_a_history_in_which_a_control_was_missed_can_still_come_back(tmp_path):
    casino = Stamping().open_table().restrict("pa").wait(60_000).play(2)
    path = tmp_path / "trail.sette"
    path.write_bytes(await asyncio.to_thread(casino.trail))
    assert "excluded player plays on" in verify(path).failure.what
    async with proved(path, KEYS, ORIGIN, {}) as trail:
        assert trail.heads()[TABLE] == len(casino.stored[TABLE])
