"""An auditor's replay of the controls of a live table, while the round's seed is still secret."""

from sette import v1 as pb
from sette_game import actions
from sette_game.legal import Move
from tests.audit.trails import SERVICE, player
from tests.engine.test_versions import Book
from tests.game.tables import change, config


def test_a_solo_round_replays_after_every_record_whatever_the_operator_does_in_it():
    pool = pb.PoolTable(pool_id="low", house_stack=1000, owner_id="pa")
    asked = config(seats=2, house_banked=True, pool=pool, rules={"raise_on_draw": True})
    book = Book("table/t", actor=SERVICE, create_table=asked)
    for owner_id, kind in (("house", pb.TRANSFER_KIND_TOP_UP), ("pa", pb.TRANSFER_KIND_BUY_IN)):
        terms = {"source": f"wallet/{owner_id}/EUR", "destination": book.name, "pool_id": "low"}
        transfer = pb.Transfer(
            transfer_id=owner_id, kind=kind, owner_id=owner_id, amount=1000, currency="EUR", **terms
        )
        book.submit(actor=SERVICE, receive=transfer)

    def move(kind, amount=None):
        action = actions.action_for(book.snapshot.table, Move(kind), amount)
        book.submit(actor=player("pa"), act=action)

    for deed in (
        lambda: move(pb.ACTION_KIND_BET, 10),
        lambda: book.submit(change=change(max_bet=50)),
        lambda: book.submit(withdraw_house=pb.WithdrawHouse(amount=890, reason="test")),
        lambda: book.submit(unseat=pb.Unseat(player_id="pa", reason="test")),
        lambda: move(pb.ACTION_KIND_STAND),
    ):
        deed()
        assert book.fault() is None
    assert book.snapshot.table.phase == pb.PHASE_CLOSED
