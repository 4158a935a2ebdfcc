import pytest

from sette import v1 as pb
from sette_cli.demo import lobby
from sette_cli.local.stack import Stack
from sette_client import Client
from sette_service import worker
from tests.service.casino import until


@pytest.mark.slow
async def test_a_bot_that_is_unseated_comes_back_to_the_table_that_a_guest_gets(tmp_path):
    with Stack(tmp_path, workers=0) as stack:
        async with (
            lobby.open_lobby(stack, ["brazilian"], 0, "brazilian"),
            worker.running(stack.settings()) as another,
            Client(another.address, stack.token("operator", "test")) as operator,
        ):
            pool, bot = "brazilian-001", "brazilian-001-bot-0"
            [seat] = await operator.seats(bot)
            name = pb.PlayerName(player=bot)
            await operator.call(
                pb.UnseatPlayerRequest(table_id=seat.table_id, player=name, reason="a test")
            )

            async def has_come_back():
                lines = await operator.statement(bot, "CHIPS")
                sent = [line.event.transfer_sent.kind for line in lines]
                return sent.count(pb.TRANSFER_KIND_BUY_IN) > 1 and await operator.seats(bot)

            await until(has_come_back)
            await operator.deposit("ann", 2000, "CHIPS", reference="in")
            ann = operator.with_token(stack.token("player", "ann"))
            table = (await ann.quick_seat(pool, 1000, "CHIPS")).table
            assert [seat.bot for seat in table.seats].count(True) == 3
            assert (await ann.quick_seat("alone", 1000, "CHIPS")).table.config.rules.bet_after_card
