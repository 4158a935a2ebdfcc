"""The witnesses' part of the status."""

import time
from collections.abc import Sequence

import sqlalchemy as sql

from sette import v1 as pb
from sette_audit.witness_policy import Policy
from sette_service.archive import cosignatures
from sette_service.services import Services

# Even a log that does not grow is cosigned every minute.
SILENT_MS = 180_000
_SILENT = "it has cosigned nothing for minutes, perhaps as the worker that archives has no policy"


def read(services: Services, db: sql.Connection) -> list[pb.WitnessStatus]:
    if (witnessing := services.witnessing) is None:
        return []
    found, running_ms = [], (time.monotonic() - witnessing.began_s) * 1000
    for witness in witnessing.witnesses:
        standing = cosignatures.standing_of(db, witness.key.public)
        silent_ms = min(services.now_ms() - standing.cosigned_ms, running_ms)
        is_silent = silent_ms > SILENT_MS and not standing.alarm
        found.append(
            pb.WitnessStatus(
                name=witness.name,
                size=standing.size,
                cosigned_ms=standing.cosigned_ms,
                trouble=standing.trouble or (_SILENT if is_silent else ""),
                alarm=standing.alarm,
            )
        )
    return found


def is_up(witness: pb.WitnessStatus) -> bool:
    return not (witness.trouble or witness.alarm)


def problems_of(
    witnesses: Sequence[pb.WitnessStatus], policy: Policy | None
) -> dict[str, list[str]]:
    """By kind, the witnesses that cause it."""
    is_met = policy is None or policy.is_met_by(each.name for each in witnesses if is_up(each))
    return {
        "witness_disagrees": [each.name for each in witnesses if each.alarm],
        "witness_quorum_lost": [each.name for each in witnesses if not (is_met or is_up(each))],
        "witness_down": [each.name for each in witnesses if each.trouble and not each.alarm],
    }
