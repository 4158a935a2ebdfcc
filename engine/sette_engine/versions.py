"""The versions of the rules. Every record names the one that decided it, and none is ever changed.

New behaviour at a table is a setting whose absence means the old behaviour. A new version fills
that setting in when a table is created, so the rules read settings and never a version.
"""

from sette import v1 as pb
from sette_book import chain
from sette_book.refusal import Refusal

FIRST = chain.RULES_VERSION

# By version: what a new table gets for the settings that its creator leaves out.
TABLE_DEFAULTS: dict[int, pb.TableConfig] = {
    FIRST: pb.TableConfig(),
    2: pb.TableConfig(keep_playing=True),
}


def newest() -> int:
    return max(TABLE_DEFAULTS)


def is_known(version: int) -> bool:
    return version in TABLE_DEFAULTS


def table_defaults(version: int) -> pb.TableConfig:
    if not is_known(version):
        raise Refusal(pb.REASON_WORKER_OUTDATED, f"this release has no rules version {version}")
    return TABLE_DEFAULTS[version]


def counts_cash_outs(version: int) -> bool:
    """For loss limits. Each record of a wallet carries its counts, so older ones must not."""
    return version > FIRST
