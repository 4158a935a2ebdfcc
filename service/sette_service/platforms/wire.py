"""The requests that a platform's wallet is sent, and what its answers are taken to say."""

import re
import uuid
from typing import Any, NamedTuple

import msgspec

from sette import v1 as pb
from sette_engine.snapshot import Launch
from sette_ledger import platform_calls
from sette_ledger.currencies import EXPONENTS
from sette_ledger.platform_calls import BAD_ANSWER, ROLLBACK, WIN

BALANCE = "/user/balance"
# A platform counts in hundred-thousandths of the major unit.
_PLACES = 5
_STATUS = re.compile("RS_OK|RS_ERROR_[A-Z0-9_]{1,48}")


class Request(NamedTuple):
    path: str
    fields: dict[str, Any]
    # Of the wallet that it is about.
    currency: str

    def body(self) -> bytes:
        return msgspec.json.encode(self.fields)


class Answer(NamedTuple):
    status: str
    # In minor units.
    balance: int | None = None


def to_wire(amount: int, currency: str) -> int:
    return amount * _scale(currency)


def from_wire(amount: int, currency: str) -> int:
    return amount // _scale(currency)


def balance_request(launch: Launch, currency: str) -> Request:
    return Request(BALANCE, _common(launch, launch.game_code, uuid.uuid4()), currency)


def request_for(call: pb.PlatformCall, launch: Launch, currency: str) -> Request:
    """The bytes stay the same until the platform has answered them with an error."""
    sitting = call.sitting
    request_uuid = uuid.uuid5(uuid.UUID(call.transaction_id), str(call.errors))
    # Rolling back its first bet leaves nothing of a sitting.
    closes = call.kind == WIN or (call.kind == ROLLBACK and call.bet_id == sitting.sitting_id)
    fields = _common(launch, sitting.game_code, request_uuid) | {
        "transaction_uuid": call.transaction_id,
        "round": sitting.sitting_id,
        "round_closed": closes,
    }
    if call.kind != platform_calls.BET:
        fields["reference_transaction_uuid"] = call.bet_id
    if call.kind != ROLLBACK:
        amount = to_wire(call.amount, currency)
        fields |= {"amount": amount, "currency": currency, "is_free": False, "bet": None}
    if call.kind == WIN:
        totals = {"stakes": sitting.stakes, "winnings": sitting.winnings, "rake": sitting.rake}
        fields["meta"] = {name: to_wire(total, currency) for name, total in totals.items()}
    return Request(f"/transaction/{platform_calls.NAMES[call.kind]}", fields, currency)


def read_answer(request: Request, body: bytes) -> Answer:
    """An answer that is about another request says nothing of this one."""
    try:
        said = msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf"), type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return Answer(BAD_ANSWER)
    status, balance = said.get("status"), said.get("balance")
    is_ours = said.get("request_uuid") in (None, "", request.fields["request_uuid"])
    if not (isinstance(status, str) and _STATUS.fullmatch(status) and is_ours):
        return Answer(BAD_ANSWER)
    if status == platform_calls.OK and said.get("currency") not in (None, "", request.currency):
        return Answer(BAD_ANSWER)
    is_amount = type(balance) is int and abs(balance) < 2**63
    return Answer(status, from_wire(said["balance"], request.currency) if is_amount else None)


def _common(launch: Launch, game_code: str, request_uuid: uuid.UUID) -> dict[str, Any]:
    return {
        "token": launch.token,
        "request_uuid": str(request_uuid),
        "game_code": game_code,
        "supplier_user": launch.user,
    }


def _scale(currency: str) -> int:
    scale: int = 10 ** (_PLACES - EXPONENTS.get(currency, 0))
    return scale
