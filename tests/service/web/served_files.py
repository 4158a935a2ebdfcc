"""For `make wheel-check`: the installed service serves every module of this tree's page."""

import sys
import tempfile
import urllib.request
from pathlib import Path

from sette_cli.local.stack import Stack

ROOT = Path(__file__).parents[3]
WEB = ROOT / "service/sette_service/web"
MODULES = {
    **{path.name: path for path in (WEB / "static").glob("*.js")},
    **{f"office/{path.name}": path for path in (WEB / "office").glob("*.js")},
    **{f"lib/{path.name}": path for path in (ROOT / "client/js/lib").glob("*.js")},
}

if __name__ == "__main__":
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    web = ["--office", "--web-listen", "127.0.0.1:0"]
    with (
        tempfile.TemporaryDirectory() as scratch,
        Stack(Path(scratch), 1, worker_args=web) as stack,
    ):
        for name in ("main.js", "lib/index.js", "office/main.js", *MODULES):
            with fetch(f"{stack.workers[0].web_url}/{name}") as answer:
                if answer.read() != MODULES[name].read_bytes():
                    sys.exit(f"the service gives another {name} than this tree has")
    print(f"The service serves the {len(MODULES)} modules of the page, its client and the console.")
