"""Two players play one round. Start `sette serve`, then run this in the same folder."""

import asyncio
import os
import subprocess
import uuid
from contextlib import aclosing
from pathlib import Path

from sette import v1 as pb
from sette_client import Client

ADDRESS = os.environ.get("SETTE_ADDRESS", "127.0.0.1:50051")


def token(*claims: str) -> str:
    """In production, your identity provider does this."""
    return subprocess.check_output(["sette", "token", *claims], text=True)


def choose(update: pb.Update) -> pb.LegalAction | None:
    """Bet the least, and draw below 5. The table says what is legal, so no rules are needed."""
    low = any(hand.active and hand.total_halves < 10 for hand in update.seat.hands)
    move = pb.ACTION_KIND_DRAW if low else pb.ACTION_KIND_STAND
    wanted = (pb.ACTION_KIND_START, pb.ACTION_KIND_BET, move)
    return next((legal for legal in update.seat.legal_actions if legal.action.kind in wanted), None)


async def play(player: Client, table_id: str) -> int:
    """Play until a round ends, and give its number. The client cuts, and checks the shuffle."""
    answered = 0
    async with aclosing(player.watch(table_id)) as updates:
        async for update in updates:
            for event in (event for change in update.changes for event in change.events):
                if event.HasField("round_ended"):
                    return event.round_ended.round
            if update.sequence >= answered and (legal := choose(update)):
                answered = (await player.act(table_id, legal)).sequence
    raise SystemExit("The table was closed.")


async def main() -> None:
    async with Client(ADDRESS, token("operator")) as operator:
        config = pb.TableConfig(currency="EUR", min_bet=10, max_bet=100)  # cents
        table_id = (await operator.create_table(config)).table_id
        players = []
        for name in ("north", "south"):
            await operator.deposit(name, 1000, "EUR", reference=str(uuid.uuid4()))
            players.append(operator.with_token(token("player", name, "--name", name)))
            await players[-1].sit(table_id, 1000, "EUR")

        number, _ = await asyncio.gather(*(play(player, table_id) for player in players))

        for hand in (await operator.get_table(table_id)).table.hands:
            print(f"Seat {hand.seat}: {' '.join(hand.cards)}")
        await operator.close_table(table_id)  # the stacks go back to the wallets
        receipt = await players[0].receipt(table_id, number)
    await asyncio.to_thread(Path("round.sette").write_bytes, receipt)
    print(f"Round {number} at {table_id} is in round.sette. To prove it, offline:")
    print("  sette verify round.sette --key sette-data/keys/operator.pub")


asyncio.run(main())
