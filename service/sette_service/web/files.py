"""The page's files, with the JavaScript client's under `lib/` and the console's under `office/`."""

from pathlib import Path

from starlette.responses import RedirectResponse
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

# Apart from the page's files, so that no spelling of a path reaches it while it is off.
OFFICE = Path(__file__).with_name("office")

_CLIENT_IN_A_CLONE = Path(__file__).parents[3] / "client" / "js"


def page_files(static: Path) -> ASGIApp:
    """A wheel has the client among the page's files. In a clone, it is a package of its own."""
    page = StaticFiles(directory=static, html=True)
    if (static / "lib").is_dir():
        return page
    client = StaticFiles(directory=_CLIENT_IN_A_CLONE)

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        is_client = Path(page.get_path(scope)).parts[:1] == ("lib",)
        await (client if is_client else page)(scope, receive, send)

    return answer


def with_office(page: ASGIApp) -> ASGIApp:
    """The console's address has no last slash, so its links reach the page's files."""
    office = StaticFiles(directory=OFFICE)

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        folder, slash, name = scope["path"].removeprefix("/").partition("/")
        if folder != "office":
            await page(scope, receive, send)
        elif slash and name in ("", "index.html"):
            await RedirectResponse("../office")(scope, receive, send)
        else:
            await office({**scope, "path": f"/{name or 'index.html'}"}, receive, send)

    return answer
