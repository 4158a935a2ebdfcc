"""Amounts and currencies. An amount is a whole number of minor units."""

import re

from sette import v1 as pb
from sette_book.refusal import Refusal

# Under 2^53, so that a front-end that reads amounts as doubles loses no digit.
MAX_WALLET_AMOUNT = 10**15
# Far under the wallet's cap, so that sums of stakes, cover and stacks stay exact too.
MAX_TABLE_AMOUNT = 10**12

_CURRENCY = re.compile(r"[A-Z0-9]{3,8}")


def check_amount(field: str, amount: int, cap: int) -> int:
    if amount <= 0:
        raise Refusal(pb.REASON_AMOUNT_NOT_POSITIVE, f"{field} must be positive, not {amount}")
    if amount > cap:
        raise Refusal(pb.REASON_AMOUNT_OVER_CAP, f"{field} may be at most {cap}, not {amount}")
    return amount


def check_currency(currency: str) -> str:
    if not _CURRENCY.fullmatch(currency):
        raise Refusal(
            pb.REASON_INVALID_CURRENCY,
            f"currency must be 3 to 8 capital letters or digits, like EUR, not {currency[:20]!a}",
        )
    return currency
