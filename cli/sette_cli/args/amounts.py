"""Reading an amount of money from the command line."""

import re
from collections.abc import Callable

import typer

from sette_ledger.money import MAX_WALLET_AMOUNT


def minor_units(least: int = 1, most: int = MAX_WALLET_AMOUNT) -> Callable[[object], int]:
    """Digits alone: `50.00` read as the number 50 would be a hundredth of what was meant."""

    def number(typed: object) -> int:
        digits = str(typed).strip()
        if not (re.fullmatch("[0-9]{1,19}", digits) and least <= int(digits) <= most):
            raise typer.BadParameter(
                f"write minor units from {least} to {most} in digits alone, "
                f"such as 5000 for 50.00 EUR; not {digits[:40]!a}"
            )
        return int(digits)

    return number
