"""Run every walk-through against a scratch server, then the command that it ends by printing."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from sette_cli.local import conda
from sette_cli.local.stack import WorkerProcess
from sette_cli.output import UnusableInput

HERE = Path(__file__).absolute().parent
WALK_THROUGHS = (
    [sys.executable, str(HERE / "python/round.py")],
    ["node", str(HERE / "node/round.mjs")],
    ["bash", str(HERE / "grpcurl/round.sh")],
)
PACKAGES = {"npm": "nodejs", "grpcurl": "grpcurl", "jq": "jq"}
TIMEOUT_S = 180


def run(command: list[str], folder: Path, variables: dict[str, str]) -> str:
    print("$", *command, flush=True)
    said = subprocess.check_output(command, cwd=folder, env=variables, text=True, timeout=TIMEOUT_S)
    print(said, flush=True)
    return said


def main() -> None:
    fetched = [str(conda.install(PACKAGES[name])) for name in PACKAGES if not shutil.which(name)]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("SETTE_")}
    variables["PATH"] = os.pathsep.join(
        [sysconfig.get_path("scripts"), *fetched, variables["PATH"]]
    )
    run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], HERE / "node", variables)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        server = WorkerProcess(
            folder / "serve.log",
            {"SETTE_DATA": str(folder / "sette-data")},
            ["--web", "--web-listen", "127.0.0.1:0"],
        )
        try:
            server.start()
            variables |= {"SETTE_ADDRESS": server.address, "SETTE_URL": server.web_url}
            for command in WALK_THROUGHS:
                verify = run(command, folder, variables).splitlines()[-1].split()
                if ": 1 round," not in run(verify, folder, variables):
                    sys.exit(f"{command[-1]} did not prove one round")
                (folder / "round.sette").unlink()
        finally:
            server.stop()


if __name__ == "__main__":
    try:
        main()
    except (UnusableInput, subprocess.SubprocessError) as error:
        sys.exit(str(error))
