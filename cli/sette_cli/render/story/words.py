"""The records' terms in a reader's words."""

from collections.abc import Callable, Iterable
from datetime import datetime

from sette import v1 as pb
from sette_book.names import HOUSE
from sette_cli.args.dates import time_zone
from sette_cli.output import plain
from sette_game.cards import BY_NAME

_RANKS = ("ace", "two", "three", "four", "five", "six", "seven", "jack", "horse", "king")
_SUITS = ("coins", "cups", "swords", "clubs")
_SEAT_ACCOUNTS = {"stack": "stack", "escrow": "stake", "pending": "waiting top-up"}
_TABLE_ACCOUNTS = {
    "cover": "the bank's cover",
    "rake": "the operator's rake",
    "clearing": "a wallet",
    "transit": "money in transit",
}
_ASKS = {
    pb.ACTION_KIND_START: "open the round",
    pb.ACTION_KIND_EXCHANGE: "exchange a four",
    pb.ACTION_KIND_CALL: "call a hand",
    pb.ACTION_KIND_OFFER: "offer the bank",
    pb.ACTION_KIND_ACCEPT: "buy the bank",
    pb.ACTION_KIND_DECLINE: "decline the bank",
    pb.ACTION_KIND_WITHDRAW_OFFER: "withdraw the offer",
    pb.ACTION_KIND_REFUSE_BANK: "be spared the bank",
    pb.ACTION_KIND_WELCOME_BANK: "be given the bank again",
    pb.ACTION_KIND_UNSPECIFIED: "do nothing that the table knows",
}
_CONTROLS = {
    "void_round": "voids the round",
    "pause_table": "pauses the table",
    "resume_table": "resumes the table",
    "close_table": "orders the table closed",
    "change_table": "changes the table's settings",
    "unseat_player": "unseats a player",
    "withdraw_house": "takes house money back",
}
_REASONS = {
    pb.REASON_DECISION_OVER: "that decision was already over",
    pb.REASON_WRONG_ROUND: "the round was already over, or had not begun",
    pb.REASON_WRONG_PHASE: "it was not the time for that",
    pb.REASON_NOT_YOUR_TURN: "it was not their turn",
    pb.REASON_NOT_THE_BANKER: "only the banker may",
    pb.REASON_NOT_IN_RULES: "the table's rules do not allow it",
    pb.REASON_HAND_NOT_ELIGIBLE: "the rules do not allow it on that hand",
    pb.REASON_MUST_DRAW: "the rules made that hand draw",
    pb.REASON_BELOW_MINIMUM: "the amount was under the minimum",
    pb.REASON_ABOVE_MAXIMUM: "the amount was over the maximum",
    pb.REASON_STACK_SHORT: "their stack was too short",
    pb.REASON_BANK_SHORT: "the bank could not cover it",
    pb.REASON_BANK_UNFUNDED: "their stack could not fund the bank",
    pb.REASON_PACK_EMPTY: "no card was left",
    pb.REASON_CUT_CLOSED: "it was too late to cut",
    pb.REASON_REQUEST_EXPIRED: "it was dated over a minute from the table's clock",
}


def card(name: str) -> str:
    if name not in BY_NAME:
        return "a hidden card"
    suit, rank = divmod(BY_NAME[name], len(_RANKS))
    return f"{_RANKS[rank]} of {_SUITS[suit]}"


def person(player_id: str, people: Iterable[pb.Person]) -> str:
    """Anyone can choose any name, so it is followed by what tells players apart."""
    if player_id == HOUSE:
        return "The house"
    known = next((each for each in people if each.id == player_id), pb.Person())
    # An opaque id shows its brand by itself.
    handle = (
        f"{known.subject}{known.brand and f' of {known.brand}'}" if known.subject else player_id
    )
    return plain(f"{known.name} ({handle})" if known.name not in ("", handle) else handle)


def account(name: str, seat_name: Callable[[int], str]) -> str:
    kind, _, seat = name.partition("/")
    if kind in _SEAT_ACCOUNTS and seat.isdecimal():
        return f"{seat_name(int(seat))}'s {_SEAT_ACCOUNTS[kind]}"
    return _TABLE_ACCOUNTS.get(name) or plain(name)


def entry_kind(kind: int) -> str:
    return _spelt(pb.EntryKind.items(), kind, "ENTRY_KIND_")


def asked(action: pb.Action) -> str:
    words = _ASKS.get(action.kind) or _spelt(pb.ActionKind.items(), action.kind, "ACTION_KIND_")
    if action.face_down:
        words += " face down"
    if action.HasField("amount"):
        words += f" {action.amount:,}" if words == "bet" else f" for {action.amount:,}"
    return words


def reason(code: pb.Reason.ValueType) -> str:
    return _REASONS.get(code) or _spelt(pb.Reason.items(), code, "REASON_")


def control(used: pb.Controlled) -> str:
    what = _CONTROLS.get(used.what, f"uses {used.what}")
    return plain(f'{what}. Reason: "{used.reason}". Before: {used.before}. After: {used.after}.')


def clock(ms: int, zone: str | None) -> str:
    """To the millisecond, on which a dispute can turn."""
    return f"{datetime.fromtimestamp(ms // 1000, time_zone(zone)):%H:%M:%S}.{ms % 1000:03}"


def seconds(ms: int) -> str:
    return f"{ms / 1000:,.3f} s"


def signed(amount: int) -> str:
    return f"{amount:+,}" if amount else "0"


def _spelt(values: Iterable[tuple[str, int]], wanted: int, prefix: str) -> str:
    name = next((name for name, value in values if value == wanted), f"code {wanted}")
    return name.removeprefix(prefix).lower().replace("_", " ")
