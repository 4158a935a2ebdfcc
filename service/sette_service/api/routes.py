"""Which handler serves each request, and which roles may send it."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from google.protobuf.message import Message

from sette import v1 as pb

Handler = TypeVar("Handler", bound=Callable[..., Any])

ANY_ROLE = (pb.ROLE_PLAYER, pb.ROLE_OPERATOR, pb.ROLE_AUDITOR)
STAFF = (pb.ROLE_OPERATOR, pb.ROLE_AUDITOR)


class Route(NamedTuple):
    name: str
    request_type: type[Message]
    roles: tuple[pb.Role.ValueType, ...]
    # A coroutine function, or for a stream an async generator, of core, caller and request.
    handler: Callable[..., Any]
    # Whether it changes a book, which is whether it has a request id.
    changes: bool


# By the name of the RPC, which is unique across the services.
ROUTES: dict[str, Route] = {}


def rpc(request_type: type[Message], *roles: pb.Role.ValueType) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        name = request_type.DESCRIPTOR.name.removesuffix("Request")
        changes = "request_id" in request_type.DESCRIPTOR.fields_by_name
        ROUTES[name] = Route(name, request_type, roles, handler, changes)
        return handler

    return register
