"""Nobody learns a hidden card, a live seed or who a player is."""

import json

from sette import v1 as pb
from tests.service.casino import do, events, legal, refused


def everything_in(store):
    """A dump of Redis, uncompressed."""
    read = {
        b"hash": store.hgetall,
        b"stream": store.xrange,
        b"string": store.get,
        b"zset": lambda key: store.zrange(key, 0, -1),
    }

    def flat(value):
        if isinstance(value, dict):
            value = list(value.items())
        return b"".join(map(flat, value)) if isinstance(value, list | tuple) else value

    return b"".join(key + flat(read[store.type(key)](key)) for key in store.scan_iter())


async def test_a_live_round_shows_no_secret_to_staff_redis_logs_or_a_trail(own_casino):
    casino = own_casino
    table = await casino.table()
    players = [await casino.player(name=f"Name of {n}") for n in range(2)]
    for player in players:
        await player.sit(table, 1000, "EUR")
    banker = players.pop((await casino.reaches(table, pb.PHASE_STARTING)).banker)
    [player] = players
    await do(banker, table, "START")
    await do(player, table, "BET")

    for role in ("operator", "auditor"):
        # Even under the player's own subject.
        seen = await anext(casino.client(role, player.subject).watch(table, after=0))
        assert not seen.HasField("seat")
        assert [list(hand.cards) for hand in seen.table.hands] == [["??"], ["??"]]
        assert [dealt.card for dealt in events([seen], "card_dealt")] == ["??", "??"]
    logs = b"".join(worker.log.read_bytes() for worker in casino.stack.workers)
    exposed = everything_in(casino.redis()) + await casino.trail() + logs

    await do(player, table, "STAND")
    [revealed] = events([await do(banker, table, "STAND")], "seed_revealed")
    assert revealed.cuts[0].value in exposed, "what is public can be found this way"
    for secret in (
        revealed.seed,
        revealed.seed.hex().encode(),
        player.subject.encode(),
        b"Name of",
    ):
        assert secret not in exposed


async def test_logs_carry_ids_and_give_one_reason_for_all_refused_moves(casino):
    table, (banker, player) = await casino.seated(2, rules={"split": "equal"})
    await do(banker, table, "START")
    stand = legal(await do(player, table, "BET"), "STAND")
    split = pb.Action(kind=pb.ACTION_KIND_SPLIT, round=stand.round, decision=stand.decision)
    with refused("HAND_NOT_ELIGIBLE"):
        await player.call(pb.ActRequest(request_id="one", table_id=table, action=split))
    with refused("NOT_YOUR_TURN"):
        await banker.call(pb.ActRequest(request_id="two", table_id=table, action=stand))
    await player.act(table, stand)
    last = legal(await banker.get_table(table), "STAND")
    await banker.call(pb.ActRequest(request_id="three", table_id=table, action=last))

    lines = [json.loads(x) for w in casino.stack.workers for x in w.log.read_bytes().splitlines()]
    ours = {line["request_id"]: line for line in lines if line.get("table") == table}
    assert [ours[name]["round"] for name in ("one", "two", "three")] == [stand.round] * 3
    for name in ("one", "two"):
        del ours[name]["time"], ours[name]["request_id"]
    assert ours["one"] == ours["two"]
