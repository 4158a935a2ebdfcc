"""Which handler serves each request, which roles may send it, and how far a brand's staff reach."""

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
    odds,
    operator,
    overview,
    own_wallets,
    pending,
    player_export,
    players,
    pools,
    quick_seat,
    reality_checks,
    recall,
    reports,
    scopes,
    session,
    statements,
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
    scope: scopes.Scope


def _route(
    request_type: type[Message],
    handler: Callable[..., Any],
    roles: tuple[pb.Role.ValueType, ...],
    scope: scopes.Scope,
) -> Route:
    name = request_type.DESCRIPTOR.name.removesuffix("Request")
    changes = "request_id" in request_type.DESCRIPTOR.fields_by_name
    return Route(name, request_type, roles, handler, changes, scope)


# By the name of the RPC, which is unique across the services.
ROUTES = {
    route.name: route
    for route in (
        _route(pb.ActRequest, tables.act, _PLAYER, scopes.no_brand),
        _route(pb.SitRequest, tables.sit, _PLAYER, scopes.no_brand),
        _route(pb.TopUpRequest, tables.top_up, _PLAYER, scopes.no_brand),
        _route(pb.GetTableRequest, tables.get_table, ANY_ROLE, scopes.own_table),
        _route(pb.WatchRequest, tables.watch, ANY_ROLE, scopes.own_table),
        _route(pb.ListTablesRequest, lobby.list_tables, ANY_ROLE, scopes.filtered),
        _route(pb.ListLobbyRequest, lobby.list_lobby, ANY_ROLE, scopes.filtered),
        _route(pb.QuickSeatRequest, quick_seat.quick_seat, _PLAYER, scopes.no_brand),
        _route(pb.GetSeatsRequest, quick_seat.get_seats, ANY_ROLE, scopes.own_player),
        _route(pb.GetOddsRequest, odds.get_odds, ANY_ROLE, scopes.own_game),
        _route(pb.GetSessionRequest, session.get_session, ANY_ROLE, scopes.anyone),
        _route(pb.RenewTokenRequest, session.renew_token, _PLAYER, scopes.no_brand),
        _route(pb.DepositRequest, wallets.deposit, _OPERATOR, scopes.own_wallet),
        _route(pb.WithdrawRequest, wallets.withdraw, _OPERATOR, scopes.own_wallet),
        _route(pb.GetWalletRequest, wallets.get_wallet, ANY_ROLE, scopes.own_wallet),
        _route(pb.GetStatementRequest, statements.get_statement, ANY_ROLE, scopes.own_wallet),
        _route(pb.FindPaymentRequest, wallets.find_payment, STAFF, scopes.own_wallet),
        _route(pb.ReverseDepositRequest, wallets.reverse_deposit, _OPERATOR, scopes.own_wallet),
        _route(pb.AdjustWalletRequest, wallets.adjust_wallet, _OPERATOR, scopes.own_wallet),
        _route(pb.ListPendingRequest, pending.list_pending, STAFF, scopes.narrowed),
        _route(pb.AttendPendingRequest, pending.attend_pending, _OPERATOR, scopes.own_wallet),
        _route(pb.CreateTableRequest, operator.create_table, _OPERATOR, scopes.new_game),
        _route(pb.CloseTableRequest, operator.close_table, _OPERATOR, scopes.own_table),
        _route(pb.FundHouseRequest, operator.fund_house, _OPERATOR, scopes.own_table),
        _route(pb.ChangeTableRequest, operator.change_table, _OPERATOR, scopes.own_table),
        _route(pb.UnseatPlayerRequest, operator.unseat_player, _OPERATOR, scopes.own_seat),
        _route(pb.WithdrawHouseRequest, operator.withdraw_house, _OPERATOR, scopes.own_table),
        _route(pb.CreatePoolRequest, pools.create_pool, _OPERATOR, scopes.new_game),
        _route(pb.ChangePoolRequest, pools.change_pool, _OPERATOR, scopes.own_pool),
        _route(pb.ClosePoolRequest, pools.close_pool, _OPERATOR, scopes.own_pool),
        _route(pb.ListPoolsRequest, pools.list_pools, STAFF, scopes.filtered),
        _route(pb.GetPoolRequest, pools.get_pool, STAFF, scopes.own_pool),
        _route(pb.SetTablePauseRequest, controls.set_table_pause, _OPERATOR, scopes.own_table),
        _route(pb.SetServicePauseRequest, controls.set_service_pause, _OPERATOR, scopes.no_brand),
        _route(pb.VoidLiveRoundRequest, controls.void_live_round, _OPERATOR, scopes.own_table),
        _route(pb.ReleaseBookRequest, controls.release_book, _OPERATOR, scopes.no_brand),
        _route(
            pb.UnfreezeWalletsRequest, controls.unfreeze_wallets, _OPERATOR, scopes.one_own_wallet
        ),
        _route(
            pb.RestrictPlayerRequest,
            controls.restrict_player,
            _OPERATOR + _PLAYER,
            scopes.own_player,
        ),
        _route(
            pb.SetPlayerLimitRequest,
            controls.set_player_limit,
            _OPERATOR + _PLAYER,
            scopes.own_player,
        ),
        _route(pb.GetPlayerRequest, controls.get_player, ANY_ROLE, scopes.own_player),
        _route(pb.ListWalletsRequest, own_wallets.list_wallets, ANY_ROLE, scopes.own_player),
        _route(pb.ChooseRealityCheckRequest, reality_checks.choose, _PLAYER, scopes.no_brand),
        _route(
            pb.AcknowledgeRealityCheckRequest, reality_checks.acknowledge, _PLAYER, scopes.no_brand
        ),
        _route(pb.GetStatusRequest, status.get_status, STAFF, scopes.no_brand),
        _route(pb.GetOverviewRequest, overview.get_overview, STAFF, scopes.narrowed),
        _route(pb.RunReportRequest, reports.run_report, STAFF, scopes.own_report),
        _route(pb.ListRoundsRequest, recall.list_rounds, ANY_ROLE, scopes.own_rounds),
        _route(pb.GetRoundRequest, recall.get_round, ANY_ROLE, scopes.own_round),
        _route(pb.ReplayRoundRequest, recall.replay_round, ANY_ROLE, scopes.own_round),
        _route(pb.GetReceiptRequest, recall.get_receipt, ANY_ROLE, scopes.own_round),
        _route(pb.GetPeopleRequest, recall.get_people, STAFF, scopes.filtered),
        _route(pb.FindPlayersRequest, players.find_players, STAFF, scopes.narrowed),
        _route(pb.ExportPlayerRequest, player_export.export_player, STAFF, scopes.own_player),
        _route(pb.ErasePlayerRequest, players.erase_player, _OPERATOR, scopes.own_player),
        _route(pb.ReadFeedRequest, feed.read_feed, STAFF, scopes.narrowed),
        _route(pb.ExportRequest, audit.export_trail, STAFF, scopes.own_export),
        _route(pb.ListKeysRequest, audit.list_keys, ANY_ROLE, scopes.anyone),
        _route(pb.GetCheckpointRequest, checkpoints.get_checkpoint, ANY_ROLE, scopes.anyone),
        _route(
            pb.GetInclusionProofRequest, checkpoints.get_inclusion_proof, STAFF, scopes.own_book
        ),
        _route(
            pb.GetConsistencyProofRequest,
            checkpoints.get_consistency_proof,
            ANY_ROLE,
            scopes.anyone,
        ),
    )
}
