"""`sette pool`, and the commands that act on a live table."""

import pytest

from tests.service.casino import do, inside
from tests.service.commands import sette

BETS = ("--currency", "eur", "--min-bet", 10, "--max-bet", 100)


async def test_a_pool_is_created_listed_changed_shown_and_closed(bare):
    async with inside(bare) as (casino, _):
        made = await sette(bare, "pool", "create", "sala uno", *BETS, "--seats", 3, "--json")
        assert made["pool"]["pool"]["config"]["max_idle_rounds"] == 10
        await (await casino.player()).quick_seat("sala uno", 1000, "EUR")
        assert "basic, 3 seats" in await sette(bare, "pool", "list")
        assert "NO_CHANGE" in await sette(
            bare, "pool", "change", "sala uno", "--reason", "r", code=2
        )
        change = ("--max-bet", 50, "--rejoin-ms", 0, "--bet-ms", 900, "--reason", "quieter")
        assert "10 to 50 EUR" in await sette(bare, "pool", "change", "sala uno", *change)
        [table] = (await sette(bare, "pool", "show", "sala uno", "--json"))["tables"]
        config = table["config"]
        assert (config["max_bet"], config["time_limits"]["bet_ms"]) == ("50", "900")
        assert config.get("rejoin_ms", "0") == "0"
        assert "closed" in await sette(bare, "pool", "close", "sala uno", "--reason", "night")
        assert "No pools" in await sette(bare, "pool", "list")
        assert "UNKNOWN_POOL" in await sette(bare, "pool", "show", "sala", code=2)


@pytest.mark.slow
async def test_a_live_table_is_changed_a_player_unseated_and_house_money_taken_back(bare):
    async with inside(bare) as (casino, _):
        said = await sette(bare, "table", "create", "h", *BETS, "--house-banked")
        assert "warning" in said
        await casino.operator.deposit(None, 900, "EUR", reference="float", owner_id="house")
        await sette(bare, "table", "fund", "h", 900)
        await sette(bare, "table", "withdraw", "h", 400, "--reason", "too much")
        assert (await casino.operator.wallet(None, "EUR", owner_id="house")).balance == 400

        table, [banker, player] = await casino.seated(2)
        await do(banker, table, "START")
        said = await sette(bare, "table", "change", table, "--min-bet", 20, "--reason", "busier")
        assert "From the next round: bets 20 to 100 EUR" in said
        await sette(bare, "table", "unseat", table, player.subject, "--reason", "abuse")
        assert await casino.balance(player) == 5000
        assert (await casino.view(table)).config.min_bet == 20
        await casino.verified()


@pytest.mark.slow
async def test_a_change_that_would_favour_the_player_is_refused(bare):
    async with inside(bare):
        game = ("--rules", "basic", "--set", "two_card_bonus=true", "--set", "bet_after_card=true")
        await sette(
            bare, "table", "create", "h", *BETS[:4], "--max-bet", 20, "--house-banked", *game
        )
        change = ("table", "change", "h", "--max-bet", 100, "--reason", "busier")
        assert "--allow-player-edge" in await sette(bare, *change, code=2)
        assert "10 to 100" in await sette(bare, *change, "--allow-player-edge")
