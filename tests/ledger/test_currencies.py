import iso4217
import pytest

from sette_ledger.currencies import EXPONENTS, in_major_units


def test_every_currency_has_the_exponent_that_iso_4217_gives_it():
    standard = {each.code: each.exponent for each in iso4217.Currency}
    assert {code: EXPONENTS.get(code) for code in standard} == standard


@pytest.mark.parametrize(
    ("amount", "currency", "shown"),
    [
        (2**53 + 1, "EUR", "90,071,992,547,409.93"),
        (-5, "HUF", "-0.05"),
        (1250, "IQD", "1.250"),
        (1250, "BGN", "12.50"),
        (1250, "JPY", "1,250"),
        (1250, "CHIPS", "1,250"),
    ],
)
def test_an_amount_is_shown_exactly(amount, currency, shown):
    assert in_major_units(amount, currency) == shown
