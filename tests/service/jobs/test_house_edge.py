import asyncio

import pytest

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_game.config import from_message
from sette_service.jobs import house_edge
from sette_service.runtime.tasks import Tasks
from tests.service.casino import config, refused, unique

LATE_BETS = pb.Rules(two_card_bonus=True, bet_after_card=True)


def house_table(max_bet=290, rules=LATE_BETS, **fields):
    asked = config(house_banked=True, min_bet=100, max_bet=max_bet, rules=rules)
    return pb.CreateTableRequest(request_id=unique(), table_id=unique(), config=asked, **fields)


async def judge(check, tasks, max_bet=290, rules=LATE_BETS, *, allow_player_edge=False):
    settled = from_message("t", house_table(max_bet, rules).config)
    return await check.judge(settled, tasks, allow_player_edge=allow_player_edge)


async def test_a_game_that_returns_under_85_percent_is_allowed_with_a_warning():
    check, tasks = house_edge.HouseEdgeCheck(), Tasks()
    for allowed in (False, True):
        refusal, [warning] = await judge(check, tasks, rules=pb.Rules(), allow_player_edge=allowed)
        assert refusal is None
        assert "return only 83.63%" in warning


@pytest.mark.parametrize("preset", ["spanish", "casino"])
async def test_the_house_banks_these_presets_without_a_word(preset):
    verdict = await judge(house_edge.HouseEdgeCheck(), Tasks(), rules=pb.Rules(preset=preset))
    assert verdict == (None, [])


async def test_betting_after_the_card_is_refused_once_the_limits_pass_2_8_to_1(casino):
    assert (await casino.operator.call(house_table(280))).table.config.max_bet == 280
    request = house_table(290)
    with refused("PLAYER_EDGE", "FAILED_PRECONDITION") as caught:
        await casino.operator.call(request)
    assert "+0.53%" in str(caught.value)
    with refused("UNKNOWN_TABLE"):
        await casino.view(request.table_id)


async def test_a_retry_keeps_its_first_outcome_and_a_new_request_may_override(casino):
    request = house_table()
    for request.allow_player_edge in (False, True):
        with refused("PLAYER_EDGE"):
            await casino.operator.call(request)
    request.request_id = unique()
    for request.allow_player_edge in (True, False):
        assert (await casino.operator.call(request)).table.table_id == request.table_id


async def test_players_may_bank_any_game(casino):
    request = house_table()
    request.config.house_banked = False
    assert (await casino.operator.call(request)).table.table_id == request.table_id


async def test_a_table_is_refused_when_only_its_ceiling_favours_the_player(casino):
    # Stakes of 100 and 200 both pay rake in full, but a win of 199 pays no more than one of 100.
    rules = pb.Rules(two_card_bonus=True, banker_stands_on=6, rake_bps=100)
    request = house_table(100, rules)
    assert (await casino.operator.call(request)).table.table_id == request.table_id
    with refused("PLAYER_EDGE") as caught:
        await casino.operator.call(house_table(200, rules))
    assert "may favour" in str(caught.value)


async def test_a_wrong_option_is_named_rather_than_priced(casino):
    with refused("INVALID_RULES"):
        await casino.operator.call(house_table(rules=pb.Rules(wild="Ad")))


class Children:
    """Stands in for pricing, and ends only when told to."""

    def __init__(self):
        self.started, self.may_end, self.error = [], asyncio.Event(), None

    async def __call__(self, game):
        self.started.append(game.limits.max_bet)
        await self.may_end.wait()
        if self.error:
            raise self.error
        return house_edge.Edge(-1, -1)


@pytest.fixture
def children(monkeypatch):
    monkeypatch.setattr(house_edge, "_price_in_child", children := Children())
    return children


async def test_pricing_is_shared_bounded_and_outlives_its_caller(children):
    check, tasks = house_edge.HouseEdgeCheck(), Tasks()
    bets = list(range(100, 100 + house_edge.MAX_PENDING))
    calls = [asyncio.create_task(judge(check, tasks, bet)) for bet in bets * 2]
    while not children.started:
        await asyncio.sleep(0)
    assert len(children.started) == house_edge.MAX_RUNNING
    with pytest.raises(Refusal, match="CONTENDED"):
        await judge(check, tasks, 999)
    calls.pop(0).cancel()
    children.may_end.set()
    assert await asyncio.gather(*calls) == [(None, [])] * len(calls)
    await judge(check, tasks, 100)
    assert children.started == bets


async def test_a_failed_pricing_opens_no_table_and_is_tried_again(children):
    check, tasks = house_edge.HouseEdgeCheck(), Tasks()
    children.may_end.set()
    children.error = ChildProcessError()
    with pytest.raises(ChildProcessError):
        await judge(check, tasks)
    children.error = None
    assert await judge(check, tasks) == (None, [])
