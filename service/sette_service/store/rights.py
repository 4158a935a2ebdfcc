"""Checking that Redis lets this user do all that a worker does.

Lua has no rollback, so a commit that met a forbidden command would be left half done.
"""

from collections.abc import Sequence

import redis.asyncio as redis
from redis.asyncio.connection import AbstractConnection
from redis.exceptions import NoPermissionError

from sette_service.runtime.settings import CannotStart
from sette_service.store import keyspace
from sette_service.store.topology import URL, Command, own_connection

_KEY = keyspace.key(0, "rights")
_CHANNEL = keyspace.key(0, "changes:rights")

# By how many arguments follow the key: Redis counts them before it looks at rights.
_ON_A_KEY = {
    0: "DEL GET HGETALL HLEN HRANDFIELD PTTL STRLEN ZCARD",
    1: "GETBIT HDEL HEXISTS HGET HMGET HSCAN SET ZREM ZSCORE",
    2: "HINCRBY HSET HSETNX SETBIT XRANGE XTRIM ZADD ZCOUNT ZLEXCOUNT ZRANGE ZREMRANGEBYSCORE",
    3: "XADD",
}
_HARMLESS: list[Command] = [
    ("PING",),
    ("TIME",),
    ("PUBSUB", "SHARDNUMSUB", _CHANNEL),
    ("SPUBLISH", _CHANNEL, ""),
    ("SSUBSCRIBE", _CHANNEL),
    ("SUNSUBSCRIBE", _CHANNEL),
]
NEEDED: list[Command] = [*_HARMLESS, ("FCALL", "none", 1, _KEY)]
NEEDED += [(name, _KEY, *"0" * n) for n, names in _ON_A_KEY.items() for name in names.split()]
NEEDED += [("ZUNIONSTORE", _KEY, 1, _KEY), ("OBJECT", "ENCODING", _KEY)]


async def check(client: redis.Redis, node: str, *, replicas: int) -> None:
    wanted = [*NEEDED, ("WAIT", 0, 0)] if replicas else NEEDED
    connection = own_connection(client, URL)
    try:
        # A transaction checks each command as it is queued. This one is never run.
        can_queue = not await _forbidden(connection, [("MULTI",)])
        forbidden = await _forbidden(connection, wanted if can_queue else _HARMLESS)
    finally:
        await connection.disconnect(nowait=True)
    if forbidden:
        raise CannotStart(
            f"{node} does not allow {', '.join(forbidden)} ({next(iter(forbidden.values()))}). "
            f"The user needs the keys ~{keyspace.PREFIX}*, the channels &{keyspace.PREFIX}* and "
            "the commands that docs/operators/redis.md lists"
        )


async def _forbidden(connection: AbstractConnection, commands: Sequence[Command]) -> dict[str, str]:
    """Why, by name. Other errors, such as that of a full Redis, come after the check of rights."""
    await connection.send_packed_command(connection.pack_commands(commands), check_health=False)
    found = {}
    for name, *_ in commands:
        try:
            await connection.read_response()
        except redis.ResponseError as error:
            if isinstance(error, NoPermissionError) or str(error).startswith("unknown"):
                found[str(name)] = str(error)
    return found
