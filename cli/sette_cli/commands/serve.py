"""`sette serve`: run a worker, with a private Redis or on a shared one."""

import contextlib
import enum
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from sette_cli.args import brands_file
from sette_cli.args.folders import (
    DEFAULT_DATA,
    DataOption,
    KeysOption,
    default_archive,
    keys_folder,
)
from sette_cli.args.witnesses import read_policy_to_serve
from sette_cli.backup.staging import refuse_unfinished
from sette_cli.local import memory, serving
from sette_cli.local.redis_server import LocalRedis
from sette_cli.output import UnusableInput, plain, print_json, stdout
from sette_service.auth import keyfiles
from sette_service.jobs.memory_watch import MARK_OF_MAXMEMORY
from sette_service.runtime import logs
from sette_service.runtime.settings import (
    DEFAULT_ADDRESS,
    DEFAULT_AUDIENCE,
    DEFAULT_SHARDS,
    DEFAULT_WEB_ADDRESS,
    CannotStart,
    Settings,
)


class LogLevel(enum.StrEnum):
    INFO = enum.auto()
    WARNING = enum.auto()
    ERROR = enum.auto()


def _setting(flag: str, panel: str, text: str, **more: Any) -> Any:
    """An option that can also be given as a `SETTE_*` variable."""
    variable = "SETTE_" + flag.upper().replace("-", "_")
    return typer.Option(f"--{flag}", envvar=variable, help=text, rich_help_panel=panel, **more)


def command(
    listen: Annotated[
        str,
        _setting(
            "listen",
            "Network",
            "Serve gRPC at this address. Port 0 takes a free port.",
            metavar="HOST:PORT",
        ),
    ] = DEFAULT_ADDRESS,
    tls_cert: Annotated[
        Path | None,
        _setting("tls-cert", "Network", "Serve TLS with the certificate chain in this file."),
    ] = None,
    tls_key: Annotated[
        Path | None,
        _setting("tls-key", "Network", "Read the certificate's private key from this file."),
    ] = None,
    tls_client_ca: Annotated[
        Path | None,
        _setting(
            "tls-client-ca",
            "Network",
            "Require client certificates from the authority in this file.",
        ),
    ] = None,
    plaintext: Annotated[
        bool, _setting("plaintext", "Network", "Allow serving other machines without TLS.")
    ] = False,
    rate_limit: Annotated[
        int,
        _setting(
            "rate-limit",
            "Network",
            "Allow each player this many calls a second. 0 lifts the limit for every role.",
            min=0,
        ),
    ] = Settings.rate_limit,
    web: Annotated[
        bool, _setting("web", "Browsers", "Also serve Connect, gRPC-Web and the browser table.")
    ] = False,
    office: Annotated[
        bool, _setting("office", "Browsers", "As --web, and serve the staff's console at /office.")
    ] = False,
    web_listen: Annotated[
        str,
        _setting(
            "web-listen",
            "Browsers",
            "Serve browsers at this address, with --web.",
            metavar="HOST:PORT",
        ),
    ] = DEFAULT_WEB_ADDRESS,
    web_origin: Annotated[
        list[str] | None,
        _setting(
            "web-origin",
            "Browsers",
            "Let pages from this other origin call the service. Repeat this for several origins.",
        ),
    ] = None,
    brands: Annotated[
        Path | None,
        _setting("brands", "Platforms", "Read the brands and their wallets from this TOML file."),
    ] = None,
    public_url: Annotated[
        str | None,
        _setting(
            "public-url",
            "Platforms",
            "Launch players to the page at this address.",
            metavar="URL",
            show_default="the address that the platform calls",
        ),
    ] = None,
    launch_ttl: Annotated[
        int,
        _setting(
            "launch-ttl",
            "Platforms",
            "Let a launched player's token last this long. The page renews it.",
            metavar="SECONDS",
            min=2,
            max=86_400,
        ),
    ] = Settings.launch_ttl_s,
    reality_check: Annotated[
        int,
        _setting(
            "reality-check",
            "Platforms",
            "Hold a player's bets this often, until they have seen their time and result. "
            "0 leaves it to each brand and player.",
            metavar="MINUTES",
            min=0,
            max=1_440,
        ),
    ] = 0,
    redis: Annotated[
        str | None,
        _setting(
            "redis",
            "Redis",
            "Use the shared Redis at this URL, instead of starting a private one.",
            metavar="URL",
        ),
    ] = None,
    shards: Annotated[
        int,
        _setting(
            "shards",
            "Redis",
            "Spread the data over this many shards. The first worker on a Redis fixes the number.",
            min=1,
            max=1024,
        ),
    ] = DEFAULT_SHARDS,
    replicas: Annotated[
        int,
        _setting(
            "replicas", "Redis", "Answer only when this many replicas have received a write.", min=0
        ),
    ] = 0,
    redis_timeout: Annotated[
        float,
        _setting(
            "redis-timeout",
            "Redis",
            "Fail a call if Redis takes longer than this.",
            metavar="SECONDS",
            min=0.1,
            max=60,
        ),
    ] = Settings.redis_timeout_s,
    accept_unsafe_redis: Annotated[
        bool,
        _setting(
            "accept-unsafe-redis",
            "Redis",
            "Run even if Redis's settings can lose money or cannot be read.",
        ),
    ] = False,
    archive: Annotated[
        str | None,
        _setting(
            "archive",
            "Archive",
            "Keep every record in this SQLite file or at this PostgreSQL URL.",
            metavar="FILE|URL",
            show_default="archive.sqlite in the --data folder",
        ),
    ] = None,
    archive_after: Annotated[
        float,
        _setting(
            "archive-after",
            "Archive",
            "Archive a record when it has waited this long in Redis.",
            metavar="SECONDS",
            min=0.05,
            max=3600,
        ),
    ] = Settings.archive_after_s,
    retire_after: Annotated[
        float,
        _setting(
            "retire-after",
            "Archive",
            "Move closed tables, empty wallets and payment ids out of Redis after this long.",
            metavar="SECONDS",
            min=0.05,
        ),
    ] = Settings.retire_after_s,
    archive_capacity: Annotated[
        int | None,
        _setting(
            "archive-capacity",
            "Archive",
            "Tell `sette status` that the archive may grow to this many MiB.",
            metavar="MIB",
            min=1,
            show_default="for SQLite, what its disk has free",
        ),
    ] = None,
    memory_mark: Annotated[
        int | None,
        _setting(
            "memory-mark",
            "Archive",
            "Start no round while Redis uses more than this many MiB.",
            metavar="MIB",
            min=1,
            show_default="80% of maxmemory",
        ),
    ] = None,
    witness_policy: Annotated[
        Path | None,
        _setting(
            "witness-policy",
            "Archive",
            "Have the witnesses in this policy file cosign the checkpoints.",
        ),
    ] = None,
    token_key: Annotated[
        Path | None,
        _setting(
            "token-key",
            "Tokens",
            "Check tokens with the issuer's public key in this file.",
            show_default="token.pub in the --keys folder",
        ),
    ] = None,
    token_jwks: Annotated[
        str | None,
        _setting(
            "token-jwks",
            "Tokens",
            "Check tokens with the issuer's key set (JWKS) at this URL.",
            metavar="URL",
        ),
    ] = None,
    token_audience: Annotated[
        str, _setting("token-audience", "Tokens", "Require this `aud` claim in every token.")
    ] = DEFAULT_AUDIENCE,
    token_issuer: Annotated[
        str | None, _setting("token-issuer", "Tokens", "Require this `iss` claim in every token.")
    ] = None,
    token_role_claim: Annotated[
        str,
        _setting(
            "token-role-claim",
            "Tokens",
            "Read the role from this claim. Dots lead into a nested one.",
            metavar="CLAIM",
        ),
    ] = Settings.token_role_claim,
    token_name_claim: Annotated[
        str,
        _setting(
            "token-name-claim",
            "Tokens",
            "Show this claim to everyone at the table as the player's name. Empty shows none.",
            metavar="CLAIM",
        ),
    ] = Settings.token_name_claim,
    workers: Annotated[
        int,
        _setting(
            "workers",
            "Process",
            "Run this many worker processes, which share the port. The kernel cannot keep a table "
            "on one of them, which costs CPU. To avoid that, give each worker its own port, and "
            "list them all in the client or in a proxy.",
            min=1,
            max=256,
        ),
    ] = 1,
    metrics: Annotated[
        str | None,
        _setting(
            "metrics", "Process", "Serve Prometheus metrics at this address.", metavar="HOST:PORT"
        ),
    ] = None,
    grace: Annotated[
        float,
        _setting(
            "grace",
            "Process",
            "Allow this long for each stage of shutting down.",
            metavar="SECONDS",
            min=0,
        ),
    ] = Settings.grace_s,
    log_level: Annotated[
        LogLevel,
        _setting(
            "log-level",
            "Process",
            "Log only messages of this level or above.",
            case_sensitive=False,
        ),
    ] = LogLevel.INFO,
    parent: Annotated[int, typer.Option(hidden=True)] = 0,
    data: DataOption = DEFAULT_DATA,
    keys: KeysOption = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="When ready, print the address as one JSON object.")
    ] = False,
) -> None:
    """Run the service that hosts the tables.

    With no options, it serves this machine only, starts a private Redis, and makes keys on its
    first run. An option wins over its environment variable.
    """
    logs.configure(log_level)
    folder = keys_folder(data, keys)
    known_brands = brands_file.read_brands(brands) if brands else {}
    page_url = brands_file.read_public_url(public_url) if public_url else ""
    policy = read_policy_to_serve(witness_policy) if witness_policy else None

    def announce(ready: serving.Ready) -> None:
        if as_json:
            print_json({"ok": True, **ready._asdict()})
        elif redis is None:
            _hint(ready.address, data, keys, tls=tls_cert is not None)
        if ready.web_url and not as_json:
            stdout.print(f"The browser table is at {ready.web_url}")
            if office:
                stdout.print(f"The back office is at {ready.web_url}/office")

    try:
        with contextlib.ExitStack() as private:
            url = redis or _start_private(private, data, folder, memory_mark)
            settings = Settings(
                redis_url=url,
                keys=folder,
                archive=archive or default_archive(data),
                archive_after_s=archive_after,
                retire_after_s=retire_after,
                archive_capacity_bytes=archive_capacity and archive_capacity * 2**20,
                memory_mark_bytes=memory_mark and memory_mark * 2**20,
                witness_policy=policy,
                listen=listen,
                shards=shards,
                replicas=replicas,
                redis_timeout_s=redis_timeout,
                accept_unsafe_redis=accept_unsafe_redis,
                token_key=token_key,
                token_audience=token_audience,
                token_issuer=token_issuer,
                token_role_claim=token_role_claim,
                token_name_claim=token_name_claim,
                tls_cert=tls_cert,
                tls_key=tls_key,
                tls_client_ca=tls_client_ca,
                plaintext=plaintext,
                rate_limit=rate_limit,
                metrics=metrics,
                web=web_listen if web or office else None,
                office=office,
                web_origins=tuple(web_origin or ()),
                token_jwks=token_jwks,
                grace_s=grace,
                brands=known_brands,
                public_url=page_url,
                launch_ttl_s=launch_ttl,
                reality_check_ms=reality_check * 60_000,
            )
            if workers == 1:
                serving.serve(settings, announce, parent)
            else:
                serving.supervise(settings, workers, log_level, announce, parent)
    except CannotStart as error:
        raise UnusableInput(str(error)) from None


def _start_private(
    private: contextlib.ExitStack, data: Path, keys: Path, mark_mib: int | None
) -> str:
    refuse_unfinished(data)
    # New keys could not open old books, so they are made only beside a new Redis.
    if not (data / "redis").exists():
        keyfiles.create(keys, unless_present=True)
    # A mark above Redis's own limit would never be reached.
    limit = max(memory.redis_share_bytes(), int((mark_mib or 0) * 2**20 / MARK_OF_MAXMEMORY))
    server = LocalRedis(data / "redis", extra_args=["--maxmemory", str(limit)])
    private.enter_context(server)
    server.leave_headroom()
    private.enter_context(server.kept_running())
    return server.url


def _hint(address: str, data: Path, keys: Path | None, *, tls: bool) -> None:
    folder = keys_folder(data, keys)
    where = "" if folder == keys_folder(DEFAULT_DATA, None) else f" --keys {_quoted(folder)}"
    at = "" if address == DEFAULT_ADDRESS else f" --address {address}"
    at += " --tls" if tls else ""
    stdout.print(
        f"Serving on {address}, with its data in {_quoted(data)}. Ctrl-C stops it.\n"
        "From another terminal in this folder:\n"
        f"  sette token operator{where}    # send it as `authorization: Bearer TOKEN`\n"
        f"  grpcurl{'' if tls else ' -plaintext'} {address} list\n"
        f"  sette export trail.sette{where}{at}\n"
        f"  sette verify trail.sette --key {_quoted(folder / keyfiles.OPERATOR_PUBLIC)}"
    )


def _quoted(path: Path) -> str:
    return plain(shlex.quote(str(path)))
