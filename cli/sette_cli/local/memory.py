"""How much memory a private Redis may take."""

import contextlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

# Rewriting its log can take as much again, and the workers need the rest.
_SHARE = 1 / 3
# The data then fills two thirds, which is under the level at which held-back rounds start again.
_HEADROOM = 0.5
# An upgrade adds keys, however little data there is.
_LEAST_HEADROOM_BYTES = 32 * 2**20


def redis_share_bytes(root: Path = Path("/")) -> int:
    """Of the machine's memory, or of the lowest limit that a container or a service is given."""
    return int(min([psutil.virtual_memory().total, *_cgroup_limits(root)]) * _SHARE)


def with_headroom(used_bytes: int) -> int:
    """The lowest limit under which play can go on from this much data."""
    return used_bytes + max(int(used_bytes * _HEADROOM), _LEAST_HEADROOM_BYTES)


def _cgroup_limits(root: Path) -> Iterator[int]:
    try:
        memberships = (root / "proc/self/cgroup").read_text(errors="surrogateescape").splitlines()
    except OSError:
        return
    for membership in memberships:
        controllers, _, path = membership.partition(":")[2].partition(":")
        if not controllers:
            mount, name = root / "sys/fs/cgroup", "memory.max"
        elif "memory" in controllers.split(","):
            mount, name = root / "sys/fs/cgroup/memory", "memory.limit_in_bytes"
        else:
            continue
        # Any ancestor's limit binds too, and a container sees its own group at the top.
        group = PurePosixPath(path.lstrip("/"))
        for each in (group, *group.parents):
            with contextlib.suppress(OSError, ValueError):  # "max" means none
                yield int((mount / each / name).read_text())
