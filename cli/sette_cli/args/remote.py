"""Commands that call a running service: their shared options, and their failures as messages."""

import functools
import inspect
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Annotated, Any, Concatenate, ParamSpec, TypeAlias

import typer

from sette import v1 as pb
from sette_cli import eventloop
from sette_cli.args.folders import DEFAULT_DATA, DataOption, KeysOption, keys_folder
from sette_cli.output import UnusableInput
from sette_client import Client, SetteError, Tls
from sette_service.auth import keyfiles, tokens
from sette_service.runtime.settings import DEFAULT_ADDRESS, DEFAULT_AUDIENCE, CannotStart

P = ParamSpec("P")
RemoteCommand: TypeAlias = Callable[Concatenate[Client, P], Coroutine[Any, Any, None]]

_RETRY_FOR_S = 3


def _option(flag: str, variable: str, text: str, **more: Any) -> Any:
    return typer.Option(flag, envvar=variable, help=text, rich_help_panel="Connection", **more)


def _connect(
    role: str,
    *,
    address: Annotated[
        str,
        _option(
            "--address", "SETTE_ADDRESS", "Call the worker at this address.", metavar="HOST:PORT"
        ),
    ] = DEFAULT_ADDRESS,
    token: Annotated[
        str | None,
        _option(
            "--token",
            "SETTE_TOKEN",
            "Call with this token. Without it, the command issues its own from the keys.",
            metavar="JWT",
        ),
    ] = None,
    tls: Annotated[
        bool, _option("--tls", "SETTE_TLS", "Use TLS, and trust the usual certificate authorities.")
    ] = False,
    ca: Annotated[
        Path | None,
        _option("--ca", "SETTE_CA", "Use TLS, and trust the certificate authority in this file."),
    ] = None,
    client_cert: Annotated[
        Path | None,
        _option(
            "--client-cert", "SETTE_CLIENT_CERT", "Use TLS, and present this client certificate."
        ),
    ] = None,
    client_key: Annotated[
        Path | None,
        _option(
            "--client-key",
            "SETTE_CLIENT_KEY",
            "Read the client certificate's private key from this file.",
        ),
    ] = None,
    audience: Annotated[
        str,
        _option(
            "--audience",
            "SETTE_TOKEN_AUDIENCE",
            "Put this `aud` claim in the token that the command issues.",
        ),
    ] = DEFAULT_AUDIENCE,
    issuer: Annotated[
        str | None,
        _option(
            "--issuer",
            "SETTE_TOKEN_ISSUER",
            "Put this `iss` claim in the token that the command issues.",
        ),
    ] = None,
    data: DataOption = DEFAULT_DATA,
    keys: KeysOption = None,
) -> Client:
    try:
        pems = [keyfiles.read(path) if path else None for path in (ca, client_cert, client_key)]
        source: str | Callable[[], str]
        if token is None:
            minter = keyfiles.read_minter(keys_folder(data, keys))
            source = functools.partial(
                tokens.mint, minter, role, role, ttl_s=3600, audience=audience, issuer=issuer
            )
        else:
            source = token
        security = Tls(*pems) if tls or any(pems) else None
        return Client(address, source, tls=security, retry_for_s=_RETRY_FOR_S)
    except (CannotStart, ValueError) as error:
        raise UnusableInput(str(error)) from None


async def own_brand(client: Client) -> str:
    """Of the client's token; empty for staff who reach all brands."""
    try:
        return str((await client.call(pb.GetSessionRequest())).brand)
    except SetteError as error:
        # A worker of release 0.1.0 knows no brands.
        if error.reason == "UNIMPLEMENTED":
            return ""
        raise


def connected(role: str) -> Callable[[RemoteCommand[P]], Callable[..., None]]:
    """Make a command of a coroutine whose first argument is a client. `role` is for minting."""
    shared = list(inspect.signature(_connect).parameters.values())[1:]

    def wrap(function: RemoteCommand[P]) -> Callable[..., None]:
        call: Callable[..., Coroutine[Any, Any, None]] = function

        async def run(options: dict[str, Any]) -> None:
            connection = {option.name: options.pop(option.name) for option in shared}
            try:
                async with _connect(role, **connection) as client:
                    await call(client, **options)
            except SetteError as error:
                if error.reason in ("UNAVAILABLE", "DEADLINE_EXCEEDED"):
                    raise UnusableInput(
                        f"no worker answers at {connection['address']}; is `sette serve` running, "
                        "and do both sides agree on TLS?"
                    ) from None
                raise UnusableInput(str(error)) from None

        @functools.wraps(function)
        def command(**options: Any) -> None:
            eventloop.run(run(options))

        parameters = [*list(inspect.signature(function).parameters.values())[1:], *shared]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {option.name: option.annotation for option in parameters}
        return command

    return wrap
