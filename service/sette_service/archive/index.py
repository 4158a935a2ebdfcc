"""What is noted of a finished round, so that it can be found without reading the chains."""

from typing import NamedTuple

from sette import v1 as pb
from sette_book import names


class RoundRow(NamedTuple):
    ended_ms: int
    table_id: str
    round: int
    # The records that published its commitment and that ended it.
    opening: int
    last: int
    void: bool
    players: tuple[str, ...]

    def has_player_of(self, brand: str) -> bool:
        return brand in map(names.brand_of, self.players)


def round_ended_by(record: pb.Record, opening: int) -> RoundRow | None:
    for event in record.events:
        if event.HasField("round_ended"):
            ended = event.round_ended
            players = (*(seat.player_id for seat in ended.seats), *ended.left)
            table_id = names.table_id_of(record.book)
            return RoundRow(
                record.time_ms, table_id, ended.round, opening, record.sequence, ended.void, players
            )
    return None
