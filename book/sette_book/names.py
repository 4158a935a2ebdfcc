"""What ids and names may hold, and how books are named."""

import re
import unicodedata
from collections.abc import Collection

from sette import v1 as pb
from sette_book.refusal import Refusal

MAX_ID_CHARACTERS = 128
MAX_POOL_ID_CHARACTERS = 64
MAX_NAME_CHARACTERS = 80
# OpenID Connect allows a subject this many.
MAX_FOREIGN_ID_CHARACTERS = 255

# Owners of wallets that are not a player's. No opaque id can take these forms.
HOUSE = "house"
OPERATOR = "operator"

# The brand of those whose tokens name none. Their ids do not show it.
DEFAULT_BRAND = "default"
BRAND_FORM = "1 to 32 small letters, digits, - or _, beginning with a letter or digit"
_BRAND = "[a-z0-9][a-z0-9_-]{0,31}"
_OPAQUE_ID = re.compile(rf"(?:(?!{DEFAULT_BRAND}\.){_BRAND}\.)?p[0-9a-f]{{24}}")

# The book of the service's pause and of significant events.
LOG = "log"

# C0 and C1 controls, line separators, overrides of writing direction and lone surrogates.
_CONTROLS = r"\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_NOT_IN_TEXT = re.compile(f"[{_CONTROLS}]")
# Braces choose a Redis slot and colons part a key, so an id with either could pose as another.
_NOT_IN_ID = re.compile(f"[{_CONTROLS}{{}}:]")
# Unicode classes these as letters or symbols, or has not assigned them, but they draw nothing.
_BLANK = re.compile(
    r"[\u115f\u1160\u2065\u2800\u3164\uffa0\ufff0-\ufff8\ufffc\U0001d159\U000e0000-\U000e0fff]"
)


def is_opaque_id(text: str) -> bool:
    return _OPAQUE_ID.fullmatch(text) is not None


def is_brand(text: str) -> bool:
    return re.fullmatch(_BRAND, text) is not None


def check_brand(brand: str) -> str:
    if not is_brand(brand):
        raise Refusal(pb.REASON_INVALID_ID, f"a brand is {BRAND_FORM}, not {brand[:40]!a}")
    return brand


def brand_of(owner_id: str) -> str:
    """An opaque id begins with its brand and a dot. The house and the operator have no brand."""
    brand, is_named, _ = owner_id.partition(".")
    return brand if is_named else "" if owner_id in ("", HOUSE, OPERATOR) else DEFAULT_BRAND


def named_brand_of(owner_id: str) -> str:
    """As the id spells it, so empty for the default brand too."""
    return owner_id.rpartition(".")[0]


def is_only_for(brand: str, brands: Collection[str]) -> bool:
    """Whether a table or pool that names these brands is one brand's alone."""
    return set(brands) == {brand}


def check_id(field: str, value: str) -> str:
    return _check_id(field, value, MAX_ID_CHARACTERS, _NOT_IN_ID)


def check_pool_id(value: str) -> str:
    """Short enough for the ids of its tables to begin with it."""
    return _check_id("pool_id", value, MAX_POOL_ID_CHARACTERS, _NOT_IN_ID)


def check_foreign_id(field: str, value: str) -> str:
    """An id from another system, such as a subject. It reaches a key only as a hash."""
    return _check_id(field, value, MAX_FOREIGN_ID_CHARACTERS, _NOT_IN_TEXT)


def _check_id(field: str, value: str, max_characters: int, forbidden: re.Pattern[str]) -> str:
    if not 0 < len(value) <= max_characters:
        raise Refusal(
            pb.REASON_INVALID_ID,
            f"{field} must have 1 to {max_characters} characters, not {len(value)}",
        )
    if found := forbidden.search(value):
        raise Refusal(pb.REASON_INVALID_ID, f"{field} must not hold {found[0]!a}")
    return value


def check_text(field: str, value: str, max_characters: int = MAX_NAME_CHARACTERS) -> str:
    if len(value) > max_characters:
        raise Refusal(
            pb.REASON_INVALID_TEXT,
            f"{field} may have {max_characters} characters, not {len(value)}",
        )
    if found := _NOT_IN_TEXT.search(value):
        raise Refusal(pb.REASON_INVALID_TEXT, f"{field} must not hold {found[0]!a}")
    return value


def clean_name(name: str) -> str:
    """What can be shown of a name from another system. It is empty if nothing would be visible."""
    name = _NOT_IN_TEXT.sub(lambda found: " " if found[0].isspace() else "", name)
    # Invisible characters stay after the first visible one: emoji and Persian need their joiners.
    start = next((at for at, character in enumerate(name) if _is_visible(character)), len(name))
    return name[start : start + MAX_NAME_CHARACTERS].rstrip()


def _is_visible(character: str) -> bool:
    category = unicodedata.category(character)
    return category[0] not in "MZ" and category != "Cf" and not _BLANK.match(character)


def check_book(book: str) -> str:
    kind, _, rest = book.partition("/")
    if book != LOG:
        if kind not in ("table", "wallet", "player", "pool"):
            forms = "table/ID, wallet/OWNER/CURRENCY, player/ID, pool/ID or log"
            raise Refusal(pb.REASON_INVALID_ID, f"a book is {forms}, not {book[:40]!a}")
        check_id("the book's id", rest)
    return book


def table_book(table_id: str) -> str:
    return f"table/{table_id}"


def wallet_book(owner_id: str, currency: str) -> str:
    return f"wallet/{owner_id}/{currency}"


def player_book(player_id: str) -> str:
    return f"player/{player_id}"


def pool_book(pool_id: str) -> str:
    return f"pool/{pool_id}"


def is_pool(book: str) -> bool:
    return book.startswith("pool/")


def is_table(book: str) -> bool:
    return book.startswith("table/")


def is_wallet(book: str) -> bool:
    return book.startswith("wallet/")


def is_player(book: str) -> bool:
    return book.startswith("player/")


def table_id_of(book: str) -> str:
    return book.removeprefix("table/")


def owner_of_book(book: str) -> str:
    """Of a wallet or a player's book; empty for any other."""
    if is_wallet(book):
        return owner_and_currency_of(book)[0]
    return book.removeprefix("player/") if is_player(book) else ""


def owner_and_currency_of(book: str) -> tuple[str, str]:
    owner_id, _, currency = book.removeprefix("wallet/").rpartition("/")
    return owner_id, currency
