"""Page sizes and page tokens. A token names the last item seen, and the list that it is for."""

import base64
import re

from sette import v1 as pb
from sette_book.refusal import Refusal

DEFAULT_PAGE_SIZE = 50
MAX_PAGE_SIZE = 500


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


def _foreign() -> Refusal:
    return Refusal(pb.REASON_INVALID_PAGE_TOKEN, "the page token is not from this list")
