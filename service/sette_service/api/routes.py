"""Which handler serves each request, and which roles may send it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from google.protobuf.message import Message

from sette import v1 as pb
from sette_service.api import (
    audit,
    checkpoints,
    controls,
    feed,
    lobby,
    operator,
    own_wallets,
    pending,
    pools,
    quick_seat,
    reality_checks,
    recall,
    session,
    status,
    tables,
    wallets,
)
from sette_service.auth.tokens import ANY_ROLE, STAFF

_PLAYER = (pb.ROLE_PLAYER,)
_OPERATOR = (pb.ROLE_OPERATOR,)
# All that the token of a support page may call.
OF_A_SITTING = frozenset(
    {"GetSession", "ListRounds", "GetRound", "ReplayRound", "GetReceipt", "ListKeys"}
)


class Route(NamedTuple):
    name: str
    request_type: type[Message]
    roles: tuple[pb.Role.ValueType, ...]
    # Of services, caller and request. It gives an awaitable, or for a stream an async generator.
    # A response that holds only an `Update` comes as that update encoded, or as a `Result`.
    handler: Callable[..., Any]
    # Whether it changes a book, which is whether it has a request id.
    changes: bool


def _route(
    request_type: type[Message], handler: Callable[..., Any], roles: tuple[pb.Role.ValueType, ...]
) -> Route:
    name = request_type.DESCRIPTOR.name.removesuffix("Request")
    changes = "request_id" in request_type.DESCRIPTOR.fields_by_name
    return Route(name, request_type, roles, handler, changes)


# By the name of the RPC, which is unique across the services.
ROUTES = {
    route.name: route
    for route in (
        _route(pb.ActRequest, tables.act, _PLAYER),
        _route(pb.SitRequest, tables.sit, _PLAYER),
        _route(pb.TopUpRequest, tables.top_up, _PLAYER),
        _route(pb.GetTableRequest, tables.get_table, ANY_ROLE),
        _route(pb.WatchRequest, tables.watch, ANY_ROLE),
        _route(pb.ListTablesRequest, lobby.list_tables, ANY_ROLE),
        _route(pb.ListLobbyRequest, lobby.list_lobby, ANY_ROLE),
        _route(pb.QuickSeatRequest, quick_seat.quick_seat, _PLAYER),
        _route(pb.GetSeatsRequest, quick_seat.get_seats, ANY_ROLE),
        _route(pb.GetSessionRequest, session.get_session, ANY_ROLE),
        _route(pb.RenewTokenRequest, session.renew_token, _PLAYER),
        _route(pb.DepositRequest, wallets.deposit, _OPERATOR),
        _route(pb.WithdrawRequest, wallets.withdraw, _OPERATOR),
        _route(pb.GetWalletRequest, wallets.get_wallet, ANY_ROLE),
        _route(pb.GetStatementRequest, wallets.get_statement, ANY_ROLE),
        _route(pb.FindPaymentRequest, wallets.find_payment, STAFF),
        _route(pb.ReverseDepositRequest, wallets.reverse_deposit, _OPERATOR),
        _route(pb.AdjustWalletRequest, wallets.adjust_wallet, _OPERATOR),
        _route(pb.ListPendingRequest, pending.list_pending, STAFF),
        _route(pb.AttendPendingRequest, pending.attend_pending, _OPERATOR),
        _route(pb.CreateTableRequest, operator.create_table, _OPERATOR),
        _route(pb.CloseTableRequest, operator.close_table, _OPERATOR),
        _route(pb.FundHouseRequest, operator.fund_house, _OPERATOR),
        _route(pb.ChangeTableRequest, operator.change_table, _OPERATOR),
        _route(pb.UnseatPlayerRequest, operator.unseat_player, _OPERATOR),
        _route(pb.WithdrawHouseRequest, operator.withdraw_house, _OPERATOR),
        _route(pb.CreatePoolRequest, pools.create_pool, _OPERATOR),
        _route(pb.ChangePoolRequest, pools.change_pool, _OPERATOR),
        _route(pb.ClosePoolRequest, pools.close_pool, _OPERATOR),
        _route(pb.ListPoolsRequest, pools.list_pools, STAFF),
        _route(pb.GetPoolRequest, pools.get_pool, STAFF),
        _route(pb.SetTablePauseRequest, controls.set_table_pause, _OPERATOR),
        _route(pb.SetServicePauseRequest, controls.set_service_pause, _OPERATOR),
        _route(pb.VoidLiveRoundRequest, controls.void_live_round, _OPERATOR),
        _route(pb.ReleaseBookRequest, controls.release_book, _OPERATOR),
        _route(pb.UnfreezeWalletsRequest, controls.unfreeze_wallets, _OPERATOR),
        _route(pb.RestrictPlayerRequest, controls.restrict_player, _OPERATOR + _PLAYER),
        _route(pb.SetPlayerLimitRequest, controls.set_player_limit, _OPERATOR + _PLAYER),
        _route(pb.GetPlayerRequest, controls.get_player, ANY_ROLE),
        _route(pb.ListWalletsRequest, own_wallets.list_wallets, ANY_ROLE),
        _route(pb.ChooseRealityCheckRequest, reality_checks.choose, _PLAYER),
        _route(pb.AcknowledgeRealityCheckRequest, reality_checks.acknowledge, _PLAYER),
        _route(pb.GetStatusRequest, status.get_status, STAFF),
        _route(pb.ListRoundsRequest, recall.list_rounds, ANY_ROLE),
        _route(pb.GetRoundRequest, recall.get_round, ANY_ROLE),
        _route(pb.ReplayRoundRequest, recall.replay_round, ANY_ROLE),
        _route(pb.GetReceiptRequest, recall.get_receipt, ANY_ROLE),
        _route(pb.GetPeopleRequest, recall.get_people, STAFF),
        _route(pb.ReadFeedRequest, feed.read_feed, STAFF),
        _route(pb.ExportRequest, audit.export_trail, STAFF),
        _route(pb.ListKeysRequest, audit.list_keys, ANY_ROLE),
        _route(pb.GetCheckpointRequest, checkpoints.get_checkpoint, ANY_ROLE),
        _route(pb.GetInclusionProofRequest, checkpoints.get_inclusion_proof, STAFF),
        _route(pb.GetConsistencyProofRequest, checkpoints.get_consistency_proof, ANY_ROLE),
    )
}
