"""What a later release has added is refused or kept, and never dropped."""

import copy
import json

import msgspec
import pytest

from sette import v1 as pb
from sette_book.stored import recorded_fields
from sette_engine import versions
from sette_engine.snapshot import Snapshot
from sette_game import config
from sette_game.rules import Rules
from sette_ledger.standing import Player
from sette_service import worker
from sette_service.runtime.settings import CannotStart
from sette_service.store import keyspace, side_records, snapshots
from tests.audit import trails
from tests.audit.trails import KEYS
from tests.game.tables import refused
from tests.service.casino import inside

UNKNOWN_FIELD = b"\xf8\x07\x01"


def read(snapshot):
    plain = bytes([snapshots.SNAPSHOT_VERSION]) + msgspec.msgpack.encode(snapshot)
    return snapshots.read(KEYS, "b", snapshots.seal_snapshot(KEYS, "b", plain))


def structs_in(info):
    if isinstance(info, msgspec.inspect.StructType):
        yield info
        inner = [field.type for field in info.fields]
    else:
        names = ("item_type", "value_type")
        inner = [getattr(info, name) for name in names if hasattr(info, name)]
        inner += [*getattr(info, "types", ()), *getattr(info, "item_types", ())]
    for each in inner:
        yield from structs_in(each)


def stored_structs(*roots):
    infos = msgspec.inspect.multi_type_info(roots)
    return {struct.cls.__name__: struct for info in infos for struct in structs_in(info)}


def test_every_stored_struct_refuses_fields_that_it_does_not_know():
    found = stored_structs(
        Snapshot,
        snapshots.Outcome,
        side_records.Person,
        side_records.PersonRecord,
        side_records.RefusalRecord,
    )
    assert {"Table", "Seat", "Rules", "Wallet", "Accounts"} <= found.keys()
    assert [name for name, struct in found.items() if not struct.forbid_unknown_fields] == []


def test_a_snapshot_changes_its_shape_only_together_with_its_version():
    """Release 0.1.0 honours the version alone. Add a row for a new version, and change none."""
    widths = {name: len(struct.fields) for name, struct in stored_structs(Snapshot).items()}
    assert (widths, versions.newest()) == SHAPES[snapshots.SNAPSHOT_VERSION]


# Release 0.1.0 wrote no `rules_version`, and may drop it: version 1 has only the default.
SHAPES = {
    1: (
        {
            "Snapshot": 8,
            "Table": 24,
            "Config": 12,
            "TimeLimits": 5,
            "Rules": 15,
            "Accounts": 3,
            "Seat": 7,
            "Round": 10,
            "Hand": 9,
            "Offer": 4,
            "Wallet": 4,
            "Player": 1,
            "Log": 3,
            "Label": 2,
        },
        1,
    )
}
SHAPES[2] = (
    SHAPES[1][0]
    | {
        "Table": 29,
        "Config": 17,
        "PoolTable": 4,
        "Pool": 9,
        "Rules": 18,
        "Seat": 13,
        "Sitting": 6,
        "Snapshot": 9,
        "Launch": 3,
        "Wallet": 5,
        "Departure": 2,
        "Round": 11,
    },
    2,
)


def test_a_new_setting_at_its_default_leaves_old_records_as_they_were():
    class LaterRules(Rules, frozen=True):
        open_cards: bool = False

    class LaterLimits(config.TimeLimits, frozen=True):
        think_ms: int = 60_000

    class LaterConfig(config.Config, frozen=True):
        solo: bool = False

    old = config.from_message("t", pb.TableConfig(currency="EUR", min_bet=1, max_bet=9))
    later = msgspec.structs.asdict(old) | {"rules": LaterRules(), "time_limits": LaterLimits()}
    assert config.to_message(LaterConfig(**later)) == config.to_message(old)
    assert recorded_fields(LaterRules(open_cards=True), 15)["open_cards"]


def test_a_field_added_deep_in_a_table_is_refused():
    snapshot = Snapshot(1, state=trails.Casino().open_table().deal().states[trails.TABLE])
    assert read(snapshot) == snapshot
    whole = msgspec.to_builtins(snapshot, builtin_types=[bytes])
    seat = msgspec.to_builtins(snapshot.table.seats[0], builtin_types=[bytes])
    later = copy.deepcopy(whole)
    [seats] = [part for part in later[3] if isinstance(part, dict) and part.get(0) == seat]
    seats[0] = [*seat, "new"]
    with refused("WORKER_OUTDATED"):
        read(later)


def test_a_field_added_to_a_message_in_a_snapshot_is_refused():
    standing = pb.Standing(until_ms=5).SerializeToString()
    assert read(Snapshot(1, state=Player(standing))).state.standing == standing
    with refused("WORKER_OUTDATED"):
        read(Snapshot(1, state=Player(standing + UNKNOWN_FIELD)))


def test_a_snapshot_under_later_rules_is_refused():
    with refused("WORKER_OUTDATED"):
        read(Snapshot(1, rules_version=versions.newest() + 1))


async def test_a_later_side_record_is_kept_and_holds_up_no_other(bare):
    later = msgspec.msgpack.encode(["person/2", "pa", b"sealed"])
    async with inside(bare) as (casino, services):
        await services.backlog.add_side_record("pa", later)
        player = await casino.player()
        await casino.archived()
        key = keyspace.key(services.store.shard_of("pa"), keyspace.SIDE_RECORDS)
        assert casino.redis().zscore(key, later) is not None
        assert await services.people.lookup([services.keys.opaque_id(player.subject)])


@pytest.mark.parametrize("where", ["ring", "identity"])
async def test_a_worker_does_not_start_on_a_field_that_it_does_not_know(bare, where):
    async with inside(bare) as (casino, _):
        store = casino.redis()
    if where == "ring":
        ring = bare.keys / "ring.json"
        ring.write_text(json.dumps(json.loads(ring.read_text()) | {"added": 1}))
    else:
        identity = json.loads(store.get(keyspace.IDENTITY))
        store.set(keyspace.IDENTITY, json.dumps(identity | {"added": 1}))
    with pytest.raises(CannotStart, match="added"):
        async with worker.running(bare.settings()):
            pass
