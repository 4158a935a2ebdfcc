"""Reading the brands file. A mistake in it is named by its line or its key."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from sette.addresses import is_loopback
from sette_book import names
from sette_book.refusal import Refusal
from sette_cli.args.user_files import known_keys, read_toml
from sette_cli.output import UnusableInput
from sette_service.auth import keyfiles
from sette_service.platforms import signatures
from sette_service.runtime.brands import DEFAULT_TIMEOUT_S, Brand, SeamlessWallet
from sette_service.runtime.settings import CannotStart

MAX_BRANDS = 1_000
MAX_ORIGINS = 64
MIN_TIMEOUT_S, MAX_TIMEOUT_S = 0.1, 30

_HOST = re.compile(r"[a-z0-9_.-]+|[0-9a-f:]+")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class _Mistake(Exception):
    """It has its key already."""


def read_brands(path: Path) -> dict[str, Brand]:
    try:
        with _under("the file"):
            listed = known_keys(read_toml(path), ["brands"]).get("brands")
        with _under("brands"):
            if not isinstance(listed, dict) or not 0 < len(listed) <= MAX_BRANDS:
                raise ValueError(f"give 1 to {MAX_BRANDS}, each as a table such as [brands.lido]")
        return {brand: _brand(brand, fields, path.parent) for brand, fields in listed.items()}
    except _Mistake as mistake:
        raise UnusableInput(f"{path}: {mistake}") from None


def read_public_url(typed: str) -> str:
    try:
        return parse_address(typed).geturl().rstrip("/")
    except ValueError as error:
        raise UnusableInput(f"--public-url: {error}") from None


@contextlib.contextmanager
def _under(key: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, CannotStart) as error:
        raise _Mistake(f"{key}: {error}") from None
    except Refusal as refusal:
        raise _Mistake(f"{key}: {refusal.detail}") from None


def _brand(brand: str, table: object, folder: Path) -> Brand:
    key = f"brands.{brand[:40]}"
    with _under(key):
        if names.check_brand(brand) == names.DEFAULT_BRAND:
            raise ValueError("this id stands for the players who have no brand; choose another")
        fields = known_keys(
            _table(table), ["name", "frame_origins", "reality_check_minutes", "wallet"]
        )
    with _under(f"{key}.name"):
        name = names.check_text("it", _text(fields.get("name", brand)))
    with _under(f"{key}.frame_origins"):
        listed = fields.get("frame_origins", [])
        origins = tuple(
            dict.fromkeys(map(_origin, listed if isinstance(listed, list) else [listed]))
        )
        if len(origins) > MAX_ORIGINS:
            raise ValueError(f"there may be {MAX_ORIGINS}, not {len(origins)}")
    wallet = _wallet(f"{key}.wallet", fields["wallet"], folder) if "wallet" in fields else None
    with _under(f"{key}.reality_check_minutes"):
        minutes = fields.get("reality_check_minutes")
        check_ms = None if minutes is None else int(_number(minutes, 0, 1_440) * 60_000)
    return Brand(name, origins, wallet, check_ms)


def _wallet(key: str, table: object, folder: Path) -> SeamlessWallet:
    with _under(key):
        fields = known_keys(_table(table), ["url", "signing_key", "platform_key", "timeout_s"])
    with _under(f"{key}.url"):
        url = parse_address(_text(fields.get("url")))
        if url.scheme == "http" and not is_loopback(url.hostname or ""):
            raise ValueError("it must be https, unless it is on this machine")
    with _under(f"{key}.signing_key"):
        ours = _key(folder, fields.get("signing_key"), signatures.private_key)
    with _under(f"{key}.platform_key"):
        theirs = _key(folder, fields.get("platform_key"), signatures.public_key)
        if signatures.private_key(ours).public_key() == signatures.public_key(theirs):
            raise ValueError("it is the public half of signing_key; give the platform's own key")
    with _under(f"{key}.timeout_s"):
        timeout_s = _number(
            fields.get("timeout_s", DEFAULT_TIMEOUT_S), MIN_TIMEOUT_S, MAX_TIMEOUT_S
        )
    return SeamlessWallet(url.geturl().rstrip("/"), ours, theirs, timeout_s)


def _table(value: object) -> dict[str, object]:
    if not isinstance(value, dict):
        raise ValueError("it must be a table, under a heading in single square brackets")
    return value


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("it is missing" if value is None else "it must be text in quotes")
    if not value.strip():
        raise ValueError("it is empty")
    return value.strip()


def _number(value: object, least: float, most: float) -> float:
    with contextlib.suppress(ValueError):
        if least <= (number := float(str(value))) <= most:
            return number
    raise ValueError(f"it must be a number from {least} to {most}")


def _key(folder: Path, name: object, load: Callable[[bytes], object]) -> bytes:
    path = folder / os.path.expanduser(_text(name))  # noqa: PTH111 (pathlib's raises)
    pem = keyfiles.read(path)
    try:
        load(pem)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return pem


def parse_address(typed: str) -> SplitResult:
    url = urlsplit(typed.strip())
    if url.username is not None or url.query or url.fragment:
        raise ValueError("it must have no password, query or fragment")
    is_whole = url.scheme in _DEFAULT_PORTS and _HOST.fullmatch(url.hostname or "")
    if not is_whole or url.port == 0 or re.search(r"\s", url.path):
        raise ValueError(f"{typed[:80]!a} is no address such as https://casino.example")
    return url


def _origin(typed: object) -> str:
    """As a browser would send it."""
    url = parse_address(_text(typed))
    if url.path.strip("/"):
        raise ValueError(f"an origin has no path, as {url.path[:80]!a} is")
    host = f"[{url.hostname}]" if url.netloc.startswith("[") else url.hostname
    port = "" if url.port in (None, _DEFAULT_PORTS[url.scheme]) else f":{url.port}"
    return f"{url.scheme}://{host}{port}"
