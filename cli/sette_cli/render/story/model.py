"""A round's story. Its words are already safe for a terminal; a page must still escape them."""

import msgspec

from sette_audit.verdict import Failure
from sette_cli.render.round_text import Deed

VERSION = 1


class Movement(msgspec.Struct, frozen=True):
    kind: str
    amount: int
    source: str
    destination: str


class Moment(msgspec.Struct, kw_only=True):
    # `record`, `timeout`, `operator` or `refused`.
    kind: str
    time_ms: int
    # The record, or for a refusal the last record before it.
    sequence: int
    # The deadline that it was measured against, if any.
    deadline_ms: int | None = None
    timing: str = ""
    deeds: list[Deed]
    entries: list[Movement] = []


class Player(msgspec.Struct, kw_only=True):
    seat: int
    player_id: str
    who: str
    banker: bool
    stack_before: int
    stack_after: int
    staked: int
    net: int
    rake: int
    hands: list[Deed]


class Cut(msgspec.Struct, frozen=True):
    seat: int
    value: str


class Story(msgspec.Struct, kw_only=True):
    """If the replay failed, it holds the failure and nothing else: the rest cannot be believed."""

    version: int = VERSION
    ok: bool
    table_id: str
    round: int
    failure: Failure | None = None
    # The id of the key that signed the round's last record.
    signer: str = ""
    signer_checked: bool = False
    table_name: str = ""
    rules: str = ""
    currency: str = ""
    void: bool = False
    committed_ms: int = 0
    started_ms: int = 0
    ended_ms: int = 0
    commitment: str = ""
    seed: str = ""
    cuts: list[Cut] = []
    pack: list[str] = []
    # How many cards were dealt from the top of `pack`.
    dealt: int = 0
    players: list[Player] = []
    moments: list[Moment] = []
    # What each seat is called in the text.
    names: dict[int, str] = {}
    # Refused actions are kept by the service, not in a trail.
    refusals_known: bool = False

    def verdict(self) -> str:
        if fault := self.failure:
            where = f" at record {fault.record}" if fault.record else ""
            both = f" Expected {fault.expected}, found {fault.found}." if fault.expected else ""
            return f"The replay FAILED{where}: {fault.what}.{both} Do not rely on these records."
        proof = "Replayed: the signatures, the seed, every card and every entry are as recorded."
        if not self.seed:
            proof = (
                "The seed was lost with Redis and the round was voided, so no card could be "
                "checked. The signatures and the entries are as recorded."
            )
        if self.signer_checked:
            return f"{proof} Signed by the operator's key {self.signer}."
        return (
            f"{proof} Signed by key {self.signer}; pass --key to check that it is the operator's."
        )

    def on_refusals(self) -> str:
        if not self.refusals_known:
            return "A file holds no refused requests. To see them, ask the service: omit --trail."
        if any(moment.kind == "refused" for moment in self.moments):
            return (
                "Refused requests changed nothing. They come from a log that is not signed, "
                "and that keeps only a seat's first few in a round."
            )
        return "The service gave no refused request for this round."

    def outcome(self) -> str:
        return "void" if self.void else "played to its end"

    def name(self, seat: int | None) -> str:
        return "" if seat is None else self.names.get(seat, f"Seat {seat}")
