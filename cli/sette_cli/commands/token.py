"""`sette token`: mint a token."""

from typing import Annotated

import typer

from sette_book.names import check_brand, check_foreign_id, check_text
from sette_book.refusal import Refusal
from sette_cli.args.folders import DEFAULT_DATA, DataOption, KeysOption, keys_folder
from sette_cli.output import JsonOption, UnusableInput, print_json, stdout
from sette_service.auth import keyfiles, tokens
from sette_service.runtime.settings import DEFAULT_AUDIENCE, CannotStart


def command(
    role: Annotated[
        str, typer.Argument(help="The role of the token's holder: player, operator or auditor.")
    ],
    subject: Annotated[
        str | None,
        typer.Argument(
            help="The holder's id in your system. A player's token needs it.",
            show_default="the role",
        ),
    ] = None,
    name: Annotated[str, typer.Option(help="Show this name to other players.")] = "",
    bot: Annotated[
        bool, typer.Option("--bot", help="Tell other players that this one is a program.")
    ] = False,
    brand: Annotated[
        str, typer.Option(help="Make the holder one of this brand's players, or limit staff to it.")
    ] = "",
    ttl: Annotated[
        int, typer.Option(min=1, metavar="SECONDS", help="Let the token expire after this long.")
    ] = 3600,
    audience: Annotated[
        str, typer.Option(envvar="SETTE_TOKEN_AUDIENCE", help="Put this `aud` claim in the token.")
    ] = DEFAULT_AUDIENCE,
    issuer: Annotated[
        str | None,
        typer.Option(envvar="SETTE_TOKEN_ISSUER", help="Put this `iss` claim in the token."),
    ] = None,
    data: DataOption = DEFAULT_DATA,
    keys: KeysOption = None,
    as_json: JsonOption = False,
) -> None:
    """Issue an access token for a player, an operator or an auditor."""
    role = role.strip().lower()
    if role not in tokens.ROLES:
        raise UnusableInput(f"the role must be one of {', '.join(tokens.ROLES)}, not {role!r}")
    if subject is None and role == "player":
        raise UnusableInput("a player's token needs a subject: sette token player SUBJECT")
    try:
        token = tokens.mint(
            keyfiles.read_minter(keys_folder(data, keys)),
            role,
            check_foreign_id("the subject", role if subject is None else subject),
            ttl_s=ttl,
            name=check_text("--name", name),
            bot=bot,
            audience=audience,
            issuer=issuer,
            brand=brand and check_brand(brand.strip()),
        )
    except Refusal as refusal:
        raise UnusableInput(refusal.detail) from None
    except CannotStart as error:
        raise UnusableInput(str(error)) from None
    if as_json:
        print_json({"ok": True, "token": token})
    else:
        stdout.print(token)
