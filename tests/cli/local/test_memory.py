import psutil
import pytest

from sette_cli.local.memory import redis_share_bytes

LIMIT = "3000000\n"


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": LIMIT}),
        ("0::/a/b:c", {"a/memory.max": LIMIT, "a/b:c/memory.max": "max\n"}),
        ("0::/a/b", {"a/memory.max": "9000000\n", "a/b/memory.max": LIMIT}),
        ("5:cpu:/x\n4:memory:/docker/1\n0::/", {"memory/memory.limit_in_bytes": LIMIT}),
    ],
)
def test_the_share_is_of_the_lowest_limit(tmp_path, groups, files):
    limits = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (limits | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert redis_share_bytes(tmp_path) == pytest.approx(1_000_000, abs=1)


def test_without_a_limit_the_share_is_of_the_machine(tmp_path):
    assert redis_share_bytes(tmp_path) == pytest.approx(psutil.virtual_memory().total / 3, abs=1)
