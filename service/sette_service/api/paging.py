"""Page sizes and page tokens. A token names the last item seen, and the list that it is for."""

import base64
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from sette import v1 as pb
from sette_book.keys import BrokenSeal
from sette_book.refusal import Refusal
from sette_service.auth.tokens import Caller
from sette_service.services import Services

T = TypeVar("T")

DEFAULT_PAGE_SIZE = 50
MAX_PAGE_SIZE = 500
# Tables, pools or rounds that are looked at to fill one page.
MAX_SCANNED = 2_000

_SCANNED_AT_ONCE = 256
# No plain token begins so, as this is no character of base64.
_SEALED = "~"
_SEAL_BOOK, _SEAL_PURPOSE = "paging", b"page token"


def size(asked: int) -> int:
    if asked < 0:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, f"page_size must not be negative, as {asked} is")
    return min(asked or DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE)


def token(listing: str, last: str | int) -> str:
    return base64.urlsafe_b64encode(f"{listing}:{last}".encode()).decode()


def last_name(listing: str, page_token: str) -> str:
    """Empty for the first page."""
    if not page_token:
        return ""
    try:
        found, _, last = base64.urlsafe_b64decode(page_token).decode().partition(":")
    except ValueError:
        raise _foreign() from None
    if found != listing or not last:
        raise _foreign()
    return last


def last_number(listing: str, page_token: str) -> int:
    """Zero for the first page."""
    last = last_name(listing, page_token) or "0"
    if not re.fullmatch("[0-9]{1,18}", last):
        raise _foreign()
    return int(last)


def concealed(services: Services, caller: Caller, page_token: str) -> str:
    """For a list that leaves out other brands' items, since the last one seen may be theirs."""
    if not (page_token and caller.brand and services.settings.brands):
        return page_token
    sealed = services.keys.seal(_SEAL_BOOK, _SEAL_PURPOSE, page_token.encode())
    return _SEALED + base64.urlsafe_b64encode(sealed).decode()


def revealed(services: Services, page_token: str) -> str:
    if not page_token.startswith(_SEALED):
        return page_token
    try:
        sealed = base64.urlsafe_b64decode(page_token.removeprefix(_SEALED))
        return services.keys.unseal(_SEAL_BOOK, _SEAL_PURPOSE, sealed).decode()
    except (ValueError, BrokenSeal, Refusal):
        raise _foreign() from None


async def filled(
    read: Callable[[str, int], Awaitable[Mapping[str, T | None]]],
    after: str,
    page_size: int,
    is_listed: Callable[[T], bool],
) -> tuple[list[T], str]:
    """A page of what is listed, and the name that the next page follows, if there is one.

    `read` gives so many items after a name, with None for one that cannot be read.
    """
    found, scanned, most = list[T](), 0, page_size + 1
    while True:
        batch = await read(after, most)
        for name, item in batch.items():
            if len(found) == page_size or scanned == MAX_SCANNED:
                return found, after
            after, scanned = name, scanned + 1
            if item is not None and is_listed(item):
                found.append(item)
        if len(batch) < most:
            return found, ""
        most = max(most, _SCANNED_AT_ONCE)


def _foreign() -> Refusal:
    return Refusal(pb.REASON_INVALID_PAGE_TOKEN, "the page token is not from this list")
