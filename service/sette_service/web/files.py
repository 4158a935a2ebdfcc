"""The page's files, with the JavaScript client's under `lib/`."""

from pathlib import Path

from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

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
