import pytest

from sette import v1 as pb
from sette_audit import reports
from sette_audit.reports import Kind, collusion
from sette_audit.reports.collusion import chances, ways
from sette_audit.reports.collusion.values import Values
from sette_audit.reports.sheet import Unreconciled
from sette_game import rules
from sette_game.cards import BY_NAME
from tests.audit.rooms import Person, Plot, Sitting, records_of, room
from tests.audit.test_reports import run
from tests.audit.trails import OPERATOR, TABLE, Casino, events, player

BUSTS = Plot(busts=True)
EVERYTHING = {
    "wild": "7d",
    "pair_of_sevens": True,
    "face_down": "one",
    "split": "at_least",
    "bet_after_card": True,
    "raise_on_draw": True,
    "bank_sale": True,
    "ties": "stand_off",
    "banker_calls": True,
    "exchange_four": True,
    "banker_stands_on": 7,
    "rake_bps": 1000,
}
GAMES = {name: {"preset": name, "bank_passes_on": "any"} for name in rules.PRESETS}
GAMES["everything"] = EVERYTHING


def played(*people, rounds=100, seed=1, **options):
    casino = Casino(seed)
    Sitting(casino, people, **options).play(rounds)
    return records_of(casino)


def with_friend(plot, rounds=150, **options):
    """The giver is `pa` and their friend `pb`. The others stake more."""
    giver = Person("pa", plot=plot, friend_id="pb")
    rich = (Person(player_id, staking="high") for player_id in ("pc", "pd"))
    return played(giver, Person("pb"), *rich, rounds=rounds, **options)


def leads(records, **scope):
    return run(Kind.COLLUSION, records, **scope)[0]


def pairs(rows):
    return [(row["from"], row["to"]) for row in rows]


def strong(rows):
    return pairs(row for row in rows if row["lead"] == "strong")


@pytest.fixture(scope="module")
def busting():
    return with_friend(BUSTS)


@pytest.fixture
def noted(monkeypatch):
    """The way, the giver and the size of each chance that the report notes."""
    seen, add = [], chances.Chances.add

    def spy(self, way, place, giver_id, size, *gifts):
        seen.append((way, giver_id, size))
        add(self, way, place, giver_id, size, *gifts)

    monkeypatch.setattr(chances.Chances, "add", spy)
    return seen


def test_a_player_who_busts_on_purpose_comes_first_although_others_lose_more(busting):
    flows = run(Kind.FLOW, busting)[0]
    place = pairs(flows).index(("pa", "pb"))
    (row,) = leads(busting)
    assert (row["from"], row["to"], row["lead"], row["together"]) == ("pa", "pb", "strong", 100)
    assert (place > 0, row["net"]) == (True, flows[place]["net"])
    assert row["given"] == row["bad_play"] > 0
    assert row["reasons"].startswith("drew badly in ")


def test_the_rounds_to_read_are_ones_that_the_friend_banked_and_the_giver_drew_in(busting):
    (row,) = leads(busting)
    drawn = {
        f"{line.table_id} {line.round}"
        for line in reports.follow(busting)
        if (line.banker_id, line.record.actor.id) == ("pb", "pa")
        and line.record.command.act.kind == pb.ACTION_KIND_DRAW
    }
    named = set(row["rounds"].split("; "))
    assert (len(named), named - drawn) == (chances.ROUNDS_TO_READ, set())


@pytest.mark.slow
def test_a_filter_chooses_rows_and_leaves_the_evidence_alone(busting):
    assert leads(busting, player_id="pb") == leads(busting)
    assert leads(busting, player_id="pc") == leads(busting, brand="lido") == []
    assert leads(busting, from_ms=max(record.time_ms for record, _ in busting)) == []


def sell_bank(casino, book, price):
    """To the next of three seats."""
    table = casino.states[book]
    offer = pb.Action(kind=pb.ACTION_KIND_OFFER, seat=(table.banker + 1) % 3, amount=price)
    casino.submit(book, player(table.seats[table.banker].player_id), act=offer)
    casino.move(book, {pb.ACTION_KIND_ACCEPT})


@pytest.mark.parametrize("then", ["plays", "leaves", "closes", "nothing"])
def test_a_sale_names_the_next_round_only_if_there_is_one_that_the_brand_was_in(then):
    casino, rounds = Casino(), set()
    for book in (f"table/t{number}" for number in range(4)):
        ids = ("lido.pa", "riva.pb", "riva.pc")
        table = casino.open_table(book, ids, rules=pb.Rules(bank_sale=True)).states[book]
        for seat in (1, 2):
            casino.act(seat, book, kind=pb.ACTION_KIND_REFUSE_BANK)
        casino.time_out(book)
        casino.act(1, book, kind=pb.ACTION_KIND_WELCOME_BANK)
        sell_bank(casino, book, 1000)
        if then == "leaves":
            casino.act(0, book, kind=pb.ACTION_KIND_LEAVE)
        if then in ("plays", "leaves"):
            rounds.add(f"{table.table_id} {table.draw}")
            casino.play(1, book)
        elif then == "closes":
            casino.close_table(book)

    def named(brand):
        rows = leads(records_of(casino), brand=brand)
        (row,) = (row for row in rows if row["bad_sales"])
        return set(row["rounds"].split("; ")) - {""}

    assert named("") == named("riva") == rounds
    assert named("lido") == (set() if then == "leaves" else rounds)


def raise_limits(casino, book):
    order = pb.ChangeSettings(config=pb.TableConfig(min_bet=100, max_bet=200), reason="evening")
    casino.submit(book, OPERATOR, change=order)


def test_stakes_are_not_compared_across_a_change_of_limits(noted):
    casino = Casino()
    sitting = Sitting(casino, [Person(player_id, stake=1) for player_id in ("pa", "pb", "pc")])
    sitting.play(80, close=False)
    raise_limits(casino, sitting.book)
    sitting.play(40)
    leads(records_of(casino))
    assert {size for way, _, size in noted if way == ways.STAKING} == {1}


def test_a_price_is_not_compared_with_stakes_from_before_a_change_of_limits(noted):
    casino = Casino().open_table(rules=pb.Rules(bank_sale=True)).play(5)
    raise_limits(casino, TABLE)
    sell_bank(casino, TABLE, 250)
    leads(records_of(casino))
    assert [size for way, _, size in noted if way == ways.BUYING] == [250 / 200]


def test_a_net_that_differs_from_the_entries_stops_the_report(busting, monkeypatch):
    monkeypatch.setattr(collusion.movements, "BETWEEN_PLAYERS", ())
    with pytest.raises(Unreconciled, match="what pa lost to pb"):
        leads(busting)


@pytest.mark.slow
@pytest.mark.parametrize("game", GAMES)
def test_busting_is_found_in_every_game(game):
    assert strong(leads(with_friend(BUSTS, **GAMES[game]))) == [("pa", "pb")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("plot", "column", "reason"),
    [
        (Plot(stands_low=True), "bad_play", "stood badly in"),
        (Plot(stakes_most=True), "swollen_stakes", "staked double or more"),
        (Plot(throws_bank=True), "thrown_bank", "drew badly as banker"),
        (Plot(0.2, overpays=True), "bad_sales", "overpaid for the bank"),
    ],
)
def test_each_way_is_found_and_named_and_no_bystander_is_accused(plot, column, reason):
    giver = Person("pa", plot=plot, friend_id="pb")
    people = giver, Person("pb"), Person("pc"), Person("pd")
    (row,) = leads(played(*people, rounds=300, bank_sale=plot.overpays))
    assert (row["from"], row["to"], row["lead"]) == ("pa", "pb", "strong")
    assert row["reasons"].startswith(reason)
    assert row["given"] == row[column] > 0


def test_a_player_who_is_bad_against_everyone_is_no_suspect(noted):
    assert leads(played(Person("pa", stands_on=15), Person("pb"), Person("pc"), Person("pd"))) == []
    assert sum(size > 0 for _, giver_id, size in noted if giver_id == "pa") > 30


def test_a_player_who_met_one_banker_is_compared_with_the_room():
    def guest(stands_on):
        person = Person("pa", stands_on=stands_on, refuses_bank=True)
        return leads(played(person, Person("pb"), rounds=30))

    (row,) = guest(15)
    assert (row["lead"], "no others to compare" in row["reasons"]) == ("strong", True)
    assert guest(11) == []


def test_the_house_is_a_banker_to_compare_with_and_never_a_suspect():
    casino = Casino().open_table(players=("pa",), house_banked=True)
    draws = {pb.ACTION_KIND_BET, pb.ACTION_KIND_DRAW}
    while casino.rounds < 40:
        casino.move(kinds=draws)
    Sitting(casino, [Person("pa", stands_on=15, refuses_bank=True), Person("pb")]).play(30)
    assert leads(records_of(casino)) == []
    assert pairs(leads(records_of(casino), table_id="t1")) == [("pa", "pb")]


@pytest.mark.parametrize("preset", ["basic", "casino"])
def test_moves_that_are_made_for_someone_who_is_out_of_time_are_no_choices(noted, preset):
    casino = Casino().open_table(rules=pb.Rules(preset=preset))
    while casino.rounds < 20:
        casino.move(kinds={pb.ACTION_KIND_START, pb.ACTION_KIND_BET, pb.ACTION_KIND_SIT_IN})
    assert any(events(record, "stood") for record in casino.read())
    assert leads(records_of(casino)) == []
    assert {way for way, _, _ in noted} <= {ways.STAKING}


@pytest.mark.parametrize("game", GAMES)
def test_best_play_gives_nothing_away_even_where_it_must_draw(noted, game):
    leads(played(Person("pa"), Person("pb"), Person("pc"), rounds=30, **GAMES[game]))
    sizes = [size for way, _, size in noted if way.column in ("bad_play", "thrown_bank")]
    # Best play under `everything` aims at a banker who stands on 7, and these stand on 5.
    assert (len(sizes) > 20, any(sizes)) == (True, game == "everything")


@pytest.mark.parametrize("game", GAMES)
def test_any_legal_play_can_be_judged(noted, game):
    casino = Casino().open_table(rules=pb.Rules(**GAMES[game])).play(20).churn(200)
    leads(records_of(casino))
    assert {way for way, _, size in noted if size} >= {ways.DRAWING, ways.STANDING}


def test_a_bank_that_is_too_short_for_a_high_roller_makes_no_other_look_favoured(noted):
    people = [Person(player_id, staking="high") for player_id in ("pa", "pb")]
    short = dict.fromkeys(("pc", "pd", "pe"), 2)
    people += (Person(player_id, stake=1) for player_id in short)
    leads(played(*people, brings=short, preset="italian", bank_passes_on="any"))
    sizes = [size for way, giver_id, size in noted if way == ways.STAKING and giver_id not in short]
    assert min(sizes) < 0.6 < max(sizes) < 2


def test_a_bankers_gift_goes_by_the_hand_that_it_meets():
    def gift(banker, hand, draws):
        held = ([BY_NAME[name] for name in cards.split()] for cards in (banker, hand))
        return Values(rules.Rules()).gift(*held, draws=draws)

    # On 7, only the 12 pictures among the other 39 cards do not bust.
    assert gift("7d", "5c", draws=True) == pytest.approx(2 * 27 / 39)
    assert gift("7d", "7c Jc", draws=True) == pytest.approx(-2 * 12 / 39)
    assert gift("2d", "5c", draws=False) > ways.CLEAR_COST


@pytest.mark.slow
def test_in_a_small_room_planted_pairs_lead_and_rank_higher_than_in_flow():
    records, planted = room(1, honest=20, friends=3, sittings=4)
    rows, flows = leads(records), run(Kind.FLOW, records)[0]
    assert set(strong(rows[:5])) & planted.keys() == set(pairs(rows[:5]))
    assert planted[pairs(rows)[0]] == "Stakes the maximum and busts, always"
    # The one is a lavish player, who happened to buy the bank three times from the same seller.
    assert len(strong(rows) - planted.keys()) <= 1
    found, by_flow = (planted.keys() & pairs(each[: len(planted)]) for each in (rows, flows))
    assert len(found) > len(by_flow)
