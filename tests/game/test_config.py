import pytest

from sette import v1 as pb
from sette_game import config, rules
from tests.game import tables
from tests.game.tables import refused


def test_defaults_follow_from_the_bets_and_survive_a_round_trip():
    made = config.from_message("t1", tables.config())
    assert (made.name, made.seats, made.rules.preset) == ("t1", 7, "basic")
    assert (made.min_buy_in, made.max_buy_in, made.max_bank_price) == (100, 10_000, 1000)
    free = config.from_message("t1", tables.config(max_bank_price=0))
    assert free.max_bank_price == 0
    assert config.from_message("t1", config.to_message(free)) == free


@pytest.mark.parametrize(
    ("fields", "reason", "named"),
    [
        ({"seats": 1}, "INVALID_TABLE", "2 to 10"),
        ({"seats": 11}, "INVALID_TABLE", "2 to 10"),
        ({"min_bet": 0}, "AMOUNT_NOT_POSITIVE", "min_bet"),
        ({"min_bet": 101}, "INVALID_TABLE", "max_bet"),
        ({"max_bet": 2**63 - 1}, "AMOUNT_OVER_CAP", "max_bet"),
        ({"max_bank_price": -1}, "AMOUNT_NOT_POSITIVE", "max_bank_price"),
        ({"min_buy_in": 500, "max_buy_in": 400}, "INVALID_TABLE", "min_buy_in"),
        ({"max_buy_in": 59}, "INVALID_TABLE", "the 60 that play needs"),
        ({"currency": "eur"}, "INVALID_CURRENCY", "EUR"),
        ({"name": "a\nb"}, "INVALID_TEXT", "name"),
        ({"time_limits": {"turn_ms": 49}}, "INVALID_TABLE", "turn_ms"),
        ({"rules": {"preset": "x"}}, "INVALID_RULES", "basic, italian, spanish, brazilian"),
        ({"rules": {"wild": "7h"}}, "INVALID_RULES", "Kc, 7d"),
        ({"rules": {"split": ""}}, "INVALID_RULES", "none, equal, at_least"),
        ({"rules": {"banker_stands_on": 5.25}}, "INVALID_RULES", "0.5 to 7.5"),
        ({"rules": {"banker_stands_on": float("nan")}}, "INVALID_RULES", "0.5 to 7.5"),
        ({"rules": {"rake_bps": 1001}}, "INVALID_RULES", "0 to 1000"),
        ({"rules": {"rake_bps": -1}}, "INVALID_RULES", "0 to 1000"),
    ],
)
def test_a_wrong_setting_is_refused_with_what_would_be_right(fields, reason, named):
    with refused(reason) as caught:
        config.from_message("t1", tables.config(**fields))
    assert named in caught.value.detail


def test_an_option_overrides_its_preset_even_with_false():
    chosen = rules.from_message(pb.Rules(preset="italian", pair_of_sevens=False))
    assert (chosen.wild, chosen.pair_of_sevens, chosen.top_multiple) == ("Kd", False, 2)


def test_options_read_the_same_in_any_case_or_spacing():
    typed = {" Wild ": "kD ", "SPLIT": "At-Least", "bank sale": "TRUE", "banker_stands_on": "5½"}
    assert rules.from_options(typed) == rules.Rules(
        wild="Kd", split="at_least", bank_sale=True, banker_stands_on=5.5
    )


@pytest.mark.parametrize("options", [{"wild": "Kd", "WILD": "7d"}, {"wlid": "Kd"}, {"split": 1}])
def test_a_repeated_or_unknown_option_is_refused(options):
    with refused("INVALID_RULES"):
        rules.from_options(options)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"face_down": "one"}, "open_deal=true cannot go with face_down=one"),
        ({"open_deal": False}, "must_draw=true cannot go with open_deal=false"),
        ({"banker_calls": True}, "must_draw=true cannot go with banker_calls=true"),
        ({"wild": "none"}, "royal_bonus=true cannot go with wild=none"),
        ({"two_card_bonus": True}, "royal_bonus=true cannot go with two_card_bonus=true"),
        ({"pair_of_sevens": True}, "royal_bonus=true cannot go with pair_of_sevens=true"),
    ],
)
def test_options_that_make_no_sense_together_are_both_named(change, named):
    with refused("INVALID_RULES") as caught:
        rules.from_message(pb.Rules(preset="casino", **change))
    assert named in caught.value.detail


def test_a_casino_option_that_is_turned_off_stays_off_in_a_record():
    chosen = rules.from_message(pb.Rules(preset="casino", royal_bonus=False))
    assert not chosen.royal_bonus
    assert rules.from_message(chosen.message()) == chosen
    assert not rules.PRESETS["italian"].message().HasField("royal_bonus")
