import pytest

from sette_book import names
from tests.game.tables import refused


@pytest.mark.parametrize("bad", ["", "x" * 129, "a{b", "a}b", "a:b", "a\nb", "a\u202eb", "\ud800"])
def test_an_id_that_could_pose_as_another_is_refused(bad):
    with refused("INVALID_ID") as caught:
        names.check_id("table_id", bad)
    assert "table_id" in caught.value.detail
    assert caught.value.detail.isascii()


@pytest.mark.parametrize("good", ["x" * 128, "tavolo è/1", "桌"])
def test_any_other_id_comes_back_from_its_books_name(good):
    assert names.table_id_of(names.table_book(names.check_id("table_id", good))) == good
    assert names.owner_and_currency_of(names.wallet_book(good, "EUR")) == (good, "EUR")


@pytest.mark.parametrize("bad", ["x" * 81, "\x1b[2J"])
def test_a_name_may_hold_punctuation_but_not_controls_or_endless_text(bad):
    assert names.check_text("name", "{a}: <b>") == "{a}: <b>"
    with refused("INVALID_TEXT"):
        names.check_text("name", bad)


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("n" * 81, "n" * 80),
        ("\u202bשרה\u202c", "שרה"),
        (" Ana\nMaria\x00\ud800 ", "Ana Maria"),
        ("\u200b" * 100 + "Ana", "Ana"),
        *((blank, "") for blank in ("\u200b", "\u3164", "\u2800\ufe0f \u00a0", "\U000e0000")),
    ],
    ids=ascii,
)
def test_a_players_name_is_cleaned_or_dropped(given, shown):
    assert names.clean_name(given) == shown


@pytest.mark.parametrize(
    "name", ["José", "山田\u3000太郎", "علی\u200cرضا", "👩\u200d🚀", "❤\ufe0f", "_"]
)
def test_a_name_in_any_script_is_left_as_it_is(name):
    assert names.clean_name(name) == name
