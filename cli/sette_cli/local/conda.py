"""Installs a program from conda-forge into the user's cache, with no root and no conda."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from sette_cli.local.locks import take_lock
from sette_cli.output import UnusableInput, plain, stderr

_INSTALL_TIMEOUT_S = 600


def install(package: str, versions: str = "*") -> Path:
    """Return the package's `bin` folder, installing it first unless the cache has it."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    prefix = cache / "sette" / "conda" / package
    # Written last, so that an interrupted install is never taken for a whole one.
    receipt = prefix / f"sette-installed-v1-{versions.encode().hex()}"
    if receipt.exists():
        return prefix / "bin"
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with take_lock(prefix.parent / f"{package}.lock", wait_s=_INSTALL_TIMEOUT_S) as lock:
            if not receipt.exists():
                stderr.print(plain(f"Installing {package} from conda-forge into {prefix}"))
                shutil.rmtree(prefix, ignore_errors=True)
                _install_in_child(f"{package} {versions}", prefix, lock.fileno())
                receipt.touch()
    except OSError as error:
        raise UnusableInput(
            f"cannot install {package} from conda-forge: {error}. "
            f"Check the network and the cache folder, or install {package} yourself on PATH"
        ) from None
    return prefix / "bin"


def _install_in_child(spec: str, prefix: Path, lock_fd: int) -> None:
    # A child keeps rattler's threads out of a process that may be running an event loop or gRPC.
    # It shares the lock, since it goes on writing if its parent is killed.
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__, spec, prefix],
            capture_output=True,
            text=True,
            errors="replace",
            pass_fds=[lock_fd],
            timeout=_INSTALL_TIMEOUT_S,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError(f"not done after {_INSTALL_TIMEOUT_S} s") from None
    if child.returncode != 0:
        cause = re.sub(r"//[^/\s]*@", "//", " ".join(child.stderr.split()))  # a mirror's password
        raise ChildProcessError(cause or f"the installer exited with {child.returncode}")


async def _solve_and_link(spec: str, prefix: str) -> None:
    import rattler

    channel = os.environ.get("SETTE_CONDA_CHANNEL") or "conda-forge"
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve([channel], [spec], virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(_solve_and_link(*sys.argv[1:]))
    except Exception as failure:  # rattler's errors have no base class of their own
        print(failure, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)  # without waiting for rattler's threads
